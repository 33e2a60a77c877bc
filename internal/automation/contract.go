// Package automation runs recurring work that a human has activated.
//
// An activation is claimed in the ledger before it has any effect, so two ticks
// cannot both run it, and a crash leaves a claim that the next tick settles.
// The verdict is checked anew each time, against the contract and its scripts as
// they are then.
package automation

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
	"go.yaml.in/yaml/v3"

	"steersman/internal/fault"
	"steersman/internal/rubric"
	"steersman/internal/sandbox"
	"steersman/internal/secret"
	"steersman/internal/text"
)

// MaxContract is the size of the longest contract, in bytes.
const MaxContract = 32 << 10

// The words that a contract chooses from.
const (
	finite, continuing = "finite", "continuing"

	recordAndStop, runAnyway = "record_and_stop", "run"

	ask, repeat, halt = "ask", "repeat", "halt"

	none = "none"
)

// Contract is all that is settled before work may recur. Input, Run, Applied,
// Verify and Notify are commands for sh -c.
type Contract struct {
	Name      string `yaml:"name" json:"name"`
	Objective string `yaml:"objective" json:"objective"`
	Target    string `yaml:"target" json:"target"`
	Kind      string `yaml:"kind" json:"kind"`
	Done      string `yaml:"done_or_health" json:"done_or_health"`
	Loop      string `yaml:"loop,omitempty" json:"loop,omitempty"` // it retires when that ends

	Schedule string `yaml:"schedule,omitempty" json:"schedule,omitempty"`
	Timezone string `yaml:"timezone,omitempty" json:"timezone,omitempty"`
	Event    string `yaml:"event,omitempty" json:"event,omitempty"` // what fires it, in words

	Input    string `yaml:"input" json:"input"`
	NoChange string `yaml:"no_change" json:"no_change"`
	Backoff  string `yaml:"backoff,omitempty" json:"backoff,omitempty"` // the longest wait between polls
	State    string `yaml:"state" json:"state"`

	Run         string   `yaml:"run" json:"run"`
	Idempotency string   `yaml:"idempotency" json:"idempotency"`
	Applied     string   `yaml:"applied,omitempty" json:"applied,omitempty"`
	Verify      string   `yaml:"verify" json:"verify"`
	Scripts     []string `yaml:"scripts,omitempty" json:"scripts,omitempty"` // to pin, beside those that the commands name

	Boundary   *sandbox.Grants `yaml:"boundary" json:"boundary"`
	Escalation string          `yaml:"escalation" json:"escalation"`
	Notify     string          `yaml:"notify,omitempty" json:"notify,omitempty"`
	Checkpoint string          `yaml:"checkpoint,omitempty" json:"checkpoint,omitempty"`

	Budget Budget `yaml:"budget" json:"budget"`
	Review string `yaml:"review,omitempty" json:"review,omitempty"` // how long one verdict lasts
	Until  string `yaml:"until" json:"until"`
}

// Budget is what an automation may use.
type Budget struct {
	Activations int    `yaml:"activations" json:"activations"`
	Failures    int    `yaml:"failures" json:"failures"` // in a row
	Time        string `yaml:"time" json:"time"`         // for each command
}

// Parse reads a contract, and leaves it to Check to say what it lacks.
func Parse(data []byte) (c Contract, err error) {
	if len(data) > MaxContract {
		return c, fault.Input("a contract takes at most %d bytes", MaxContract).Next("move long commands into scripts")
	}
	source, err := text.Decode(data)
	if err == nil {
		err = text.StrictYAML(source, &c)
	}
	if err != nil {
		return c, fault.Input("the contract cannot be read: %w", err).Next("steer automation template")
	}
	for _, word := range []*string{&c.Kind, &c.NoChange, &c.Idempotency} {
		*word = strings.ToLower(*word)
	}
	if day, err := rubric.ParseDate(c.Until); err == nil {
		c.Until = day.Format(time.DateOnly)
	}
	return c, nil
}

func blank(s string) bool { return strings.TrimSpace(s) == "" }

func (c Contract) polls() bool { return c.Schedule != "" && c.NoChange == recordAndStop }

func (c Contract) reads() bool { return !blank(c.Input) && !strings.EqualFold(c.Input, none) }

