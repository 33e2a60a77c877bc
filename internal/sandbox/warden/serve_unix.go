//go:build unix

package warden

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// grace is how long a command that is asked to stop may take to tidy up.
const grace = 500 * time.Millisecond

// init takes the process over, so that a warden pays for no other start-up.
func init() {
	if len(os.Args) != 2 || os.Args[0] != name {
		return
	}
	mode, _ := strconv.Atoi(os.Args[1])
	if err := serve(Mode(mode)); err != nil {
		os.Exit(1) // steer has gone, so there is nobody to tell
	}
	os.Exit(0)
}

// unsupported marks a failure that is the machine's refusal, not the plan's fault.
type unsupported struct{ error }

// warden is the state of this process.
type warden struct {
	mode Mode
	Plan
	tidy func() // removes what the command made outside its folders

	mu     sync.Mutex
	report Report
}

func (w *warden) note(change func(*Report)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change(&w.report)
}

func (w *warden) gap(what string) { w.note(func(r *Report) { r.Gaps = append(r.Gaps, what) }) }

func serve(mode Mode) error {
	unix.CloseOnExec(controlFD)
	control := os.NewFile(controlFD, "control")
	orders := bufio.NewReader(control)
	w := &warden{mode: mode, tidy: func() {}}
	if err := receive(orders, &w.Plan); err != nil {
		return err
	}
	listeners, err := w.prepare()
	var rights []byte
	if len(listeners) > 0 {
		rights = unix.UnixRights(listeners...)
	}
	err = errors.Join(err, unix.Sendmsg(controlFD, []byte{0}, rights, nil, 0))
	if err == nil {
		err = w.run(orders)
	}
	w.tidy()
	RemoveAll(w.Temp)
	_, _ = os.Stdout.Close(), os.Stderr.Close() // steer reads them to their end

	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil {
		w.report.Failure = err.Error()
		_, w.report.Unsupported = errors.AsType[unsupported](err)
		w.report.ProgramIsMissing = errors.Is(err, exec.ErrNotFound)
	}
	return send(control, &w.report)
}

// run returns when the command and all its descendants are gone.
func (w *warden) run(orders *bufio.Reader) error {
	var pid int
	started := make(chan error)
	go func() {
		// Landlock and seccomp bind one thread and its children. This thread
		// is never unlocked, so it ends with the goroutine.
		runtime.LockOSThread()
		err := w.confine()
		if err == nil && len(w.Args) > 0 {
			pid, err = w.spawn()
		}
		started <- err
	}()
	if err := <-started; err != nil || pid == 0 {
		return err
	}
	unix.Umask(0) // for the broker, which applies the command's
	go func() {
		if _, err := orders.ReadByte(); err == nil {
			_ = unix.Kill(-pid, unix.SIGTERM)
			time.Sleep(grace)
		}
		w.kill(pid)
	}()
	go func() {
		ended := make(chan os.Signal, 1)
		signal.Notify(ended, unix.SIGTERM, unix.SIGINT, unix.SIGHUP)
		<-ended
		w.kill(pid)
	}()
	go w.holdToLimits(pid)

	for ended := false; ; {
		var status unix.WaitStatus
		options := 0
		if ended {
			options = unix.WNOHANG
		}
		switch child, err := unix.Wait4(-1, &status, options, nil); {
		case errors.Is(err, unix.ECHILD):
			return nil
		case child == pid && !ended:
			ended = true
			w.note(func(r *Report) { r.Exit = exitCode(status) })
			_ = unix.Kill(-pid, unix.SIGKILL)
		case child == 0:
			if !w.kill(pid) {
				return nil
			}
			time.Sleep(time.Millisecond)
		}
	}
}

func exitCode(status unix.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

func (w *warden) spawn() (int, error) {
	if err := os.Chdir(w.Dir); err != nil {
		return 0, err
	}
	for _, entry := range w.Env {
		if path, ok := strings.CutPrefix(entry, "PATH="); ok {
			_ = os.Setenv("PATH", path) // fails only on a NUL, which exec refuses too
		}
	}
	program, err := exec.LookPath(w.Args[0])
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, exec.ErrNotFound) {
		return 0, exec.ErrNotFound
	}
	if err != nil && !errors.Is(err, exec.ErrDot) {
		return 0, errors.Unwrap(err)
	}
	// With a session of its own, the command cannot type into the user's terminal.
	pid, err := syscall.ForkExec(program, w.Args, &syscall.ProcAttr{
		Env: w.Env, Files: []uintptr{0, 1, 2},
		Sys: &syscall.SysProcAttr{Setsid: true, Setctty: w.Terminal, Ctty: 1},
	})
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("the interpreter that it names is missing: %w", exec.ErrNotFound)
	}
	return pid, err
}

// kill kills every descendant. It reports false if some are left and it may
// kill none of them, as after sudo in a command that is not confined.
func (w *warden) kill(group int) bool {
	if w.mode == Namespaces {
		_ = unix.Kill(-1, unix.SIGKILL) // all of this namespace, in one step
		return true
	}
	left := descendants()
	_ = unix.Kill(-group, unix.SIGKILL)
	dying := len(left) == 0
	for _, p := range left {
		dying = !errors.Is(unix.Kill(p.pid, unix.SIGKILL), unix.EPERM) || dying
	}
	return dying
}

// holdToLimits samples the command's processes. Resource limits would not do:
// root is exempt from the one on processes, and those on memory count address
// space, of which Go, Java and Node reserve terabytes.
func (w *warden) holdToLimits(group int) {
	const often = 50 * time.Millisecond
	for pause := often; w.Memory > 0 || w.Processes > 0; {
		time.Sleep(pause)
		start := time.Now()
		all := descendants()
		overProcesses := w.Processes > 0 && len(all) > w.Processes
		if overProcesses || w.Memory > 0 && usesMore(all, w.Memory) {
			w.note(func(r *Report) { r.OverProcesses, r.OverMemory = overProcesses, !overProcesses })
			w.kill(group)
			return
		}
		pause = min(max(often, 50*time.Since(start)), 10*often)
	}
}

type process struct {
	pid, parent int
	resident    int64
}

func descendants() []process {
	children := map[int][]process{}
	for _, p := range processes() {
		children[p.parent] = append(children[p.parent], p)
	}
	found := children[os.Getpid()]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].pid]...)
		delete(children, found[i].pid) // a reused id must not make a loop
	}
	return found
}

func usesMore(all []process, limit int64) bool {
	var resident, own int64
	for _, p := range all {
		resident += p.resident
	}
	if resident <= limit {
		return false
	}
	// That sum counts shared pages many times. The exact one is slow to get.
	for _, p := range all {
		own += p.share()
	}
	return own > limit
}

// RemoveAll removes a folder in which a command may have left read-only
// folders, as Go does in its module cache.
func RemoveAll(dir string) {
	if os.RemoveAll(dir) == nil {
		return
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(dir) // what still stays is in the system's temporary folder
}
