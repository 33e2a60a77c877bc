package loop

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode"

	"steersman/internal/evidence"
	"steersman/internal/fault"
)

// Reading is one measure of the gap.
type Reading struct {
	At       time.Time       `json:"at,omitzero"`
	Tree     string          `json:"tree"`
	Result   evidence.Result `json:"result"`
	Gap      *float64        `json:"gap"`             // failing checks, or the distance to the target; nil if it was not measured
	Rough    bool            `json:"rough,omitempty"` // the tests did not all run, so the gap is a floor and no best
	Value    *float64        `json:"value,omitempty"` // the number that has a target
	Cause    string          `json:"cause,omitempty"` // why it did not pass
	Criteria []Finding       `json:"criteria,omitempty"`
	Failing  []string        `json:"failing,omitempty"` // the first few tests
	Outside  []string        `json:"outside,omitempty"` // the first few changes beyond the scope
	Ignored  []string        `json:"ignored,omitempty"` // the first few edits of the verifier's files
	Seen     string          `json:"seen,omitempty"`    // digest of what the verifier printed
	Answers  int             `json:"answers,omitempty"` // the question that it settles, counted from 1
	Evidence string          `json:"evidence,omitempty"`
	Sandbox  string          `json:"sandbox,omitempty"`
	Log      string          `json:"log,omitempty"`
	Baseline bool            `json:"baseline,omitempty"` // taken before any work, so it is no window
	Good     bool            `json:"good,omitempty"`     // the fold sets it
}

// Finding is what one command showed.
type Finding struct {
	Command string          `json:"command"`
	Result  evidence.Result `json:"result"`
}

// Strategy is one causal approach, and what it has cost.
type Strategy struct {
	Name      string `json:"name"`
	Expects   string `json:"expects,omitempty"` // the observation that would bear it out
	Deficient int    `json:"deficient"`         // windows since the last good one
}

// Course is a loop's trajectory.
type Course struct {
	Checks     int        `json:"checks"`
	Best       *float64   `json:"best,omitempty"`
	Readings   []Reading  `json:"readings,omitempty"`   // the last few; only the latest has its details
	Strategies []Strategy `json:"strategies,omitempty"` // the present one is last
	Tried      []string   `json:"tried,omitempty"`      // the last trees that failed
	Returns    int        `json:"returns,omitempty"`    // to such a tree, since the last good window
	Seen       []string   `json:"seen,omitempty"`       // the last outputs, under the model information
	Answered   []int      `json:"answered,omitempty"`
	Stuck      *Alarm     `json:"stuck,omitempty"` // it refuses stay
	Move       Move       `json:"move,omitempty"`  // the one chosen since the last reading
}

// How much of the past a Course keeps.
const (
	keptReadings = 8
	keptTrees    = 40
	treeDigits   = 12
)

// Latest returns the last reading, or nil.
func (c *Course) Latest() *Reading {
	if len(c.Readings) == 0 {
		return nil
	}
	return &c.Readings[len(c.Readings)-1]
}

// Strategy returns the present one.
func (c *Course) Strategy() Strategy {
	if len(c.Strategies) == 0 {
		return Strategy{Name: "first"}
	}
	return c.Strategies[len(c.Strategies)-1]
}

func (c *Course) setStrategy(s Strategy) {
	c.Strategies = append(slices.Clone(c.Strategies[:max(len(c.Strategies)-1, 0)]), s)
}

// Restarts reports whether a new loop is l, unfinished, started again. It is if
// it has two of these: l's goal, its verifier, and files that have failed it.
func (l *Loop) Restarts(to Contract, tree string) bool {
	goal, files := alike(l.Contract.Objective, to.Objective), slices.Contains(l.Course.Tried, short(tree))
	return l.State != Completed && (goal && files || l.verifies(to) && (goal || files))
}

// verifies reports whether l has the verifier of c, however that is spelt.
func (l *Loop) verifies(c Contract) bool {
	plain := func(commands []string) []string {
		return strings.Fields(strings.ReplaceAll(" "+strings.Join(commands, " && "), " ./", " "))
	}
	return slices.Equal(plain(l.Contract.Commands), plain(c.Commands))
}

// Carried returns the counts that a loop which restarts l inherits, or nil.
func (l *Loop) Carried(to Contract) *Course {
	c := &l.Course
	if c.Checks+c.Strategy().Deficient == 0 {
		return nil
	}
	carried := &Course{Strategies: c.Strategies, Tried: c.Tried, Returns: c.Returns}
	if l.verifies(to) {
		carried.Best = c.Best
	}
	if l.Lease == nil { // a child's budget is its parent's to give
		carried.Checks = c.Checks
	}
	return carried
}

func short(tree string) string { return tree[:min(len(tree), treeDigits)] }

// Deficient returns the present strategy's count, with the windows of upkeep that have passed unmeasured.
func (l *Loop) Deficient(now time.Time) int {
	count, latest := l.Course.Strategy().Deficient, l.Course.Latest()
	if l.Contract.Model == Maintenance && l.Contract.Window > 0 && latest != nil && l.Open() {
		count += int(max(now.Sub(latest.At), 0) / l.Contract.Window)
	}
	return count
}

