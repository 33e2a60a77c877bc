package text

import (
	"bytes"
	"sync"
)

// Buffer is room for one request or answer, which is used again for the next.
type Buffer struct{ bytes.Buffer }

var buffers = sync.Pool{New: func() any { return new(Buffer) }}

// Borrow returns an empty buffer.
func Borrow() *Buffer { return buffers.Get().(*Buffer) }

// Return ends the use of b, and of every slice of it.
func (b *Buffer) Return() {
	if b.Reset(); b.Cap() <= 64<<10 {
		buffers.Put(b)
	}
}
