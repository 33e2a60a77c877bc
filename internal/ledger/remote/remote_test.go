package remote_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"steersman/internal/ledger"
	"steersman/internal/ledger/ledgertest"
	"steersman/internal/ledger/remote"
)

func TestMain(m *testing.M) {
	dir := must(os.MkdirTemp("", "steer-remote-"))
	for _, name := range []string{"XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"} {
		must(0, os.Setenv(name, filepath.Join(dir, name)))
	}
	code := m.Run()
	must(0, os.RemoveAll(dir))
	os.Exit(code)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// node serves a store of files, through whatever a test puts in between.
type node struct {
	t       *testing.T
	config  remote.Config
	store   atomic.Pointer[ledger.Store]
	between atomic.Pointer[func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc)]
}

func newNode(t *testing.T) *node {
	n := &node{t: t}
	n.replaceStore()
	serve := func(w http.ResponseWriter, r *http.Request) {
		remote.Serve(w, r, n.store.Load(), remote.Identity{Name: "member"}, error.Error)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if between := n.between.Load(); between != nil {
			(*between)(w, r, serve)
		} else {
			serve(w, r)
		}
	}))
	t.Cleanup(server.Close)
	n.config = remote.Config{URL: server.URL, HTTP: server.Client(), ID: rand.Text(), Checkpoint: filepath.Join(t.TempDir(), "checkpoint"), Patience: time.Minute}
	return n
}

func (n *node) replaceStore() *ledger.Store {
	s := must(ledger.Create(n.t.TempDir()))
	n.t.Cleanup(func() { must(0, s.Close()) })
	n.store.Store(s)
	return s
}

func (n *node) open() *remote.Ledger {
	l := must(remote.Open(n.t.Context(), n.config))
	n.t.Cleanup(func() { must(0, l.Close()) })
	return l
}

func (n *node) onCall(name string, between func(http.ResponseWriter, *http.Request, http.HandlerFunc)) {
	n.between.Store(new(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		if strings.HasSuffix(r.URL.Path, "/"+name) {
			between(w, r, serve)
		} else {
			serve(w, r)
		}
	}))
}

func step(path string, n int) ledger.Entry {
	return ledger.Entry{Actor: "an", Op: "step", Path: path, Extra: map[string]int{"n": n}, Body: fmt.Append(nil, "body ", n)}
}

func TestTheContractHoldsOverHTTP(t *testing.T) {
	t.Parallel()
	ledgertest.Run(t, func(t *testing.T) ledgertest.Opener {
		n := newNode(t)
		return func() ledger.Ledger { return n.open() }
	})
}

func TestAnAppendTakesEffectOnceWhateverIsLost(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	var calls atomic.Int32
	late := make(chan *http.Request, 1000)
	n.onCall("append", func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		switch calls.Add(1) % 5 {
		case 0: // the reply is lost
			serve(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		case 1: // the request is held up, and arrives after its retry
			late <- httptest.NewRequestWithContext(context.WithoutCancel(r.Context()), r.Method, r.URL.Path, bytes.NewReader(must(io.ReadAll(r.Body))))
			w.WriteHeader(http.StatusBadGateway)
		case 2:
			select {
			case held := <-late:
				defer serve(httptest.NewRecorder(), held)
			default:
			}
			fallthrough
		default:
			serve(w, r)
		}
	})
	const writers, each = 3, 8
	var acknowledged sync.Map
	var all sync.WaitGroup
	for writer := range writers {
		l := n.open()
		all.Go(func() {
			for i := 0; i < each; {
				var expect ledger.Expect
				if i%2 == 0 {
					expect = ledger.Expect{"shared": must(l.Last(t.Context(), "shared", ledger.Latest)).Seq}
				}
				rows, err := l.Append(t.Context(), expect, step("log", writer*each+i), step("shared", writer*each+i))
				if expect == nil || !errors.Is(err, ledger.ErrConflict) {
					acknowledged.Store(must(rows, err)[0].Seq, string(rows[0].Extra))
					i++
				}
			}
		})
	}
	all.Wait()
	written := map[string]bool{}
	for row, err := range n.store.Load().Stream(t.Context(), "log", 0) {
		if said, _ := acknowledged.Load(must(row, err).Seq); said != string(row.Extra) || written[string(row.Extra)] {
			t.Errorf("row %d holds %s, and was acknowledged as %v", row.Seq, row.Extra, said)
		}
		written[string(row.Extra)] = true
	}
	if len(written) != writers*each {
		t.Errorf("%d appends are in the log", len(written))
	}
}

func TestASilentNodeIsGivenUpOn(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	l := n.open()
	n.onCall("append", func(_ http.ResponseWriter, r *http.Request, _ http.HandlerFunc) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})
	l.Patience = 50 * time.Millisecond
	if _, err := l.Append(t.Context(), ledger.Expect{"a": 0}, step("a", 1)); !errors.Is(err, remote.ErrAway) || !strings.Contains(err.Error(), "may or may not") {
		t.Fatal(err)
	}
}

func TestARewrittenHistoryIsNoticedAndNotBuiltOn(t *testing.T) {
	t.Parallel()
	for _, rows := range []int{0, 2, 3, 9} {
		n := newNode(t)
		running := n.open()
		must(running.Append(t.Context(), nil, step("a", 1), step("a", 2), step("a", 3)))
		other := n.replaceStore()
		for i := range rows {
			must(other.Append(t.Context(), nil, step("a", i)))
		}
		_, openErr := remote.Open(t.Context(), n.config)
		_, appendErr := running.Append(t.Context(), ledger.Expect{"b": 0}, step("b", 1))
		if size := must(other.Head(t.Context(), ledger.Latest)).Size; !errors.Is(openErr, remote.ErrRewritten) || !errors.Is(appendErr, remote.ErrRewritten) || size != uint64(rows) {
			t.Errorf("with %d other rows: %v; %v; it now has %d", rows, openErr, appendErr, size)
		}
	}
}

func TestWhatANodeAltersIsNoticed(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	l := n.open()
	rows := must(l.Append(t.Context(), nil, step("a", 1), step("a", 2), step("a", 3)))
	if report := must(l.Verify(t.Context())); report.Err() != nil || report.Head != must(l.Head(t.Context(), ledger.Latest)) {
		t.Fatal(report)
	}
	// The node goes on proving one log, and serves another.
	other := must(ledger.Create(t.TempDir()))
	defer other.Close()
	must(other.Append(t.Context(), nil, step("a", 1), step("a", 7), step("a", 3)))
	for call, notice := range map[string]func() error{
		"outline": func() error { report, err := l.Verify(t.Context()); return errors.Join(err, report.Err()) },
		"bodies":  func() error { _, err := l.Body(t.Context(), rows[1]); return err },
	} {
		n.onCall(call, func(w http.ResponseWriter, r *http.Request, _ http.HandlerFunc) {
			remote.Serve(w, r, other, remote.Identity{Name: "member"}, error.Error)
		})
		if notice() == nil {
			t.Errorf("other %s passed", call)
		}
	}
}
