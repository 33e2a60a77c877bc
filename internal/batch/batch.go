// Package batch gathers calls that wait together, so that one slow write serves them all.
package batch

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Call is embedded in whatever a Queue holds.
type Call struct {
	taken atomic.Bool // by the server, or by a caller that gave up
	done  chan struct{}
}

func (c *Call) call() *Call { return c }

// Queue holds the calls that wait. It is safe for concurrent use.
type Queue[T interface{ call() *Call }] struct {
	// Serve takes calls and answers them. One goroutine runs it again and again,
	// for as long as any call waits, and gives it the oldest.
	Serve func(oldest T)

	mu      sync.Mutex
	waiting []T
	awaited int           // how many calls Gather waits for
	full    chan struct{} // while it waits
	closed  error
	serving bool
	server  sync.WaitGroup
}

// Do returns once the call is answered. It fails only if the call was never taken.
func (q *Queue[T]) Do(ctx context.Context, item T) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	c := item.call()
	c.done = make(chan struct{})
	q.mu.Lock()
	if err := q.closed; err != nil {
		q.mu.Unlock()
		return err
	}
	if q.waiting = append(q.waiting, item); !q.serving {
		q.serving = true
		q.server.Go(q.serve)
	}
	if len(q.waiting) >= q.awaited {
		q.stopGathering()
	}
	q.mu.Unlock()

	select {
	case <-c.done:
	case <-ctx.Done():
		if !c.taken.Swap(true) {
			return ctx.Err()
		}
		<-c.done
	}
	return nil
}

func (q *Queue[T]) serve() {
	for {
		q.mu.Lock()
		q.waiting = slices.DeleteFunc(q.waiting, func(item T) bool { return item.call().taken.Load() })
		if q.serving = len(q.waiting) > 0; !q.serving {
			q.mu.Unlock()
			return
		}
		oldest := q.waiting[0]
		q.mu.Unlock()
		q.Serve(oldest)
	}
}

// Take returns the calls that wait, oldest first, up to the first for which
// last is true. Last may be nil. Each must be answered.
func (q *Queue[T]) Take(last func(T) bool) []T {
	q.mu.Lock()
	defer q.mu.Unlock()
	n := len(q.waiting)
	if last != nil {
		if i := slices.IndexFunc(q.waiting, last); i >= 0 {
			n = i + 1
		}
	}
	batch := q.waiting[:n]
	q.waiting = append(make([]T, 0, len(q.waiting)), q.waiting[n:]...)
	return slices.DeleteFunc(batch, func(item T) bool { return item.call().taken.Swap(true) })
}

// Answer lets a batch's callers go on. It reports whether there are several
// callers, counting those that wait.
func (q *Queue[T]) Answer(batch []T) (several bool) {
	q.mu.Lock()
	q.awaited = len(q.waiting) + len(batch)
	several = q.awaited > 1
	q.mu.Unlock()
	for _, item := range batch {
		close(item.call().done)
	}
	return several
}

// Gather waits for the callers that were just answered. They often come
// straight back, and one write for everyone is quicker than two for half each.
// It waits for no more than enough calls in all.
func (q *Queue[T]) Gather(enough int, patience time.Duration) {
	q.mu.Lock()
	if q.awaited = min(q.awaited, enough); len(q.waiting) >= q.awaited || q.closed != nil {
		q.mu.Unlock()
		return
	}
	full := make(chan struct{})
	q.full = full
	q.mu.Unlock()
	select {
	case <-full:
	case <-time.After(patience):
	}
}

func (q *Queue[T]) stopGathering() {
	if q.full != nil {
		close(q.full)
		q.full = nil
	}
}

// Close returns once every call is answered. Later calls fail with refusal.
func (q *Queue[T]) Close(refusal error) {
	q.mu.Lock()
	q.closed = refusal
	q.stopGathering()
	q.mu.Unlock()
	q.server.Wait()
}
