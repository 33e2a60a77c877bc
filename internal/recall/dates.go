package recall

import (
	"math"
	"strconv"
	"strings"
	"sync"
	"time"

	"steersman/internal/text"
)

const day = 24 * time.Hour

// period is a stretch of time that a query names.
type period struct {
	from, to time.Time
	yearly   bool // it names no year, so that any will do
}

const monthNames = `jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?`

var datePattern = text.Pattern(`(?i)\b(?:(\d{4})-(\d\d)(?:-(\d\d))?` +
	`|(?:(in|of|since|during|early|late|mid) |(\d\d?)(?:st|nd|rd|th)? (?:of )?)?(` + monthNames + `)(?:\.? (\d\d?)(?:st|nd|rd|th)?)?(?:,? ?(\d{4}))?` +
	`|(?:in|of|during|summer|winter|spring|autumn|fall) ((?:19|20)\d\d))\b`)

var dateHints = sync.OnceValue(func() []string { return strings.Fields("jan feb mar apr may jun jul aug sep oct nov dec 19 20") })

// periodsIn finds the days, months and years that a query names, and returns the query without them.
func periodsIn(query string, now time.Time) (found []period, rest string) {
	lower, rest := strings.ToLower(query), query
	for _, hint := range dateHints() {
		if strings.Contains(lower, hint) { // most queries need no regular expression compiled
			rest = datePattern().ReplaceAllStringFunc(query, func(match string) string {
				p, ok := parsePeriod(datePattern().FindStringSubmatch(match))
				if !ok {
					return match
				}
				found = append(found, p)
				return ","
			})
			break
		}
	}
	if len(found) > 0 {
		return found, rest
	}
	today := now.UTC().Truncate(day)
	monday, first := today.AddDate(0, 0, -(int(today.Weekday())+6)%7), today.AddDate(0, 0, 1-today.Day())
	for _, relative := range []struct {
		words    string
		from, to time.Time
	}{
		{"today", today, today.Add(day)}, {"yesterday", today.Add(-day), today},
		{"this week", monday, monday.Add(7 * day)}, {"last week", monday.Add(-7 * day), monday},
		{"this month", first, first.AddDate(0, 1, 0)}, {"last month", first.AddDate(0, -1, 0), first},
	} {
		if strings.Contains(lower, relative.words) {
			found = append(found, period{from: relative.from, to: relative.to})
		}
	}
	return found, rest
}

func parsePeriod(groups []string) (p period, ok bool) {
	if groups == nil {
		return p, false
	}
	number := func(s string) int {
		n, _ := strconv.Atoi(s) // 0 for a group that is absent
		return n
	}
	year, month, date := number(groups[1])+number(groups[8])+number(groups[9]), number(groups[2]), max(number(groups[3]), number(groups[5]), number(groups[7]))
	if name := groups[6]; name != "" {
		if year == 0 && date == 0 && groups[4] == "" { // May, March and Jan are words of their own
			return p, false
		}
		t, _ := time.Parse("Jan", name[:3]) // the pattern admits no other
		month = int(t.Month())
	}
	if p.yearly = year == 0; p.yearly {
		year = 2000 // which has every date
	}
	p.from = time.Date(year, time.Month(max(month, 1)), max(date, 1), 0, 0, 0, 0, time.UTC)
	switch {
	case date > 0:
		p.to = p.from.Add(day)
	case month > 0:
		p.to = p.from.AddDate(0, 1, 0)
	default:
		p.to = p.from.AddDate(1, 0, 0)
	}
	return p, month <= 12 && date <= 31
}

// nearness is 1 for a moment within p, and fades outside it. It fades more
// slowly after the end, since things are told of once they have happened.
func (p period) nearness(moment int64) float64 {
	t := time.Unix(0, moment).UTC()
	if p.yearly {
		t = t.AddDate(p.from.Year()-t.Year(), 0, 0)
	}
	if t.Before(p.from) {
		return math.Exp(-p.from.Sub(t).Hours() / 48)
	}
	fading := min(max(p.to.Sub(p.from)*2/3, 7*day), 30*day)
	return math.Exp(-max(0, t.Sub(p.to).Hours()) / fading.Hours())
}

// terms finds the records of p.
func (p period) terms() (terms []string) {
	if p.yearly {
		return []string{p.from.Format("#Jan")}
	}
	if p.to.Sub(p.from) <= 7*day {
		for t := p.from; t.Before(p.to.Add(3 * day)); t = t.Add(day) {
			terms = append(terms, t.Format(dayTerm))
		}
		return terms
	}
	for t := p.from; t.Before(p.to); t = t.AddDate(0, 1, 0) {
		terms = append(terms, t.Format(monthTerm))
	}
	return terms
}
