package rubric

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sync"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"
	"github.com/shopspring/decimal"
)

// Expressions have the syntax of expr-lang. They are evaluated here, because its
// own machine counts in floating point, and has no notion of a value that is unknown.

// at is where an expression is evaluated.
type at struct {
	*reading
	row  *record // whose columns are in scope
	this *record // the row that the rule is about
}

// term is a compiled expression.
type term struct {
	eval   func(at) any
	sheet  *Sheet  // set if it gives a row or rows
	column *column // set if it gives a column's value or values
	whole  bool    // it gives a table as it stands
}

// scope is what names mean while compiling.
type scope struct {
	form        *Form
	sheet, this *Sheet
	nested      bool // inside sum, all and the like
	depth       int  // of let within let
	notes       *notes
}

// notes is what compiling an expression finds out about it.
type notes struct {
	anchor   string // the first field, table or section that it names
	usesThis bool
	compared []Entry[term] // what a message should give the value of
	size     int
}

// misuse is what compiling or evaluating panics with, when the rubric is at fault.
type misuse struct{ error }

func fail(format string, args ...any) { panic(misuse{fmt.Errorf(format, args...)}) }

// catch turns a misuse into *err.
func catch(err *error) {
	if p := recover(); p != nil {
		m, ok := p.(misuse)
		if !ok {
			panic(p)
		}
		*err = m.error
	}
}

func (s scope) source(source string) term {
	tree, err := parser.Parse(source)
	if err != nil {
		panic(misuse{err})
	}
	return s.compile(tree.Node)
}

func constant(v any) term { return term{eval: func(at) any { return v }} }

func (s scope) compile(node ast.Node) term {
	if s.notes.size++; s.notes.size > 10000 {
		fail("the expression is too large")
	}
	switch n := node.(type) {
	case *ast.IntegerNode:
		return constant(decimal.NewFromInt(int64(n.Value)))
	case *ast.FloatNode:
		return constant(decimal.NewFromFloat(n.Value)) // the shortest decimal, which is what was written
	case *ast.StringNode:
		return constant(n.Value)
	case *ast.BoolNode:
		return constant(n.Value)
	case *ast.PredicateNode:
		return s.compile(n.Node)
	case *ast.IdentifierNode:
		return s.name(n.Value)
	case *ast.MemberNode:
		if name, ok := n.Property.(*ast.StringNode); ok {
			return s.member(s.compile(n.Node), name.Value)
		}
	case *ast.ArrayNode:
		parts := s.all(n.Nodes)
		return term{eval: func(a at) any { return &list{items: evalAll(a, parts)} }}
	case *ast.UnaryNode:
		x := s.compile(n.Node)
		if n.Operator == "-" {
			return term{eval: func(a at) any { return calculate("-", decimal.Zero, x.eval(a)) }}
		}
		if n.Operator != "+" {
			return term{eval: func(a at) any { return not(x.eval(a)) }}
		}
	case *ast.ConditionalNode:
		cond, yes, no := s.compile(n.Cond), s.compile(n.Exp1), s.compile(n.Exp2)
		return term{eval: func(a at) any {
			switch truth(cond.eval(a)) {
			case true:
				return yes.eval(a)
			case false:
				return no.eval(a)
			}
			return unknown{}
		}}
	case *ast.BinaryNode:
		return s.binary(n)
	case *ast.BuiltinNode:
		return s.call(n.Name, n.Arguments)
	case *ast.CallNode:
		return s.call(n.Callee.String(), n.Arguments)
	}
	panic(misuse{fmt.Errorf("rubrics have no such expression: %s", node)})
}

func (s scope) all(nodes []ast.Node) (terms []term) {
	for _, n := range nodes {
		terms = append(terms, s.compile(n))
	}
	return terms
}

func evalAll(a at, terms []term) []any {
	values := make([]any, len(terms))
	for i, t := range terms {
		values[i] = t.eval(a)
	}
	return values
}

// own resolves a name among the columns of the row in scope.
func (s scope) own(name string) (term, bool) {
	if s.sheet == nil {
		return term{}, false
	}
	if i := s.sheet.index(name); i >= 0 {
		return term{column: s.sheet.columns[i], eval: func(a at) any { return a.row.cells[i] }}, true
	}
	if source, ok := s.sheet.Let.get(name); ok {
		t := s.let(s.sheet, source)
		eval := t.eval
		t.eval = func(a at) any { return eval(at{a.reading, a.row, a.row}) }
		return t, true
	}
	return term{eval: func(a at) any { return decimal.NewFromInt(int64(a.row.number)) }}, name == "row"
}

func (s scope) let(sheet *Sheet, source string) term {
	if s.depth > 20 {
		fail("a let depends on itself")
	}
	inner := scope{form: s.form, sheet: sheet, this: sheet, depth: s.depth + 1, notes: &notes{size: s.notes.size}}
	t := inner.source(source)
	s.notes.anchor, s.notes.size = cmp.Or(s.notes.anchor, inner.notes.anchor), inner.notes.size
	return t
}

