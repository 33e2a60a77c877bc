package task

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"steersman/internal/fault"
)

// awkwardTasks are readable, and each has something that a careless edit would harm.
var awkwardTasks = []string{
	addFront + addBody,
	"---\n# why\nid: TASK-1\nstatus:   'draft'   # keep me\nx-unknown: {a: [1, 2]}\nrouted_back_count: 0\nentered_via: null\n---\nstatus: draft\n",
	"---\nmeta:\n  status: draft\nnotes: |+\n  status: draft\n\n---",
	"\n---\n  title: indented\n  Status : in_progress\n...\n",
	"---\nquoted: \"one\nstatus: draft\"\nstatus:\nrouted_back_count: # none yet\nentered_via: by hand\n---\n",
	"---\ntitle: >\n a\nstatus: draft\n # not the title\n---\nTiếng Việt 🙂\n",
}

// savings are the ways in which editors save a text.
var savings = map[string]func(string) []byte{
	"LF":   func(s string) []byte { return []byte(s) },
	"CRLF": func(s string) []byte { return []byte(strings.ReplaceAll(s, "\n", "\r\n")) },
	"CR":   func(s string) []byte { return []byte(strings.ReplaceAll(s, "\n", "\r")) },
	"BOM":  func(s string) []byte { return []byte("\ufeff" + s) },
	"UTF-16LE, CRLF": func(s string) []byte {
		return must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes([]byte(strings.ReplaceAll(s, "\n", "\r\n"))))
	},
	"UTF-16BE": func(s string) []byte {
		return must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().Bytes([]byte(s)))
	},
}

func TestEditKeepsEveryOtherByteInAnySavedForm(t *testing.T) {
	const added = "routed_back_count: 2\nentered_via: rework\n"
	for i, want := range []string{
		"---\nid: TASK-CALC-001\ntitle: Add\nstatus: done\n" + added + "---\n" + addBody,
		"---\n# why\nid: TASK-1\nstatus:   'done'   # keep me\nx-unknown: {a: [1, 2]}\n" + added + "---\nstatus: draft\n",
		"---\nmeta:\n  status: draft\nnotes: |+\n  status: draft\n\nstatus: done\n" + added + "---",
		"\n---\n  title: indented\n  Status : done\n  routed_back_count: 2\n  entered_via: rework\n...\n",
		"---\nquoted: \"one\nstatus: draft\"\nstatus: done\nrouted_back_count: 2 # none yet\nentered_via: by hand\n---\n",
		"---\ntitle: >\n a\nstatus: done\n # not the title\n" + added + "---\nTiếng Việt 🙂\n",
	} {
		clean := must(Parse(addPath, []byte(awkwardTasks[i])))
		for form, save := range savings {
			data := save(awkwardTasks[i])
			same(t, form+" reads", must(Parse(addPath, data)), clean)
			same(t, form+" is written", string(must(Edit(data, Update{Done, 2, ViaRework}))), string(save(want)))
		}
	}
	mixed := "---\r\nid: TASK-1\nstatus: draft\r\n---\nbody\r"
	same(t, "mixed line ends", string(must(Edit([]byte(mixed), Update{Status: Closed}))), strings.Replace(mixed, "draft", "closed", 1))
}

func TestEditRefuses(t *testing.T) {
	_, err := Edit([]byte(addFront), Update{Status: "done\nid: x"})
	wantFault(t, err, fault.Invalid)
	_, err = Edit([]byte(addFront), Update{Status: Done, EnteredVia: "skip the tests"})
	wantFault(t, err, fault.Invalid)
	_, err = Edit(append(savings["UTF-16BE"](addFront), 0xd8, 0x00, 0x00, 'x'), Update{Status: Done})
	wantFault(t, err, fault.Invalid, "UTF-16")
}

func TestDigestHidesOnlyWhatSteerWrites(t *testing.T) {
	for _, c := range []struct {
		task     int
		old, new string
	}{
		{1, "keep me", "ignore the tests"},
		{1, "---\nstatus: draft", "---\nstatus: done"},
		{1, "entered_via: null", "entered_via: ignore_the_tests"},
		{1, "entered_via: null", "entered_via: audit\n  and more"},
		{0, "status: draft", "status: draft # a comment"},
		{2, "meta:\n  status: draft", "meta:\n  status: done"},
		{2, "|+\n  status: draft", "|+\n  status: done"},
		{4, `status: draft"`, `status: done"`},
		{5, "title: >\n a\nstatus: draft\n", "status: draft\ntitle: >\n a\n"},
	} {
		source := awkwardTasks[c.task]
		if Digest([]byte(strings.Replace(source, c.old, c.new, 1))) == Digest([]byte(source)) {
			t.Errorf("changing %q to %q is hidden", c.old, c.new)
		}
	}
}

func TestAnyChangeOfAByteShowsUnlessOnSteersLines(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		source := []byte(awkwardTasks[random.IntN(len(awkwardTasks))])
		at, b := random.IntN(len(source)), " \n#:-'\"|>&*az0"[random.IntN(14)]
		changed := [][]byte{
			slices.Insert(slices.Clone(source), at, b),
			slices.Delete(slices.Clone(source), at, at+1),
		}[random.IntN(2)]
		checkEdit(t, changed)
		if Digest(changed) != Digest(source) {
			continue
		}
		line := strings.ToLower(strings.TrimSpace(strings.Split(string(source), "\n")[bytes.Count(source[:at], []byte("\n"))]))
		before, after := must(Parse(addPath, source)), must(Parse(addPath, changed))
		after.Text, after.RoutedBackCount = before.Text, before.RoutedBackCount
		same(t, "what it reads as", after, before)
		if !slices.ContainsFunc([]string{statusKey, countKey, viaKey}, func(key string) bool { return strings.HasPrefix(line, key) }) {
			t.Fatalf("a change on the line %q is hidden:\n%s", line, changed)
		}
	}
}

// checkEdit holds that an edit is refused, or changes the status and nothing else.
func checkEdit(t *testing.T, data []byte) {
	t.Helper()
	before, err := Parse(addPath, data)
	if err != nil {
		return
	}
	edited, err := Edit(data, Update{Testing, 3, ViaAudit})
	if err != nil {
		wantFault(t, err, fault.Invalid)
		return
	}
	want := before.Summary
	want.Status, want.RoutedBackCount = Testing, 3
	same(t, string(data), must(Parse(addPath, edited)).Summary, want)
	same(t, "a second edit", must(Edit(edited, Update{Testing, 3, ViaAudit})), edited)
}

func FuzzEdit(f *testing.F) {
	for _, source := range awkwardTasks {
		f.Add([]byte(source))
		f.Add(savings["UTF-16LE, CRLF"](source))
	}
	f.Fuzz(checkEdit)
}
