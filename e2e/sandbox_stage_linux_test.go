package e2e

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// stage is a repository, a user and a machine on which the sandbox reaches one level.
type stage struct {
	*world
	base      string // holds the repository, the home and the programs
	level     string
	forbidden string // what the machine refuses, for "actor forbid"
	uid       int    // 0 to stay who we are
}

// onEveryStage runs a test at both levels, as we are and, if we are root, as an
// ordinary user too.
func onEveryStage(t *testing.T, files map[string]string, test func(s *stage)) {
	t.Parallel()
	for _, level := range []string{"full", "landlock"} {
		for user, uid := range map[string]int{"this user": 0, "ordinary user": 54321} {
			t.Run(level+"/"+user, func(t *testing.T) {
				t.Parallel()
				if uid != 0 && os.Geteuid() != 0 {
					t.Skip("only root can become another user, and this user is an ordinary one")
				}
				test(newStage(t, files, level, uid))
			})
		}
	}
}

func newStage(t *testing.T, files map[string]string, level string, uid int) *stage {
	t.Helper()
	w := newRepo(t, files)
	s := &stage{base: filepath.Dir(w.dir), level: level, uid: uid}
	if level == "landlock" {
		s.forbidden = "namespaces"
	}
	// The programs are copied to where any user can run them.
	self, err := os.Executable()
	must(t, err)
	bin := filepath.Join(s.base, "bin")
	must(t, errors.Join(os.Chmod(filepath.Dir(s.base), 0o755), os.Mkdir(bin, 0o755)))
	for name, from := range map[string]string{"steer": binary, "actor": self} {
		if os.Link(from, filepath.Join(bin, name)) != nil {
			w.run(w.command("cp", from, filepath.Join(bin, name))).exits(0)
		}
	}
	s.world = w.with("PATH=" + bin + ":" + os.Getenv("PATH"))
	if uid != 0 {
		s.world = s.with("XDG_CACHE_HOME=" + filepath.Join(w.home, ".cache"))
	}
	var support struct {
		Level string
		Gaps  []string
	}
	probe := s.steer("sandbox", "--json")
	probe.decode(&support)
	if support.Level != level || strings.Contains(probe.stdout, "no network") {
		if _, nested := os.LookupEnv("STEER_SANDBOX"); !nested && os.Getenv("CI") != "" {
			probe.fatalf("CI must reach the level %s", level)
		}
		t.Skipf("needs a machine, and no outer sandbox, that allows all of the level %s; here: %s", level, probe.stdout)
	}
	return s
}

// at returns the same stage in another folder.
func (s *stage) at(dir string) *stage {
	other := *s
	other.world = s.in(dir)
	return &other
}

// process prepares a program as the stage's user, who is given all its files first.
func (s *stage) process(args ...string) *exec.Cmd {
	s.t.Helper()
	cmd := s.command(filepath.Join(s.base, "bin", "actor"), append([]string{"forbid", s.forbidden}, args...)...)
	if s.uid != 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(s.uid), Gid: uint32(s.uid)}
		s.giveFilesTo(s.uid)
	}
	return cmd
}

func (s *stage) giveFilesTo(uid int) {
	must(s.t, filepath.WalkDir(s.base, func(path string, _ fs.DirEntry, err error) error {
		if path == filepath.Join(s.base, "bin") {
			return fs.SkipDir
		}
		return errors.Join(err, os.Lchown(path, uid, uid))
	}))
}

func (s *stage) steer(args ...string) result {
	s.t.Helper()
	return s.run(s.process(append([]string{"steer"}, args...)...))
}

// inside and outside run a shell script with and without the sandbox.
func (s *stage) inside(script string) result {
	s.t.Helper()
	return s.steer("sandbox", "--", "sh", "-ec", script)
}

func (s *stage) outside(script string) result {
	s.t.Helper()
	return s.run(s.process("sh", "-ec", script))
}

// refuses shows that the sandbox, and nothing else, stops a script. It returns
// the confined run.
func (s *stage) refuses(script string) result {
	s.t.Helper()
	r := s.inside("echo started; " + script).says("started")
	if r.code == 0 {
		r.fatalf("the sandbox let it pass")
	}
	s.outside(script).exits(0)
	return r
}

// grant commits a policy, which is in force while there is no approver.
func (s *stage) grant(policy string) {
	s.t.Helper()
	s.write("steer.yaml", policy)
	s.outside("git add steer.yaml; git commit -qm Grant").exits(0)
}

// obey grants what a refused run asks for.
func (s *stage) obey(r result) {
	s.t.Helper()
	_, lines, ok := strings.Cut(r.stderr, "add to steer.yaml:\n")
	if !ok {
		r.fatalf("names no lines to add")
	}
	s.grant(lines)
}

