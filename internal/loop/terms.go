package loop

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"steersman/internal/fault"
	"steersman/internal/secret"
)

// Terms is a contract, or a change to one, as a caller words it. What is left
// empty stays as it is.
type Terms struct {
	Dir string `json:"dir,omitempty"` // from the top of the checkout; commands and paths start there

	Goal      string   `json:"goal,omitempty"`
	Done      []string `json:"done,omitempty"`
	Verify    []string `json:"verify,omitempty"`
	Metric    string   `json:"metric,omitempty"`
	Target    string   `json:"target,omitempty"`
	Protect   []string `json:"protect,omitempty"`
	Editable  []string `json:"editable,omitempty"`
	Refactor  bool     `json:"refactor,omitempty"`
	Break     string   `json:"break,omitempty"`
	Judged    Judged   `json:"judged,omitzero"`
	Actuators string   `json:"actuators,omitempty"`
	Boundary  string   `json:"boundary,omitempty"`
	Scope     []string `json:"scope,omitempty"`

	Model      string   `json:"model,omitempty"`
	MinDelta   string   `json:"min_delta,omitempty"`
	Questions  []string `json:"questions,omitempty"`
	Window     string   `json:"window,omitempty"`
	Horizon    string   `json:"horizon,omitempty"`
	Fallbacks  []string `json:"fallbacks,omitempty"`
	Checks     string   `json:"checks,omitempty"`
	Time       string   `json:"time,omitempty"`
	Cap        string   `json:"cap,omitempty"`
	Strategies string   `json:"strategies,omitempty"`

	Variety  string   `json:"variety,omitempty"`
	Plan     []string `json:"plan,omitempty"`
	Workers  string   `json:"workers,omitempty"`
	Owner    string   `json:"owner,omitempty"`
	Affects  string   `json:"affects,omitempty"`
	IfWrong  string   `json:"if_wrong,omitempty"`
	Delegate bool     `json:"delegate,omitempty"`
	NoFiles  bool     `json:"no_files,omitempty"`
}

// InDir returns a command that runs from the top of the checkout as the given one does from Dir.
func (t Terms) InDir(command string) string {
	if path.Clean(t.Dir) == "." || strings.TrimSpace(command) == "" {
		return command
	}
	return "cd '" + strings.ReplaceAll(t.Dir, "'", `'\''`) + "' && " + command
}

// OwnerVerdict is the verdict that a goal may need.
const OwnerVerdict = "owner"

// Limits on what a caller writes, which stands in the ledger for good.
const (
	MaxText  = 4 << 10
	MaxItems = 32
)

// Words refuses text that is too long to keep, or holds a secret.
func Words(field string, texts ...string) error {
	if len(texts) > MaxItems {
		return fault.Input("%s is given more than %d times", field, MaxItems)
	}
	for _, text := range texts {
		if len(text) > MaxText {
			return fault.Input("%s is longer than %d KiB", field, MaxText>>10)
		}
		if found := secret.Scan(text); len(found) > 0 {
			return fault.Input("%s seems to hold a secret (%s), and would be kept for good", field, found[0].Rule).
				Next("name a variable instead, and pass it on with sandbox.env in steer.yaml")
		}
	}
	return nil
}

// reader takes terms into a contract, and collects all that is wrong with them.
type reader struct {
	dir      string
	problems []error
}

func (r *reader) wrong(flag, value, why, example string) {
	r.problems = append(r.problems, fmt.Errorf("--%s %q %s; for example: --%[1]s %[4]s", flag, value, why, example))
}

func (r *reader) text(flag string, into *string, value string) {
	r.problems = append(r.problems, Words("--"+flag, value))
	*into = cmp.Or(strings.TrimSpace(value), *into)
}

func (r *reader) list(flag string, into *[]string, values []string) {
	r.problems = append(r.problems, Words("--"+flag, values...))
	var kept []string
	for _, value := range values {
		if value = strings.TrimSpace(value); value != "" {
			kept = append(kept, value)
		}
	}
	if kept != nil {
		*into = kept
	}
}

