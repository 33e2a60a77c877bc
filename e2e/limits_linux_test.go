package e2e

import (
	"debug/buildinfo"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
)

const (
	kib = 1 << 10
	mib = 1 << 20
)

func builtWith(t *testing.T, key, value string) bool {
	t.Helper()
	built, err := buildinfo.ReadFile(binary)
	must(t, err)
	return slices.Contains(built.Settings, debug.BuildSetting{Key: key, Value: value})
}

func skipUnderRace(t *testing.T) {
	t.Helper()
	if builtWith(t, "-race", "true") {
		t.Skip("the race detector's own memory is above the cap")
	}
}

// capped runs steer with at most so much memory, and 60 seconds of CPU time.
// Its standard input is the file "input", which lies outside the checkout.
func (w *world) capped(mebibytes int, args ...string) result {
	w.t.Helper()
	skipUnderRace(w.t)
	script := fmt.Sprintf(`ulimit -d %d && ulimit -t 60 && exec "$@" <../input`, mebibytes*kib)
	return w.run(w.command("sh", append([]string{"-c", script, "sh", binary}, args...)...)).neverSays("goroutine ", "out of memory")
}

// padded repeats filler between start and end, and adds spaces up to size.
func padded(start, filler, end string, size int) string {
	room := size - len(start) - len(end)
	return start + strings.Repeat(filler, room/len(filler)) + strings.Repeat(" ", room%len(filler)) + end
}

func numbered(format string, n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, format, i)
	}
	return b.String()
}

// limit is one row of docs/limits.md. Input of size n must be taken, and of n+1 refused.
type limit struct {
	name    string
	n       int
	try     func(w *world, n int) []string // writes the input, and returns steer's arguments
	taken   string
	refused string
	memory  int // in MiB; one that needs more than the usual 256 is a long test
}

func inFile(name string, content func(n int) string, args ...string) func(*world, int) []string {
	return func(w *world, n int) []string {
		w.write(name, content(n))
		return args
	}
}

func inTask(content func(n int) string) func(*world, int) []string {
	return inFile(taskFile(1), content, "task", "show", taskID(1))
}

func inFront(content func(n int) string) func(*world, int) []string {
	return inTask(func(n int) string { return "---\ntitle: Large\n" + content(n) + "\n---\n" })
}

// inReport has the test command leave a file as its report or coverage.
func inReport(file string, content func(n int) string) func(*world, int) []string {
	return func(w *world, n int) []string {
		w.write("report", "1..1\nok 1\n")
		w.write("cover", "")
		w.write(file, content(n))
		w.write("steer.yaml", "checks:\n  test: cp report r && cp cover c\n  report_file: r\n  coverage_file: c\n"+map[string]string{"cover": "  coverage_floor: 1\n"}[file])
		w.commit("Report")
		w.write("calc.py", fmt.Sprintf("a = %d\n", -n))
		return []string{"check"}
	}
}

func inContract(flags func(n int) []string) func(*world, int) []string {
	return func(_ *world, n int) []string { return append([]string{"loop", "start", "a goal"}, flags(n)...) }
}

func limits() []limit {
	const front, line = "---\ntitle: Large\n---\n", `{"path": "a.md", "text": "a"}`
	ingest, put := []string{"memory", "ingest", "-"}, []string{"memory", "put", "a.md", "-"}
	return []limit{
		{"a task of one line", mib, inTask(func(n int) string { return padded(front, "[a](", "", n) }), "Large", "1 MiB", 0},
		{"a task of many items", 50_000, inTask(func(n int) string { return front + "## Requirements\n" + strings.Repeat("- It MUST add.\n", n-1) }), "Large", "50000", 512},
		{"Markdown's depth", 100, inTask(func(n int) string { return front + strings.Repeat(">", n) + " a\n" }), "Large", "100 levels", 0},
		{"YAML's depth", 100, inFront(func(n int) string { return "a: " + strings.Repeat("[", n-1) + strings.Repeat("]", n-1) }), "Large", "100 levels", 0},
		{"YAML's keys", 1000, inFront(func(n int) string { return numbered("k%d: a\n", n-1) }), "Large", "1000 keys", 0},
		{"YAML's aliases", kib, inFront(func(n int) string {
			return "a: &a " + strings.Repeat("a", kib-1) + "\nnew_files: [" + strings.Repeat("*a,", n) + "]"
		}), "Large", "1 MiB", 0},
		{"steer.yaml", 4 * mib, inFile("steer.yaml", func(n int) string { return padded("", "# a remark\n", "", n) }, "status"), "Tasks", "4 MiB", 0},
		{"a title", 500, func(_ *world, n int) []string { return []string{"task", "new", strings.Repeat("é", n)} }, "draft", "500", 0},
		{"a contract's text", 4 * kib, inContract(func(n int) []string { return []string{"--done", strings.Repeat("a", n)} }), "--verify", "4 KiB", 0},
		{"a contract's items", 32, inContract(func(n int) []string { return strings.Fields(numbered("--done a%d ", n)) }), "--verify", "32 times", 0},
		{"an automation", 32 * kib, inFile("../input", func(n int) string { return padded("#", "a", "", n) }, "automation", "add", "-"), "objective", "32768", 0},
		{"a memory", mib, inFile("../input", func(n int) string { return padded("", "word ", "", n) }, put...), "seq=1", "1 MiB", 0},
		{"a query", 16 * kib, func(_ *world, n int) []string { return []string{"recall", "--json", padded("", "a ", "bb", n)} }, "items", "16", 0},
		{"an ingest's lines", 1_000_000, inFile("../input", func(n int) string { return line + strings.Repeat("\n", n) }, ingest...), "stored 1", "1,000,000", 0},
		{"a JUnit report's depth", 9_997, inReport("report", func(n int) string {
			return strings.Repeat("<testsuite>", n) + `<testcase name="a"><system-out/><skipped/></testcase>` + strings.Repeat("</testsuite>", n)
		}), "1 skipped", "depth", 0},
		{"a Go profile's lines", mib + 42, inReport("cover", func(n int) string { return fmt.Sprintf("mode: set\nexample/a/b.go:1.1,%d.1 1 1\n", n) }), "1 passed", "more lines than the limit", 512},
		{"BACKLOG.md", 64 * mib, inFile("docs/tasks/BACKLOG.md", func(n int) string {
			return padded("# Backlog\n", "A remark that somebody has left in the backlog.\n", "", n)
		}, "task", "sync", "--check"), "in step", "64 MiB", 1024},
		{"an ingest's bytes", 256 * mib, inFile("../input", func(n int) string { return padded(line, " ", "", n) }, ingest...), "stored 1", "256 MiB", 2048},
	}
}