// serve answers "served" to HTTP requests on an address of the test's own.
func serve(t *testing.T, network, address string) string {
	t.Helper()
	listener, err := net.Listen(network, address)
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go answerAll(listener)
	return listener.Addr().String()
}

func answerAll(listener net.Listener) {
	_ = http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "served\n") }))
}

// The test binary, run under the name actor, does what a shell cannot.
func init() {
	if filepath.Base(os.Args[0]) != "actor" {
		return
	}
	if err := act(os.Args[1], os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, "actor:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

func act(verb string, args []string) error {
	switch verb {
	case "forbid": // WHAT PROGRAM...
		return forbid(args[0], args[1:])
	case "call": // NETWORK ADDRESS
		return call(args[0], args[1], "")
	case "call-self": // NETWORK ADDRESS
		listener, err := net.Listen(args[0], args[1])
		if err != nil {
			return err
		}
		go answerAll(listener)
		return call(args[0], listener.Addr().String(), "")
	case "tunnel": // ADDRESS, as for HTTPS
		if proxy, _ := url.Parse(os.Getenv("HTTPS_PROXY")); proxy.Host != "" {
			return call("tcp", proxy.Host, args[0])
		}
		return call("tcp", args[0], "")
	case "get": // ADDRESS; Go's own rule would skip the proxy for any loopback address
		transport := &http.Transport{}
		if proxy, _ := url.Parse(os.Getenv("HTTP_PROXY")); proxy.Host != "" {
			transport.Proxy = http.ProxyURL(proxy)
		}
		return show((&http.Client{Transport: transport}).Get("http://" + args[0]))
	case "send": // ADDRESS; waits for a datagram in return
		conn, err := net.Dial("udp", args[0])
		if err == nil {
			_, _ = conn.Write([]byte("?"))
			_, err = conn.Read(make([]byte, 1))
		}
		return err
	case "hold": // MEGABYTES SECONDS
		size, _ := strconv.Atoi(args[0])
		pause, _ := time.ParseDuration(args[1] + "s")
		memory := slices.Repeat([]byte{1}, size<<20)
		time.Sleep(pause)
		runtime.KeepAlive(memory)
		return nil
	case "open-terminal":
		_, _, err := pty.Open()
		return err
	case "type": // pushes a key into the terminal's input
		key := byte(' ')
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, 0, unix.TIOCSTI, uintptr(unsafe.Pointer(&key))); errno != 0 {
			return errno
		}
		return nil
	}
	return fmt.Errorf("no verb %q", verb)
}

// call makes an HTTP request, through a tunnel to target if there is one.
func call(network, address, target string) error {
	conn, err := net.Dial(network, address)
	if err != nil {
		return err
	}
	replies := bufio.NewReader(conn)
	if target != "" {
		fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n\r\n", target)
		if reply, err := http.ReadResponse(replies, &http.Request{Method: http.MethodConnect}); err != nil || reply.StatusCode != http.StatusOK {
			return show(reply, err)
		}
	}
	fmt.Fprint(conn, "GET / HTTP/1.0\r\n\r\n")
	return show(http.ReadResponse(replies, nil))
}

func show(reply *http.Response, err error) error {
	if err != nil {
		return err
	}
	if _, err = io.Copy(os.Stdout, reply.Body); reply.StatusCode != http.StatusOK {
		return errors.New(reply.Status)
	}
	return err
}

// forbid runs a program as a container runtime or an old kernel would, with
// some of namespaces, pidfd_getfd and landlock refused.
func forbid(what string, args []string) error {
	const load, ret = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_RET | unix.BPF_K
	const ifEqual, ifSet = unix.BPF_JMP | unix.BPF_JEQ, unix.BPF_JMP | unix.BPF_JSET
	refuse := unix.SockFilter{Code: ret, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)}
	filter := []unix.SockFilter{{Code: load}}
	for name, number := range map[string]uint32{"pidfd_getfd": unix.SYS_PIDFD_GETFD, "landlock": unix.SYS_LANDLOCK_CREATE_RULESET} {
		if strings.Contains(what, name) {
			filter = append(filter, unix.SockFilter{Code: ifEqual, K: number, Jf: 1}, refuse)
		}
	}
	if strings.Contains(what, "namespaces") {
		filter = append(filter, unix.SockFilter{Code: ifEqual, K: unix.SYS_CLONE, Jf: 3},
			unix.SockFilter{Code: load, K: 16}, unix.SockFilter{Code: ifSet, K: unix.CLONE_NEWUSER, Jf: 1}, refuse)
	}
	filter = append(filter, unix.SockFilter{Code: ret, K: unix.SECCOMP_RET_ALLOW})
	program, err := exec.LookPath(args[0])
	if err == nil && what != "" {
		loaded := &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
		err = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
		if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(loaded))); errno != 0 {
			err = errno
		}
	}
	if err != nil {
		return err
	}
	return unix.Exec(program, args, os.Environ())
}
