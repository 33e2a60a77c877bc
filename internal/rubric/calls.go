package rubric

import (
	"fmt"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/shopspring/decimal"
)

func (s scope) call(name string, args []ast.Node) term {
	takes := func(n int) {
		if len(args) != n {
			fail("%s takes %d arguments", name, n)
		}
	}
	if n, f := function(name); f != nil {
		if name != "about" || len(args) != 3 {
			takes(n)
		}
		terms := s.all(args)
		if name == "about" {
			s.note(args[0], terms[0])
			s.note(args[1], terms[1])
		}
		return term{eval: func(a at) any { return strict(f, nil, evalAll(a, terms)...) }}
	}
	if n := factArity(name); n > 0 {
		takes(n)
		terms := s.all(args)
		s.note(args[0], terms[0])
		return term{eval: func(a at) any { return a.fact(name, evalAll(a, terms)) }}
	}
	switch name {
	case "sum", "count", "min", "max", "mean", "median", "any", "all", "none", "distinct", "filter", "map":
		return s.aggregate(name, args)
	case "where":
		takes(2)
		return s.where(args[0], s.compile(args[1]))
	case "extract":
		takes(2)
		x, pattern := s.compile(args[0]), patternOf(args[1])
		return term{eval: func(a at) any {
			return strict(func(v []any) any {
				found := &list{}
				for _, m := range pattern().FindAllStringSubmatch(as[string](v[0]), -1) {
					found.items = append(found.items, m[min(1, len(m)-1)])
				}
				return found
			}, &list{}, x.eval(a))
		}}
	case "has", "first", "last", "rank", "running", "cyclic", "date":
		takes(1)
		return s.unary(name, s.compile(args[0]))
	}
	panic(misuse{fmt.Errorf("rubrics have no function %s", name)})
}

func (s scope) unary(name string, x term) term {
	apply := func(ifBlank any, f func(at, any) any) term {
		return term{eval: func(a at) any { return strict(func(v []any) any { return f(a, v[0]) }, ifBlank, x.eval(a)) }}
	}
	switch name {
	case "has":
		return apply(false, func(_ at, v any) any {
			words, isText := v.(string)
			return len(itemsOf(v)) > 0 && (!isText || !isBlank(strings.TrimSuffix(words, ".")))
		})
	case "date":
		return apply(nil, func(_ at, v any) any {
			if t, err := ParseDate(as[string](v)); err == nil {
				return t
			}
			return nil
		})
	case "rank":
		if x.column == nil || x.column.kind != "choice" {
			fail("rank takes a column of choices")
		}
		return apply(nil, func(_ at, v any) any { return whole(1 + slices.Index(x.column.choices, as[string](v))) })
	case "running":
		return s.running(x)
	case "cyclic":
		return s.cyclic(x)
	}
	t := apply(nil, func(_ at, v any) any {
		items := itemsOf(v)
		if len(items) == 0 {
			return nil
		} else if name == "first" {
			return items[0]
		}
		return items[len(items)-1]
	})
	t.sheet, t.column = x.sheet, x.column
	return t
}

// overSheet gives each row its own entry of what work finds for the whole table.
func (s scope) overSheet(work func(a at, rows []any) []any) term {
	if s.sheet == nil {
		fail("running and cyclic need a row")
	}
	key := new(int)
	return term{eval: func(a at) any {
		rows, ok := a.rows[s.sheet].(*list)
		if !ok {
			return unknown{}
		}
		return remember(rows, key, func() []any { return work(a, rows.items) })[a.row.number-1]
	}}
}

func (s scope) running(x term) term {
	return s.overSheet(func(a at, rows []any) (sums []any) {
		var sum any = decimal.Zero
		for _, row := range rows {
			sum = fold("sum", []any{sum, x.eval(at{a.reading, row.(*record), row.(*record)})})
			sums = append(sums, sum)
		}
		return sums
	})
}

