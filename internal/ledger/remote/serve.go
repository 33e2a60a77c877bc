package remote

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"net/http"
	"strings"
	"time"

	"steersman/internal/fault"
	"steersman/internal/ledger"
	"steersman/internal/text"
)

// transferTime is how long a caller who is known may take over a request, or its reply.
const transferTime = 2 * time.Minute

// View is a ledger that shows one caller less than it holds.
type View interface {
	ledger.Ledger
	// Outline is Leaves with each row that the caller may not see replaced by its leaf hash.
	Outline(ctx context.Context, after uint64) iter.Seq2[[]byte, error]
	// Narrowed reports whether a row after this one may have changed what the caller sees of earlier ones.
	Narrowed(ctx context.Context, after uint64) (bool, error)
}

// Serve answers one request of a caller who has been authenticated, from l. It
// hands broken each error that is the node's own, and sends what that returns.
func Serve(w http.ResponseWriter, r *http.Request, l ledger.Ledger, you Identity, broken func(error) string) {
	control, deadline := http.NewResponseController(w), time.Now().Add(transferTime)
	_, _ = control.SetReadDeadline(deadline), control.SetWriteDeadline(deadline) // or the server's own stand
	var q request
	data, err := []byte(nil), error(&http.MaxBytesError{})
	if r.ContentLength <= maxMessage {
		data, err = io.ReadAll(http.MaxBytesReader(w, r.Body, maxMessage))
	}
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		Refuse(w, http.StatusRequestEntityTooLarge, fault.Input("a request holds at most %d MiB", maxMessage>>20))
		return
	}
	if err != nil || json.Unmarshal(data, &q) != nil {
		Refuse(w, http.StatusBadRequest, fault.Input("the request is not one whole JSON object of the protocol"))
		return
	}
	a := &answer{You: you}
	err = a.fill(r.Context(), l, strings.TrimPrefix(r.URL.Path, Route), q)
	if a.Problem = problemOf(err); err != nil && a.Problem == nil {
		Refuse(w, http.StatusServiceUnavailable, errors.New(broken(err)))
		return
	}
	send(w, http.StatusOK, a)
}

// Refuse answers a request that does not get as far as the ledger.
func Refuse(w http.ResponseWriter, status int, err error) {
	send(w, status, refusal{err.Error(), fault.HintOf(err)})
}

type refusal struct {
	Error string `json:"error"`
	Next  string `json:"next,omitempty"`
}

func send(w http.ResponseWriter, status int, reply any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	// A row's extra must arrive as it was hashed, with no escapes added.
	_ = text.WriteJSON(w, reply, "") // the caller has gone
}

func (a *answer) fill(ctx context.Context, l ledger.Ledger, call string, q request) error {
	// Nothing is built on a history that its writer would not own.
	if call == "append" && q.Known != nil && q.Known.Size > 0 {
		if head, err := l.Head(ctx, q.Known.Size); errors.Is(err, ledger.ErrNoRow) || err == nil && head.Root != q.Known.Root {
			return ErrRewritten
		} else if err != nil {
			return err
		}
	}
	if err := a.run(ctx, l, call, q); err != nil || q.Known == nil {
		return err
	}
	growth, err := l.ProveConsistency(ctx, max(1, q.Known.Size), ledger.Latest)
	switch {
	case errors.Is(err, ledger.ErrNoRow):
		return nil // the client knows what that means
	case err != nil:
		return err
	}
	a.Growth, a.Forget = &growth, q.Known.Size == 0
	if view, ok := l.(View); ok && !a.Forget && growth.Size > q.Known.Size {
		a.Forget, err = view.Narrowed(ctx, q.Known.Size)
	}
	return err
}

func (a *answer) run(ctx context.Context, l ledger.Ledger, call string, q request) (err error) {
	rowSize := func(row ledger.Row) int { return len(row.Extra) + len(row.Path) }
	leafSize := func(leaf []byte) int { return len(leaf) }
	a.Rows = make([]ledger.Row, 0, 1)
	switch call {
	case "hello":
	case "append":
		entries := make([]ledger.Entry, len(q.Entries))
		for i, e := range q.Entries {
			entries[i] = ledger.Entry{Actor: e.Actor, Op: e.Op, Path: e.Path, Extra: e.Extra, Body: e.Body, SameBody: e.SameBody}
			// A view must judge the row as the log will spell it: the order of keys can change what they say.
			d, err := ledger.NewDraft(entries[i])
			if err != nil {
				return err
			}
			entries[i].Extra = d.Extra
		}
		a.Rows, err = l.Append(ctx, q.Expect, entries...)
	case "stream":
		a.Rows, a.More, err = page(l.Stream(ctx, q.Path, q.Seq), rowSize)
	case "scan":
		a.Rows, a.More, err = page(l.Scan(ctx, q.Path, q.Seq), rowSize)
	case "leaves", "outline":
		leaves := l.Leaves
		if view, ok := l.(View); ok && call == "outline" {
			leaves = view.Outline
		}
		a.Leaves, a.More, err = page(leaves(ctx, q.Seq), leafSize)
	case "last":
		a.Rows = a.Rows[:1]
		a.Rows[0], err = l.Last(ctx, q.Path, q.Seq)
	case "row":
		a.Rows = a.Rows[:1]
		a.Rows[0], err = l.Row(ctx, q.Seq)
	case "bodies":
		return a.bodies(ctx, l, q.Seqs)
	case "head":
		a.Head, err = l.Head(ctx, q.Size)
	case "prove":
		a.Proof = new(ledger.Proof)
		*a.Proof, err = l.Prove(ctx, q.Seq)
	case "consistency":
		a.Consistency = new(ledger.Consistency)
		*a.Consistency, err = l.ProveConsistency(ctx, q.Seq, q.Size)
	default:
		return fault.Input("the node has no call named %.40q", call).Next("use the same release of steer as the node")
	}
	return err
}

func page[T any](all iter.Seq2[T, error], size func(T) int) (items []T, more bool, _ error) {
	total := 0
	for item, err := range all {
		if err != nil {
			return nil, false, err
		}
		if len(items) == pageRows || total > pageBytes {
			return items, true, nil
		}
		items, total = append(items, item), total+size(item)
	}
	return items, false, nil
}

// bodies goes by the log's own rows, so that a hash alone opens nothing.
func (a *answer) bodies(ctx context.Context, l ledger.Ledger, seqs []uint64) error {
	total := 0
	for _, seq := range seqs[:min(len(seqs), pageRows)] {
		var b body
		row, err := l.Row(ctx, seq)
		if err == nil {
			b.Data, err = l.Body(ctx, row)
		}
		if b.Problem = problemOf(err); err != nil && b.Problem == nil {
			return err
		}
		a.Bodies = append(a.Bodies, b)
		if total += len(b.Data); total > pageBytes {
			break
		}
	}
	return nil
}
