package rubric

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"steersman/internal/text"
)

// SyntaxError says where a document cannot be read, and why.
type SyntaxError struct {
	Line    int
	Message string
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

// Errorf makes a *SyntaxError.
func Errorf(line int, format string, args ...any) error {
	return &SyntaxError{Line: line, Message: fmt.Sprintf(format, args...)}
}

// Front is a document's YAML frontmatter. Lines count from 1, in the document.
type Front struct {
	Open, Close int // the lines of the two fences; 0 if there is no frontmatter
	Fields      []Field
	Braced      bool // written as {key: value, …}
	body        int  // the offset of the text that follows
}

// Field is one top-level key.
type Field struct {
	Key  string // in lower case
	Line int
	Node *yaml.Node // the value as written: an alias is not resolved
}

// Field finds a key, which must be given in lower case.
func (f *Front) Field(key string) (Field, bool) {
	for _, field := range f.Fields {
		if field.Key == key {
			return field, true
		}
	}
	return Field{}, false
}

// Text returns a key's value, or "" if it is absent, null or no scalar.
func (f *Front) Text(key string) string {
	field, _ := f.Field(key)
	return scalar(field.Node)
}

// Values returns the entries of a list, or a lone value as a list of one.
// It reports false if the value has some other shape.
func (f Field) Values() (values []string, ok bool) {
	nodes := []*yaml.Node{resolve(f.Node)}
	if nodes[0] == nil {
		return nil, true
	}
	if nodes[0].Kind == yaml.SequenceNode {
		nodes = nodes[0].Content
	}
	ok = true
	for _, n := range nodes {
		ok = ok && resolve(n).Kind == yaml.ScalarNode
		if s := scalar(n); s != "" {
			values = append(values, s)
		}
	}
	return values, ok
}

func resolve(n *yaml.Node) *yaml.Node {
	if n != nil && n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func scalar(n *yaml.Node) string {
	if n = resolve(n); n == nil || n.Kind != yaml.ScalarNode || n.Tag == "!!null" {
		return ""
	}
	return strings.TrimSpace(n.Value)
}

// ParseFront reads only the frontmatter of a text that Text returned.
// Its errors are *SyntaxError.
func ParseFront(text string) (*Front, error) {
	f := &Front{}
	n, start, offset := 0, 0, 0
	for line := range strings.Lines(text) {
		n++
		switch bare := strings.TrimRight(line, " \t\n"); {
		case f.Open == 0 && bare == "":
		case f.Open == 0 && bare != "---":
			return f, nil
		case f.Open == 0:
			f.Open, start = n, offset+len(line)
		case bare == "---" || bare == "...":
			f.Close, f.body = n, offset+len(line)
			return f, f.read(text[start:offset])
		case strings.HasPrefix(line, "<<<<<<< "):
			return nil, Errorf(n, "a merge conflict is not resolved")
		case strings.HasPrefix(line, "--- "), strings.HasPrefix(line, "... "):
			return nil, Errorf(n, "the line that closes the frontmatter must hold only ---")
		case strings.ContainsAny(line, "\u0085\u2028\u2029"):
			// YAML breaks lines there and Markdown does not, so the two would disagree.
			return nil, Errorf(n, "the frontmatter holds a Unicode line separator; remove it")
		}
		offset += len(line)
	}
	if f.Open != 0 {
		return nil, Errorf(f.Open, "the frontmatter is never closed by a line of ---")
	}
	return f, nil
}

func (f *Front) read(source string) error {
	doc, err := text.YAMLTree(source)
	if past, ok := errors.AsType[*text.LimitError](err); ok {
		return Errorf(f.Open+past.Line, "in the frontmatter, %s", past.What)
	} else if err != nil {
		return f.explain(source, err)
	}
	if len(doc.Content) == 0 {
		return nil
	}
	top := doc.Content[0]
	if top.Kind != yaml.MappingNode {
		return Errorf(f.Open+top.Line, "the frontmatter must be lines of `key: value`, with a space after the colon")
	}
	f.Braced = top.Style&yaml.FlowStyle != 0
	seen := make(map[string]int, len(top.Content)/2)
	for i := 0; i < len(top.Content); i += 2 {
		field := Field{strings.ToLower(scalar(top.Content[i])), f.Open + top.Content[i].Line, top.Content[i+1]}
		if first, ok := seen[field.Key]; ok {
			return Errorf(field.Line, "%s is set twice, here and on line %d", field.Key, first)
		}
		seen[field.Key] = field.Line
		f.Fields = append(f.Fields, field)
	}
	return nil
}

// explain finds the line at fault. The YAML library names either the start of
// the enclosing value or the place where it gave up, so this looks for the
// first top-level key that does not parse.
func (f *Front) explain(source string, err error) error {
	lines := strings.SplitAfter(source, "\n")
	message, line := strings.TrimPrefix(err.Error(), "yaml: "), 1
	if _, scanErr := fmt.Sscanf(message, "line %d:", &line); scanErr == nil {
		_, message, _ = strings.Cut(message, ": ")
	}
	for start, end := 0, 1; end <= len(lines); end++ {
		if end < len(lines) && strings.IndexAny(lines[end], " \t\n#-]}") == 0 {
			continue
		}
		var probe yaml.Node
		entry := strings.Join(lines[start:end], "")
		if yaml.Unmarshal([]byte(entry), &probe) != nil || len(probe.Content) > 0 && probe.Content[0].Kind != yaml.MappingNode {
			if line <= start || line > end {
				line = start + 1
			}
			break
		}
		start = end
	}
	hint := "write `key: value`, and put a value in double quotes if it holds a colon or starts with a symbol"
	if strings.Contains(source, "\n\t") {
		hint = "indent with spaces, not tabs"
	}
	return Errorf(f.Open+line, "the frontmatter is not valid YAML (%s); %s", message, hint)
}

// invalidAt returns the offset of the first byte that is not text, or -1.
func invalidAt(s string) int {
	if i := strings.IndexByte(s, 0); i >= 0 || utf8.ValidString(s) {
		return i
	}
	for i := 0; ; {
		r, size := utf8.DecodeRuneInString(s[i:])
		if r == utf8.RuneError && size == 1 {
			return i
		}
		i += size
	}
}
