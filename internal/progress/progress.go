// Package progress lets long work say how far it has come. Work that ends
// within a second says nothing.
package progress

import (
	"context"
	"fmt"
	"io"
	"sync"
	"time"
)

const (
	quiet = time.Second
	every = 2 * time.Second
)

type key struct{}

type sink struct {
	mu   sync.Mutex
	w    io.Writer
	next time.Time
}

// To returns a context under which work reports to w, in whole lines.
func To(ctx context.Context, w io.Writer) context.Context {
	if w == nil {
		return ctx
	}
	return context.WithValue(ctx, key{}, &sink{w: w, next: time.Now().Add(quiet)})
}

// Meter follows one stage of the work. A nil Meter does nothing.
type Meter struct {
	*sink
	stage       string
	done, total int64
}

// Start begins a stage of total units, or returns nil if nobody listens.
func Start[N int | int64 | uint64](ctx context.Context, stage string, total N) *Meter {
	to, ok := ctx.Value(key{}).(*sink)
	if !ok || total == 0 {
		return nil
	}
	return &Meter{sink: to, stage: stage, total: int64(total)}
}

// Add counts units as done. It is safe for concurrent use.
func (m *Meter) Add(units int) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	before := m.done
	m.done += int64(units)
	if before*1000/m.total == m.done*1000/m.total { // the clock costs more than many a unit
		return
	}
	if now := time.Now(); now.After(m.next) {
		m.next = now.Add(every)
		fmt.Fprintf(m.w, "%s: %d%%\n", m.stage, min(100, m.done*100/m.total))
	}
}
