package rubric

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"steersman/internal/text"
)

// record is a row of a Sheet, with a value for each of its columns.
type record struct {
	line       int
	label      string // its id, or else its first cell
	cells      []any
	number     int // from 1
	prev, next *record
}

// reading is a document as its Form reads it, and the issues so far.
type reading struct {
	*Subject
	front    *record
	rows     map[*Sheet]any // a *list, or unknown
	ids      map[*Sheet]map[string]*record
	lines    map[string]int // where each field, table and section is, by its name in expressions
	prose    map[string]any
	currency string // the first that an amount had
	summed   int    // cells added up for totals
	zoned    bool
	zoneless []int // the lines of times that have no zone
	issues   []Issue
	asked    map[string]any // facts
	untold   error          // why a fact that the rule in hand asked for is not known
	steps    int
}

func (r *reading) raise(rule string, line int, fix, format string, args ...any) {
	r.issues = append(r.issues, Issue{rule, Error, max(line, 1), fmt.Sprintf(format, args...), fix})
}

func (f *Form) read(s *Subject) *reading {
	r := &reading{Subject: s, rows: map[*Sheet]any{}, ids: map[*Sheet]map[string]*record{}, lines: map[string]int{},
		prose: map[string]any{}, asked: map[string]any{}}
	if f.empty() {
		return r
	}
	r.readFront(f.front)
	for _, name := range f.Sections {
		r.readSection(name)
	}
	for _, e := range f.Tables {
		r.readSheet(e.Value)
	}
	r.follow(f.front, r.front)
	for _, e := range f.Tables {
		if rows, ok := r.rows[e.Value].(*list); ok {
			for _, row := range rows.items {
				r.follow(e.Value, row.(*record))
			}
		}
	}
	for _, line := range r.zoneless {
		if r.zoned {
			r.raise("value", line, "add UTC, or an offset such as +07:00", "a time is ambiguous: it has no zone, and others here have one")
		}
	}
	for _, section := range s.Sections {
		r.findUnwritten(section.Blocks)
	}
	return r
}

var unwritten = text.Pattern(`^\W*(TODO|FIXME)\b|\b(TODO|FIXME):|\bTB[DC]\b|^(?i:tb[dc]|todo)$|^<[^>:@]*>$|^(\.\.\.|…)$`)

func isUnwritten(s string) bool {
	suspect := len(s) <= 4 || s[0] == '<' || strings.Contains(s, "TB") || strings.Contains(s, "TODO") || strings.Contains(s, "FIXME")
	return suspect && unwritten().MatchString(MaskCode(s))
}

func (r *reading) findUnwritten(blocks []Block) {
	for _, b := range blocks {
		switch {
		case b.Kind == Code:
		case strings.HasPrefix(b.Text, "<<<<<<< ") || strings.Contains(b.Text, "\n<<<<<<< "):
			r.raise("placeholder", b.Line, "keep one side, and delete the markers", "a merge conflict is not resolved")
		case isUnwritten(b.Text):
			r.raise("placeholder", b.Line, "write it, or say who will find out and by when", "this is not written yet: %.60s", Fold(b.Text))
		}
		r.findUnwritten(b.Children)
	}
}

func (r *reading) readFront(t *Sheet) {
	r.front = &record{line: r.Front.Open}
	var keys []string
	for _, field := range r.Front.Fields {
		keys = append(keys, field.Key)
	}
	r.strayNames(t, r.Front.Open, keys)
	for _, c := range t.columns {
		var found Field
		for _, field := range r.Front.Fields {
			if !slices.Contains(c.names, Name(field.Key)) {
				continue
			}
			if found.Node != nil {
				r.raise("field", field.Line, "keep one", "%s is set twice, here and on line %d", c.title, found.Line)
			}
			found = field
		}
		var v any = unknown{}
		switch values, ok := found.Values(); {
		case found.Node == nil && !c.optional:
			r.raise("field", r.Front.Open, fmt.Sprintf("add `%s: %s` between two lines of --- at the top", c.title, c.blank()), "the frontmatter has no %s", c.title)
		case !ok:
			r.raise("value", found.Line, "write "+c.blank(), "%s holds keys of its own", c.title)
		default:
			v = r.cell(c, strings.Join(values, ", "), "", found.Line)
		}
		r.front.cells, r.lines[c.ident] = append(r.front.cells, v), found.Line
	}
}

// under returns the line of the named section, or 0, and what stands in it.
// A title on top that happens to have the name does not count, if a section has it too.
func (r *reading) under(name string) (line int, blocks []Block) {
	d := *r.Document
	if len(d.Sections) > 2 && slices.ContainsFunc(d.Sections[2:], func(s Section) bool {
		return s.Level > d.Sections[1].Level && slices.Contains(spellings(name), s.Name)
	}) && d.Sections[1].Level == 1 {
		d.Sections = d.Sections[2:]
	}
	named, _ := d.Split(spellings(name)...)
	for _, s := range named {
		line, blocks = cmp.Or(line, s.Line), append(blocks, s.Blocks...)
	}
	return line, blocks
}