// Problems names each field that is missing or wrong, with an example.
func (c Contract) Problems(now time.Time) []string {
	_, scheduleErr := c.schedule()
	_, zoneErr := time.LoadLocation(c.Timezone)
	problems := []string{}
	for _, field := range []struct {
		wrong   bool
		example string
	}{
		{c.Name == "" || len(c.Name) > 64 || strings.Trim(c.Name, "abcdefghijklmnopqrstuvwxyz0123456789-") != "", "name: weekly-digest  # small letters, digits and dashes"},
		{blank(c.Objective), "objective: Keep the digest current"},
		{blank(c.Target), "target: reports/digest.txt  # what it acts on"},
		{c.Kind != finite && c.Kind != continuing, "kind: continuing  # or finite"},
		{blank(c.Done), "done_or_health: the digest names the latest commit"},
		{c.Schedule == "" && blank(c.Event), `schedule: "0 7 * * 1"  # or event: a deploy has ended`},
		{c.Schedule != "" && scheduleErr != nil, fmt.Sprintf(`schedule: "0 7 * * 1"  # or "@every 15m"; %v`, scheduleErr)},
		{zoneErr != nil || c.Timezone == "Local", "timezone: Europe/Lisbon"},
		{blank(c.Input), "input: git rev-parse HEAD  # prints what there is to act on; or none"},
		{c.NoChange != recordAndStop && c.NoChange != runAnyway, "no_change: record_and_stop  # or run"},
		{c.polls() && !blank(c.Input) && !c.reads(), "no_change: run  # with no input, a schedule would never see a change"},
		{c.Schedule != "" && c.Event != "" && c.NoChange == runAnyway, "no_change: record_and_stop  # or an event and a poll would both act on one change"},
		{(c.polls() || c.Backoff != "") && span(c.Backoff) == 0, "backoff: 6h  # the longest wait between polls that find nothing"},
		{blank(c.State), "state: the keys that are done, in $STEER_STATE  # or none"},
		{blank(c.Run), "run: sh scripts/digest.sh"},
		{!slices.Contains([]string{ask, repeat, halt}, c.Idempotency), "idempotency: ask  # what to do after a crash: ask, repeat or halt"},
		{c.Idempotency == ask && blank(c.Applied), `applied: grep -qs "$STEER_EFFECT_KEY" reports/digest.txt || exit 1  # 0 if the effect is there, 1 if not`},
		{blank(c.Verify), "verify: test -s reports/digest.txt"},
		{c.Boundary == nil, "boundary: {write: [reports]}  # also hosts, services, env and read; {} for nothing"},
		{blank(c.Escalation), "escalation: the release manager decides whether it goes on"},
		{blank(c.Notify) && blank(c.Checkpoint), "checkpoint: the release manager reads `steer automation list` on Mondays  # or notify: COMMAND"},
		{c.Budget.Activations < 1 || c.Budget.Failures < 1 || span(c.Budget.Time) == 0, "budget: {activations: 52, failures: 2, time: 5m}"},
		{(c.Kind == continuing || c.Review != "") && span(c.Review) == 0, "review: 90d  # it then comes back for a verdict"},
		{!c.end().After(now), "until: " + now.AddDate(1, 0, 0).Format(time.DateOnly) + "  # a date to come, as YYYY-MM-DD"},
	} {
		if field.wrong {
			problems = append(problems, field.example)
		}
	}
	for _, name := range c.Scripts {
		if !filepath.IsLocal(name) {
			problems = append(problems, fmt.Sprintf("scripts: [scripts/lib.sh]  # %q is not inside the checkout", name))
		}
	}
	if c.Boundary != nil {
		if err := c.Boundary.Validate(); err != nil {
			problems = append(problems, strings.ReplaceAll(err.Error(), "sandbox.", "boundary."))
		}
	}
	return problems
}

// Check refuses a contract that is not whole.
func (c Contract) Check(now time.Time) error {
	if problems := c.Problems(now); len(problems) > 0 {
		return fault.Input("nothing was created, since these fields are missing or wrong:\n  %s", strings.Join(problems, "\n  ")).
			Next("mend them; `steer automation try FILE` makes one dry run meanwhile")
	}
	if found := secret.Scan(c.String()); len(found) > 0 {
		return fault.Refuse("the contract holds what looks like a secret (%s), and would stay in the ledger", found[0].Rule).
			Next("pass it by name, with boundary: {env: [NAME]}")
	}
	return nil
}

// String is the contract as it would be written.
func (c Contract) String() string {
	data, _ := yaml.Marshal(c) // only strings and numbers
	return string(data)
}

// span reads 90s, 6h or 30d, and returns 0 for anything else.
func span(s string) time.Duration {
	s = strings.ToLower(strings.ReplaceAll(s, " ", ""))
	if days, ok := strings.CutSuffix(s, "d"); ok {
		if n, err := strconv.ParseUint(days, 10, 15); err == nil {
			return time.Duration(n) * 24 * time.Hour
		}
	}
	d, _ := time.ParseDuration(s)
	return min(max(d, 0), (1<<15)*24*time.Hour) // a lease is three times as long, and must not overflow
}

