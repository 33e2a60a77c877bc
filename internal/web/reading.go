package web

import (
	"runtime/debug"
	"sync"
	"time"

	"steersman/internal/fault"
)

const (
	// quick is the longest reading that a page waits for, if there is an earlier one.
	quick = 10 * time.Millisecond
	// staleAfter is the age at which an earlier reading is not shown any more.
	staleAfter = 30 * time.Second
	// restFactor keeps slow readings to a fifth of one core.
	restFactor = 4
)

// reading is something whose cost grows with the store. While it is quick, each
// page reads it anew. Once it is slow, a page gets the last reading and starts
// the next, which the browser fetches a moment later.
type reading[T any] struct {
	read func() (T, error)

	mu      sync.Mutex
	value   T
	err     error
	began   time.Time // when value was read
	cost    time.Duration
	spoiled time.Time     // a value read before this is not shown
	running chan struct{} // closed when the reading under way ends
}

func (r *reading[T]) get() (T, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	since := time.Now()
	if age := time.Since(r.began); r.cost > quick && r.err == nil && age < staleAfter+r.cost && r.began.After(r.spoiled) {
		if age > (1+restFactor)*r.cost || age > staleAfter/2 {
			r.start()
		}
		return r.value, nil
	}
	for r.began.Before(since) {
		r.start()
		running := r.running
		r.mu.Unlock()
		<-running
		r.mu.Lock()
	}
	return r.value, r.err
}

// last returns the last reading, however old, and never waits.
func (r *reading[T]) last() T {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.value
}

// refresh starts a reading, unless the last was just now.
func (r *reading[T]) refresh() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.began) > max(time.Second, (1+restFactor)*r.cost) {
		r.start()
	}
}

func (r *reading[T]) start() {
	if r.running != nil {
		return
	}
	r.running = make(chan struct{})
	go func() {
		began := time.Now()
		value, err := contained(r.read)
		r.mu.Lock()
		defer r.mu.Unlock()
		close(r.running)
		r.value, r.err, r.began, r.cost, r.running = value, err, began, time.Since(began), nil
	}()
}

// contained turns a panic into an error. The server does so for a request, and
// work that goes on beside one must not end a node either.
func contained[T any](work func() (T, error)) (value T, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fault.Break("steer has a bug: %v\n%s", cause, debug.Stack())
		}
	}()
	return work()
}

// spoil makes the next page wait for a new reading, as it must after the person's own change.
func (r *reading[T]) spoil() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.spoiled = time.Now()
}
