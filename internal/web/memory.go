package web

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"steersman/internal/app"
	"steersman/internal/fault"
	"steersman/internal/memory"
	"steersman/internal/recall"
	"steersman/internal/text"
)

// shownBody is how much of a memory stands in its page, in bytes.
const shownBody = 256 << 10

// search returns the best matches or, with no query, the newest records.
func (c *Console) search(ctx context.Context, query, kind string) (recall.Answer, error) {
	in := recall.Request{Query: query}
	if kind != "" {
		in.Kinds = []string{kind}
	} else if query == "" {
		in.Since = "1971-01-01" // recall wants a query or a filter
	}
	return call(ctx, c, app.Recall, in)
}

type hit struct {
	recall.Hit
	IsMemory bool // and not a row of a task or a loop
}

func (c *Console) memories(r *http.Request) (view, error) {
	query, kind := strings.TrimSpace(r.URL.Query().Get("q")), r.URL.Query().Get("kind")
	read := c.newest.get
	if query+kind != "" {
		read = func() (recall.Answer, error) { return c.search(r.Context(), query, kind) }
	}
	found, err := read()
	hits := make([]hit, len(found.Items))
	for i, h := range found.Items {
		hits[i] = hit{h, memory.CheckPath(h.Path) == nil}
	}
	return view{Name: "memories", Title: "Memory", Section: "Memory", Data: map[string]any{
		"Hits": hits, "Notes": found.Notes, "Query": query, "Kind": kind, "Kinds": recall.Kinds,
	}}, err
}

func rowNumber(s string) (uint64, error) {
	seq, err := strconv.ParseUint(s, 10, 64)
	if err != nil {
		return 0, fault.Input("%.40q is not the number of a row", s)
	}
	return seq, nil
}

func (c *Console) memory(r *http.Request) (view, error) {
	query := r.URL.Query()
	in := app.MemoryViewIn{MemoryReadIn: app.MemoryReadIn{Path: query.Get("path")}}
	out := view{Name: "memory", Title: in.Path, Section: "Memory"}
	if query.Has("at") {
		at, err := rowNumber(query.Get("at"))
		if err != nil {
			return out, err
		}
		in.At = &at
	}
	history, err := call(r.Context(), c, app.MemoryHistory, in.MemoryReadIn)
	if err != nil {
		return out, err
	}
	slices.Reverse(history.Rows)
	rows, pages := paged(r, history.Rows)
	version, gone := call(r.Context(), c, app.MemoryView, in) // what was deleted still has its history
	if fault.KindOf(gone) == fault.Broken {
		return out, gone
	}
	data := map[string]any{"Path": in.Path, "Version": version, "Gone": gone, "History": rows, "Pager": pages, "Cut": len(version.Body) > shownBody}
	if version.Text != nil {
		data["Text"] = text.Clip(*version.Text, shownBody)
	}
	out.Data = data
	return out, nil
}

// proof proves a row, and checks the proof as `steer memory verify-proof` would.
func (c *Console) proof(r *http.Request) (view, error) {
	out := view{Name: "proof", Title: "Proof of row " + r.PathValue("seq"), Section: "Memory"}
	seq, err := rowNumber(r.PathValue("seq"))
	if err != nil {
		return out, err
	}
	proof, err := call(r.Context(), c, app.MemoryProve, app.MemoryProveIn{Seq: seq})
	if err != nil {
		return out, err
	}
	saved, err := json.Marshal(proof)
	if err != nil {
		return out, err
	}
	proven, broken := call(r.Context(), c, app.MemoryVerifyProof, app.MemoryVerifyProofIn{Proof: saved})
	var extra bytes.Buffer
	_ = json.Indent(&extra, proven.Row.Extra, "", "  ") // a row need have none
	out.Data = map[string]any{"Seq": seq, "Proof": proof, "Row": proven.Row, "Extra": extra.String(), "Broken": broken}
	return out, nil
}
