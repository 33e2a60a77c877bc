package rubric

import (
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/shopspring/decimal"

	"steersman/internal/text"
)

// A value is nil (left blank), unknown, a bool, a string, a decimal.Decimal, a
// time.Time, a *record or a *list.

// unknown stands for what could not be read. That has its own issue, so the
// rules that depend on it keep quiet.
type unknown struct{}

// plain takes the emphasis, or the code marks, from around a cell.
func plain(s string) string {
	for _, mark := range []string{"**", "__", "*", "_", "`"} {
		if n := len(mark); len(s) > 2*n && s[:n] == mark && strings.HasSuffix(s, mark) && !strings.Contains(s[n:len(s)-n], mark) {
			s = strings.TrimSpace(s[n : len(s)-n])
		}
	}
	return s
}

func isDash(s string) bool { return s != "" && strings.Trim(s, "-–—") == "" }

// isBlank reports whether s is one of the ways to write nothing.
func isBlank(s string) bool {
	return s == "" || isDash(s) || s == "?" || strings.EqualFold(s, "n/a") || strings.EqualFold(s, "none")
}

// choiceKey is the same for each spelling of a choice: "Not met" and "not_met".
func choiceKey(s string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(s), func(r rune) bool { return r == '_' || r == '-' || unicode.IsSpace(r) }), " ")
}

const maxNumber = 60 // characters

var numberForm = text.Pattern(`^(\()?([-+]?) ?([A-Z]{3}|[A-Z]{0,2}\p{Sc})? ?(\()?(-?)([\d.,' ]*\d) ?(k|K|M|bn|B)? ?(%|[A-Z]{3}|\p{Sc})?(\))?(%)?$`)

// parseNumber reads a figure as people write them: 1,200.50, (300), $1.2M, 12%.
// unit is the currency or the percent sign, if there is one.
func parseNumber(s string) (n decimal.Decimal, unit string, err error) {
	if len(s) > maxNumber {
		return n, "", errors.New("is not a number")
	}
	if strings.Trim(s, "0123456789,.") == "" {
		n, err = parseDigits(s)
		return n, "", err
	}
	m := numberForm().FindStringSubmatch(strings.ReplaceAll(Fold(s), "−", "-"))
	if m == nil || len(m[1]+m[4]) != len(m[9]) || m[3] != "" && m[8]+m[10] != "" {
		return n, "", errors.New("is not a number")
	}
	if n, err = parseDigits(m[6]); err != nil {
		return n, "", err
	}
	switch minus := strings.TrimPrefix(m[2], "+") + m[5] + m[9]; len(minus) {
	case 0:
	case 1:
		n = n.Neg()
	default:
		return n, "", errors.New("is marked as negative twice")
	}
	return n.Shift(map[string]int32{"k": 3, "K": 3, "M": 6, "B": 9, "bn": 9}[m[7]]), m[3] + m[8] + m[10], nil
}

// currencyCode is the same for a currency's sign and its code.
func currencyCode(unit string) string {
	if code, ok := map[string]string{"$": "USD", "US$": "USD", "€": "EUR", "£": "GBP", "¥": "JPY", "₹": "INR", "₫": "VND"}[unit]; ok {
		return code
	}
	return unit
}

func parseDigits(s string) (decimal.Decimal, error) {
	whole, fraction, _ := strings.Cut(s, ".")
	groups := strings.FieldsFunc(whole, func(r rune) bool { return r < '0' || r > '9' })
	grouped := strings.Trim(fraction, "0123456789") == "" && len(strings.Join(groups, ",")) == len(whole)
	for i, g := range groups[min(1, len(groups)):] {
		lakh := len(g) == 2 && i < len(groups)-2
		grouped = grouped && (len(g) == 3 || lakh) && len(groups[0]) <= 3 && groups[0][0] != '0'
	}
	if !grouped {
		return decimal.Zero, errors.New("is ambiguous: write a point before the decimals, and commas only between thousands, as in 1,200.50")
	}
	digits := strings.Join(groups, "")
	if fraction != "" {
		digits += "." + fraction
	}
	n, err := decimal.NewFromString(digits)
	if err != nil {
		return n, errors.New("is not a number")
	}
	return n, nil
}

var durationPart = text.Pattern(`(?i)^ ?(\d{1,9}(?:\.\d{1,9})?) ?(sec(?:ond)?s?|s|min(?:ute)?s?|m|h(?:ou)?rs?|h|days?|d|weeks?|w),?`)

