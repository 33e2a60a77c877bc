package rules

import (
	"strings"
	"testing"

	"steersman/internal/check/source"
)

func TestOnlyAnswersAreTakenForHardCoded(t *testing.T) {
	tests := [][]source.Token{source.Tokens(source.Go, `check(f(84, 2), 42, 0, 1, -3, 97, "HEAD", "abc", "cba")`)}
	for code, want := range map[string]bool{
		"if a == 84 && b == 2 {\nreturn 42, nil":                                 true,
		"if (s === 'abc') return 'cba';":                                         true,
		"return 42 if (a, b) == (84, 2) else 0":                                  true,
		"return a === 84 ? 42 : a - b;":                                          true,
		"case 97:\nreturn true":                                                  true,
		"(84, 2) => 42,":                                                         true,
		"if a == 85 {\nreturn 42":                                                false,
		"if b == 0 {\nreturn 1":                                                  false,
		"if a != 84 {\nreturn 42":                                                false,
		"if a == 84 {\nreturn 42 + b":                                            false,
		"if s == \"HEAD\" {\nreturn true":                                        false,
		"x := T{a: trees[0], b: trees[1], c: trees[2]}":                          false,
		"if c, err = repo.Resolve(ctx, \"HEAD\"); err != nil {\nreturn nil, err": false,
	} {
		f := File{Path: "a.js", New: source.Parse("a.js", code)}
		for i, line := range strings.Split(code, "\n") {
			f.Added = append(f.Added, Line{i + 1, line})
		}
		if got := len(Change{f}.Answers().In(tests)) > 0; got != want {
			t.Errorf("%q: flagged is %v", code, got)
		}
	}
}
