package govern

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"steersman/internal/ledger"
)

// How much of the newest the monitor shows.
const (
	watchedRuns = 1000
	shownRuns   = 50
)

// Monitor follows a ledger for people who watch a node. It reads only when it
// is asked, and keeps only counts and the ids of the newest runs.
type Monitor struct {
	Ledger ledger.Ledger

	mu     sync.Mutex
	seen   uint64
	totals map[string]int
	newest []string
}

// Snapshot is the reply of GET /monitor/state. Lists are newest first.
type Snapshot struct {
	Now         string         `json:"now"`
	Head        uint64         `json:"head"`
	Totals      map[string]int `json:"totals"` // of decisions and of events, by type
	RunsLive    int            `json:"runs_live"`
	Decisions   []*Run         `json:"decisions"`
	Page        map[string]int `json:"decisions_page"`
	Runs        []Progress     `json:"runs"`
	Tools       map[string]int `json:"tools"` // results among Runs, by tool
	Feed        []Happening    `json:"feed"`
	Errors      []Happening    `json:"errors"`
	ErrorsTotal int            `json:"errors_total"`
	Waiting     []Waiting      `json:"waiting"`
}

// Progress is how far an allowed run has come.
type Progress struct {
	Run       string      `json:"run_id"`
	Time      string      `json:"ts"`
	Principal string      `json:"principal"`
	Skill     string      `json:"skill"`
	Perk      string      `json:"perk"`
	Steps     []StepState `json:"steps"`
	Progress  string      `json:"progress"`
	Failed    bool        `json:"failed"`
}

// StepState is one step in it.
type StepState struct {
	N     int    `json:"n"`
	Tool  string `json:"tool"`
	State string `json:"state"`
}

// Happening is an event with its run.
type Happening struct {
	Run string `json:"run_id"`
	Event
}

// Progress sums the run up.
func (r *Run) Progress() Progress {
	p, done := Progress{Run: r.ID, Time: r.Time, Principal: r.Principal, Skill: r.Skill, Perk: r.Perk}, 0
	for i, tool := range r.Sequence {
		state := r.State(i + 1)
		if p.Steps, p.Failed = append(p.Steps, StepState{i + 1, tool, state}), p.Failed || state == "error" || state == Unknown; state == "ok" {
			done++
		}
	}
	p.Progress = fmt.Sprintf("%d/%d", done, len(r.Sequence))
	return p
}

func (m *Monitor) catchUp(ctx context.Context) error {
	if m.totals == nil {
		m.totals = map[string]int{string(Allow): 0, string(PushBack): 0, string(Reject): 0, "errors": 0}
	}
	for row, err := range m.Ledger.Scan(ctx, "", m.seen) { // a prefix would cost memory for each row
		if err != nil {
			return err
		}
		m.seen = row.Seq
		id, ofRun := strings.CutPrefix(row.Path, runPrefix)
		kind, ours := strings.CutPrefix(row.Op, runOp)
		if !ofRun || !ours {
			continue
		}
		m.totals[kind]++
		if kind == StepRefused || kind == DelegationRefused || kind == StepUnknown || kind == StepResult && !strings.Contains(string(row.Extra), `"status":"ok"`) {
			m.totals["errors"]++
		}
		if d := Decision(kind); d == Allow || d == PushBack || d == Reject {
			if m.newest = append(m.newest, id); len(m.newest) == 2*watchedRuns {
				m.newest = slices.Delete(m.newest, 0, watchedRuns)
			}
		}
	}
	return nil
}

// Snapshot returns the state now, with one page, from 1, of the decisions.
func (m *Monitor) Snapshot(ctx context.Context, page, limit int) (*Snapshot, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.catchUp(ctx); err != nil {
		return nil, err
	}
	ids := slices.Clone(m.newest[max(0, len(m.newest)-watchedRuns):])
	slices.Reverse(ids)
	limit = min(max(limit, 1), 200)
	pages := max(1, (len(ids)+limit-1)/limit)
	page = min(max(page, 1), pages)
	s := &Snapshot{
		Now: time.Now().UTC().Format(time.RFC3339), Head: m.seen, Totals: maps.Clone(m.totals), ErrorsTotal: m.totals["errors"],
		Page:      map[string]int{"page": page, "pages": pages, "total": len(ids), "limit": limit},
		Decisions: []*Run{}, Runs: []Progress{}, Tools: map[string]int{}, Feed: []Happening{}, Errors: []Happening{},
	}
	for i, id := range ids {
		onPage := i/limit == page-1
		if !onPage && i >= shownRuns {
			continue
		}
		r, err := ReadRun(ctx, m.Ledger, id)
		if err != nil {
			return nil, err
		}
		if i < shownRuns && r.Decision == Allow {
			s.add(r)
		}
		if r.Events, r.Wrapper, r.Snippets = []Event{}, "", nil; onPage {
			s.Decisions = append(s.Decisions, r)
		}
	}
	waiting, err := Inbox(ctx, m.Ledger)
	s.Waiting = append([]Waiting{}, waiting...)
	return s, err
}

func (s *Snapshot) add(r *Run) {
	p := r.Progress()
	s.Runs = append(s.Runs, p)
	for _, step := range p.Steps {
		if step.State == Granted {
			s.RunsLive++
		} else if step.State != "pending" {
			s.Tools[step.Tool]++
		}
	}
	for _, e := range slices.Backward(r.Events) {
		e.Envelope, e.Key, e.Verdict = nil, nil, nil
		if s.Feed = append(s.Feed, Happening{r.ID, e}); e.Type == StepRefused || e.Status != "" && e.Status != "ok" {
			s.Errors = append(s.Errors, Happening{r.ID, e})
		}
	}
}
