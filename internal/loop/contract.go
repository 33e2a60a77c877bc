package loop

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Contract is what must be settled before work starts.
type Contract struct {
	Objective string   `json:"objective"`
	Done      []string `json:"done"`
	Verifier  string   `json:"verifier"` // for people; a task's is `steer check`
	Actuators string   `json:"actuators"`
	Boundary  string   `json:"boundary"`
	Budget    Budget   `json:"budget"`
	Verdicts  []string `json:"verdicts,omitempty"` // what an owner must approve before completion

	// Commands are a goal's verifier: one for all of Done, or one for each.
	Commands []string `json:"commands,omitempty"`
	Target   *Target  `json:"target,omitempty"`   // for the number that the first command prints
	Protect  []string `json:"protect,omitempty"`  // more files that belong to the verifier
	Editable []string `json:"editable,omitempty"` // files that do not
	Keeps    bool     `json:"keeps,omitempty"`    // the work keeps behaviour, so the verifier passes from the start
	Break    string   `json:"break,omitempty"`    // breaks a copy, on which the verifier must then fail
	Judged   Judged   `json:"judged,omitzero"`

	Model     Model         `json:"model,omitempty"` // a task's is convergence
	MinDelta  float64       `json:"min_delta,omitempty"`
	Questions []string      `json:"questions,omitempty"` // the uncertainties of the model information
	Window    time.Duration `json:"window,omitempty"`    // how long a reading is fresh under maintenance
	Horizon   time.Duration `json:"horizon,omitempty"`   // after the start, when a decision is due
	Fallbacks []string      `json:"fallbacks,omitempty"`

	Scope    []string `json:"scope,omitempty"` // none is the whole checkout
	Variety  Variety  `json:"variety,omitempty"`
	Plan     []string `json:"plan,omitempty"`
	Workers  string   `json:"workers,omitempty"` // whether to use any, and why
	Owner    string   `json:"owner,omitempty"`
	Affects  string   `json:"affects,omitempty"` // what others rely on and the work changes
	IfWrong  string   `json:"if_wrong,omitempty"`
	Delegate bool     `json:"delegate,omitempty"` // a child may have children
	NoFiles  bool     `json:"no_files,omitempty"` // the trust pair is not rendered
}

// Budget is the stop condition. A zero field sets no limit.
type Budget struct {
	Failures    int           `json:"failures,omitempty"` // failed checks in a row
	Attempts    int           `json:"attempts,omitempty"` // also those that were cut short
	AttemptTime time.Duration `json:"attempt_time,omitempty"`
	Checks      int           `json:"checks,omitempty"`
	Time        time.Duration `json:"time,omitempty"` // outside of waits
	Strategies  int           `json:"strategies,omitempty"`
	Cap         int           `json:"cap,omitempty"` // deficient windows of one strategy; zero is DefaultCap
}

// The defaults of a goal's budget.
const (
	DefaultChecks     = 20
	DefaultStrategies = 3
	DefaultCap        = 3
)

// NoProgressCap returns how many deficient windows end a strategy.
func (b Budget) NoProgressCap() int { return cmp.Or(b.Cap, DefaultCap) }

// Model says what counts as progress.
type Model string

// The progress models.
const (
	Convergence Model = "convergence" // the gap falls
	Information Model = "information" // new evidence settles a named question
	Maintenance Model = "maintenance" // fresh evidence stays within limits; it never completes
	EventWait   Model = "event_wait"  // a live sensor watches for something until the horizon
)

// Variety is how much can go wrong, and so how much the contract must say.
type Variety string

// The levels.
const (
	Low     Variety = "low"
	Medium  Variety = "medium"
	High    Variety = "high"
	Extreme Variety = "extreme"
)

// Demanding reports whether v is high or extreme.
func (v Variety) Demanding() bool { return v == High || v == Extreme }

// Judged is a criterion that only a person can check.
type Judged struct {
	Criterion string `json:"criterion,omitempty"`
	Rubric    string `json:"rubric,omitempty"`
	Example   string `json:"example,omitempty"`
	Threshold string `json:"threshold,omitempty"`
}

// Target is where a number should be.
type Target struct {
	Metric string  `json:"metric,omitempty"` // the label before it; with none, it is the last one printed
	Op     string  `json:"op"`
	Value  float64 `json:"value"`
}

