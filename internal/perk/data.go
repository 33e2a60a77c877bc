package perk

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"steersman/internal/fault"
	"steersman/internal/sandbox"
	"steersman/internal/text"
)

// table is a CSV file without its empty rows.
type table struct {
	rows  [][]string
	lines []int
}

func readTable(content string, comma rune, most int) (t table, err error) {
	r := csv.NewReader(strings.NewReader(content))
	first, _, _ := strings.Cut(content, "\n")
	spaced := comma != '\t' && strings.Count(first, string(comma)+" ") == max(1, strings.Count(first, string(comma))) // as in "a, b, c"
	r.Comma, r.FieldsPerRecord, r.TrimLeadingSpace = comma, -1, spaced
	for len(t.rows) < most {
		row, err := r.Read()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return t, err
		}
		if line, _ := r.FieldPos(0); width(row) > 0 {
			t.rows, t.lines = append(t.rows, row), append(t.lines, line)
		}
	}
	return t, nil
}

// width leaves out the empty cells at the end of a row.
func width(row []string) int {
	for len(row) > 0 && strings.TrimSpace(row[len(row)-1]) == "" {
		row = row[:len(row)-1]
	}
	return len(row)
}

// header returns the index of the first row that is no title.
func (t table) header() int {
	return max(0, slices.IndexFunc(t.rows[:min(len(t.rows), 20)], func(row []string) bool { return width(row) > 1 }))
}

// delimiter returns the one that cuts the first rows most evenly.
func delimiter(content string) (rune, error) {
	best, bestScore, tied := ',', 0, false
	for _, comma := range ",;\t|" {
		t, _ := readTable(content, comma, 100) // the rows before an error still count
		score := 0
		for _, row := range t.rows[t.header():] {
			if len(row) > 1 && len(row) == len(t.rows[t.header()]) {
				score++
			}
		}
		if score <= len(t.rows)/3 && score < 3 { // a stray one in a single column
			continue
		}
		if tied = tied && score <= bestScore || score == bestScore; score > bestScore {
			best, bestScore = comma, score
		}
	}
	if tied {
		return 0, errors.New("more than one delimiter fits; name it in DELIMITER")
	}
	return best, nil
}

func (c *Call) readCSV() (table, error) {
	content, err := c.text("CSV_FILE")
	if err != nil {
		return table{}, err
	}
	if !strings.Contains(content, "\n") {
		content = strings.ReplaceAll(content, "\r", "\n")
	}
	named := strings.NewReplacer(`\t`, "\t", "tab", "\t").Replace(c.Values["DELIMITER"])
	if first, rest, _ := strings.Cut(content, "\n"); strings.HasPrefix(first, "sep=") { // as Excel reads it
		named, content = strings.TrimSuffix(first[4:], "\r"), "\n"+rest
	}
	var comma rune
	if runes := []rune(named); len(runes) == 1 {
		comma = runes[0]
	} else if named != "" {
		return table{}, fault.Input("the delimiter must be one character, or the word tab")
	} else if comma, err = delimiter(content); err != nil {
		return table{}, fault.Input("CSV_FILE: %w", err)
	}
	t, err := readTable(content, comma, math.MaxInt)
	if err != nil {
		return t, fault.Input("CSV_FILE: %w", err)
	}
	return t, nil
}

func csv2json(_ context.Context, c *Call) error {
	t, err := c.readCSV()
	if err != nil {
		return err
	}
	if len(t.rows) == 0 {
		return fault.Input("CSV_FILE is empty")
	}
	top := t.header()
	if top > 0 {
		fmt.Fprintf(c.Stderr, "took line %d for the header, and the lines above it for a title\n", t.lines[top])
	}
	names, seen := t.rows[top], map[string]bool{}
	keys := make([][]byte, len(names))
	for i, name := range names {
		if name = strings.TrimSpace(name); seen[name] {
			return fault.Input("CSV_FILE: line %d names the column %q twice", t.lines[top], name)
		} else if name != "" {
			seen[name] = true
			keys[i], _ = json.Marshal(name) // a string always can be
		}
	}
	rows := t.rows[top+1:]
	for i, row := range rows {
		for column, cell := range row {
			if strings.TrimSpace(cell) != "" && (column >= len(keys) || keys[column] == nil) {
				return fault.Input("CSV_FILE: line %d has a value in column %d, which the header on line %d does not name", t.lines[top+1+i], column+1, t.lines[top])
			}
		}
		if len(row) < width(names) {
			return fault.Input("CSV_FILE: line %d has %d of the header's %d columns", t.lines[top+1+i], len(row), width(names))
		}
	}
	c.Report["rows"] = len(rows)
	return c.Write(func(w io.Writer) error { return writeRows(w, keys, rows) })
}