func TestLimitsHoldUnderACap(t *testing.T) {
	for _, l := range limits() {
		t.Run(l.name, func(t *testing.T) {
			if l.memory == 0 {
				l.memory = 256
				t.Parallel()
			} else {
				long(t)
			}
			w := newBareProject(t)
			w.capped(l.memory, l.try(w, l.n+1)...).fails().says(l.refused)
			w.capped(l.memory, l.try(w, l.n)...).says(l.taken).neverSays(l.refused)
		})
	}
}

func TestLimitsOfAVerifiersFiles(t *testing.T) {
	long(t)
	t.Parallel()
	w := newBareProject(t)
	for i := range 1024 {
		w.write(fmt.Sprintf("expected/%d.txt", i), "a\n")
	}
	start := func(files int) result { // the script is one of them
		w.write("check.sh", "cat"+numbered(" expected/%d.txt", files-1)+" | grep b\n")
		w.commit("Name the files")
		return w.capped(256, "loop", "start", "a goal", "--verify", "sh check.sh")
	}
	start(1025).exits(2).says("more than 1024 files")
	start(1024).exits(0)
}

func newBareProject(t *testing.T) *world {
	w := newRepo(t, map[string]string{"steer.yaml": "", ".gitignore": ".cyberos/\n", "docs/tasks/BACKLOG.md": "# Backlog\n", "../input": ""})
	w.steer("memory", "init").exits(0)
	return w
}

func (r result) fails() result {
	r.t.Helper()
	if r.code != 1 && r.code != 2 {
		r.fatalf("it was not refused")
	}
	return r
}

// Each of these is within its limit of size, and would fill the memory or take minutes if it were read plainly.
func TestSmallInputsThatWouldGrow(t *testing.T) {
	t.Parallel()
	w := newBareProject(t)
	laughs := "a0: &a0 [a, a]\n"
	for i := range 60 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	repeated := "{" + strings.Repeat(strings.Repeat("a,", 999)+"}, {", 20) + "}"
	for source, cause := range map[string]string{
		laughs: "aliases", "a: &a [*a]": "aliases", strings.Repeat("[", mib): "depth",
		numbered("k%d: a\n", 50_000): "1000 keys", "approvers: [" + repeated + "]": "set twice",
	} {
		w.write("steer.yaml", source)
		w.capped(256, "status").exits(2).says("steer.yaml", cause)
	}
	w.write("steer.yaml", "")
	w.write("../input", "---\n"+strings.Repeat("a:\n", 20_000)+"---\n")
	w.capped(256, "memory", "put", "a.md", "-").exits(0)
	w.write("../input", `{"path": "b.md", "text": `+strings.Repeat("[", mib))
	w.capped(256, "memory", "ingest", "-").exits(2).says("line 1", "depth")
	w.capped(256, inReport("report", func(n int) string { return strings.Repeat("<a>", n) })(w, mib)...).fails().says("depth")
	must(t, os.Truncate(w.path("steer.yaml"), 8<<30))
	w.capped(256, "status").exits(2).says("4 MiB")
}

func TestAReportPastItsLimitIsNotPassedOver(t *testing.T) {
	t.Parallel()
	w := newRepo(t, map[string]string{"../input": "",
		"steer.yaml": "checks:\n  test: printf '1..1\\nok 1\\n' >a.tap && truncate -s 513M b.tap\n  report_file: '*.tap'\n"})
	w.capped(256, "check").fails().says("b.tap", "512 MiB")
}
