package recall

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"steersman/internal/fault"
	"steersman/internal/ledger"
	"steersman/internal/ledger/remote"
	"steersman/internal/memory"
	"steersman/internal/postgres"
	"steersman/internal/recall/words"
	"steersman/internal/text"
)

// Hit is a record or a summary, as it is shown.
type Hit struct {
	Source     string     `json:"source"` // "event" or "summary"
	Path       string     `json:"path"`
	Seq        uint64     `json:"seq"`
	RowID      string     `json:"audit_row_id"`
	Snippet    string     `json:"snippet"`
	Score      float64    `json:"score"`
	Tier       string     `json:"tier"`
	Kind       string     `json:"kind"`
	Decision   string     `json:"decision,omitempty"`
	Actor      string     `json:"actor"`
	Time       int64      `json:"ts_ns"`
	Channel    string     `json:"channel_id,omitempty"`
	Subject    string     `json:"subject_id"`
	Task       string     `json:"task,omitempty"`
	Provenance Provenance `json:"provenance"`
	// Proof is that of row Seq, if it was asked for.
	Proof   *ledger.Proof      `json:"proof,omitempty"`
	Why     map[string]float64 `json:"explain,omitempty"` // the parts of the score
	Summary *Summary           `json:"summary,omitempty"`
}

// Provenance points to the rows that a hit comes from.
type Provenance struct {
	Rows     []uint64 `json:"rows"` // oldest first: a put and the move that followed it, or all that a summary covers
	RowIDs   []string `json:"audit_row_ids"`
	Range    []uint64 `json:"covered_seq_range,omitempty"`
	Chain    string   `json:"chain,omitempty"` // of row Seq
	SHA256   string   `json:"content_sha256,omitempty"`
	Verified bool     `json:"chain_verified"`
}

// Line is a hit as one line for a model to read: marked as recalled, with its author, and its text in quotes.
func (h *Hit) Line() string { return h.Heading() + fmt.Sprintf(": %q", h.Snippet) }

// Heading says where a hit is from.
func (h *Hit) Heading() string {
	from := h.Path
	if h.Task != "" && memory.CheckPath(h.Path) != nil {
		from = h.Task
	}
	what := cmp.Or(h.Decision, strings.Replace(h.Kind, "unknown", "memory", 1))
	return fmt.Sprintf("%s %s, %s by %s on %s", memory.Recalled(h.Seq), from, what, h.Actor, time.Unix(0, h.Time).UTC().Format(time.DateOnly))
}

// with adds a hit to a list. A rejection gives its reason in the verdict and
// again in the route-back, and of such twins the first stands for both.
func with(list []Hit, h *Hit) []Hit {
	if h == nil {
		return list
	}
	twin := slices.IndexFunc(list, func(other Hit) bool { return other.Path == h.Path && other.Snippet == h.Snippet })
	if twin < 0 {
		return append(list, *h)
	}
	if h.Seq < list[twin].Seq {
		h.Score, h.Why = list[twin].Score, list[twin].Why
		list[twin] = *h
	}
	return list
}

func (in *inquiry) provenance(rows []uint64) Provenance {
	p := Provenance{Rows: rows, Verified: true}
	for _, seq := range rows {
		p.RowIDs = append(p.RowIDs, fmt.Sprintf("l1:%s:%08x", cmp.Or(in.Reader.Tenant, "local"), seq))
	}
	return p
}

// hit returns what row seq says, taking nothing from the index but that number.
// It returns nil if the record has ended, is not the reader's to see, or fails its check.
func (in *inquiry) hit(ctx context.Context, seq uint64, q *question) (*Hit, error) {
	r, proof, err := in.proven(ctx, seq)
	switch {
	case damaged(ctx, err):
		in.withhold(seq)
		return nil, nil
	case err != nil || r == nil || r.Text == "":
		return nil, err
	case !in.sees(r.Path, r.About) || !in.filter.Passes(&r.About):
		return nil, nil
	}
	h := &Hit{
		Source: "event", Path: r.Path, Seq: seq, Snippet: snippet(r.prose(), q), Tier: in.tierOf(r.Time, in.Now),
		Kind: r.Kind, Decision: string(r.Decision), Actor: r.Actor, Time: r.Time, Channel: r.Channel, Subject: r.Subject, Task: r.Task,
		Provenance: in.provenance(slices.Compact([]uint64{r.Origin.Seq, seq})),
	}
	h.RowID, h.Provenance.Chain, h.Provenance.SHA256 = h.Provenance.RowIDs[len(h.Provenance.RowIDs)-1], r.Row.Chain, r.Row.ContentSHA256
	if in.Prove {
		h.Proof = &proof
	}
	return h, nil
}

