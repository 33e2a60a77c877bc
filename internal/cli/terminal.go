package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"golang.org/x/term"

	"steersman/internal/fault"
	"steersman/internal/text"
	"steersman/internal/verdict"
)

// terminal talks to the person on the controlling terminal itself, so that no
// pipe or redirection can answer in their place.
type terminal struct{ tty *os.File }

// findPerson returns nil unless steer was started at a terminal.
func findPerson() verdict.Person {
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return nil
	}
	tty, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		return nil
	}
	return terminal{tty}
}

func (t terminal) Show(s string) { _, _ = io.WriteString(t.tty, text.Escape(s)) }

func (t terminal) Ask(prompt string) (string, error) {
	line, err := t.read(prompt, func() ([]byte, error) {
		buf := make([]byte, 4096) // a terminal hands over one line at a time, of at most this size
		n, err := t.tty.Read(buf)
		return buf[:n], err
	})
	return strings.TrimSpace(string(line)), err
}

func (t terminal) Secret(prompt string) ([]byte, error) {
	return t.read("", func() ([]byte, error) {
		// The echo goes off before the prompt shows, or a quick answer would be seen.
		state, err := term.MakeRaw(int(t.tty.Fd()))
		if err != nil {
			return nil, err
		}
		secret, err := term.NewTerminal(t.tty, "").ReadPassword(text.Escape(prompt))
		return []byte(secret), errors.Join(err, term.Restore(int(t.tty.Fd()), state))
	})
}

// read waits for an answer, and leaves the terminal as it was if interrupted.
func (t terminal) read(prompt string, answer func() ([]byte, error)) ([]byte, error) {
	state, err := term.GetState(int(t.tty.Fd()))
	if err != nil {
		return nil, fmt.Errorf("reading the terminal: %w", err)
	}
	interrupted := make(chan os.Signal, 1)
	signal.Notify(interrupted, os.Interrupt, syscall.SIGTERM)
	defer signal.Stop(interrupted)

	var line []byte
	done := make(chan error, 1)
	t.Show(prompt)
	go func() {
		var err error
		line, err = answer()
		done <- err
	}()
	select {
	case err := <-done:
		if errors.Is(err, io.EOF) {
			return nil, fault.Refuse("no answer was given")
		}
		return line, err
	case <-interrupted:
		return nil, errors.Join(fault.Refuse("interrupted"), term.Restore(int(t.tty.Fd()), state))
	}
}