func (t Target) String() string {
	return fmt.Sprintf("%s %s %s", cmp.Or(t.Metric, "the number"), t.Op, Number(t.Value))
}

// Gap returns how far value is from the target, and whether it meets it.
func (t Target) Gap(value float64) (gap float64, met bool) {
	if strings.Contains(t.Op, "=") && value == t.Value || t.Op[0] == '<' && value < t.Value || t.Op[0] == '>' && value > t.Value {
		return 0, true
	}
	return math.Abs(value - t.Value), false
}

// Number writes a measure without the noise of binary fractions.
func Number(x float64) string { return strconv.FormatFloat(x, 'g', 10, 64) }

// Lack is a part that a contract needs and does not have.
type Lack struct {
	Field   string `json:"field"`
	Example string `json:"example"`
}

// Lacks returns the parts that stand between the contract and readiness.
func (c Contract) Lacks() []Lack {
	lacks := []Lack{}
	judged, owned := c.Judged != Judged{}, c.Affects != "" || c.Judged != Judged{}
	for _, part := range []struct {
		Lack
		lacking bool
	}{
		{Lack{"objective", `--goal "make the parser accept dates"`}, strings.TrimSpace(c.Objective) == ""},
		{Lack{"done", `--done "dates in ISO form are parsed"`}, len(c.Done) == 0},
		{Lack{"verifier", `--verify "go test ./parser"`}, c.Verifier == ""},
		{Lack{"actuators", `--actuators "edits in this checkout"`}, c.Actuators == ""},
		{Lack{"boundary", `--boundary "no push, no new dependency"`}, c.Boundary == ""},
		{Lack{"stop condition", "--checks 20"}, c.Budget == Budget{}},
		{Lack{"a verifier for each criterion", `--done "it parses" --verify "go test ./parser" --done "it is tidy" --verify "go vet ./..."`},
			len(c.Commands) > 1 && len(c.Commands) != len(c.Done)},
		{Lack{"question", `--question "which commit made it slow?"`}, c.Model == Information && len(c.Questions) == 0},
		{Lack{"horizon", "--horizon 7d"}, (c.Model == Maintenance || c.Model == EventWait) && c.Horizon == 0},
		{Lack{"durable state", "leave --no-files out"}, c.Variety.Demanding() && c.NoFiles},
		{Lack{"plan", `--plan "move the readers" --plan "move the writers"`}, c.Variety == Extreme && len(c.Plan) < 2},
		{Lack{"workers", `--workers "none, since both parts touch the schema"`}, c.Variety == Extreme && c.Workers == ""},
		{Lack{"owner", "--owner NAME, an approver"}, owned && c.Owner == ""},
		{Lack{"response if it is wrong", `--if-wrong "revert the commit and deploy again"`}, c.Affects != "" && c.IfWrong == ""},
		{Lack{"judged criterion", `--judge "the guide reads well"`}, judged && c.Judged.Criterion == ""},
		{Lack{"rubric", `--rubric "each step has a command and its result"`}, judged && c.Judged.Rubric == ""},
		{Lack{"example", "--example docs/install.md"}, judged && c.Judged.Example == ""},
		{Lack{"threshold", `--threshold "no step is missing"`}, judged && c.Judged.Threshold == ""},
	} {
		if part.lacking {
			lacks = append(lacks, part.Lack)
		}
	}
	return lacks
}

// Missing names the parts that the contract lacks.
func (c Contract) Missing() (missing []string) {
	for _, lack := range c.Lacks() {
		missing = append(missing, lack.Field)
	}
	return missing
}

// Covers reports whether one of the patterns names file or a folder around it.
// A pattern with a wildcard and no slash is tried on the file's own name too.
func Covers(patterns []string, file string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		if named, _ := path.Match(pattern, path.Base(file)); pattern == "." || named && IsGlob(pattern) {
			return true
		}
		for at := file; at != "." && at != "/"; at = path.Dir(at) {
			if matches, _ := path.Match(pattern, at); matches || pattern == at {
				return true
			}
		}
		return false
	})
}

// IsGlob reports whether a pattern can name several paths.
func IsGlob(pattern string) bool { return strings.ContainsAny(pattern, "*?") }

// InScope reports whether the work may change file.
func (c Contract) InScope(file string) bool { return len(c.Scope) == 0 || Covers(c.Scope, file) }
