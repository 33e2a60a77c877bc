package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"steersman/internal/evidence"
	"steersman/internal/loop"
	"steersman/internal/loop/pair"
	"steersman/internal/text"
)

// Status is where a loop stands, and the governor's answer.
type Status struct {
	ID string `json:"id"`
	loop.Advice
	State  loop.State  `json:"state"`
	Result string      `json:"result"` // of the last check, or not_run
	Gap    *float64    `json:"gap"`
	Health string      `json:"health"`
	Task   bool        `json:"task"`
	Lacks  []loop.Lack `json:"missing"`
	Files  []string    `json:"files"`             // the trust pair, as absolute paths
	Said   string      `json:"message,omitempty"` // what this very command did
	Output string      `json:"output,omitempty"`  // the gist of a verifier that has just failed
	Loop   *loop.Loop  `json:"loop"`

	outcome error
}

// Outcome is the refusal or wait that the command ended in, or nil.
func (s *Status) Outcome() error { return s.outcome }

// SetOutcome restores it after a trip as JSON.
func (s *Status) SetOutcome(err error) { s.outcome = err }

func (r *run) status(ctx context.Context, said string, outcome error) *Status {
	now, state := time.Now(), r.Loop
	s := &Status{
		ID: r.id, Advice: r.Advise(r.id, now), State: r.State, Result: loop.NotRun, Health: r.Health(now), Task: r.Origin == nil,
		Lacks: r.Contract.Lacks(), Files: []string{}, Said: said, Loop: &state, outcome: outcome,
	}
	if latest := r.Course.Latest(); latest != nil {
		s.Result, s.Gap = string(latest.Result), latest.Gap
	}
	if checkout := r.checkout(ctx); checkout != nil && !r.Contract.NoFiles {
		for _, name := range pair.Names(r.id) {
			s.Files = append(s.Files, filepath.Join(checkout.Root, name))
		}
	}
	return s
}

// Text is the status for people and agents. With whole, it has the contract too.
func (s *Status) Text(whole bool) string {
	var b strings.Builder
	line := func(name, value string) {
		if value != "" {
			fmt.Fprintf(&b, "  %-13s %s\n", strings.ToLower(name), text.Line(value))
		}
	}
	l, r := s.Loop, cmp.Or(s.Loop.Course.Latest(), &loop.Reading{})
	if s.Said != "" {
		b.WriteString(text.Line(s.Said) + "\n")
	}
	if s.Output != "" {
		b.WriteString("  | " + strings.ReplaceAll(s.Output, "\n", "\n  | ") + "\n")
	}
	fmt.Fprintf(&b, "%s is %s: %s\n", s.ID, s.State, text.Line(l.Contract.Objective))
	if whole {
		for _, term := range l.Contract.Sheet() {
			if term[0] != "Objective" {
				line(term[0], term[1])
			}
		}
		if l.Origin != nil && l.State != loop.Designing {
			line("pinned", l.Origin.Pins.String())
		}
		for _, proof := range l.Proofs {
			line("seen to fail", "`"+proof.Command+"` "+proof.How)
		}
		if len(s.Files) > 0 {
			line("state", pair.Names(s.ID)[0]+" and verification.md")
		}
	}
	for _, lack := range s.Lacks {
		line("missing", lack.Field+"; for example: "+lack.Example)
	}
	if s.Result != loop.NotRun {
		line("last check", fmt.Sprintf("%s; gap %s; %s", s.Result, pair.Gaps(l), s.Health))
	}
	if r.Result != evidence.Pass && !strings.Contains(s.Reason, r.Cause) {
		line("cause", r.Cause)
	}
	line("failing", strings.Join(r.Failing, ", "))
	if len(r.Ignored) > 0 {
		line("not counted", fmt.Sprintf("edits of the verifier's files (%s); if they must change: steer loop amend %s --repin --reason R", strings.Join(r.Ignored, ", "), s.ID))
	}
	for _, child := range l.Children {
		line("child", fmt.Sprintf("%s (%s): %s", child.ID, child.Owner, strings.Join(child.Scope, ", ")))
	}
	if l.Open() {
		fmt.Fprintf(&b, "%s: %s\n", s.Move, text.Line(s.Reason))
	}
	if l.Open() && (s.outcome == nil || s.outcome.Error() == failedCheck) {
		fmt.Fprintf(&b, "next: %s\n", text.Line(s.Next))
	}
	return b.String()
}

// Status reads one loop. It reads no policy, and does not look at the work.
func (h *Helm) Status(ctx context.Context, id string) (*Status, error) {
	r, err := h.open(ctx, id)
	if err != nil {
		return nil, err
	}
	return r.status(ctx, "", nil), nil
}

// Listed is a loop with its past.
type Listed struct {
	*Status
	Parent   string   `json:"parent,omitempty"`
	Children []string `json:"children"` // also those that have ended
	Points   []Point  `json:"points"`   // every reading, oldest first
	Steps    []Step   `json:"steps"`    // all else that has happened
}

