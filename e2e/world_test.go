// Package e2e drives the real steer binary the way a user does.
package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

var (
	binary      string   // the steer under test
	sharedCache string   // one XDG cache for all tests, so that Go's library is built once
	goEnv       []string // where this machine keeps Go's modules and build cache
)

var everything = flag.Bool("all", os.Getenv("CI") != "", "run the long tests too, and the whole of those that are sampled")

// long skips a test unless all are asked for, which keeps the usual run under five minutes.
func long(t *testing.T) {
	t.Helper()
	if !*everything {
		t.Skip("a long test: add -args -all, or set CI")
	}
}

func TestMain(m *testing.M) {
	code, err := buildAndRun(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

func buildAndRun(m *testing.M) (code int, err error) {
	dir, err := os.MkdirTemp("", "steer-e2e-")
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	binary, sharedCache = filepath.Join(dir, "bin", "steer"), filepath.Join(dir, "cache")
	build := exec.Command("go", "build", "-o", binary, "../cmd/steer")
	if given := os.Getenv("STEER_TEST_BINARY"); given != "" { // such as a release's
		build = exec.Command("install", "-D", given, binary)
	}
	if out, err := build.CombinedOutput(); err != nil {
		return 0, fmt.Errorf("building steer: %w\n%s", err, out)
	}
	for _, name := range []string{"GOCACHE", "GOMODCACHE"} {
		out, err := exec.Command("go", "env", name).Output()
		if err != nil {
			return 0, err
		}
		goEnv = append(goEnv, name+"="+strings.TrimSpace(string(out)))
	}
	return m.Run(), nil
}

// world is a user with an empty home, working in one folder.
type world struct {
	t    *testing.T
	dir  string
	home string
	env  []string
}

// newWorld starts in an empty folder that is no repository.
func newWorld(t *testing.T) *world {
	t.Helper()
	base, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	w := &world{t: t, dir: filepath.Join(base, "repo"), home: filepath.Join(base, "home")}
	must(t, os.Mkdir(w.dir, 0o755))
	must(t, os.Mkdir(w.home, 0o755))
	w.env = append([]string{
		"PATH=" + filepath.Dir(binary) + string(os.PathListSeparator) + os.Getenv("PATH"),
		"HOME=" + w.home, "XDG_CACHE_HOME=" + sharedCache, "USER=tester", "TERM=dumb",
		"GIT_CONFIG_NOSYSTEM=1", "GOTOOLCHAIN=local", "TMPDIR=" + os.TempDir(),
	}, goEnv...)
	must(t, os.WriteFile(filepath.Join(w.home, ".gitconfig"),
		[]byte("[user]\nname = Tester\nemail = tester@example.com\n[init]\ndefaultBranch = main\n[gc]\nauto = 0\n"), 0o644))
	return w
}

// newRepo starts in a repository whose one commit holds files.
func newRepo(t *testing.T, files map[string]string) *world {
	t.Helper()
	w := newWorld(t)
	w.git("init", "-q")
	for name, content := range files {
		w.write(name, content)
	}
	w.commit("Start")
	return w
}

// in returns the same user in another folder.
func (w *world) in(dir string) *world {
	other := *w
	other.dir = w.path(dir)
	return &other
}

// with returns the same user with more variables set.
func (w *world) with(env ...string) *world {
	other := *w
	other.env = append(append([]string{}, w.env...), env...)
	return &other
}

// withOwnCache keeps the cache in the world, where a test can see it and put it back.
func (w *world) withOwnCache() *world {
	return w.with("XDG_CACHE_HOME=" + filepath.Join(w.home, ".cache"))
}

func (w *world) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(w.dir, name)
}

func (w *world) write(name, content string) {
	w.t.Helper()
	must(w.t, os.MkdirAll(filepath.Dir(w.path(name)), 0o755))
	must(w.t, os.WriteFile(w.path(name), []byte(content), 0o644))
}

func (w *world) read(name string) string {
	w.t.Helper()
	data, err := os.ReadFile(w.path(name))
	must(w.t, err)
	return string(data)
}

// replace edits a file, which must hold old.
func (w *world) replace(name, old, replacement string) {
	w.t.Helper()
	content := w.read(name)
	if !strings.Contains(content, old) {
		w.t.Fatalf("%s does not hold %q:\n%s", name, old, content)
	}
	w.write(name, strings.Replace(content, old, replacement, 1))
}

// command prepares a process that has no terminal.
func (w *world) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env = w.dir, w.env
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

func (w *world) run(cmd *exec.Cmd) result {
	w.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		w.t.Fatal(err)
	}
	return result{w.t, cmd.Args, cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

func (w *world) steer(args ...string) result {
	w.t.Helper()
	return w.run(w.command(binary, args...))
}

// git must succeed; it returns the trimmed output.
func (w *world) git(args ...string) string {
	w.t.Helper()
	return strings.TrimSpace(w.run(w.command("git", args...)).exits(0).stdout)
}

// commit commits everything, and returns the commit.
func (w *world) commit(message string) string {
	w.t.Helper()
	w.git("add", "-A")
	w.git("commit", "-q", "--allow-empty", "-m", message)
	return w.git("rev-parse", "HEAD")
}

// result is a finished process. Its methods assert, and chain.
type result struct {
	t              *testing.T
	args           []string
	code           int
	stdout, stderr string
}

func (r result) fatalf(format string, args ...any) {
	r.t.Helper()
	r.t.Fatalf("%s: %s\n--- stdout\n%s--- stderr\n%s", strings.Join(r.args, " "), fmt.Sprintf(format, args...), r.stdout, r.stderr)
}

func (r result) exits(code int) result {
	r.t.Helper()
	if r.code != code {
		r.fatalf("exit code %d, want %d", r.code, code)
	}
	return r
}

func (r result) says(parts ...string) result {
	r.t.Helper()
	for _, part := range parts {
		if !strings.Contains(r.stdout+r.stderr, part) {
			r.fatalf("does not say %q", part)
		}
	}
	return r
}

func (r result) neverSays(parts ...string) result {
	r.t.Helper()
	for _, part := range parts {
		if strings.Contains(r.stdout+r.stderr, part) {
			r.fatalf("says %q", part)
		}
	}
	return r
}

// decode reads stdout, which must be one JSON document.
func (r result) decode(into any) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.stdout), into); err != nil {
		r.fatalf("%v", err)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// needs skips a test for lack of a program, except in CI, where it fails.
func needs(t *testing.T, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			if os.Getenv("CI") != "" {
				t.Fatalf("%s is missing: .ci/run must install it", program)
			}
			t.Skipf("needs %s on PATH; .ci/run shows how to get it", program)
		}
	}
}

// needsNamespaces is needs for user namespaces, which steer's own sandbox does not pass on.
func (w *world) needsNamespaces() {
	w.t.Helper()
	if strings.Contains(w.steer("sandbox", "--json").stdout, `"level":"full"`) {
		return
	}
	if os.Getenv("CI") != "" {
		w.t.Fatal("CI must allow user namespaces")
	}
	w.t.Skip("needs user namespaces, which are forbidden here")
}

// outsideData returns a file of ../shared/data, or skips the test.
func outsideData(t *testing.T, name string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("..", "..", "shared", "data", name))
	must(t, err)
	if _, err := os.Stat(path); err != nil {
		t.Skipf("needs %s in shared/data beside the checkout; it is other people's data, and not part of the project", name)
	}
	return path
}
