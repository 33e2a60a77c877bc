package text

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Limits on any YAML. The library compares each key of a mapping with every
// other, and counts the nodes that aliases repeat but not their bytes.
const (
	MaxYAMLDepth   = 100
	MaxYAMLKeys    = 1000    // of one mapping
	MaxYAMLAliased = 1 << 20 // bytes that aliases stand for, in all
)

// LimitError is YAML that is well formed, and past a limit.
type LimitError struct {
	Line int
	What string
}

func (e *LimitError) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.What) }

// YAMLTree parses the first document of source. Its node has no content if there is none.
func YAMLTree(source string) (*yaml.Node, error) { return tree(source, false) }

// YAML decodes the first document of source, and skips keys that into lacks.
func YAML(source string, into any) error {
	doc, err := tree(source, true)
	if err == nil && len(doc.Content) > 0 {
		err = doc.Decode(into)
	}
	return plainly(err)
}

// StrictYAML is YAML for settings: it refuses a key that into lacks, and a
// second document. An empty source sets nothing.
func StrictYAML(source string, into any) error {
	if _, err := tree(source, true); err != nil {
		return plainly(err)
	}
	decoder := yaml.NewDecoder(strings.NewReader(source)) // a node cannot be decoded strictly
	decoder.KnownFields(true)
	err := decoder.Decode(into)
	for err == nil {
		var more yaml.Node
		if err = decoder.Decode(&more); err == nil && more.Content[0].Tag != "!!null" {
			return fmt.Errorf("line %d: there is more than one YAML document; remove the `---` between them", more.Line)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return plainly(err)
}

// plainly rewords the library's errors, which name Go's types, and keeps the first few.
func plainly(err error) error {
	if err == nil || errors.As(err, new(*LimitError)) {
		return err
	}
	said := strings.TrimPrefix(err.Error(), "yaml: ")
	if wrong, ok := errors.AsType[*yaml.TypeError](err); ok {
		said = strings.Join(wrong.Errors[:min(len(wrong.Errors), 10)], "; ")
	}
	for _, rewording := range [][2]string{
		{`field (.*?) not found in type [^;]+`, `unknown setting "$1"`},
		{`cannot unmarshal !!str`, "cannot unmarshal the text"},
		{`mapping values are not allowed in this context`, "$0; put a plain space after each key's colon, and quote a value that holds one"},
		{`cannot unmarshal !!seq`, "cannot unmarshal a list"},
		{`cannot unmarshal !!map`, "cannot unmarshal a section of keys"},
		{`cannot unmarshal (?:!!\w+ )?(.*?) into ([^;]+)`, "$1 stands where <$2> belongs"},
		{`<\[\][^;]+> belongs`, "a list belongs"},
		{`<\*?time\.Duration> belongs`, "a time such as 90s or 1h30m belongs"},
		{`<\*?u?int\d*> belongs`, "a whole number belongs"},
		{`<\*?float\d+> belongs`, "a number belongs"},
		{`<\*?bool> belongs`, "true or false belongs"},
		{`<\*?string> belongs`, "text belongs"},
		{`<[^;]+> belongs`, "another kind of value belongs"},
		{`found character that cannot start any token`, "$0; indent with spaces, not tabs, and quote a value that starts with a symbol"},
	} {
		said = regexp.MustCompile(rewording[0]).ReplaceAllString(said, rewording[1])
	}
	return errors.New(NoBreakNoted(said))
}

func tree(source string, uniqueKeys bool) (*yaml.Node, error) {
	var doc yaml.Node
	if err := yaml.Unmarshal([]byte(source), &doc); err != nil {
		if strings.HasPrefix(strings.TrimSpace(source), "```") {
			err = errors.New("it is wrapped in a Markdown fence; remove the lines of ```")
		}
		return nil, err
	}
	scale := scales{uniqueKeys: uniqueKeys, anchors: map[*yaml.Node]int{}}
	_, err := scale.weigh(&doc, 0)
	return &doc, err
}

type scales struct {
	uniqueKeys bool
	anchors    map[*yaml.Node]int // the weight of each that has ended
	aliased    int
}

// weigh returns about how many bytes n takes once its aliases are written out.
func (s *scales) weigh(n *yaml.Node, depth int) (weight int, err error) {
	switch {
	case n.Kind == yaml.AliasNode:
		weight, ended := s.anchors[n.Alias]
		if s.aliased += weight; !ended || s.aliased > MaxYAMLAliased {
			return 0, &LimitError{n.Line, fmt.Sprintf("aliases stand for more than the limit of %d MiB", MaxYAMLAliased>>20)}
		}
		return weight, nil
	case n.Kind != yaml.ScalarNode && depth > MaxYAMLDepth:
		return 0, &LimitError{n.Line, fmt.Sprintf("values are nested too deeply; the limit is %d levels", MaxYAMLDepth)}
	case n.Kind == yaml.MappingNode && len(n.Content) > 2*MaxYAMLKeys:
		return 0, &LimitError{n.Line, fmt.Sprintf("a section has more than the limit of %d keys", MaxYAMLKeys)}
	case n.Kind == yaml.MappingNode && s.uniqueKeys: // the library would word an error for each pair of them
		seen := map[string]int{}
		for i := 0; i < len(n.Content); i += 2 {
			key := n.Content[i]
			if first, twice := seen[key.Value]; twice {
				return 0, fmt.Errorf("line %d: %.60q is set twice, here and on line %d", key.Line, key.Value, first)
			}
			seen[key.Value] = key.Line
		}
	}
	weight = 1 + len(n.Value)
	for _, child := range n.Content {
		more, err := s.weigh(child, depth+1)
		if err != nil {
			return 0, err
		}
		weight += more
	}
	if n.Anchor != "" {
		s.anchors[n] = weight
	}
	return weight, nil
}