// Point is the gap at one time.
type Point struct {
	At     time.Time       `json:"at"`
	Tree   string          `json:"tree"`
	Result evidence.Result `json:"result"`
	Gap    *float64        `json:"gap"`
}

// Step is an event in words.
type Step struct {
	At   time.Time `json:"at"`
	Kind loop.Kind `json:"kind"`
	Move loop.Move `json:"move,omitempty"`
	Text string    `json:"text"`
}

// ids returns the open loops, of goals and of tasks. With all, it adds the goals that ended last.
func (h *Helm) ids(ctx context.Context, all bool) (ids []string, err error) {
	goals, err := h.roster(ctx)
	if own := h.Shipped(); err != nil || own != "" {
		return []string{own}, err
	}
	for _, g := range goals {
		if g.Open || all {
			ids = append(ids, g.ID)
		}
	}
	flying, err := h.Flying(ctx)
	return append(ids, flying...), err
}

// Goal is an open loop that has no task, in a line.
type Goal struct {
	ID        string     `json:"id"`
	State     loop.State `json:"state"`
	Objective string     `json:"objective"`
	Next      string     `json:"next"`
}

// Goals returns them. It writes nothing.
func (h *Helm) Goals(ctx context.Context) ([]Goal, error) {
	goals := []Goal{}
	if h.Ledger == nil || h.Shipped() != "" {
		return goals, nil
	}
	listed, err := h.roster(ctx)
	for _, g := range slices.DeleteFunc(listed, func(g listing) bool { return !g.Open }) {
		r, err := h.load(ctx, g.ID)
		if err != nil {
			return nil, err
		}
		if r.State != "" {
			goals = append(goals, Goal{r.id, r.State, r.Contract.Objective, r.Advise(r.id, time.Now()).Next})
		}
	}
	return goals, err
}

// List returns loops with their past. It writes nothing.
func (h *Helm) List(ctx context.Context, all bool) ([]*Listed, error) {
	list := []*Listed{}
	if h.Ledger == nil {
		return list, nil
	}
	ids, err := h.ids(ctx, all)
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		l, err := h.Past(ctx, id)
		if errors.Is(err, errNoLoop) { // any member of a team can list one that never started
			continue
		} else if err != nil {
			return nil, err
		}
		list = append(list, l)
	}
	return list, nil
}

// Past returns one loop with its past, however long ago it ended. It writes nothing.
func (h *Helm) Past(ctx context.Context, id string) (*Listed, error) {
	r, err := h.find(ctx, id)
	if err != nil {
		return nil, err
	}
	l := &Listed{Status: r.status(ctx, "", nil), Parent: cmp.Or(r.Lease, &loop.Lease{}).Parent}
	for row, err := range h.Ledger.Stream(ctx, loop.Stream(r.id), 0) {
		if err != nil {
			return nil, err
		}
		l.add(loop.Read(row))
	}
	return l, nil
}

func (l *Listed) add(e loop.Event) {
	switch e.Kind {
	case loop.Start:
		l.Children, l.Points, l.Steps = []string{}, []Point{}, []Step{}
	case loop.Spawn:
		if !slices.Contains(l.Children, e.Child.ID) {
			l.Children = append(l.Children, e.Child.ID)
		}
	case loop.Sense:
		l.Points = append(l.Points, Point{e.At, e.Reading.Tree, e.Reading.Result, e.Reading.Gap})
		return
	}
	if told := e.Text(); told != "" {
		l.Steps = append(l.Steps, Step{e.At, e.Kind, e.Move, told})
	}
}

// Brief is what an agent reads to take a loop up.
type Brief struct {
	ID           string `json:"id"`
	Revision     int    `json:"revision"`
	Launcher     string `json:"launcher"` // a few lines that lead to the rest
	Control      string `json:"control"`
	Verification string `json:"verification"`
}

// Brief renders it from the ledger.
func (h *Helm) Brief(ctx context.Context, id string) (Brief, error) {
	r, err := h.open(ctx, id)
	if err != nil {
		return Brief{}, err
	}
	return r.brief(ctx), nil
}

func (r *run) brief(ctx context.Context) Brief {
	s := r.status(ctx, "", nil)
	launcher := fmt.Sprintf("steer: the loop %s is %s, at revision %d. Its goal: %s\n", r.id, r.State, r.Revision, text.Line(r.Contract.Objective))
	if len(s.Files) > 0 {
		launcher += fmt.Sprintf("Its contract, plan and workers are in %s, and its evidence in %s.\n", s.Files[0], s.Files[1])
	}
	launcher += fmt.Sprintf("`steer loop brief %s` prints its record, which outranks the chat.\n%s: %s\nnext: %s\n", r.id, s.Move, text.Line(s.Reason), text.Line(s.Next))
	return Brief{r.id, r.Revision, launcher, pair.Control(r.id, &r.Loop), pair.Verification(r.id, &r.Loop)}
}
