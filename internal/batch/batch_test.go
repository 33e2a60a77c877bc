package batch

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

type job struct {
	Call
	n int
}

// slowly returns a queue whose every batch takes a second, and what it has served.
func slowly(last func(*job) bool) (*Queue[*job], *[][]int) {
	q, served := new(Queue[*job]), new([][]int)
	q.Serve = func(*job) {
		batch := q.Take(last)
		var ns []int
		for _, j := range batch {
			ns = append(ns, j.n)
		}
		*served = append(*served, ns)
		if time.Sleep(time.Second); q.Answer(batch) {
			q.Gather(100, time.Second)
		}
	}
	return q, served
}

func TestCallsThatWaitAreServedTogetherUnlessTheyGiveUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, served := slowly(func(j *job) bool { return j.n == 3 })
		impatient, cancel := context.WithCancel(t.Context())
		errs := make([]error, 5)
		var callers sync.WaitGroup
		for n, ctx := range []context.Context{impatient, t.Context(), impatient, t.Context(), t.Context()} {
			callers.Go(func() { errs[n] = q.Do(ctx, &job{n: n}) })
			synctest.Wait()
		}
		cancel() // too late for the first, which has been taken
		closed := errors.New("closed")
		q.Close(closed)
		callers.Wait()
		if want := [][]int{{0}, {1, 3}, {4}}; !slices.EqualFunc(*served, want, slices.Equal) {
			t.Errorf("served %v, want %v", *served, want)
		}
		if want := []error{nil, nil, context.Canceled, nil, nil}; !slices.Equal(errs, want) {
			t.Errorf("the callers got %v, want %v", errs, want)
		}
		if err := q.Do(t.Context(), new(job)); !errors.Is(err, closed) {
			t.Errorf("after Close: %v", err)
		}
	})
}

func TestCallersThatComeBackShareABatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, served := slowly(nil)
		var callers sync.WaitGroup
		for n := range 2 {
			callers.Go(func() {
				for range 3 - n {
					_ = q.Do(t.Context(), &job{n: n})
					time.Sleep(time.Duration(n+1) * time.Millisecond)
				}
			})
			synctest.Wait()
		}
		callers.Wait()
		q.Close(errors.New("closed"))
		if want := [][]int{{0}, {1, 0}, {0, 1}}; !slices.EqualFunc(*served, want, slices.Equal) {
			t.Errorf("served %v, want %v", *served, want)
		}
	})
}