// cyclic is true of at least one row in each loop of references.
func (s scope) cyclic(x term) term {
	if x = x.rows(); x.sheet != s.sheet {
		fail("cyclic takes a column that refers to its own table")
	}
	return s.overSheet(func(a at, rows []any) []any {
		closes := slices.Repeat([]any{false}, len(rows))
		open := map[*record]bool{}
		var visit func(*record)
		visit = func(row *record) {
			if isOpen, seen := open[row]; seen {
				closes[row.number-1] = isOpen || closes[row.number-1] == true
				return
			}
			open[row] = true
			for _, to := range itemsOf(x.eval(at{a.reading, row, row})) {
				if to, ok := to.(*record); ok {
					visit(to)
				}
			}
			open[row] = false
		}
		for _, row := range rows {
			visit(row.(*record))
		}
		return closes
	})
}

// where finds the rows whose column is, or lists, a value.
func (s scope) where(of ast.Node, value term) term {
	m, ok := of.(*ast.MemberNode)
	if !ok {
		fail("where takes TABLE.column and a value")
	}
	rows := s.compile(m.Node).rows()
	cell := s.member(term{sheet: rows.sheet, eval: func(a at) any { return a.row }}, as[*ast.StringNode](m.Property).Value)
	key := new(int)
	return term{sheet: rows.sheet, eval: func(a at) any {
		return strict(func(v []any) any {
			l := listOf(v[0])
			index := remember(l, key, func() map[string]*list {
				index := map[string]*list{}
				for _, row := range l.items {
					for _, v := range itemsOf(each(row, nil, func(any) any { return cell.eval(at{a.reading, row.(*record), a.this}) })) {
						if v == (unknown{}) {
							return nil
						}
						if k := keyOf(v); index[k] == nil {
							index[k] = &list{items: []any{row}}
						} else if found := index[k]; found.items[len(found.items)-1] != row {
							found.items = append(found.items, row)
						}
					}
				}
				return index
			})
			if index == nil {
				return unknown{}
			} else if found := index[keyOf(v[1])]; found != nil {
				return found
			}
			return &list{}
		}, &list{}, rows.eval(a), value.eval(a))
	}}
}

func (s scope) aggregate(how string, args []ast.Node) term {
	if len(args) == 0 {
		fail("%s takes a list", how)
	}
	from, key := s.compile(args[0]), new(int)
	if len(args) > 1 && from.sheet == nil && (how == "min" || how == "max") {
		terms := s.all(args)
		return term{eval: func(a at) any {
			return strict(func(v []any) any { return fold(how, v) }, nil, evalAll(a, terms)...)
		}}
	}
	body, inner := term{}, s
	inner.nested, inner.notes = true, &notes{size: s.notes.size}
	if len(args) > 1 || how == "filter" || how == "map" {
		if from = from.rows(); from.sheet == nil || len(args) != 2 {
			fail("%s takes rows and one expression", how)
		}
		inner.sheet = from.sheet
		body = inner.compile(args[1])
		if inner.notes.usesThis && from.whole {
			fail("this would compare each row with every other; narrow the rows first, with where(TABLE.column, value)")
		}
		s.notes.usesThis, s.notes.size = s.notes.usesThis || inner.notes.usesThis, inner.notes.size
	}
	work := func(a at, l *list) any {
		if a.steps += len(l.items); a.steps > 1e6+4*len(a.Text) {
			fail("too many rows share one value for them to be compared with each other")
		}
		values := l.items
		if body.eval != nil {
			values = make([]any, len(l.items))
			for i, row := range l.items {
				values[i] = each(row, nil, func(row any) any { return body.eval(at{a.reading, row.(*record), a.this}) })
			}
		}
		switch how {
		case "map":
			return each(&list{items: values}, nil, func(v any) any { return v })
		case "filter":
			kept := &list{}
			for i, v := range values {
				if v = truth(v); v == true {
					kept.items = append(kept.items, l.items[i])
				} else if v != false {
					return v
				}
			}
			return kept
		}
		return fold(how, values)
	}
	t := term{eval: func(a at) any {
		v := from.eval(a)
		if v == (unknown{}) {
			return v
		}
		l := listOf(v)
		if inner.notes.usesThis {
			return work(a, l)
		}
		return remember(l, key, func() any { return work(a, l) })
	}}
	if how == "filter" {
		t.sheet, t.whole = from.sheet, from.whole
	}
	return t
}