func (s scope) name(name string) term {
	if t, ok := s.own(name); ok {
		return t
	}
	if s.sheet != nil && (name == "prev" || name == "next") {
		return term{sheet: s.sheet, eval: func(a at) any {
			beside := a.row.next
			if name == "prev" {
				beside = a.row.prev
			}
			if beside == nil {
				return unknown{}
			}
			return beside
		}}
	}
	if s.this != nil && name == "this" {
		s.notes.usesThis = true
		return term{sheet: s.this, eval: func(a at) any { return a.this }}
	}
	if source, ok := s.form.Let.get(name); ok {
		return s.let(nil, source)
	}
	s.notes.anchor = cmp.Or(s.notes.anchor, name)
	if t, ok := s.form.Tables.get(name); ok {
		return term{sheet: t, whole: true, eval: func(a at) any { return a.rows[t] }}
	}
	if i := s.form.front.index(name); i >= 0 {
		return term{column: s.form.front.columns[i], eval: func(a at) any { return a.front.cells[i] }}
	}
	if slices.ContainsFunc(s.form.Sections, func(section string) bool { return ident(section) == name }) {
		return term{eval: func(a at) any { return a.prose[name] }}
	}
	if name == "document" {
		return term{eval: func(a at) any { return a.Text }}
	}
	panic(misuse{fmt.Errorf("%s is no column in scope, field, table, section or let", name)})
}

// rows makes a term give rows: a reference gives those that it leads to.
func (t term) rows() term {
	if t.sheet != nil || t.column == nil || t.column.target == nil {
		return t
	}
	target := t.column.target
	return term{sheet: target, eval: func(a at) any {
		return each(t.eval(a), target, func(id any) any {
			if row := a.ids[target][keyOf(id)]; row != nil && a.rows[target] != (unknown{}) {
				return row
			}
			return unknown{}
		})
	}}
}

func (s scope) member(of term, name string) term {
	of = of.rows()
	s.sheet = of.sheet
	t, ok := s.own(name)
	if !ok {
		fail("there is no column %s there", name)
	}
	key := new(int)
	return term{sheet: t.sheet, column: t.column, eval: func(a at) any {
		return each(of.eval(a), key, func(row any) any { return t.eval(at{a.reading, row.(*record), a.this}) })
	}}
}

func (s scope) binary(n *ast.BinaryNode) term {
	op, x, y := n.Operator, s.compile(n.Left), s.compile(n.Right)
	switch op {
	case "and", "&&", "or", "||":
		settles := op == "or" || op == "||"
		return term{eval: func(a at) any {
			left := truth(x.eval(a))
			if left == settles {
				return settles
			}
			if right := truth(y.eval(a)); right != !settles {
				return right
			}
			return left
		}}
	case "??":
		return term{eval: func(a at) any {
			if v := x.eval(a); v != nil {
				return v
			}
			return y.eval(a)
		}}
	case "+", "-", "*", "/", "%", "**", "^":
		return term{eval: func(a at) any { return calculate(op, x.eval(a), y.eval(a)) }}
	case "matches":
		pattern := patternOf(n.Right)
		return term{eval: func(a at) any {
			return strict(func(v []any) any { return pattern().MatchString(as[string](v[0])) }, false, x.eval(a))
		}}
	case "in":
		s.note(n.Left, x)
		x.column.admits(n.Right)
		y.column.admits(n.Left)
		return term{eval: func(a at) any { return within(x.eval(a), y.eval(a)) }}
	case "==", "!=", "<", "<=", ">", ">=", "contains", "startsWith", "endsWith":
		if len(op) <= 2 {
			s.note(n.Left, x)
			s.note(n.Right, y)
			x.column.admits(n.Right)
		}
		return term{eval: func(a at) any { return compare(op, x.eval(a), y.eval(a)) }}
	}
	panic(misuse{fmt.Errorf("rubrics have no operator %s", op)})
}

// note keeps a term for the message, unless it is written out.
func (s scope) note(n ast.Node, t term) {
	switch n.(type) {
	case *ast.IntegerNode, *ast.FloatNode, *ast.StringNode, *ast.BoolNode, *ast.ArrayNode:
		return
	}
	if _, noted := Ordered[term](s.notes.compared).get(n.String()); !noted && !s.nested {
		s.notes.compared = append(s.notes.compared, Entry[term]{n.String(), t})
	}
}

// admits refuses a comparison with a word that the column can never hold.
func (c *column) admits(n ast.Node) {
	if c == nil || c.kind != "choice" {
		return
	}
	switch n := n.(type) {
	case *ast.ArrayNode:
		for _, part := range n.Nodes {
			c.admits(part)
		}
	case *ast.StringNode:
		if !slices.ContainsFunc(c.choices, func(o string) bool { return keyOf(o) == keyOf(n.Value) }) {
			fail("%s is never %q", c.ident, n.Value)
		}
	}
}

func patternOf(n ast.Node) func() *regexp.Regexp {
	written, ok := n.(*ast.StringNode)
	if !ok {
		panic(misuse{errors.New("a pattern must be written out, between backticks")})
	}
	return sync.OnceValue(func() *regexp.Regexp {
		pattern, err := regexp.Compile("(?i)" + written.Value)
		if err != nil {
			panic(misuse{err})
		}
		return pattern
	})
}