func (r *reader) paths(flag string, into *[]string, values []string) {
	var given []string
	if r.list(flag, &given, values); given == nil {
		return
	}
	*into = given
	for i, value := range given {
		clean := path.Clean(strings.TrimPrefix(strings.TrimSuffix(value, "/**"), "**/"))
		if !path.IsAbs(clean) && (!IsGlob(clean) || strings.Contains(clean, "/")) {
			clean = path.Join(r.dir, clean)
		}
		if _, err := path.Match(clean, ""); err != nil || !filepath.IsLocal(clean) || strings.Contains(clean, "**") {
			r.wrong(flag, value, "is no path or pattern inside the checkout", "src/parser")
		}
		(*into)[i] = clean
	}
}

func (r *reader) count(flag string, into *int, value, example string) {
	if n, err := strconv.Atoi(strings.TrimSpace(value)); err == nil && n > 0 {
		*into = n
	} else if value != "" {
		r.wrong(flag, value, "is no whole number above 0", example)
	}
}

func (r *reader) span(flag string, into *time.Duration, value, example string) {
	if d, ok := Span(value); ok {
		*into = d
	} else if value != "" {
		r.wrong(flag, value, "is no length of time", example)
	}
}

func choose[T ~string](r *reader, flag string, into *T, value string, from ...T) {
	chosen := T(strings.ReplaceAll(strings.ToLower(strings.TrimSpace(value)), "-", "_"))
	if slices.Contains(from, chosen) {
		*into = chosen
	} else if value != "" {
		r.wrong(flag, value, fmt.Sprintf("is none of %v", from), string(from[1]))
	}
}

// Span reads a length of time above zero, such as 90s, 1h30m or 7d.
func Span(value string) (time.Duration, bool) {
	value, unit := strings.ToLower(strings.TrimSpace(value)), time.Duration(1)
	if days, ok := strings.CutSuffix(value, "d"); ok {
		value, unit = days+"h", 24
	}
	d, err := time.ParseDuration(value)
	return d * unit, err == nil && d > 0 && d <= math.MaxInt64/unit
}

func finite(value string) (float64, bool) {
	x, err := strconv.ParseFloat(strings.TrimSuffix(strings.TrimSpace(value), "%"), 64)
	return x, err == nil && !math.IsInf(x, 0) && !math.IsNaN(x)
}

func (r *reader) target(c *Contract, t Terms) {
	target := *cmp.Or(c.Target, &Target{})
	r.text("metric", &target.Metric, t.Metric)
	if at := strings.IndexAny(t.Target, "<>="); t.Target != "" {
		rest := t.Target[max(at, 0):]
		number := strings.TrimLeft(rest, "<>=")
		var ok bool
		target.Value, ok = finite(number)
		if target.Op = rest[:len(rest)-len(number)]; !ok || !slices.Contains([]string{"<", "<=", "=", "==", ">=", ">"}, target.Op) {
			r.wrong("target", t.Target, "is no comparison with a number", `"<=200"`)
			return
		}
		r.text("target", &target.Metric, t.Target[:at])
	}
	if target.Op != "" {
		c.Target = &target
	} else if t.Metric != "" {
		r.wrong("metric", t.Metric, "has no target", `p95_ms --target "<=200"`)
	}
	if delta, ok := finite(t.MinDelta); ok && delta >= 0 {
		c.MinDelta = delta
	} else if t.MinDelta != "" {
		r.wrong("min-delta", t.MinDelta, "is no number from 0 up", "0.5")
	}
}

