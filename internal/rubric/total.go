package rubric

import (
	"cmp"
	"slices"
	"strings"
)

func (c *column) numeric() bool {
	return slices.Contains([]string{"amount", "number", "percent", "duration"}, c.kind)
}

// totalKind says whether a row is a "subtotal" or a "total". One that gives a date, a choice
// or a reference is an ordinary row with such a name: Total is also a customer.
func totalKind(t *Sheet, at []int, row Row) string {
	label := cmp.Or(row.Cells...)
	word, rest, _ := strings.Cut(strings.ToLower(strings.Trim(label, "*_: ")), " ")
	if word == "grand" {
		word, rest = rest, ""
	}
	if word = strings.TrimSuffix(word, "s"); word != "total" && word != "subtotal" || !slices.ContainsFunc(t.columns, (*column).numeric) {
		return ""
	}
	lacking := false
	for i, c := range t.columns {
		switch cell := row.Cell(at[i]); {
		case c.numeric() || c.optional || cell == label:
		case isBlank(plain(cell)):
			lacking = true
		case c.kind != "text" && c.kind != "range":
			return ""
		}
	}
	switch {
	case rest == "":
		return word
	case lacking: // "Total revenue" sums the rows above, but "Total cost of a claim" may be one of them
		return "subtotal"
	}
	return ""
}

// checkTotal wants each figure in a row to be the sum of one of the runs of rows. What is no amount
// may be a rate, and then it is pooled: it lies between the least and the most.
func (r *reading) checkTotal(t *Sheet, at []int, header []string, total Row, runs ...[]any) {
	for i, c := range t.columns {
		written := total.Cell(at[i])
		if !c.numeric() || isBlank(plain(written)) || written == cmp.Or(total.Cells...) {
			continue
		}
		stated := r.cell(c, written, Row{Cells: header}.Cell(at[i]), total.Line)
		var sum any
		if !slices.ContainsFunc(runs, func(rows []any) bool {
			if r.summed += len(rows); r.summed > 1e6+4*len(r.Text) {
				r.raise("table", total.Line, "keep one total, at the end", "there are too many totals to check")
				return true
			}
			cells := make([]any, len(rows))
			for j, row := range rows {
				cells[j] = row.(*record).cells[i]
			}
			sum = fold("sum", cells)
			return compare("==", stated, sum) != false ||
				c.kind != "amount" && compare(">=", stated, fold("min", cells)) == true && compare("<=", stated, fold("max", cells)) == true
		}) {
			r.raise("total", total.Line, "write "+show(sum)+", correct the rows, or leave the cell empty", "%s is totalled as %s, but adds up to %s", c.title, show(stated), show(sum))
		}
	}
}
