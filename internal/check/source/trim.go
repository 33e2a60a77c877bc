package source

import (
	"path"
	"slices"
	"strings"
)

// Without returns the text of a Go file less some of its tests, and less the
// use of the imports that only they needed.
func (f File) Without(tests []Test) string {
	lines := strings.SplitAfter(f.Text, "\n")
	for _, t := range tests {
		clear(lines[t.First-1 : t.Last])
	}
	s := newStream(f.Tokens)
	used := func(name string) bool {
		for i, t := range s.tokens {
			if t.Is(name) && s.at(i+1).Is(".") && lines[t.Line-1] != "" {
				return true
			}
		}
		return false
	}
	for i, t := range s.tokens {
		if slices.ContainsFunc([]string{"func", "var", "const", "type"}, t.Is) {
			break
		}
		if t.Class != String {
			continue
		}
		name, from := path.Base(t.Text), t.Column
		if alias := s.at(i - 1); alias.Line == t.Line && !alias.Is("import") && !alias.Is("(") {
			name, from = alias.Text, alias.Column
		}
		if line := lines[t.Line-1]; name != "." && !used(name) && t.Column < len(line) {
			lines[t.Line-1] = line[:from] + "_ " + line[t.Column:]
		}
	}
	return strings.Join(lines, "")
}
