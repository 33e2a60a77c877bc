package sandbox

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"steersman/internal/disk"
	"steersman/internal/git"
	"steersman/internal/sandbox/warden"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// tree makes a folder by running a script in it.
func tree(t *testing.T, script string) string {
	t.Helper()
	dir := disk.Resolve(t.TempDir())
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return dir
}

type runner func(c Command, script string) (Result, string, error)

func atLevels(t *testing.T, levels []Level, test func(*testing.T, Level, runner)) {
	for _, level := range levels {
		t.Run(string(level), func(t *testing.T) {
			if r, err := runAt(t.Context(), Command{Dir: "/"}, []Level{level}); err != nil {
				t.Skip(err)
			} else if strings.Contains(strings.Join(r.Gaps, ""), "outer sandbox") {
				t.Skip("an outer sandbox has taken the broker's place")
			}
			test(t, level, func(c Command, script string) (Result, string, error) {
				var out bytes.Buffer
				c.Args, c.Checkout, c.Stdout, c.Stderr, c.Unconfined = []string{"sh", "-ec", script}, c.Dir, &out, &out, level == Unconfined
				r, err := runAt(t.Context(), c, []Level{level})
				return r, out.String(), err
			})
		})
	}
}

func TestLentLinksResolveIntoTheExport(t *testing.T) {
	atLevels(t, []Level{Full, Landlock, Unconfined}, func(t *testing.T, level Level, run runner) {
		user := tree(t, `git init -q; mkdir -p node_modules/@app node_modules/.bin node_modules/dep packages/lib
			echo user > packages/lib/index; echo dep > node_modules/dep/index; echo A=1 > .env
			ln -s ../../packages/lib node_modules/@app/lib; ln -s ../packages/lib node_modules/lib; ln -s ../lib/index node_modules/.bin/tool`)
		repo, err := git.Find(user)
		must(t, err)
		c := Command{Dir: tree(t, "mkdir -p packages/lib; echo export > packages/lib/index"), Repo: repo, Grants: Grants{Read: []string{".env", "absent"}},
			Lent: []Loan{{From: filepath.Join(user, "node_modules"), At: "node_modules", Scratch: true}}}
		for range 2 { // the second run lends over what the first left
			r, out, err := run(c, `cd node_modules; cat @app/lib/index lib/index .bin/tool dep/index ../.env; mkdir -p .vite; ln -sfn dep lib`)
			if err != nil || r.Exit != 0 || r.Level != level || out != "export\nexport\nexport\ndep\nA=1\n" {
				t.Fatalf("%+v, %v:\n%s", r, err, out)
			}
		}
		if level == Unconfined {
			return
		}
		_, out, err := run(c, `echo spoilt > node_modules/dep/index || :; chmod +w .env && echo spoilt > .env || :; cat `+user+`/packages/lib/index `+user+`/.git/config || :`)
		must(t, err)
		kept, _ := exec.Command("cat", user+"/node_modules/dep/index", user+"/.env").Output()
		if string(kept) != "dep\nA=1\n" || disk.Exists(user+"/node_modules/.vite") || strings.Contains(out, "user\n") || strings.Contains(out, "[core]") {
			t.Errorf("the user's checkout holds %q after:\n%s", kept, out)
		}

		c.Dir = tree(t, "ln -s "+tree(t, "")+" node_modules")
		if _, _, err := run(c, "true"); err == nil || !strings.Contains(err.Error(), "behind a link") {
			t.Errorf("lending through a link in the export: %v", err)
		}
	})
}

func TestCommandsOwnPaths(t *testing.T) {
	atLevels(t, []Level{Full, Landlock}, func(t *testing.T, _ Level, run runner) {
		dir := tree(t, "mkdir -p work/fixed out tools/private; echo 1 > tools/a; echo 2 > tools/private/b; ln -s work alias")
		c := Command{Dir: dir + "/alias", Writable: []string{dir + "/out"}, Readable: []string{dir + "/tools", dir + "/work/fixed"},
			Hidden: []string{dir + "/tools/private"}, Cache: dir + "/cache"}
		for script, allowed := range map[string]bool{
			"touch new ../out/new": true, "cat ../tools/a": true, "mkdir -p $GOCACHE ../cache/go-build/x": true, "cd " + dir + "/alias": true,
			"touch fixed/new": false, "touch ../tools/new": false, "cat ../tools/private/b": false,
		} {
			if r, out, err := run(c, script); err != nil || (r.Exit == 0) != allowed {
				t.Errorf("%s: %+v, %v: %s", script, r, err, out)
			}
			tree(t, "GOCACHE=$PWD; cd "+c.Dir+"; "+script)
		}
	})
}