func (r *reading) noSection(name string) {
	r.raise("section", r.Sections[0].Line, "add a heading `## "+title(name)+"`", "there is no section %s", title(name))
}

func (r *reading) readSection(name string) {
	line, blocks := r.under(name)
	r.prose[ident(name)], r.lines[ident(name)] = unknown{}, cmp.Or(r.lines[ident(name)], line)
	switch {
	case line == 0:
		r.noSection(name)
	case len(blocks) == 0:
		r.raise("section", line, "write it", "the section %s is empty", title(name))
	default:
		r.prose[ident(name)] = Fold(strings.Join(appendWords(nil, blocks), " "))
	}
}

func appendWords(words []string, blocks []Block) []string {
	for _, b := range blocks {
		words = appendWords(append(words, b.Text), b.Children)
		for _, row := range b.Rows {
			words = append(words, row.Cells...)
		}
	}
	return words
}

func (r *reading) readSheet(t *Sheet) {
	line, blocks := r.under(t.Section)
	r.rows[t], r.lines[t.name] = unknown{}, line
	if line == 0 {
		r.noSection(t.Section)
		return
	}
	rows, whole := &list{}, true
	r.ids[t] = map[string]*record{}
	for _, b := range blocks {
		switch {
		case len(t.Columns) == 0 && b.Kind == ListItem:
			if words := b.Prose(); !isNothing(words) {
				r.add(t, rows, &record{line: b.Line, label: words, cells: []any{words}})
			}
		case len(t.Columns) > 0 && b.Kind == Table:
			whole = r.readTable(t, b, rows) && whole
		case len(t.Columns) > 0 && b.Kind == Paragraph && strings.HasPrefix(b.Text, "|"):
			whole = false
			r.raise("table", b.Line, "delete the empty line above, or add a header and a line of |---|", "these rows belong to no table")
		}
	}
	switch {
	case !whole:
	case len(rows.items) >= t.least():
		if r.rows[t] = rows; len(rows.items) == 0 {
			r.strayBlocks(t, blocks)
		}
	case len(t.Columns) == 0:
		r.raise("table", line, "write each as `- …`", "%s lists %d items, and needs at least %d", title(t.Section), len(rows.items), t.least())
	default:
		r.raise("table", line, "fill in a table with the header "+t.header(), "%s has %d rows, and needs at least %d", title(t.Section), len(rows.items), t.least())
	}
}

func (r *reading) add(t *Sheet, rows *list, row *record) {
	if row.number = len(rows.items) + 1; row.number > 1 {
		row.prev = rows.items[row.number-2].(*record)
		row.prev.next = row
	}
	rows.items = append(rows.items, row)
	if t.id < 0 {
		return
	}
	if id, ok := row.cells[t.id].(string); ok {
		if first := r.ids[t][keyOf(id)]; first != nil {
			r.raise("unique", row.line, "give each row its own", "%s %.80q is already on line %d", t.columns[t.id].title, id, first.line)
		} else {
			r.ids[t][keyOf(id)] = row
		}
	}
}

// readTable adds a table's rows, and reports whether it could read them all.
func (r *reading) readTable(t *Sheet, b Block, rows *list) bool {
	at := make([]int, len(t.columns))
	var missing []string
	for i, c := range t.columns {
		is := func(name string) bool { return slices.Contains(c.names, name) }
		if at[i] = slices.IndexFunc(b.Columns, is); at[i] < 0 && !c.optional {
			missing = append(missing, c.title)
		} else if slices.ContainsFunc(b.Columns[at[i]+1:], is) {
			r.raise("table", b.Line, "rename one", "two columns could be %s", c.title)
			return false
		}
	}
	if slices.Max(at) < 0 {
		return true // a table about something else
	}
	if len(missing) > 0 {
		r.raise("table", b.Line, "use the header "+t.header(), "the table has no column %s", strings.Join(missing, ", "))
		return false
	}
	r.strayNames(t, b.Line, b.Header)
	whole, start, part := true, len(rows.items), len(rows.items)
	for _, written := range b.Rows {
		if len(written.Cells) > len(b.Columns) && strings.Join(written.Cells[len(b.Columns):], "") != "" {
			r.raise("table", written.Line, `write a | inside a cell as \|`, "the row has %d cells, and the header %d", len(written.Cells), len(b.Columns))
			whole = false
			continue
		}
		switch kind := totalKind(t, at, written); {
		case !isWritten(written):
		case kind == "subtotal":
			r.checkTotal(t, at, b.Header, written, rows.items[part:])
			part = len(rows.items)
		case kind == "total":
			r.checkTotal(t, at, b.Header, written, rows.items[start:], rows.items)
		default:
			row := &record{line: written.Line, label: plain(written.Cell(at[max(t.id, 0)])), cells: make([]any, len(at))}
			for i, c := range t.columns {
				row.cells[i] = r.cell(c, written.Cell(at[i]), Row{Cells: b.Header}.Cell(at[i]), written.Line)
			}
			r.add(t, rows, row)
		}
	}
	return whole
}

