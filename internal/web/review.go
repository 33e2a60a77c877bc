package web

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"steersman/internal/app"
	"steersman/internal/evidence"
	"steersman/internal/fault"
	"steersman/internal/ship"
	"steersman/internal/task"
	"steersman/internal/text"
	"steersman/internal/verdict"
)

// logTail is how much of the end of a check's log stands in the page, in bytes.
const logTail = 16 << 10

// review is an item of the inbox, laid out to be read.
type review struct {
	*app.Item
	Stamp    string
	Signers  []string // the approvers with a passkey for this origin; first those whose approval it lacks
	Moved    bool     // it differs from the page that the reader came from
	Exported bool

	Findings       []evidence.Finding // refusals first
	Criteria       []criterion
	Proven         int // criteria that failed before and pass now
	Clauses        []clause
	Files          []diffFile
	Added, Removed int
	Split          bool
	Since          string // what an earlier look ended in, if there is a diff against it
	OnlySince      bool
	Log            string
	LogCut         bool
}

type criterion struct {
	evidence.Criterion
	Tone     string
	TracesTo []string
}

type clause struct {
	ship.Clause
	Criteria []criterion // that trace to it
	Tests    []string    // theirs, or else those that the agent names
}

// outcomeTone colours a criterion by the finding that names it, and else by how strong its proof is.
func outcomeTone(c evidence.Criterion, findings []evidence.Finding) string {
	for _, f := range findings {
		if strings.HasPrefix(f.Message, c.ID+": ") {
			return tone(f.Action)
		}
	}
	switch {
	case strings.HasPrefix(c.Outcome, "failed before"):
		return "good"
	case c.Keeps:
		return "info"
	}
	return "warn"
}

// layOut arranges an item. With onlySince, the diff starts from the last look, if there was one.
func layOut(item *app.Item, split, onlySince bool) *review {
	v, p := &review{Item: item, Stamp: stamp(item), Split: split}, item.Packet
	if p == nil || p.Evidence == nil {
		return v
	}
	v.Findings = slices.SortedStableFunc(slices.Values(p.Evidence.Waive(p.Waived).Findings), func(a, b evidence.Finding) int {
		return cmp.Compare(b.Action, a.Action)
	})
	for _, c := range p.Evidence.Criteria {
		row := criterion{Criterion: c, Tone: outcomeTone(c, v.Findings)}
		if i := slices.IndexFunc(p.Criteria, func(t task.Criterion) bool { return t.ID == c.ID }); i >= 0 {
			row.TracesTo = p.Criteria[i].TracesTo
		}
		if v.Criteria = append(v.Criteria, row); row.Tone == "good" {
			v.Proven++
		}
	}
	for _, c := range p.Clauses {
		traced := slices.DeleteFunc(slices.Clone(v.Criteria), func(row criterion) bool { return !slices.Contains(row.TracesTo, c.ID) })
		var tests []string
		for _, row := range traced {
			tests = append(tests, row.Tests...)
		}
		if len(tests) == 0 && c.Review != nil {
			tests = c.Review.Tests
		}
		v.Clauses = append(v.Clauses, clause{c, traced, slices.Compact(slices.Sorted(slices.Values(tests)))})
	}
	patch, since := p.Diff, p.Since
	if since != nil {
		v.Since = "approved"
	} else if p.SentBack != nil && p.SentBack.Since != nil {
		v.Since, since = "sent back", p.SentBack.Since
	}
	if v.OnlySince = onlySince && since != nil; v.OnlySince {
		patch = *since
	}
	var untested map[string][]int
	if p.Evidence.Coverage != nil {
		untested = p.Evidence.Coverage.Untested
	}
	v.Files = drawDiff(patch, untested, split)
	for _, f := range v.Files {
		v.Added, v.Removed = v.Added+f.Added, v.Removed+f.Removed
	}
	return v
}

// Notes is what to know first: the packet's notes, and what this page leaves out.
func (v *review) Notes() []string {
	notes := v.Packet.Cautions()
	if n := len(slices.DeleteFunc(slices.Clone(v.Files), func(f diffFile) bool { return !f.Withheld })); n > 0 {
		notes = append(notes, fmt.Sprintf("The diff of %s is too large to draw, and is only summarised here.", text.Count(n, "file")))
	}
	return notes
}

// Points counts what to look at first.
func (v *review) Points() int {
	points := len(v.Findings) + len(v.Notes())
	for _, more := range []string{v.Packet.TextDiff, v.Packet.Evidence.Cause} {
		if more != "" {
			points++
		}
	}
	return points
}

// Refusing reports whether a finding could be waived.
func (v *review) Refusing() bool {
	return slices.ContainsFunc(v.Findings, func(f evidence.Finding) bool { return f.Action == evidence.Refuse && !f.Waived })
}

// Due reports whether a verdict is due, if only a no.
func (v *review) Due() bool { return v.Open || v.Packet != nil && v.Waiting != "" }

type stage struct{ Name, State string }

