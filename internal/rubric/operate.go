package rubric

import (
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"
)

// list is rows or values. It remembers what was worked out from it, so that a
// rule which asks each row about a whole table takes linear time.
type list struct {
	items []any
	memo  map[any]any
}

func remember[T any](l *list, key any, work func() T) T {
	if v, ok := l.memo[key]; ok {
		kept, _ := v.(T) // nil stays nil
		return kept
	}
	if l.memo == nil {
		l.memo = map[any]any{}
	}
	v := work()
	l.memo[key] = v
	return v
}

// itemsOf takes a lone value as a list of one, and a blank as a list of none.
func itemsOf(v any) []any {
	if l, ok := v.(*list); ok {
		return l.items
	}
	if v == nil {
		return nil
	}
	return []any{v}
}

func listOf(v any) *list {
	if l, ok := v.(*list); ok {
		return l
	}
	return &list{items: itemsOf(v)}
}

// each applies f to a value or, flattening the results, to each item of a list.
func each(v, key any, f func(any) any) any {
	switch l := v.(type) {
	case nil, unknown:
		return v
	case *list:
		return remember(l, key, func() *list {
			out := &list{items: make([]any, 0, len(l.items))}
			for _, item := range l.items {
				out.items = append(out.items, itemsOf(each(item, key, f))...)
			}
			return out
		})
	}
	return f(v)
}

func as[T any](v any) T {
	t, ok := v.(T)
	if !ok {
		fail("%.40q is of the wrong type here: it is %T, not %T", show(v), v, t)
	}
	return t
}

// strict calls f, unless a value is unknown, or blank: then it gives ifBlank.
func strict(f func([]any) any, ifBlank any, values ...any) any {
	switch {
	case slices.Contains(values, any(unknown{})):
		return unknown{}
	case slices.Contains(values, nil):
		return ifBlank
	}
	return f(values)
}

// truth gives true, false or unknown.
func truth(v any) any {
	return strict(func(v []any) any { return as[bool](v[0]) }, false, v)
}

func not(v any) any {
	if b, ok := truth(v).(bool); ok {
		return !b
	}
	return unknown{}
}

func order(x, y any) int {
	if t, ok := x.(time.Time); ok {
		return t.Compare(as[time.Time](y))
	}
	return as[decimal.Decimal](x).Cmp(as[decimal.Decimal](y))
}

// compare is false where either side is blank, so a rule cannot be met by leaving something out.
func compare(op string, x, y any) any {
	if op == "!=" {
		return not(compare("==", x, y))
	}
	return strict(func([]any) any {
		switch op {
		case "contains":
			return strings.Contains(keyOf(as[string](x)), strings.ToLower(show(y)))
		case "startsWith":
			return strings.HasPrefix(keyOf(as[string](x)), strings.ToLower(show(y)))
		case "endsWith":
			return strings.HasSuffix(keyOf(as[string](x)), strings.ToLower(show(y)))
		}
		if s, ok := x.(string); ok && op == "==" {
			return strings.EqualFold(s, as[string](y))
		}
		if b, ok := x.(bool); ok && op == "==" {
			return b == as[bool](y)
		}
		c := order(x, y)
		return c == 0 && strings.Contains(op, "=") || c < 0 && op[0] == '<' || c > 0 && op[0] == '>'
	}, false, x, y)
}

// within reports whether x, or each item of it, is among y.
func within(x, y any) any {
	return strict(func([]any) any {
		l := listOf(y)
		set := remember(l, "set", func() map[any]bool {
			set := make(map[any]bool, len(l.items))
			for _, item := range l.items {
				if item == (unknown{}) {
					set[item] = true
				} else {
					set[keyOf(item)] = true
				}
			}
			return set
		})
		for _, item := range itemsOf(x) {
			if item == (unknown{}) || !set[keyOf(item)] && set[unknown{}] {
				return unknown{}
			} else if !set[keyOf(item)] {
				return false
			}
		}
		return true
	}, false, x, y)
}

const maxPower = 1000

// calculate gives a blank where there is no answer, as for a division by zero.
func calculate(op string, x, y any) any {
	return strict(func([]any) any {
		if s, ok := x.(string); ok && op == "+" {
			return s + show(y)
		}
		a, b := as[decimal.Decimal](x), as[decimal.Decimal](y)
		switch {
		case op == "+":
			return a.Add(b)
		case op == "-":
			return a.Sub(b)
		case op == "*":
			return a.Mul(b)
		case op == "/" && !b.IsZero():
			return divide(a, b)
		case op == "%" && !b.IsZero():
			return a.Mod(b)
		case op == "/" || op == "%" || b.Abs().GreaterThan(decimal.NewFromInt(maxPower)) || a.NumDigits() > 2*maxNumber:
			return nil
		}
		if power, err := a.PowWithPrecision(b, 24); err == nil {
			return power.Round(24)
		}
		return nil
	}, nil, x, y)
}

// fold reduces values to one. Blanks are left out.
func fold(how string, values []any) any {
	switch how {
	case "any", "all", "none":
		settles := how != "all"
		var result any = !settles
		for _, v := range values {
			if v = truth(v); v == settles {
				result = settles
				break
			} else if v == (unknown{}) {
				result = v
			}
		}
		if how == "none" {
			return not(result)
		}
		return result
	}
	values = slices.DeleteFunc(slices.Clone(values), func(v any) bool { return v == nil || v == false })
	return strict(func(values []any) any {
		count := decimal.NewFromInt(int64(len(values)))
		switch {
		case how == "count":
			return count
		case how == "distinct":
			seen := map[string]bool{}
			return &list{items: slices.DeleteFunc(values, func(v any) bool {
				repeat := seen[keyOf(v)]
				seen[keyOf(v)] = true
				return repeat
			})}
		case how == "sum":
			sum := decimal.Zero
			for _, v := range values {
				sum = sum.Add(as[decimal.Decimal](v))
			}
			return sum
		case len(values) == 0:
			return nil
		case how == "min":
			return slices.MinFunc(values, order)
		case how == "max":
			return slices.MaxFunc(values, order)
		case how == "median":
			slices.SortFunc(values, order)
			return fold("mean", values[(len(values)-1)/2:len(values)/2+1])
		}
		return calculate("/", fold("sum", values), count)
	}, nil, values...)
}
