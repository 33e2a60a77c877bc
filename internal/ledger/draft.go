package ledger

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/mod/sumdb/tlog"

	"steersman/internal/fault"
)

// Draft is a row that is fit to append, and lacks only its place in the log.
type Draft struct {
	Row
	Body    []byte
	Touches []Change // its Changes
	Purged  bool     // its body was erased where it comes from

	sum      digest
	verbatim *frame
}

// Verbatim reports whether another ledger laid it out.
func (d *Draft) Verbatim() bool { return d.verbatim != nil }

// NewDraft holds an entry to the rules of Append that need no log.
func NewDraft(e Entry) (d Draft, err error) {
	d.Row, d.Body = Row{Actor: e.Actor, Op: e.Op, Path: e.Path, ContentSHA256: e.SameBody}, e.Body
	for _, name := range []string{e.Actor, e.Op} {
		if strings.TrimSpace(name) == "" || len(name) > MaxName || !utf8.ValidString(name) {
			return d, fault.Input("a row's actor and op must each be 1 to %d bytes of text, and %.40q is not", MaxName, name)
		}
	}
	if err := checkPath(e.Path); err != nil {
		return d, err
	}
	if d.Extra, err = canonicalExtra(e.Extra); err != nil {
		return d, fault.Input("the details of a %s row for %s: %w", e.Op, e.Path, err)
	}
	switch {
	case len(e.Body) > MaxBody:
		return d, fault.Input("the body of a %s row for %s is larger than 64 MiB", e.Op, e.Path)
	case e.Body != nil:
		d.sum = sha256.Sum256(e.Body)
		d.ContentSHA256 = hex.EncodeToString(d.sum[:])
	case e.SameBody != "":
		d.sum, _ = parseDigest(e.SameBody) // Append refuses one that names no body
		d.ContentSHA256 = hex.EncodeToString(d.sum[:])
	}
	d.Touches = d.Changes()
	return d, d.checkChanges()
}

// LeafDraft holds a leaf to the rules of Extend that need no log.
func LeafDraft(leaf Leaf) (d Draft, err error) {
	f := new(frame)
	switch err = f.parse(leaf.Payload, new([]byte)); {
	case err != nil:
	case len(leaf.Payload) > maxPayload-frameHeader || len(leaf.Body) > MaxBody:
		err = errors.New("it is larger than 64 MiB")
	case !json.Valid(leaf.Payload):
		err = errors.New("it is not JSON")
	}
	if err != nil {
		return d, fault.Input("a row to be copied is not sound: %w", err)
	}
	f.raw = append(make([]byte, frameHeader, frameHeader+len(leaf.Payload)), leaf.Payload...)
	d = Draft{Row: f.row(), Body: leaf.Body, Purged: leaf.Purged, verbatim: f}
	d.Touches = d.Changes()
	if d.sum, _ = parseDigest(f.content); leaf.Body != nil && sha256.Sum256(leaf.Body) != d.sum {
		return d, fault.Input("the body of a %s row for %s is not the one that the row names", d.Op, d.Path)
	}
	return d, nil
}

// Size is a little more than its frame takes, unless much of its text needs escapes.
func (d *Draft) Size() int {
	return frameHeader + 128 + 2*hexDigest + len(d.ContentSHA256) + len(d.Actor) + len(d.Op) + len(d.Path) + len(d.Extra)
}

// frame lays the draft out as the row that follows t, and appends that to p.
func (d *Draft) frame(t *tip, time int64, p []byte) (f frame, more []byte) {
	start := len(p)
	if d.verbatim != nil {
		f, p = *d.verbatim, append(p, d.verbatim.raw...)
	} else {
		p = append(slices.Grow(p, d.Size()), make([]byte, frameHeader)...)
		p = append(appendString(append(p, `{"actor":`...), d.Actor), `,"chain":"`...)
		chainAt := len(p)
		p = appendString(append(p, `","content_sha256":`...), d.ContentSHA256)
		p = append(append(p, `,"extra":`...), d.Extra...)
		p = appendString(append(p, `,"op":`...), d.Op)
		p = appendString(append(p, `,"path":`...), d.Path)
		p = hex.AppendEncode(append(p, `,"prev_chain":"`...), t.Chain[:])
		p = append(strconv.AppendInt(append(p, `","ts_ns":`...), time, 10), '}')
		f.prev, f.time, f.chain = t.Chain, time, sha256.Sum256(append(p[start+frameHeader:], t.Chain[:]...))

		var chain [hexDigest]byte
		hex.Encode(chain[:], f.chain[:])
		p = slices.Insert(p, chainAt, chain[:]...)
		f.leaf = tlog.RecordHash(p[start+frameHeader:])
	}
	f.seq, f.at, f.raw = t.Size+1, t.LogEnd, p[start:]
	f.writeHeader()
	return f, p
}