func TestRunsEndAsAsked(t *testing.T) {
	for _, unconfined := range []bool{false, true} {
		if _, err := Probe(t.Context()); err != nil && !unconfined {
			t.Log(err)
			continue
		}
		c := Command{Args: []string{"sleep", "600"}, Dir: t.TempDir(), Unconfined: unconfined, Timeout: 50 * time.Millisecond}
		if r, err := Run(t.Context(), c); err != nil || !r.TimedOut || r.Exit == 0 || r.Denials[0].Fix != "" {
			t.Errorf("a time-out gave %+v, %v", r, err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		c.Timeout = 0
		if _, err := Run(ctx, c); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("an ended context gave %v", err)
		}
		cancel()
		c.Args = []string{"no-such-program"}
		if _, err := Run(t.Context(), c); !errors.Is(err, ErrNotFound) {
			t.Errorf("a missing program gave %v", err)
		}

		var all sync.WaitGroup
		for range 8 {
			all.Go(func() {
				input, out, c := strings.Repeat("line\n", 100_000), new(strings.Builder), c
				c.Args, c.Stdin, c.Stdout = []string{"cat"}, strings.NewReader(input), out
				if r, err := Run(t.Context(), c); err != nil || r.Exit != 0 || out.String() != input {
					t.Errorf("%d of %d bytes came through: %+v, %v", out.Len(), len(input), r, err)
				}
			})
		}
		all.Wait()
	}
}

func TestTunnelThroughTheUsersProxy(t *testing.T) {
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") != "Basic bWU6d29yZA==" {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		conn, _, _ := http.NewResponseController(w).Hijack()
		_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\nwelcome to "+r.Host)
		_ = conn.Close()
	}))
	defer upstream.Close()
	proxy, _ := url.Parse(upstream.URL)
	if _, err := tunnel(t.Context(), new(net.Dialer), proxy, "a.invalid:443"); errors.Is(err, os.ErrPermission) {
		t.Skip("an outer sandbox allows no network")
	} else if err == nil || !strings.Contains(err.Error(), "407") {
		t.Errorf("without a password: %v", err)
	}
	proxy.User = url.UserPassword("me", "word")
	conn, err := tunnel(t.Context(), new(net.Dialer), proxy, "a.invalid:443")
	must(t, err)
	defer conn.Close()
	if got, _ := io.ReadAll(conn); string(got) != "welcome to a.invalid:443" {
		t.Errorf("the tunnel carried %q", got)
	}
}

func TestExplanationIsAPolicy(t *testing.T) {
	odd := "/data/a: b #c\n"
	said := Explain([]Denial{hostDenial("pypi.org:443"), hostDenial("files.pythonhosted.org:443"), hostDenial("db:80"), serviceDenial("5432"),
		{Message: "\x1b[2J", Fix: fix("read", odd)}})
	_, lines, _ := strings.Cut(said, "steer.yaml:\n")
	g := grantsOf(t, lines)
	must(t, g.Validate())
	if !slices.Equal(slices.Concat(g.Hosts, g.Services, g.Read), []string{"pypi", "db:80", "5432", odd}) || strings.Contains(said, "\x1b") {
		t.Errorf("%+v from:\n%s", g, said)
	}
}

// The profile itself can be tried only on macOS.
func TestSeatbeltTakesPathsAsParameters(t *testing.T) {
	const odd = `/work/a") (allow default`
	args := seatbeltArgs(warden.View{{Path: odd, Access: warden.Write}, {Path: odd + "/tools/hooks", Access: warden.Read}})
	profile := args[len(args)-2]
	opens, closes := strings.Index(profile, `file-write* (subpath (param "P0"))`), strings.Index(profile, `(deny file-write* (subpath (param "P1")))`)
	if strings.Contains(profile, "allow default") || opens < 0 || closes < opens || !slices.Contains(args, "P2="+odd+"/tools") {
		t.Errorf("%q", args)
	}
}

func TestHomeBelowASystemFolderStaysClosed(t *testing.T) {
	opt := tree(t, "mkdir -p tool home/.pyenv; touch tool/a home/.pyenv/a home/diary")
	t.Setenv("HOME", opt+"/home")
	t.Setenv("PYENV_ROOT", "")
	defer func(usual []string) { system = usual }(system)
	system = append(slices.Clone(system), opt)
	atLevels(t, []Level{Full, Landlock}, func(t *testing.T, _ Level, run runner) {
		for name, allowed := range map[string]bool{"tool/a": true, "home/.pyenv/a": true, "home/diary": false} {
			if r, out, err := run(Command{Dir: t.TempDir()}, "cat "+opt+"/"+name); err != nil || (r.Exit == 0) != allowed {
				t.Errorf("%s: %+v, %v: %s", name, r, err, out)
			}
		}
	})
}