func (in *inquiry) withhold(seq uint64) {
	in.damaged = append(in.damaged, seq)
	in.degrade("chain", "row %d does not match the chain, and was left out; run `steer doctor`", seq)
}

var errUnproven = errors.New("its row is not the one under the log's root")

// damaged reports whether err is a fault of one record, which need not stop a search.
func damaged(ctx context.Context, err error) bool {
	if errors.Is(err, remote.ErrAway) || errors.Is(err, remote.ErrRewritten) || errors.Is(err, postgres.ErrDatabase) {
		return false
	}
	f, named := errors.AsType[*fault.Error](err)
	return ctx.Err() == nil && (errors.Is(err, errUnread) || errors.Is(err, errUnproven) || named && f.Kind == fault.Broken)
}

// proven returns the live record of a row that is under the log's root, with a text that has the row's hash.
func (in *inquiry) proven(ctx context.Context, seq uint64) (*Record, ledger.Proof, error) {
	row, proof, err := in.provenRow(ctx, seq)
	r := EventOf(row).Starts
	if err != nil || r == nil {
		return nil, proof, err
	}
	for later, err := range in.Ledger.Stream(ctx, r.Path, seq) {
		if err != nil || slices.Contains(EventOf(later).Ends, r.Key) {
			return nil, proof, err
		}
	}
	if err = r.Fill(ctx, in.Ledger); err == nil && r.Origin.Seq != seq {
		if row, _, err = in.provenRow(ctx, r.Origin.Seq); err == nil && row.Chain != r.Origin.Chain {
			err = errUnproven
		}
	}
	return r, proof, err
}

func (in *inquiry) provenRow(ctx context.Context, seq uint64) (ledger.Row, ledger.Proof, error) {
	proof, err := in.Ledger.Prove(ctx, seq)
	if err != nil {
		return ledger.Row{}, proof, err
	}
	row, err := proof.Check()
	if err != nil || row.Seq != seq {
		return ledger.Row{}, proof, errUnproven
	}
	return row, proof, nil
}

const snippetSize = 480 // bytes

// snippet returns a text on one line or, if it is long, the passage that has most of the query.
func snippet(prose string, q *question) string {
	prose = strings.Join(strings.Fields(prose), " ")
	if len(prose) <= snippetSize {
		return prose
	}
	weights := map[string]float64{}
	for _, term := range q.terms {
		weights[term.Text] = term.Weight
	}
	var analyser words.Analyser
	var from int
	var most float64
	for at := 0; at < len(prose) && len(weights) > 0; at = nextPassage(prose, at) {
		var score float64
		seen := map[string]bool{}
		analyser.Scan(text.Clip(prose[at:], snippetSize*3/4), false, func(t words.Token) {
			if weight := weights[t.Term]; weight > 0 && !seen[t.Term] {
				score, seen[t.Term] = score+weight, true
			}
		})
		if score > most {
			from, most = at, score
		}
	}
	return excerpt(prose, from, snippetSize)
}

// nextPassage returns where the next passage starts: after a sentence if one ends soon enough, else after a word.
func nextPassage(prose string, at int) int {
	const least, most = snippetSize / 8, snippetSize / 2
	if at+most >= len(prose) {
		return len(prose)
	}
	for _, end := range []string{". ", "。", " "} {
		if i := strings.LastIndex(prose[at+least:at+most], end); i >= 0 {
			return at + least + i + len(end)
		}
	}
	return at + most
}

// excerpt returns at most size bytes of a line, in whole words where it has any, and marks what is left out.
func excerpt(line string, from, size int) string {
	part := text.Clip(line[from:], size)
	if from+size < len(line) {
		if i := strings.LastIndexByte(part, ' '); i > size*3/4 {
			part = part[:i]
		}
		part += " …"
	}
	if from > 0 {
		part = "… " + part
	}
	return part
}