// zone is UTC unless one is named, so that every machine that ticks agrees.
func (c Contract) zone() *time.Location {
	zone, _ := time.LoadLocation(c.Timezone) // Problems names a bad one
	return cmp.Or(zone, time.UTC)
}

// end is the close of the day Until, or the instant that it names.
func (c Contract) end() time.Time {
	if day, err := time.ParseInLocation(time.DateOnly, c.Until, c.zone()); err == nil {
		return day.AddDate(0, 0, 1)
	}
	instant, _ := time.Parse(time.RFC3339, c.Until)
	return instant
}

func (c Contract) schedule() (cron.Schedule, error) {
	if strings.Contains(c.Schedule, "=") {
		return nil, errors.New("name a zone with timezone")
	}
	if every, ok := strings.CutPrefix(c.Schedule, "@every "); ok {
		if span(every) < time.Second {
			return nil, fmt.Errorf("%q is not a time of a second or more", every)
		}
		return cron.Every(span(every)), nil
	}
	s, err := cron.ParseStandard(c.Schedule)
	if err == nil && s.Next(time.Now()).IsZero() {
		err = errors.New("that day never comes")
	}
	const everyHour = 1<<24 - 1
	if spec, ok := s.(*cron.SpecSchedule); ok && spec.Hour&everyHour != everyHour {
		s = byTheClock{s}
	}
	return s, err
}

// byTheClock gives a time of day one slot, also where a change to or from summer time skips or repeats it.
type byTheClock struct{ cron.Schedule }

func (s byTheClock) Next(after time.Time) time.Time {
	in := func(t time.Time, zone *time.Location) time.Time {
		return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), 0, zone)
	}
	for face := s.Schedule.Next(in(after, time.UTC)); !face.IsZero(); face = s.Schedule.Next(face) {
		slot := in(face, after.Location())
		if skipped := face.Sub(in(slot, time.UTC)); skipped > 0 { // time.Date may choose either side of a gap
			slot = slot.Add(skipped)
		}
		if slot.After(after) {
			return slot
		}
	}
	return time.Time{}
}

// next returns the first slot after last. Each poll that found nothing doubles the wait, up to Backoff.
func (c Contract) next(last time.Time, idle int) time.Time {
	s, err := c.schedule()
	if err != nil {
		return time.Time{}
	}
	slot := s.Next(last.In(c.zone()))
	wait, most := s.Next(slot).Sub(slot), span(c.Backoff)
	if idle == 0 || wait >= most || wait <= 0 {
		return slot
	}
	for ; idle > 0 && wait < most; idle-- {
		wait *= 2
	}
	latest := last.Add(min(wait, most))
	if _, even := s.(cron.ConstantDelaySchedule); even {
		return latest.Truncate(time.Second)
	}
	for later := s.Next(slot); !later.IsZero() && !later.After(latest); later = s.Next(slot) {
		slot = later
	}
	return slot
}

// Template is a whole contract to start from.
func Template(now time.Time) string {
	return `name: weekly-digest
objective: Keep the digest of recent commits current
target: reports/digest.txt
kind: continuing              # or finite: it retires once verify passes
done_or_health: the digest names the latest commit

schedule: "0 7 * * 1"         # cron, in UTC or in timezone; or "@every 15m"
# event: a deploy has ended   # lets "steer automation fire" start it

input: git rev-parse HEAD     # what it prints is in the file $STEER_INPUT; or none
no_change: record_and_stop    # if the input is as last time; or run
backoff: 14d                  # the longest wait between polls that find nothing
state: none                   # what it keeps in the folder $STEER_STATE

run: |
  { git log -20 --format='%H %s'; echo "$STEER_EFFECT_KEY"; } >reports/digest.new
  mv reports/digest.new reports/digest.txt
idempotency: ask              # after a crash: ask "applied", repeat, or halt for a human
applied: grep -qs "$STEER_EFFECT_KEY" reports/digest.txt || exit 1
verify: grep -q "$(git rev-parse HEAD)" reports/digest.txt

boundary:                     # the checkout is read-only, and there is no network, but for this
  write: [reports]
escalation: the release manager decides whether it goes on
checkpoint: the release manager reads "steer automation list" on Mondays
# notify: sh scripts/page.sh  # is given $STEER_MESSAGE, and tested on activation

budget: {activations: 52, failures: 2, time: 5m}
review: 90d                   # it then comes back for a verdict
until: ` + now.AddDate(1, 0, 0).Format(time.DateOnly) + "\n"
}
