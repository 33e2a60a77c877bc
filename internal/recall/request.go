package recall

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"steersman/internal/fault"
	"steersman/internal/memory"
)

// Limits on a request.
const (
	UsualLimit = 10
	MaxLimit   = 100
	MaxQuery   = 16 << 10 // bytes
	maxValues  = 100      // of one filter
)

// Request asks for memories. Its JSON is that of CyberOS's recall, with more filters.
type Request struct {
	Query    string   `json:"q"` // if empty, the newest that pass the filters
	Actors   []string `json:"actor_scope,omitempty"`
	Channels []string `json:"channel_scope,omitempty"`
	Kinds    []string `json:"kind_scope,omitempty"`
	Subjects []string `json:"subject_scope,omitempty"`
	Tasks    []string `json:"task_scope,omitempty"`
	Since    Moment   `json:"ts_since,omitempty"`
	Until    Moment   `json:"ts_until,omitempty"`
	Tier     string   `json:"tier,omitempty"`
	Limit    *int     `json:"limit,omitempty"`
	Prove    bool     `json:"prove,omitempty"`
	Explain  bool     `json:"explain,omitempty"`
	Drill    bool     `json:"drill,omitempty"` // every search does, so it changes nothing
	// Summary, in place of a query, is a kind of scope such as "week", or one scope such as "week:2026-W26".
	Summary string `json:"summary,omitempty"`
	Version int    `json:"version,omitempty"` // of that one scope's summary; 0 for the latest
}

// Moment is a month, a date, a time, today or yesterday, a count since 1970, or an age such as 7d. In JSON it is a string or a number.
type Moment string

// UnmarshalJSON implements json.Unmarshaler.
func (m *Moment) UnmarshalJSON(data []byte) error {
	if s := string(data); s != "null" && s != "0" {
		*m = Moment(strings.Trim(s, `"`))
	}
	return nil
}

// span returns the first moment that m names and the first after it, so that a date takes in its whole day.
func (m Moment) span(now time.Time) (from, to int64, err error) {
	s := strings.ToLower(strings.TrimSpace(string(m)))
	if s == "" {
		return 0, 0, nil
	}
	if back, named := map[string]time.Duration{"today": 0, "yesterday": day}[s]; named {
		s = now.Add(-back).UTC().Format(time.DateOnly)
	}
	if month, err := time.Parse("2006-01", s); err == nil {
		from, err := memory.ParseTime(s + "-01") // which knows the years that fit
		return from, from + int64(month.AddDate(0, 1, 0).Sub(month)), err
	}
	unit := map[byte]time.Duration{'h': time.Hour, 'd': day, 'w': 7 * day}[s[len(s)-1]]
	if n, err := strconv.Atoi(s[:len(s)-1]); unit != 0 && err == nil && n >= 0 && n <= int(100*365*day/unit) {
		from = now.Add(-time.Duration(n) * unit).UnixNano()
		return from, from + 1, nil
	}
	if from, err = memory.ParseTime(s); err != nil {
		return 0, 0, fault.Input("%.60q is not a time that can be read in one way only", m).Next("write it as 2026-05, 2026-05-08, 2026-05-08T13:56:00Z, yesterday, 12h, 7d or 2w")
	}
	if count := len(s) > len("20060102") && strings.Trim(s, "0123456789") == ""; !count && !strings.Contains(s, ":") {
		return from, from + int64(day), nil
	}
	return from, from + 1, nil
}

func (r *Request) limit() int { return *cmp.Or(r.Limit, new(UsualLimit)) }

// filter checks the request, and returns what it narrows the search to.
func (r *Request) filter(settings Settings, now time.Time) (f Filter, err error) {
	f = Filter{Actors: r.Actors, Channels: r.Channels, Kinds: r.Kinds, Tasks: r.Tasks}
	for _, subject := range r.Subjects {
		f.Subjects = append(f.Subjects, memory.Name(subject))
	}
	asked := strings.TrimSpace(r.Query) != ""
	switch unknown := slices.IndexFunc(r.Kinds, func(kind string) bool { return !among(Kinds, kind) }); {
	case len(r.Query) > MaxQuery:
		return f, fault.Input("a query holds at most 16 KiB")
	case r.limit() < 1 || r.limit() > MaxLimit:
		return f, fault.Input("the limit must be from 1 to %d", MaxLimit)
	case max(len(r.Actors), len(r.Channels), len(r.Kinds), len(r.Subjects), len(r.Tasks)) > maxValues:
		return f, fault.Input("a filter takes at most %d values", maxValues)
	case unknown >= 0:
		return f, fault.Input("%.80q is not a kind", r.Kinds[unknown]).Next("use one of %s", strings.Join(Kinds, ", "))
	case r.Version < 0 || r.Version > 0 && !strings.Contains(r.Summary, ":"):
		return f, fault.Input("a version counts from 1, and is of one summary").Next("steer recall --summary week:2026-W26 --version 1")
	}
	if f.Since, _, err = r.Since.span(now); err != nil {
		return f, err
	}
	if _, f.Until, err = r.Until.span(now); err != nil {
		return f, err
	}
	if f.Since != 0 && f.Until != 0 && f.Until <= f.Since {
		return f, fault.Input("the period ends before it starts")
	}
	switch hot, warm := settings.tierStarts(now); strings.ToLower(r.Tier) {
	case "":
	case Hot:
		f.narrow(hot, 0)
	case Warm:
		f.narrow(warm, hot)
	case Cold:
		f.narrow(0, warm)
	default:
		return f, fault.Input("%.80q is not a tier", r.Tier).Next("use hot, warm or cold")
	}
	switch {
	case r.Summary != "" && (asked || !f.open()):
		err = fault.Input("a summary takes no query and no filter").Next("steer recall --summary task:ID")
	case r.Summary == "" && !asked && f.open():
		err = fault.Input("there is nothing to look for").Next("give a query, a filter or a summary")
	}
	return f, err
}

func (f *Filter) narrow(since, until int64) {
	if since != 0 && (f.Since == 0 || since > f.Since) {
		f.Since = since
	}
	if until != 0 && (f.Until == 0 || until < f.Until) {
		f.Until = until
	}
}
