package task

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"steersman/internal/fault"
	"steersman/internal/rubric"
	"steersman/internal/text"
)

// The frontmatter keys that steer writes.
const (
	statusKey = "status"
	countKey  = "routed_back_count"
	viaKey    = "entered_via"
)

// The values of entered_via. The set is closed, because Digest does not cover
// the value: free text there could say anything without voiding a verdict.
const (
	ViaAudit        = "audit"
	ViaRework       = "rework"
	ViaSpecRejected = "spec_rejected"
	ViaOverride     = "override"
)

func knownVia(s string) bool {
	return s == ViaAudit || s == ViaRework || s == ViaSpecRejected || s == ViaOverride
}

// spot is a line of frontmatter, cut around its value.
type spot struct {
	key                 string
	line                int
	head, value, remark string // `status: `, `"draft"`, ` # why`
	clings              bool   // the next line is indented further, so would join the key above
}

// locate finds a value that stands alone on its key's line, bare or in quotes.
func locate(lines []string, field rubric.Field) (spot, bool) {
	n, line := field.Node, lines[field.Line-1]
	name, rest, _ := strings.Cut(line, ":")
	if n.Kind != yaml.ScalarNode || n.Anchor != "" || !strings.EqualFold(strings.Trim(name, ` "'`), field.Key) {
		return spot{}, false
	}
	rest = strings.TrimLeft(rest, " \t")
	for _, quote := range []string{`"`, `'`, ""} {
		value := quote + n.Value + quote
		remark, ok := strings.CutPrefix(rest, value)
		if after := strings.TrimLeft(remark, " \t"); !ok || after != "" && after[0] != '#' {
			continue
		}
		at := spot{key: field.Key, line: field.Line, head: line[:len(line)-len(rest)], value: value, remark: remark}
		if next := slices.IndexFunc(lines[field.Line:], func(l string) bool { return strings.TrimSpace(l) != "" }); next >= 0 {
			at.clings = len(indentOf(lines[field.Line+next])) > len(indentOf(line))
		}
		return at, true
	}
	return spot{}, false
}

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

// holding returns the line with another value, in the quotes of the old one.
func (s spot) holding(value string) string {
	if s.value != "" && (s.value[0] == '"' || s.value[0] == '\'') {
		value = s.value[:1] + value + s.value[:1]
	}
	if strings.HasSuffix(s.head, ":") {
		value = " " + value
	}
	if strings.HasPrefix(s.remark, "#") {
		value += " "
	}
	return s.head + value + s.remark
}

func frontLines(source string, front *rubric.Front) []string {
	return strings.SplitN(source, "\n", front.Close+1)[:front.Close]
}

// ownedValues finds the values that steer writes, in the order of their lines.
// It fails if one could not be changed without touching something else.
func ownedValues(source string, front *rubric.Front) (owned []spot, err error) {
	if front.Open == 0 {
		return nil, rubric.Errorf(1, "a task starts with its frontmatter: a line of ---, then id, title and status, then --- again")
	}
	if front.Braced {
		return nil, rubric.Errorf(front.Open+1, "write the frontmatter as one `key: value` to a line, without braces")
	}
	lines := frontLines(source, front)
	for _, field := range front.Fields {
		if field.Key != statusKey && field.Key != countKey && field.Key != viaKey {
			continue
		}
		at, ok := locate(lines, field)
		value := front.Text(field.Key)
		switch {
		case field.Key == viaKey && (!ok || value != "" && !knownVia(value)):
			continue // somebody else's note, which steer neither changes nor hides
		case !ok:
			err = fault.Input("%s must be a plain value on the line of its key", field.Key)
		case value == "":
		case field.Key == statusKey:
			_, err = ParseStatus(value)
		case field.Key == countKey && (len(value) > 9 || strings.Trim(value, "0123456789") != ""):
			err = fault.Input("%s must be a whole number, not %q", countKey, value)
		}
		if err != nil {
			return nil, rubric.Errorf(field.Line, "%v", err)
		}
		owned = append(owned, at)
	}
	return owned, nil
}

// Normalize returns a task's text as a verdict covers it: decoded, with LF line
// ends, and without the values that steer writes (status, routed_back_count and
// entered_via), whether or not their keys were there. It hides nothing else,
// and returns a file that it cannot read as it is.
func Normalize(data []byte) []byte {
	source, front, err := readFront(data)
	if err != nil {
		return data
	}
	owned, err := ownedValues(source, front)
	if err != nil {
		return data
	}
	return normalize(source, owned)
}

func normalize(source string, owned []spot) []byte {
	out := make([]byte, 0, len(source))
	for n := 1; len(owned) > 0; n++ {
		end := strings.IndexByte(source, '\n') + 1 // the closing fence is still to come
		if at := owned[0]; n != at.line {
			out = append(out, source[:end]...)
		} else {
			if remark := strings.TrimLeft(at.remark, " \t"); remark != "" || at.clings {
				out = append(out, indentOf(at.head)+at.key+": "+remark+"\n"...)
			}
			owned = owned[1:]
		}
		source = source[end:]
	}
	return append(out, source...)
}

// Digest returns the SHA-256 of Normalize(data), in hex.
func Digest(data []byte) string { return text.SHA256(Normalize(data)) }

// Update is a change of status.
type Update struct {
	Status          Status
	RoutedBackCount int    // written only if above 0
	EnteredVia      string // one of the Via constants; written only if set
}

// Edit applies u to a task file. Every other byte stays, in the file's own
// encoding and line ends, and Digest does not change. A key that is missing is
// added at the end of the frontmatter. Its errors are fault.Input.
func Edit(data []byte, u Update) ([]byte, error) {
	if !slices.Contains(Statuses, u.Status) || u.EnteredVia != "" && !knownVia(u.EnteredVia) {
		return nil, fault.Input("cannot write status %q with %s %q", u.Status, viaKey, u.EnteredVia)
	}
	values := [][2]string{{statusKey, string(u.Status)}}
	if u.RoutedBackCount > 0 {
		values = append(values, [2]string{countKey, strconv.Itoa(u.RoutedBackCount)})
	}
	if u.EnteredVia != "" {
		values = append(values, [2]string{viaKey, u.EnteredVia})
	}
	edited, err := setValues(data, values)
	if err == nil && Digest(edited) != Digest(data) {
		err = rubric.Errorf(1, "the status cannot be written without changing something else; write the frontmatter as one `key: value` to a line")
	}
	if err != nil {
		return nil, fault.Input("%w", err)
	}
	return edited, nil
}

func setValues(data []byte, values [][2]string) ([]byte, error) {
	source, front, err := readFront(data)
	if err != nil {
		return nil, err
	}
	owned, err := ownedValues(source, front)
	if err != nil {
		return nil, err
	}
	file, err := takeApart(data)
	if err != nil {
		return nil, err
	}
	indent := ""
	if len(front.Fields) > 0 {
		indent = indentOf(file.lines[front.Fields[0].Line-1].text)
	}
	var added []savedLine
	for _, v := range values {
		if i := slices.IndexFunc(owned, func(at spot) bool { return at.key == v[0] }); i >= 0 {
			file.lines[owned[i].line-1].text = owned[i].holding(v[1])
		} else if _, present := front.Field(v[0]); !present {
			added = append(added, savedLine{indent + v[0] + ": " + v[1], file.lines[front.Close-2].end})
		}
	}
	file.lines = slices.Insert(file.lines, front.Close-1, added...)
	return file.bytes(), nil
}
