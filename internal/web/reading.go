package web

import (
	"runtime/debug"
	"sync"
	"time"

	"steersman/internal/app"
	"steersman/internal/fault"
)

const (
	// quick is the longest reading that a page waits for, if there is an earlier one.
	quick = 10 * time.Millisecond
	// restFactor keeps slow readings to a fifth of one core.
	restFactor = 4
	// grace is how long a reading outlasts the time that the next needs.
	grace = 2 * time.Second
)

// reading is something whose cost grows with the store. While it is quick, each
// page reads it anew. A slow one is used again only while its version stands,
// and only for a moment, as a version does not cover the clock or every file.
type reading[T any] struct {
	read    func() (T, error)
	version func() (app.Version, error) // if nil, get always reads anew

	mu      sync.Mutex
	value   T
	err     error
	of      app.Version // from just before value was read; zero if that is not known
	began   time.Time
	cost    time.Duration
	running chan struct{} // closed when the reading under way ends
}

func (r *reading[T]) get() (T, error) {
	now := r.current()
	return r.await(func() bool { return now != app.Version{} && now == r.of })
}

// recent is get for a caller that can do with a slow reading of an earlier version.
func (r *reading[T]) recent() (T, error) { return r.await(func() bool { return true }) }

func (r *reading[T]) current() (now app.Version) {
	if r.version != nil {
		now, _ = contained(r.version) // the reading itself meets the same fault
	}
	return now
}

func (r *reading[T]) await(stands func() bool) (T, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for since := time.Now(); r.began.Before(since); {
		age, rest := time.Since(r.began), (1+restFactor)*r.cost
		if r.cost > quick && r.err == nil && age < rest+r.cost+grace && stands() {
			if age > rest {
				r.start()
			}
			break
		}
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
		of := r.current()
		began := time.Now()
		value, err := contained(r.read)
		r.mu.Lock()
		defer r.mu.Unlock()
		close(r.running)
		r.value, r.err, r.of, r.began, r.cost, r.running = value, err, of, began, time.Since(began), nil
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