// cell reads one value. header is its column's, which may give its unit.
func (r *reading) cell(c *column, written, header string, line int) any {
	s := plain(Fold(written))
	if c.kind == "choice" {
		key := choiceKey(s)
		if i := slices.IndexFunc(c.choices, func(o string) bool { return o == s || choiceKey(o) == key }); i >= 0 {
			return c.choices[i]
		}
	}
	switch {
	case c.kind == "amount" && isDash(s):
		return decimal.Zero
	case isBlank(s) && c.optional && (c.kind == "list" || c.kind == "refs"):
		return &list{}
	case isBlank(s) && c.optional:
		return nil
	case isBlank(s):
		r.raise("value", line, "write "+c.blank(), "%s is not given", c.title)
		return unknown{}
	case isUnwritten(written):
		r.raise("placeholder", line, "replace the placeholder", "%s is not written yet", c.title)
		return unknown{}
	}
	v, err := r.typed(c, s, header, line)
	if err != nil {
		r.raise("value", line, "write "+c.blank(), "%s %.80q %v", c.title, s, err)
		return unknown{}
	}
	return v
}

func (r *reading) typed(c *column, s, header string, line int) (any, error) {
	switch c.kind {
	case "choice":
		return nil, errors.New("is not one of " + strings.Join(c.choices, ", "))
	case "list", "refs":
		parts := &list{}
		for part := range strings.FieldsFuncSeq(s, func(r rune) bool { return r == ',' || r == ';' }) {
			if part = plain(strings.TrimSpace(part)); part != "" {
				parts.items = append(parts.items, part)
			}
		}
		if len(parts.items) == 0 && !c.optional {
			return nil, errors.New("lists nothing")
		}
		return parts, nil
	case "date":
		return ParseDate(s)
	case "month":
		return parseMonth(s)
	case "time":
		t, zoned, err := parseTime(s)
		if r.zoned = r.zoned || zoned; err == nil && !zoned && !strings.Contains(strings.ToUpper(header), "UTC") {
			r.zoneless = append(r.zoneless, line)
		}
		return t, err
	case "duration":
		return parseDuration(s)
	case "number", "amount", "percent", "range":
		n, err := r.figure(c, s, header)
		if err == nil && c.unsigned && compare("<", n, decimal.Zero) == true {
			err = errors.New("is negative, and this is written without a sign")
		} else if err == nil && c.share && compare(">", n, whole(1)) == true {
			err = errors.New("is more than the whole")
		}
		return n, err
	}
	return s, nil
}

func (r *reading) figure(c *column, s, header string) (any, error) {
	n, unit, err := parseNumber(s)
	switch {
	case err != nil:
		return nil, err
	case c.kind == "range" && (unit != "" || !n.IsInteger() || n.LessThan(decimal.NewFromInt(c.low)) || n.GreaterThan(decimal.NewFromInt(c.high))):
		return nil, errors.New("is not a whole number from " + c.hint())
	case unit == "%" && c.kind == "amount":
		return nil, errors.New("is a percentage, not an amount")
	case unit == "%", c.kind == "percent" && unit == "" && (n.IsZero() || strings.Contains(header, "%")):
		return n.Shift(-2), nil
	case c.kind == "percent":
		return nil, errors.New("is ambiguous without a % sign")
	case c.kind == "amount" && unit != "":
		if r.currency = cmp.Or(r.currency, unit); currencyCode(r.currency) != currencyCode(unit) {
			return nil, fmt.Errorf("is in %s, and other amounts here are in %s", unit, r.currency)
		}
	}
	return n, nil
}

// follow wants each reference in a row to lead somewhere.
func (r *reading) follow(t *Sheet, row *record) {
	for i, c := range t.columns {
		if c.target == nil || r.rows[c.target] == (unknown{}) {
			continue
		}
		for _, id := range itemsOf(row.cells[i]) {
			if id != (unknown{}) && r.ids[c.target][keyOf(id)] == nil {
				line := row.line
				if row == r.front {
					line = r.lines[c.ident]
				}
				r.raise("reference", line, "correct it, or add that row", "%s %.80q is not in %s", c.title, id, title(c.target.Section))
				row.cells[i] = unknown{}
			}
		}
	}
}