// Capped reports whether the present strategy has reached the no-progress cap.
func (l *Loop) Capped(now time.Time) bool {
	return l.Deficient(now) >= l.Contract.Budget.NoProgressCap()
}

// Exhausted reports whether the last strategy that the budget allows is capped.
func (l *Loop) Exhausted(now time.Time) bool {
	most := l.Contract.Budget.Strategies
	return l.Capped(now) && most > 0 && max(len(l.Course.Strategies), 1) >= most
}

func (l *Loop) sense(r Reading, now time.Time) {
	c, before := &l.Course, l.Course.Latest()
	strategy := c.Strategy()
	strategy.Deficient = l.Deficient(now)
	closer := r.Gap != nil && !r.Rough && (c.Best == nil || *r.Gap < *c.Best && *c.Best-*r.Gap >= l.Contract.MinDelta*(1-1e-9))
	if closer {
		c.Best = r.Gap
	}
	switch r.At, r.Good = now, closer || r.Result == evidence.Pass; l.Contract.Model {
	case Information:
		if r.Answers > 0 && r.Gap != nil && !slices.Contains(c.Seen, r.Seen) && !slices.Contains(c.Answered, r.Answers) {
			r.Good, c.Answered = true, append(slices.Clip(c.Answered), r.Answers)
		}
		c.Seen = last(c.Seen, r.Seen, keptTrees)
	case Maintenance:
		r.Good = r.Result == evidence.Pass
	case EventWait:
		r.Good = r.Result != evidence.Inconclusive
	}
	tree := short(r.Tree)
	switch tried := slices.Contains(c.Tried, tree); {
	case r.Baseline:
	case r.Good:
		strategy.Deficient, c.Returns, c.Stuck = 0, 0, nil
	case tried && before != nil && before.Tree != r.Tree && r.Result == evidence.Fail:
		c.Returns++
		fallthrough
	default:
		strategy.Deficient++
	}
	if r.Result == evidence.Fail && !slices.Contains(c.Tried, tree) {
		c.Tried = last(c.Tried, tree, keptTrees)
	}
	if !r.Baseline {
		c.Checks++
	}
	c.setStrategy(strategy)
	c.Readings, c.Move = last(c.Readings, r, keptReadings), ""
	if n := len(c.Readings) - 2; n >= 0 {
		old := c.Readings[n]
		c.Readings[n] = Reading{At: old.At, Tree: old.Tree, Result: old.Result, Gap: old.Gap, Evidence: old.Evidence, Value: old.Value, Baseline: old.Baseline, Good: old.Good}
	}
}

func (c *Course) stick(a Alarm) {
	if a.Refuses {
		c.Stuck = &a
	}
}

func (c *Course) steer(e Event) {
	if c.Move = e.Move; e.Move != Stay {
		c.Stuck = nil
	}
	if e.Strategy == nil {
		return
	}
	all, next := slices.Clone(c.Strategies), Strategy{Name: e.Strategy.Name, Expects: e.Strategy.Expects}
	if len(all) == 0 {
		all = []Strategy{c.Strategy()}
	}
	if i := c.known(next); i >= 0 {
		next.Deficient, next.Expects = all[i].Deficient, cmp.Or(all[i].Expects, next.Expects)
		all = slices.Delete(all, i, i+1)
	} else {
		c.Returns = 0
	}
	c.Strategies = slices.Concat(all, []Strategy{next})
}

// known returns the index of the strategy that s is under its own or another
// name, or -1. One that expects nothing new is the present one.
func (c *Course) known(s Strategy) int {
	if i := slices.IndexFunc(c.Strategies, func(old Strategy) bool {
		return strings.EqualFold(old.Name, s.Name) || alike(old.Expects, s.Expects)
	}); i >= 0 || s.Expects != "" {
		return i
	}
	return max(len(c.Strategies)-1, 0)
}

// alike reports whether two sentences share most of their words.
func alike(a, b string) bool {
	words := func(s string) []string {
		all := strings.FieldsFunc(strings.ToLower(s), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
		slices.Sort(all)
		return slices.Compact(all)
	}
	first, second, both := words(a), words(b), words(a+" "+b)
	return len(both) > 0 && 4*(len(first)+len(second)-len(both)) >= 3*len(both)
}

func (l *Loop) allowsMove(e Event, now time.Time) error {
	c := &l.Course
	switch why := l.noStay(now); {
	case !slices.Contains(Moves, e.Move):
		return fault.Input("%q is no move", e.Move).Next("name one of %v, as in: steer loop move down --reason \"reproduce it in one test\"", Moves)
	case l.Waiting():
		return fault.Wait("the loop waits on %s", l.Wait.On)
	case e.Move == Stay && why != "":
		return fault.Refuse("stay is refused: %s", why).Next("%s", newStrategy)
	case e.Strategy == nil:
	case e.Move != Up && e.Move != Down:
		return fault.Input("a change of strategy is a move up or down").Next("%s", newStrategy)
	case c.known(*e.Strategy) < 0 && l.Contract.Budget.Strategies > 0 && max(len(c.Strategies), 1) >= l.Contract.Budget.Strategies:
		return fault.Refuse("the budget of %d strategies is spent", l.Contract.Budget.Strategies).
			Next("`steer loop amend --strategies N --reason R` asks the owner for more; or `steer loop close --handback --reason R`")
	}
	return nil
}