// Stages is the way from the check to done, with the task's place on it.
func (v *review) Stages() []stage {
	at := map[verdict.Kind]int{verdict.Review: 1, verdict.Renewal: 1, verdict.Accept: 2}[v.Waiting]
	switch {
	case at == 0 && v.Status == task.Done:
		at = 4
	case at == 0 && v.Status == task.Testing:
		at = 3
	case at == 0:
		return nil
	}
	stages := []stage{{Name: "Check"}, {Name: "Gate 1"}, {Name: "Gate 2"}, {Name: "Done"}}
	for i := range stages {
		stages[i].State = map[int]string{-1: "past", 0: "now"}[cmp.Compare(i, at)]
	}
	return stages
}

// Stale says why the item cannot be approved, though it can be rejected.
func (v *review) Stale() string {
	switch {
	case v.Run != nil:
		return v.Run.Stale
	case v.Matter != nil:
		return v.Matter.Stale
	case v.Packet != nil && v.Packet.Stale != nil && v.Waiting != "":
		return v.Packet.Stale.Error()
	}
	return ""
}

// Labels are the words on the buttons for a yes and a no.
func (v *review) Labels() [2]string {
	switch v.Waiting {
	case verdict.Review:
		return [2]string{"Approve gate 1", "Route back"}
	case verdict.Accept:
		return [2]string{"Accept at gate 2", "Route back"}
	case verdict.Renewal:
		return [2]string{"Renew both gates", "Route back"}
	case verdict.Override:
		return [2]string{"Allow another pass", "Put on hold"}
	}
	return [2]string{"Approve", "Reject"}
}

// Address is that of the same page, with other choices.
func (v *review) Address(split, onlySince bool) string {
	query := url.Values{"split": {strconv.FormatBool(split)}, "since": {strconv.FormatBool(onlySince)}, "seen": {v.Stamp}}
	if v.Stale() != "" {
		query.Set("fresh", "")
	}
	return "?" + query.Encode() + "#diff"
}

// setLog keeps the end of a check's output.
func (v *review) setLog(log string) {
	if v.Log, v.LogCut = log, len(log) > logTail; v.LogCut {
		v.Log = log[len(log)-logTail:]
		v.Log = v.Log[strings.IndexByte(v.Log, '\n')+1:]
	}
}

func (c *Console) review(r *http.Request) (view, error) {
	out := view{Name: "review", Section: "Inbox"}
	// The page asks at once whether the files have changed, and so does each verdict.
	item, err := call(r.Context(), c, app.ReviewWithLog, app.LoggedInput{ID: r.PathValue("id"), AsChecked: !r.URL.Query().Has("fresh")})
	if err != nil {
		return out, err
	}
	query := r.URL.Query()
	split := query.Get("split") == "true"
	if query.Has("split") {
		out.keep = map[string]string{"steer-split": strconv.FormatBool(split)}
	} else if cookie, err := r.Cookie("steer-split"); err == nil {
		split = cookie.Value == "true"
	}
	// What was never approved is shown whole, unless the reader asks for less.
	v := layOut(item.Item, split, query.Get("since") == "true" || !query.Has("since") && item.Packet != nil && item.Packet.Since != nil)
	v.Moved = query.Has("seen") && query.Get("seen") != v.Stamp
	v.setLog(item.Log)
	list, err := call(r.Context(), c, app.ApproverList, app.None{})
	var others []string
	for _, a := range list.Approvers {
		if !slices.ContainsFunc(a.Passkeys, func(k verdict.Passkey) bool { return signsHere(k, r) }) {
			continue
		}
		if _, wanted := cmp.Or(item.Packet, &ship.Packet{}).Wanted[a.Name]; wanted {
			v.Signers = append(v.Signers, a.Name)
		} else {
			others = append(others, a.Name)
		}
	}
	v.Signers = append(v.Signers, others...)
	out.Title, out.Data = item.ID+": "+item.Title, v
	return out, err
}

func signsHere(k verdict.Passkey, r *http.Request) bool {
	return strings.HasSuffix(k.Origin, "://"+r.Host)
}

// rawDiff sends one file of the diff as plain text, if the item is still as the page showed it.
func (c *Console) rawDiff(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	item, err := c.unmoved(r.Context(), decision{ID: r.PathValue("id"), Seen: query.Get("seen")})
	if err != nil {
		plain(w, "", err)
		return
	}
	files := layOut(item, false, query.Get("since") == "true").Files
	if i, err := strconv.Atoi(query.Get("file")); err == nil && 0 <= i && i < len(files) {
		plain(w, files[i].patch, nil)
	} else {
		plain(w, "", fault.Input("the diff has no such file"))
	}
}

func (c *Console) rawLog(w http.ResponseWriter, r *http.Request) {
	log, err := call(r.Context(), c, app.CheckLog, app.CheckLogInput{Name: r.PathValue("name")})
	plain(w, log.Log, err)
}

// pulse tells a page that is not fetched again how much waits, and whether its item has moved.
func (c *Console) pulse(w http.ResponseWriter, r *http.Request) {
	var out struct {
		Waiting int  `json:"waiting"`
		Moved   bool `json:"moved"`
	}
	now, err := c.standing.get()
	if out.Waiting = len(now.Inbox); r.URL.Query().Has("id") {
		_, moved := c.unmoved(r.Context(), decision{ID: r.URL.Query().Get("id"), Seen: r.URL.Query().Get("seen")})
		out.Moved = moved != nil && fault.KindOf(moved) != fault.Broken
	}
	answer(w, out, err)
}
