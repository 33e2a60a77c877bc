//go:build unix

package sandbox

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/signal"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// streams carries a command's input and output. All output passes through
// steer, which counts it and notes the lines that may tell of a denial.
type streams struct {
	child    [3]*os.File
	terminal *os.File // our end of the command's pseudo-terminal, if it has one

	outputs []*os.File
	undo    []func()
	copying sync.WaitGroup
	closed  atomic.Bool

	mu         sync.Mutex
	left       int64 // of the output limit; below zero if there is none
	overflow   func()
	overflowed bool
	complaints []string
	err        error
}

func openStreams(c Command, limit int64, overflow func()) (_ *streams, err error) {
	s := &streams{left: limit, overflow: overflow}
	if limit == 0 {
		s.left = -1
	}
	if screen := terminalOf(c.Stdout); screen != nil {
		s.openTerminal(screen, terminalOf(c.Stdin))
	}
	if s.terminal == nil {
		s.child[1], err = s.pipeTo(c.Stdout)
	}
	s.child[2] = s.child[1]
	if err == nil && !sameWriter(c.Stdout, c.Stderr) {
		s.child[2], err = s.pipeTo(c.Stderr)
	}
	if err == nil && s.child[0] == nil {
		s.child[0], err = s.pipeFrom(c.Stdin, c.Nesting)
	}
	if err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

func terminalOf(stream any) *os.File {
	if f, ok := stream.(*os.File); ok && term.IsTerminal(int(f.Fd())) {
		return f
	}
	return nil
}

func sameWriter(a, b io.Writer) bool {
	if fileA, ok := a.(*os.File); ok {
		if fileB, ok := b.(*os.File); ok {
			infoA, _ := fileA.Stat()
			infoB, _ := fileB.Stat()
			return os.SameFile(infoA, infoB)
		}
	}
	return (a == nil || reflect.ValueOf(a).Comparable()) && a == b
}

// own closes the command's end of a stream once the command has ended.
func (s *streams) own(f *os.File) *os.File {
	s.undo = append(s.undo, func() { _ = f.Close() })
	return f
}

func (s *streams) pipeTo(to io.Writer) (*os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.carry(r, to)
	return s.own(w), nil
}

// pipeFrom hands a file over as it is, unless it is on disk and there will be no
// Landlock rule to stop the command from opening it anew, for writing.
func (s *streams) pipeFrom(from io.Reader, nesting bool) (*os.File, error) {
	if f, ok := from.(*os.File); ok {
		if info, err := f.Stat(); err != nil || !nesting || !info.Mode().IsRegular() && !info.IsDir() {
			return f, err
		}
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	go func() {
		if from != nil {
			_, _ = io.Copy(w, from) // a command need not read its input
		}
		_ = w.Close()
	}()
	return s.own(r), nil
}

// openTerminal gives the command a terminal of its own, joined to the user's.
// Where none can be had, the command gets pipes.
func (s *streams) openTerminal(screen, keyboard *os.File) {
	ours, theirs, err := pty.Open()
	if err != nil {
		return
	}
	s.terminal, s.child[1] = ours, s.own(theirs)
	_ = pty.InheritSize(screen, theirs) // a terminal may have no size
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	go func() {
		for range resized {
			_ = pty.InheritSize(screen, theirs)
		}
	}()
	s.undo = append(s.undo, func() { signal.Stop(resized); close(resized) })
	s.carry(ours, screen)
	if keyboard == nil {
		return
	}
	s.child[0] = theirs
	fd := int(keyboard.Fd())
	if group, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP); err == nil && group != syscall.Getpgrp() {
		return // in the background, the keys are not ours
	}
	if state, err := term.MakeRaw(fd); err == nil {
		s.undo = append(s.undo, func() { s.copying.Wait(); _ = term.Restore(fd, state) })
	}
	go func() {
		// A read that waited on would take a key from whoever asks next.
		for buf := make([]byte, 4096); !s.closed.Load(); {
			if ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 100); ready > 0 && !s.closed.Load() {
				n, err := keyboard.Read(buf)
				if _, _ = ours.Write(buf[:n]); err != nil {
					return
				}
			}
		}
	}()
}

// straggle is how long output is awaited once the command has ended. Only a
// process outside, to which the command handed the pipe, can use it up.
const straggle = time.Second

func (s *streams) carry(from *os.File, to io.Writer) {
	if to == nil {
		to = io.Discard
	}
	s.outputs = append(s.outputs, from)
	s.copying.Go(func() {
		defer from.Close()
		buf, line := make([]byte, 32<<10), []byte(nil)
		for {
			if s.closed.Load() {
				_ = from.SetReadDeadline(time.Now().Add(straggle))
			}
			n, err := from.Read(buf)
			if err != nil {
				s.notice(line)
				return
			}
			if line = append(line, buf[:n]...); bytes.IndexByte(buf[:n], '\n') >= 0 || len(line) > len(buf) {
				end := bytes.LastIndexByte(line, '\n') + 1
				s.notice(line[:end])
				line = append(line[:0], line[max(end, len(line)-maxComplaint):]...)
			}
			if !s.write(to, buf[:n]) {
				return
			}
		}
	})
}

// write passes output on, up to the limit, and reports whether it could.
func (s *streams) write(to io.Writer, p []byte) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.left >= 0 {
		if int64(len(p)) > s.left {
			p, s.overflowed = p[:s.left], true
			s.overflow()
		}
		s.left -= int64(len(p))
	}
	if len(p) == 0 {
		return true
	}
	_, err := to.Write(p)
	s.err = errors.Join(s.err, err)
	return err == nil
}

const maxComplaint, maxComplaints = 2000, 200

// notice keeps the latest lines that may tell of a denial.
func (s *streams) notice(lines []byte) {
	if !complains(lines) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for line := range bytes.Lines(lines) {
		if len(line) <= maxComplaint && complains(line) && !slices.Contains(s.complaints, string(line)) {
			s.complaints = append(s.complaints[max(0, len(s.complaints)+1-maxComplaints):], string(line))
		}
	}
}

// close waits for the last output. It may be called again.
func (s *streams) close() error {
	if s.closed.Swap(true) {
		return nil
	}
	for _, f := range s.outputs {
		_ = f.SetReadDeadline(time.Now().Add(straggle))
	}
	for _, undo := range s.undo {
		undo()
	}
	s.copying.Wait()
	return s.err
}