// With returns c with the terms applied, and defaults for what small work may
// leave out. An error names each wrong field with an example.
func (c Contract) With(t Terms) (Contract, error) {
	if slices.Equal(c.Done, c.impliedDone()) {
		c.Done = nil
	}
	r := reader{dir: t.Dir}
	t.Verify = slices.Clone(t.Verify)
	for i, command := range t.Verify {
		t.Verify[i] = t.InDir(command)
	}
	t.Break = t.InDir(t.Break)
	r.text("goal", &c.Objective, t.Goal)
	r.list("done", &c.Done, t.Done)
	r.list("verify", &c.Commands, t.Verify)
	r.target(&c, t)
	r.paths("protect", &c.Protect, t.Protect)
	r.paths("editable", &c.Editable, t.Editable)
	r.paths("scope", &c.Scope, t.Scope)
	r.text("break", &c.Break, t.Break)
	r.text("judge", &c.Judged.Criterion, t.Judged.Criterion)
	r.text("rubric", &c.Judged.Rubric, t.Judged.Rubric)
	r.text("example", &c.Judged.Example, t.Judged.Example)
	r.text("threshold", &c.Judged.Threshold, t.Judged.Threshold)
	r.text("actuators", &c.Actuators, t.Actuators)
	r.text("boundary", &c.Boundary, t.Boundary)
	choose(&r, "model", &c.Model, t.Model, Convergence, Information, Maintenance, EventWait)
	r.list("question", &c.Questions, t.Questions)
	r.span("window", &c.Window, t.Window, "24h")
	r.span("horizon", &c.Horizon, t.Horizon, "7d")
	r.list("fallback", &c.Fallbacks, t.Fallbacks)
	r.count("checks", &c.Budget.Checks, t.Checks, "20")
	r.span("time", &c.Budget.Time, t.Time, "2h")
	r.count("cap", &c.Budget.Cap, t.Cap, "3")
	r.count("strategies", &c.Budget.Strategies, t.Strategies, "3")
	choose(&r, "variety", &c.Variety, t.Variety, Low, Medium, High, Extreme)
	r.list("plan", &c.Plan, t.Plan)
	r.text("workers", &c.Workers, t.Workers)
	r.text("owner", &c.Owner, t.Owner)
	r.text("affects", &c.Affects, t.Affects)
	r.text("if-wrong", &c.IfWrong, t.IfWrong)
	if err := errors.Join(r.problems...); err != nil {
		return c, fault.Input("%w", err).Next("steer loop start --help")
	}
	c.Delegate, c.NoFiles = c.Delegate || t.Delegate, c.NoFiles || t.NoFiles
	c.Keeps = c.Keeps || t.Refactor || c.Break != "" || c.Model == Maintenance
	return c.filled(), nil
}

func (c Contract) impliedDone() (done []string) {
	for i, command := range c.Commands {
		if i == 0 && c.Target != nil {
			done = append(done, fmt.Sprintf("`%s` shows %s", command, c.Target))
		} else {
			done = append(done, fmt.Sprintf("`%s` passes", command))
		}
	}
	return done
}

// filled adds the defaults. Demanding work must state its own DONE and boundary.
func (c Contract) filled() Contract {
	c.Verifier = strings.Join(c.Commands, "; ")
	c.Model, c.Variety = cmp.Or(c.Model, Convergence), cmp.Or(c.Variety, Low)
	c.Actuators = cmp.Or(c.Actuators, "edits and commands in this checkout")
	if !c.Variety.Demanding() {
		c.Boundary = cmp.Or(c.Boundary, "no push, no release, no policy change")
		if len(c.Done) == 0 {
			c.Done = c.impliedDone()
		}
	}
	c.Budget.Strategies, c.Budget.Cap = cmp.Or(c.Budget.Strategies, max(DefaultStrategies, len(c.Fallbacks)+1)), c.Budget.NoProgressCap()
	switch c.Model {
	case Maintenance:
		c.Window = cmp.Or(c.Window, 24*time.Hour)
	case Convergence, Information: // the others are bounded by their horizon
		c.Budget.Checks = cmp.Or(c.Budget.Checks, DefaultChecks)
	}
	if c.Affects != "" || c.Judged != (Judged{}) {
		c.Verdicts = []string{OwnerVerdict}
	}
	return c
}
