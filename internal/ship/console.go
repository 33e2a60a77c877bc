package ship

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"sync"
)

// maxHeld bounds what workers may say while the human is being asked. The oldest goes first.
const maxHeld = 1 << 20

// console keeps the lines of several workers apart.
type console struct {
	mu      sync.Mutex
	w       io.Writer
	holding bool
	held    []byte
}

func (c *console) write(p []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.holding {
		_, _ = c.w.Write(p) // remarks that cannot be shown stop no work
		return
	}
	if c.held = append(c.held, p...); len(c.held) > maxHeld {
		c.held = c.held[len(c.held)-maxHeld/2:]
	}
}

func (c *console) say(format string, args ...any) { c.write(fmt.Appendf(nil, format+"\n", args...)) }

// hold keeps all output back until resume is called.
func (c *console) hold() (resume func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.holding = true
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		_, _ = c.w.Write(c.held)
		c.holding, c.held = false, nil
	}
}

// writer returns one task's voice. If labelled, each line starts with the task's id.
func (c *console) writer(id string, labelled bool) *voice {
	return &voice{console: c, id: id, labelled: labelled}
}

type voice struct {
	console  *console
	id       string
	labelled bool

	mu   sync.Mutex
	rest []byte // of an unfinished line
}

func (v *voice) Write(p []byte) (int, error) {
	const longest = 64 << 10
	v.mu.Lock()
	defer v.mu.Unlock()
	v.rest = append(v.rest, p...)
	end := bytes.LastIndexByte(v.rest, '\n') + 1
	if len(v.rest)-end > longest {
		end = len(v.rest)
	}
	v.emit(end)
	return len(p), nil
}

func (v *voice) flush() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.emit(len(v.rest))
}

func (v *voice) emit(n int) {
	var out []byte
	for line := range strings.Lines(string(v.rest[:n])) {
		if v.labelled && !strings.HasPrefix(line, v.id+": ") {
			out = append(out, v.id+"| "...)
		}
		out = append(append(out, strings.TrimRight(line, "\r\n")...), '\n')
	}
	v.console.write(out)
	v.rest = append(v.rest[:0], v.rest[n:]...)
}