// writeRows keeps the columns in their order, as a map would not.
func writeRows(w io.Writer, keys [][]byte, rows [][]string) error {
	out := []byte("[")
	for i, row := range rows {
		if i > 0 {
			out = append(out, ',')
		}
		lead := "\n  {"
		for column, key := range keys {
			if key != nil {
				value, _ := json.Marshal(row[column]) // a string always can be
				out, lead = append(append(append(append(out, lead...), key...), ": "...), value...), ", "
			}
		}
		if _, err := w.Write(append(out, '}')); err != nil {
			return err
		}
		out = out[:0]
	}
	_, err := w.Write(append(out, "\n]\n"...))
	return err
}

func jq(ctx context.Context, c *Call) error {
	content, err := c.text("JSON_FILE")
	if err != nil {
		return err
	}
	// The space keeps a filter from being an option. With no variables, $ENV tells nothing.
	return c.capture(ctx, sandbox.Command{
		Args: []string{"jq", "-L", os.DevNull, " " + c.Values["QUERY"]}, Stdin: strings.NewReader(content),
		Unset: []string{"*"}, Env: []string{"PATH=" + os.Getenv("PATH")},
	})
}

// document reads the JSON file that a key names.
func (c *Call) document(key string, into any) error {
	content, err := c.text(key)
	if err != nil {
		return err
	}
	err = json.Unmarshal([]byte(content), into)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fault.Input("%s: line %d: %w", key, 1+strings.Count(content[:syntax.Offset], "\n"), err)
	} else if err != nil {
		return fault.Input("%s: %w", key, err)
	}
	return nil
}

func validate(_ context.Context, c *Call) error {
	var data any
	var schema jsonschema.Schema
	if err := errors.Join(c.document("DATA_FILE", &data), c.document("SCHEMA_FILE", &schema)); err != nil {
		return err
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return fault.Input("SCHEMA_FILE: %w", err)
	}
	violations := []string{}
	if err := resolved.Validate(data); err != nil {
		violations = append(violations, err.Error())
	}
	c.Report["valid"] = len(violations) == 0
	return c.Save(c.list("errors", violations, len(violations), "violation"))
}

func infer(_ context.Context, c *Call) error {
	var data any
	if err := c.document("DATA_FILE", &data); err != nil {
		return err
	}
	schema := describe([]any{data})
	schema["$schema"] = "https://json-schema.org/draft/2020-12/schema"
	return c.Write(func(w io.Writer) error { return text.WriteJSON(w, schema, "  ") })
}

// describe returns a schema that all of values fit.
func describe(values []any) map[string]any {
	types, fields, objects := map[string]bool{}, map[string][]any{}, 0
	var items []any
	for _, value := range values {
		switch v := value.(type) {
		case nil:
			types["null"] = true
		case bool:
			types["boolean"] = true
		case string:
			types["string"] = true
		case float64:
			types["integer"], types["number"] = true, types["number"] || v != math.Trunc(v)
		case []any:
			types["array"], items = true, append(items, v...)
		case map[string]any:
			types["object"], objects = true, objects+1
			for name, field := range v {
				fields[name] = append(fields[name], field)
			}
		}
	}
	maps.DeleteFunc(types, func(name string, seen bool) bool { return !seen || name == "integer" && types["number"] })
	names := slices.Sorted(maps.Keys(types))
	schema := map[string]any{"type": names}
	if len(names) == 1 {
		schema["type"] = names[0]
	}
	if len(items) > 0 {
		schema["items"] = describe(items)
	}
	if objects > 0 {
		properties, required := map[string]any{}, []string{}
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			if properties[name] = describe(fields[name]); len(fields[name]) == objects {
				required = append(required, name)
			}
		}
		schema["properties"], schema["required"] = properties, required
	}
	return schema
}