// parseDuration reads "90 min", "1h 30m" or "2 days", as minutes.
func parseDuration(s string) (decimal.Decimal, error) {
	seconds := decimal.Zero
	for s != "" {
		m := durationPart().FindStringSubmatch(s)
		if m == nil {
			return seconds, errors.New("is not a length of time, such as 45 min, 4 h or 2 days")
		}
		unit := map[string]int64{"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}[strings.ToLower(m[2][:1])]
		seconds, s = seconds.Add(decimal.RequireFromString(m[1]).Mul(decimal.NewFromInt(unit))), s[len(m[0]):]
	}
	return divide(seconds, decimal.NewFromInt(60)), nil
}

func firstLayout(s string, layouts ...string) (time.Time, bool) {
	for _, layout := range layouts {
		if t, err := time.Parse(layout, s); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

var ordinal = text.Pattern(`(\d)(?:st|nd|rd|th)\b`)

// ParseDate reads a date as people write it, unless it could be two. Its errors follow the date in a sentence.
func ParseDate(s string) (time.Time, error) {
	if t, ok := firstLayout(s, "2006-1-2", "2006/1/2", "2006.1.2"); ok {
		return t, nil
	}
	words := Fold(strings.ReplaceAll(ordinal().ReplaceAllString(s, "$1"), ",", " "))
	if t, ok := firstLayout(words, "2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006", "2-Jan-2006"); ok {
		return t, nil
	}
	slashed := strings.NewReplacer(".", "/", "-", "/").Replace(s)
	dayFirst, isDayFirst := firstLayout(slashed, "2/1/2006")
	monthFirst, isMonthFirst := firstLayout(slashed, "1/2/2006")
	switch {
	case isDayFirst && isMonthFirst && !dayFirst.Equal(monthFirst):
		return dayFirst, fmt.Errorf("is ambiguous: it may be %s or %s", dayFirst.Format(time.DateOnly), monthFirst.Format(time.DateOnly))
	case isDayFirst:
		return dayFirst, nil
	case isMonthFirst:
		return monthFirst, nil
	}
	return dayFirst, errors.New("is not a date, such as 2027-03-31")
}

func parseMonth(s string) (time.Time, error) {
	if t, ok := firstLayout(s, "2006-1", "2006/1", "1/2006", "Jan 2006", "January 2006", "Jan-2006"); ok {
		return t, nil
	}
	return time.Time{}, errors.New("is not a month, such as 2027-03")
}

var timeForm = text.Pattern(`(?i)^(.+?)(?:T|,? | at )(\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?) ?(z|utc|gmt)? ?([-+]\d\d(?::?\d\d)?)?$`)

// parseTime reads a date with a time of day. With no zone, it is taken as UTC.
func parseTime(s string) (t time.Time, zoned bool, err error) {
	bad := errors.New("is not a date and time, such as 2027-03-31 14:05 UTC or 2027-03-31 14:05 +07:00")
	m := timeForm().FindStringSubmatch(s)
	if m == nil {
		return t, false, bad
	}
	day, err := ParseDate(m[1])
	if err != nil {
		return t, false, err
	}
	clock, ok := firstLayout(strings.ToLower(strings.ReplaceAll(m[2], " ", "")), "15:04", "15:04:05", "3:04pm", "3:04:05pm")
	zone, zoneOK := firstLayout(m[4], "", "-07:00", "-0700", "-07")
	if !ok || !zoneOK {
		return t, false, bad
	}
	_, offset := zone.Zone()
	return time.Date(day.Year(), day.Month(), day.Day(), clock.Hour(), clock.Minute(), clock.Second(), 0, time.FixedZone("", offset)), m[3]+m[4] != "", nil
}

// divide is exact where 24 decimal places allow.
func divide(a, b decimal.Decimal) decimal.Decimal { return a.DivRound(b, 24) }

// show writes a value for a message.
func show(v any) string {
	switch v := v.(type) {
	case nil:
		return "blank"
	case unknown:
		return "unknown"
	case decimal.Decimal:
		return v.Round(6).String()
	case time.Time:
		if v.Location() == time.UTC {
			return v.Format(time.DateOnly)
		}
		return v.Format("2006-01-02 15:04 Z07:00")
	case *record:
		return v.label
	case *list:
		shown := make([]string, min(len(v.items), 20))
		for i := range shown {
			shown[i] = show(v.items[i])
		}
		return strings.Join(shown, ", ")
	}
	return fmt.Sprint(v)
}

// keyOf is the same for values that are equal.
func keyOf(v any) string {
	switch v := v.(type) {
	case string:
		return strings.ToLower(v)
	case decimal.Decimal:
		return v.String()
	case time.Time:
		return v.UTC().Format(time.RFC3339)
	}
	return show(v)
}