func TestClientGetsItsHomeAndSocket(t *testing.T) {
	state, err := os.MkdirTemp("", "s") //nolint:usetesting // the test's own folder is too long for a socket
	must(t, err)
	defer os.RemoveAll(state)
	t.Setenv("XDG_STATE_HOME", state)
	dir := filepath.Join(state, "steer")
	tree(t, "mkdir -p "+dir+"/work "+dir+"/home; cd "+dir+"; git init -q work; touch home/settings checkpoint")
	for _, name := range []string{"ours", "other"} {
		listener, err := net.Listen("unix", filepath.Join(dir, name))
		must(t, err)
		defer listener.Close()
	}
	self, err := os.Executable()
	must(t, err)
	atLevels(t, []Level{Full, Landlock}, func(t *testing.T, _ Level, run runner) {
		c := Command{Dir: dir + "/work", Home: dir + "/home", Sockets: []string{dir + "/ours"}, Readable: []string{dir + "/home/settings"}, Nesting: true}
		for script, allowed := range map[string]bool{
			"touch $HOME/login; test -e ../home/login": true, "git config a.b c": true, "DIAL=../ours " + self: true,
			"echo >> $HOME/settings": false, "cat ../checkpoint": false, "DIAL=../other " + self: false,
		} {
			if r, out, err := run(c, script); err != nil || (r.Exit == 0) != allowed {
				t.Errorf("%s: %+v, %v: %s", script, r, err, out)
			}
			tree(t, "HOME="+c.Home+"; cd "+c.Dir+"; "+script)
		}
	})
}

func TestMountsCoverTheGuards(t *testing.T) {
	atLevels(t, []Level{Full, Landlock}, func(t *testing.T, level Level, run runner) {
		dir := tree(t, "git init -q user; git init -q own; echo stored > user/.git/objects/a")
		repo, err := git.Find(dir + "/user")
		must(t, err)
		r, out, err := run(Command{Dir: repo.Root, Repo: repo, Mounts: []Mount{
			{From: dir + "/own/.git", At: repo.Dir, Writable: true}, {From: repo.Dir + "/objects", At: repo.Dir + "/objects/lent"},
		}}, "touch .git/hooks/new .git/objects/new; cat .git/objects/lent/a; if touch .git/objects/lent/new; then exit 1; fi")
		must(t, err)
		if disk.Exists(repo.Dir+"/hooks/new") || disk.Exists(repo.Dir+"/objects/new") {
			t.Error("the user's git directory was written")
		}
		if level == Full && (r.Exit != 0 || !disk.Exists(dir+"/own/.git/objects/new")) || level != Full && !slices.Contains(r.Gaps, "nothing can be mounted at "+repo.Dir) {
			t.Errorf("%+v: %s", r, out)
		}
	})
}

// With DIAL set, the test binary only connects to that socket.
func init() {
	if path := os.Getenv("DIAL"); path != "" {
		if _, err := net.Dial("unix", path); err != nil {
			os.Exit(1)
		}
		os.Exit(0)
	}
}

func TestNestedSandboxMountsButOpensNothing(t *testing.T) {
	if out, err := exec.Command("unshare", "-Urm", "true").CombinedOutput(); err != nil {
		t.Skipf("needs unshare, of util-linux, and user namespaces: %v %s", err, out)
	}
	atLevels(t, []Level{Full}, func(t *testing.T, _ Level, run runner) {
		dir := tree(t, "mkdir -p work/fixed work/private work/new; touch work/private/a beside")
		c := Command{Dir: dir + "/work", Readable: []string{dir + "/work/fixed"}, Hidden: []string{dir + "/work/private"}, Nesting: true}
		for script, allowed := range map[string]bool{
			"mount -t tmpfs none new && touch new/a": true, "cat ../beside": false, "umount private; cat private/a": false,
			"mount -o remount,bind,rw fixed; touch fixed/a": false, "mount --bind . new; cat new/private/a": false,
		} {
			script = "unshare -Urm sh -c '" + script + "'"
			if r, out, err := run(c, script); err != nil || (r.Exit == 0) != allowed {
				t.Errorf("%s: %+v, %v: %s", script, r, err, out)
			}
			tree(t, "cd "+c.Dir+"; "+script)
		}
		if r, out, err := run(c, "test ! -w /proc/sys/kernel/core_pattern"); err != nil || r.Exit != 0 {
			t.Errorf("the kernel's settings are writable: %v %s", err, out)
		}
		c.Nesting = false
		if r, _, err := run(c, "unshare -Urm true"); err != nil || r.Exit == 0 {
			t.Errorf("a check could mount: %v", err)
		}
	})
}
