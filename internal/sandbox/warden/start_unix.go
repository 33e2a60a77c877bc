//go:build unix

package warden

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// A process started under this name is a warden. `pkill -9 -f steer` must miss it.
	name      = "sandbox-warden"
	controlFD = 3
	maxPorts  = 125 // each has two listeners, and a message carries at most 253
)

// Warden is steer's handle on a warden.
//
// On the control socket, steer sends the Plan and perhaps later a byte that
// means "stop". The warden sends one byte, with its listeners attached, and then the
// Report. If the socket closes, the warden kills the command at once.
type Warden struct {
	pid     int
	control *net.UnixConn
}

// Start starts a warden, which waits for its plan. Close it after use.
func Start(mode Mode, stdio [3]*os.File) (*Warden, error) {
	self, attr, err := launch(mode)
	if err != nil {
		return nil, err
	}
	// In a session of its own it survives a signal to steer's process group.
	attr.Setsid = true
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	defer ours.Close()
	conn, err := net.FileConn(ours)
	if err != nil {
		return nil, err
	}
	// os.StartProcess would first start another process, to learn about pidfds.
	pid, err := syscall.ForkExec(self, []string{name, strconv.Itoa(int(mode))},
		&syscall.ProcAttr{Files: []uintptr{stdio[0].Fd(), stdio[1].Fd(), stdio[2].Fd(), theirs.Fd()}, Sys: attr})
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return &Warden{pid: pid, control: conn.(*net.UnixConn)}, nil
}

func socketPair() (a, b *os.File, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	unix.CloseOnExec(fds[0])
	unix.CloseOnExec(fds[1])
	return os.NewFile(uintptr(fds[0]), "control"), os.NewFile(uintptr(fds[1]), "control"), nil
}

// Begin hands the plan over. In Namespaces mode it returns listeners on the
// command's own loopback, whose connections the caller must carry to the host.
func (w *Warden) Begin(p Plan) (listeners []net.Listener, err error) {
	if len(p.Ports) > maxPorts {
		return nil, fmt.Errorf("more than %d services are granted", maxPorts-1)
	}
	if err := send(w.control, &p); err != nil {
		return nil, lost(err)
	}
	rights := make([]byte, unix.CmsgSpace(2*4*maxPorts))
	_, n, _, _, err := w.control.ReadMsgUnix(make([]byte, 1), rights)
	if err != nil || n == 0 {
		return nil, lost(err)
	}
	messages, err := unix.ParseSocketControlMessage(rights[:n])
	if err != nil {
		return nil, err
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	for _, fd := range fds {
		file := os.NewFile(uintptr(fd), "listener")
		listener, listenErr := net.FileListener(file)
		if err = errors.Join(err, listenErr, file.Close()); listenErr == nil {
			listeners = append(listeners, listener)
		}
	}
	return listeners, err
}

// Stop asks the command to end, and kills it if it does not. Call it at most
// once, after Begin.
func (w *Warden) Stop() { _, _ = w.control.Write([]byte{0}) } // it fails only if the command has ended

// Wait waits until no process of the command is left.
func (w *Warden) Wait() (r Report, err error) {
	err = receive(bufio.NewReader(w.control), &r)
	return r, lost(err)
}

// Close ends the warden. It does not wait for the kernel to take the
// namespaces apart, which takes longer than building them.
func (w *Warden) Close() {
	_ = w.control.Close()
	go func() { _, _ = unix.Wait4(w.pid, nil, 0, nil) }()
}

func lost(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, unix.ECONNRESET) {
		return errors.New("the process that watches the command was killed")
	}
	return err
}
