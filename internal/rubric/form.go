package rubric

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Form is the shape that a rubric asks of a document. Wherever it names a key,
// heading or column, it may give other spellings too: "Risks|Risk register".
type Form struct {
	Fields   Ordered[string] // frontmatter keys, and their types
	Sections []string        // headings that must have something under them
	Tables   Ordered[*Sheet]
	Let      Ordered[string] // names for expressions

	front *Sheet // Fields, as a table of one row
}

// Sheet is a table that a document must have. With no columns, it is a list,
// whose items have the column text.
type Sheet struct {
	Section string
	Columns Ordered[string] // headers, and their types
	Let     Ordered[string] // columns that are worked out
	Min     *int            // the fewest rows; 1 unless it is set

	name    string
	columns []*column
	id      int // the column that references lead to, or -1
}

// Ordered is a YAML mapping that keeps its order.
type Ordered[T any] []Entry[T]

// Entry is one key of an Ordered.
type Entry[T any] struct {
	Key   string
	Value T
}

// UnmarshalYAML decodes twice: once strictly, and once for the order.
func (o *Ordered[T]) UnmarshalYAML(decode func(any) error) error {
	var values map[string]T
	var nodes map[string]yaml.Node
	if err := errors.Join(decode(&values), decode(&nodes)); err != nil {
		return err
	}
	for key, value := range values {
		*o = append(*o, Entry[T]{key, value})
	}
	slices.SortFunc(*o, func(a, b Entry[T]) int {
		x, y := nodes[a.Key], nodes[b.Key]
		return slices.Compare([]int{x.Line, x.Column}, []int{y.Line, y.Column})
	})
	return nil
}

func (o Ordered[T]) get(key string) (value T, ok bool) {
	for _, e := range o {
		if e.Key == key {
			return e.Value, true
		}
	}
	return value, false
}

// column is a frontmatter key or a table's column.
type column struct {
	title     string   // as the template writes it
	ident     string   // as expressions write it
	names     []string // each spelling, through Name
	kind      string
	optional  bool
	unsigned  bool // never negative
	share     bool // a percent of at most 100
	choices   []string
	low, high int64
	target    *Sheet // where a ref leads
}

var plainKinds = []string{"text", "id", "list", "number", "amount", "percent", "share", "duration", "date", "month", "time"}

func title(spellings string) string {
	first, _, _ := strings.Cut(spellings, "|")
	return strings.TrimSpace(first)
}

func spellings(s string) []string { return names(strings.Split(s, "|")) }

func ident(s string) string { return strings.ReplaceAll(Name(title(s)), " ", "_") }

func (f *Form) column(name, kind string) (*column, error) {
	c := &column{title: title(name), ident: ident(name), names: spellings(name)}
	c.kind, c.optional = strings.CutPrefix(kind, "optional ")
	c.kind, c.unsigned = strings.CutPrefix(c.kind, "unsigned ")
	word, table, _ := strings.Cut(c.kind, " ")
	switch _, err := fmt.Sscanf(c.kind, "%d..%d", &c.low, &c.high); {
	case c.unsigned && !c.numeric():
		return nil, fmt.Errorf("%s has the type %q, but only a figure can be unsigned", name, kind)
	case err == nil:
		c.kind = "range"
	case c.kind == "share":
		c.kind, c.unsigned, c.share = "percent", true, true
	case strings.Contains(c.kind, "|"):
		for choice := range strings.SplitSeq(c.kind, "|") {
			c.choices = append(c.choices, strings.TrimSpace(choice))
		}
		c.kind = "choice"
	case word == "ref" || word == "refs":
		if c.target, _ = f.Tables.get(table); c.target == nil || !slices.ContainsFunc(c.target.Columns, func(e Entry[string]) bool { return e.Value == "id" }) {
			return nil, fmt.Errorf("%s refers to %q, which is no table with an id column", name, table)
		}
		c.kind = word
	case !slices.Contains(plainKinds, c.kind):
		return nil, fmt.Errorf("%s has the type %q; the types are %s, a|b, 1..5, ref TABLE and refs TABLE", name, kind, strings.Join(plainKinds, ", "))
	}
	if c.ident == "" || slices.Contains([]string{"row", "prev", "next", "this", "in", "not", "and", "or", "if", "else", "let", "matches", "contains", "true", "false", "nil"}, c.ident) {
		return nil, fmt.Errorf("%q cannot be a name in an expression; put another spelling first, as in Number|%s", name, name)
	}
	return c, nil
}

