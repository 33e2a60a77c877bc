package rubric

import (
	"strings"
	"time"

	"github.com/shopspring/decimal"
)

type number = decimal.Decimal

func whole[N int | int64](n N) number { return decimal.NewFromInt(int64(n)) }

// small reads a count of days, months or places, within what dates can hold.
func small(v any) int {
	return int(decimal.Max(decimal.Min(as[number](v), whole(1_000_000)), whole(-1_000_000)).IntPart())
}

func elapsed(seconds int64) func([]any) any {
	return func(v []any) any {
		return divide(whole(as[time.Time](v[1]).Unix()-as[time.Time](v[0]).Unix()), whole(seconds))
	}
}

func dayOf(v any) time.Time {
	y, m, d := as[time.Time](v).Date()
	return time.Date(y, m, d, 0, 0, 0, 0, time.UTC)
}

// addMonths keeps within the month: a month after 31 January is the end of February.
func addMonths(t time.Time, n int) time.Time {
	moved := t.AddDate(0, n, 0)
	if moved.Day() != t.Day() {
		return moved.AddDate(0, 0, -moved.Day())
	}
	return moved
}

// weekdaysUntil counts Mondays to Fridays from a Monday long ago, through the day.
func weekdaysUntil(v any) int64 {
	days := (dayOf(v).Unix()-time.Time{}.Unix())/86400 + 1
	return days/7*5 + min(days%7, 5)
}

// function returns a function of plain values, and how many it takes.
func function(name string) (int, func([]any) any) {
	switch name {
	case "abs":
		return 1, func(v []any) any { return as[number](v[0]).Abs() }
	case "ceil":
		return 1, func(v []any) any { return as[number](v[0]).Ceil() }
	case "floor":
		return 1, func(v []any) any { return as[number](v[0]).Floor() }
	case "round":
		return 2, func(v []any) any { return as[number](v[0]).Round(int32(max(min(small(v[1]), 24), -24))) }
	case "about":
		return 2, func(v []any) any {
			stated := as[number](v[0])
			exponent := stated.Exponent()
			if len(v) > 2 {
				exponent = min(exponent, -int32(max(min(small(v[2]), 24), 0)))
			}
			return stated.Sub(as[number](v[1])).Abs().LessThanOrEqual(decimal.New(5, exponent-1))
		}
	case "percent":
		return 1, func(v []any) any { return as[number](v[0]).Shift(2).Round(2).String() + "%" }
	case "number":
		return 1, func(v []any) any {
			n, unit, err := parseNumber(as[string](v[0]))
			if err != nil {
				return nil
			} else if unit == "%" {
				return n.Shift(-2)
			}
			return n
		}
	case "words":
		return 1, func(v []any) any { return whole(len(strings.Fields(as[string](v[0])))) }
	case "minutes":
		return 2, elapsed(60)
	case "hours":
		return 2, elapsed(3600)
	case "days":
		return 2, elapsed(86400)
	case "business_days":
		return 2, func(v []any) any { return whole(weekdaysUntil(v[1]) - weekdaysUntil(v[0])) }
	case "months":
		return 2, func(v []any) any {
			from, to := as[time.Time](v[0]), as[time.Time](v[1])
			n := (to.Year()-from.Year())*12 + int(to.Month()-from.Month())
			if addMonths(from, n).After(to) {
				n--
			}
			return whole(n)
		}
	case "add_days":
		return 2, func(v []any) any { return as[time.Time](v[0]).AddDate(0, 0, small(v[1])) }
	case "add_months":
		return 2, func(v []any) any { return addMonths(as[time.Time](v[0]), small(v[1])) }
	case "day":
		return 1, func(v []any) any { return dayOf(v[0]) }
	case "year":
		return 1, func(v []any) any { return whole(as[time.Time](v[0]).Year()) }
	case "weekday":
		return 1, func(v []any) any { return as[time.Time](v[0]).Weekday().String() }
	}
	return 0, nil
}
