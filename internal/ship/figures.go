package ship

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"steersman/internal/evidence"
	"steersman/internal/ledger"
	"steersman/internal/task"
	"steersman/internal/verdict"
)

const (
	// countedChecks is how many of the newest checks have their findings counted, as each costs a read.
	countedChecks = 500
	countedWeeks  = 12
)

// Figures is how the work has gone, by the ledger's rows.
type Figures struct {
	Started int    `json:"started"`   // tasks
	Lead    Spread `json:"lead_time"` // from a task's first start to its landing
	Gate1   Spread `json:"wait_at_gate_1"`
	Gate2   Spread `json:"wait_at_gate_2"` // unless it was signed along with gate 1
	// FirstPass counts the landed tasks that never came back.
	FirstPass  int     `json:"done_in_first_pass"`
	RouteBacks []Tally `json:"route_backs"`  // by cause
	Checks     int     `json:"checks"`       // whose findings are counted
	Findings   []Tally `json:"findings"`     // by id, most first
	Weeks      []Tally `json:"done_by_week"` // oldest first; each is named by its Monday, in UTC
}

// Spread sums up some lengths of time.
type Spread struct {
	Count   int           `json:"count"`
	Median  time.Duration `json:"median_ns"`
	P90     time.Duration `json:"p90_ns"`
	Longest time.Duration `json:"longest_ns"`
}

// Tally counts one kind of thing.
type Tally struct {
	Name    string `json:"name"`
	Count   int    `json:"count"`
	Example string `json:"example,omitempty"` // the newest
}

func spreadOf(times []time.Duration) Spread {
	n := len(times)
	if n == 0 {
		return Spread{}
	}
	slices.Sort(times)
	rank := func(percent int) time.Duration { return times[(n*percent+99)/100-1] }
	return Spread{n, rank(50), rank(90), times[n-1]}
}

// career is what the figures need of one task's rows.
type career struct {
	Started, Landed, Moved int64
	Waits                  [2][]time.Duration // at each gate
	Refused                [2]int
	Backs                  int
	Checks                 []uint64
}

func (c *career) reduce(row ledger.Row) error {
	n := readNote(row)
	if n == nil {
		return nil
	}
	switch row.Op {
	case opStarted:
		c.Started = cmp.Or(c.Started, row.Time)
	case opDone:
		c.Landed = cmp.Or(c.Landed, row.Time)
	case opChecked:
		c.Checks = append(c.Checks, row.Seq)
	case opRoutedBack:
		c.Backs++
	}
	if n.Verdict != nil {
		s, _ := n.Verdict.Read() // it was read before it was recorded
		gate, atGate := map[verdict.Kind]int{verdict.Review: 0, verdict.Renewal: 0, verdict.Accept: 1}[s.Kind]
		if wait := s.Time.Sub(time.Unix(0, c.Moved)); atGate && wait > 0 {
			c.Waits[gate] = append(c.Waits[gate], wait)
		}
		if atGate && s.Decision == verdict.Rejected {
			c.Refused[gate]++
		}
	}
	// Gate 2 has waited since gate 1 was passed, though the move to testing comes later.
	if row.Op != opMoved || n.Steer.Status != task.Testing {
		c.Moved = row.Time
	}
	return nil
}

// Figures works them out, as of now.
func (p *Project) Figures(ctx context.Context, now time.Time) (*Figures, error) {
	if err := p.installed(); err != nil {
		return nil, err
	}
	careers, err := ledger.Fold(ctx, p.Ledger, "task-careers@1", streamPrefix, (*career).reduce)
	if err != nil {
		return nil, err
	}
	const week = 7 * 24 * time.Hour
	first := now.UTC().Truncate(week).Add(-(countedWeeks - 1) * week) // the zero time is a Monday
	f := &Figures{RouteBacks: []Tally{{Name: "rejected at gate 1"}, {Name: "rejected at gate 2"}, {Name: "handed back, or out of attempts"}}}
	for i := range time.Duration(countedWeeks) {
		f.Weeks = append(f.Weeks, Tally{Name: first.Add(i * week).Format(time.DateOnly)})
	}
	var leads, gate1, gate2 []time.Duration
	var checks []uint64
	for _, c := range careers {
		if c.Started == 0 {
			continue
		}
		f.Started++
		gate1, gate2, checks = append(gate1, c.Waits[0]...), append(gate2, c.Waits[1]...), append(checks, c.Checks...)
		for cause, n := range []int{c.Refused[0], c.Refused[1], c.Backs - c.Refused[0] - c.Refused[1]} {
			f.RouteBacks[cause].Count += n
		}
		if c.Landed == 0 {
			continue
		}
		if leads = append(leads, time.Duration(c.Landed-c.Started)); c.Backs == 0 {
			f.FirstPass++
		}
		if age := time.Unix(0, c.Landed).Sub(first); age >= 0 && age < countedWeeks*week {
			f.Weeks[age/week].Count++
		}
	}
	f.Lead, f.Gate1, f.Gate2 = spreadOf(leads), spreadOf(gate1), spreadOf(gate2)
	slices.Sort(checks)
	return f, p.countFindings(ctx, f, checks[max(0, len(checks)-countedChecks):])
}

func (p *Project) countFindings(ctx context.Context, f *Figures, checks []uint64) error {
	byID := map[string]Tally{}
	for _, seq := range checks {
		row, err := p.Ledger.Row(ctx, seq)
		if err != nil {
			return err
		}
		found, err := body[struct{ Findings []evidence.Finding }](ctx, p.Ledger, row)
		if unreadable(err) {
			continue
		} else if err != nil {
			return err
		}
		f.Checks++
		for _, finding := range found.Findings {
			byID[finding.ID] = Tally{finding.ID, byID[finding.ID].Count + 1, finding.Message}
		}
	}
	f.Findings = slices.AppendSeq([]Tally{}, maps.Values(byID))
	slices.SortFunc(f.Findings, func(a, b Tally) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.Name, b.Name)) })
	return nil
}