// prepare checks the form, and reads its types.
func (f *Form) prepare() error {
	nameLets(f.Let)
	f.front = &Sheet{Columns: f.Fields}
	for _, e := range append(slices.Clone(f.Tables), Entry[*Sheet]{"fields", f.front}) {
		t := e.Value
		if t == nil || t != f.front && t.Section == "" {
			return fmt.Errorf("table %s names no section", e.Key)
		}
		t.name, t.id = e.Key, -1
		nameLets(t.Let)
		if t != f.front && len(t.Columns) == 0 {
			t.columns = []*column{{title: "the item", ident: "text", kind: "text", optional: true}}
		}
		for i, written := range t.Columns {
			c, err := f.column(written.Key, written.Value)
			if err == nil && t.index(c.ident) >= 0 {
				err = fmt.Errorf("two names are both read as %s; numbers in front and remarks in brackets are dropped", c.ident)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", e.Key, err)
			}
			if t.columns = append(t.columns, c); c.kind == "id" && t.id < 0 {
				t.id = i
			}
		}
	}
	for i, s := range f.Sections {
		if slices.ContainsFunc(f.Sections[:i], func(other string) bool { return ident(other) == ident(s) }) {
			return fmt.Errorf("two sections are both read as %s; numbers in front and remarks in brackets are dropped", ident(s))
		}
	}
	return nil
}

func nameLets(lets Ordered[string]) {
	for i := range lets {
		lets[i].Key = ident(lets[i].Key)
	}
}

func (t *Sheet) index(ident string) int {
	return slices.IndexFunc(t.columns, func(c *column) bool { return c.ident == ident })
}

func (t *Sheet) least() int {
	if t.Min == nil {
		return 1
	}
	return *t.Min
}

func (f *Form) empty() bool { return len(f.Fields)+len(f.Sections)+len(f.Tables) == 0 }

// hint says what belongs in the column.
func (c *column) hint() string {
	switch c.kind {
	case "choice":
		return strings.Join(c.choices, " / ")
	case "range":
		return fmt.Sprintf("%d to %d", c.low, c.high)
	case "ref":
		return "an id from " + title(c.target.Section)
	case "refs":
		return "ids from " + title(c.target.Section)
	case "date":
		return "YYYY-MM-DD"
	case "month":
		return "YYYY-MM"
	case "time":
		return "YYYY-MM-DD hh:mm UTC"
	case "list":
		return "a list, with commas"
	case "percent":
		if c.share {
			return "0% to 100%"
		}
		return "a percentage"
	case "duration":
		return "a duration, such as 45 min or 2 days"
	}
	if c.unsigned {
		return c.kind + ", 0 or more"
	}
	return c.kind
}

func (c *column) blank() string {
	if c.optional {
		return "<" + c.hint() + ", if any>"
	}
	return "<" + c.hint() + ">"
}

func (t *Sheet) header() string {
	var b strings.Builder
	for _, c := range t.columns {
		b.WriteString("| " + c.title + " ")
	}
	return b.String() + "|"
}

// Template returns a blank document of the form. Its sections stand in the
// order that they have in model.
func (f *Form) Template(heading string, model *Document) string {
	var b strings.Builder
	if len(f.Fields) > 0 {
		b.WriteString("---\n")
		for _, c := range f.front.columns {
			fmt.Fprintf(&b, "%s: %q\n", c.title, c.blank())
		}
		b.WriteString("---\n\n")
	}
	b.WriteString("# " + heading + "\n")
	var parts []Entry[string]
	for _, e := range f.Tables {
		body := "- TODO"
		if t := e.Value; len(t.Columns) > 0 {
			body = t.header() + "\n" + strings.Repeat("|---", len(t.columns)) + "|\n|"
			for _, c := range t.columns {
				body += " " + c.blank() + " |"
			}
		}
		parts = append(parts, Entry[string]{e.Value.Section, body})
	}
	for _, s := range f.Sections {
		if !slices.ContainsFunc(parts, func(p Entry[string]) bool { return ident(p.Key) == ident(s) }) {
			parts = append(parts, Entry[string]{s, "TODO"})
		}
	}
	place := func(p Entry[string]) int {
		return slices.IndexFunc(model.Sections, func(s Section) bool { return s.Level > 1 && slices.Contains(spellings(p.Key), s.Name) })
	}
	slices.SortStableFunc(parts, func(a, b Entry[string]) int { return place(a) - place(b) })
	for _, p := range parts {
		fmt.Fprintf(&b, "\n## %s\n\n%s\n", title(p.Key), p.Value)
	}
	return b.String()
}
