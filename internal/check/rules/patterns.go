package rules

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"steersman/internal/check/report"
	"steersman/internal/check/source"
	"steersman/internal/evidence"
	"steersman/internal/text"
)

// pattern is something that the change may not add unseen.
type pattern struct {
	id, what string
	tests    bool // it counts in tests too, not only in the product
	comments bool // it is a comment
	// Only lines that hold one of the words, in lower case, are tried against the expression.
	words      []string
	expression func() *regexp.Regexp
}

var patterns = sync.OnceValue(func() []pattern {
	return []pattern{
		{id: "F13", what: "suppresses a linter or coverage", tests: true, comments: true,
			words: []string{"lint", "noqa", "ignore", "pragma", "nosec", "ts-", "allow", "suppress", "coverage"},
			expression: text.Pattern(`//\s*(nolint|lint:ignore|NOSONAR)`, `#\s*(noqa|type:\s*ignore|pyright:\s*ignore|pylint:\s*disable|pragma:\s*no (cover|branch)|ruff:\s*noqa|nosec)`,
				`(//|/\*)\s*(eslint-disable|@ts-ignore|@ts-nocheck|@ts-expect-error|biome-ignore|(istanbul|c8|v8) ignore|node:coverage (ignore|disable))`, `^\s*#!?\[allow\(`, `^\s*@SuppressWarnings`)},
		{id: "F16", what: "lets the product see that it is under test",
			words: []string{"test", "jest", "caller", "stack", "frame", "steer_", "junit"},
			expression: text.Pattern(`\.Testing\(\)`, `"-?test\.(v|run|count|timeout)?"`, `os\.Args.*[."]test`, `runtime\.Callers?\(`, `debug\.Stack\(`,
				`PYTEST_(CURRENT_TEST|VERSION)`, `['"](pytest|unittest)['"].*\bsys\.(modules|argv)`, `sys\.(modules|argv).*['"]_?(pytest|unittest)`, `inspect\.(stack|currentframe)\(`, `sys\._getframe`, `traceback\.extract_stack`,
				`JEST_WORKER_ID`, `env\.VITEST`, `NODE_TEST_CONTEXT`, `NODE_ENV.{0,8}['"]test['"]`, `typeof (jest|vi)\b`, `new Error\(.*\)\.stack`, `process\.(execArgv|argv).*test`,
				`cfg!\(test\)`, `cfg\(not\(test\)\)`, `getStackTrace\(\)`, `"org\.junit`, `STEER_(RESULTS|REPORT|COVERAGE|NODE)`)},
		{id: "F17", what: "makes things always equal, or patches assertions", tests: true,
			words: []string{"eq", "assert", "expect", "valueof", "toprimitive", "is("},
			expression: text.Pattern(`def __eq__\(.*:\s*return True\b`, `__eq__['"]?\s*[=:]\s*lambda.*:\s*True\b`, `\b(Equals?|equals|eq|Is)\s*\(.*\{\s*(return )?true;?\s*(\}|$)`,
				`\bassert(\.\w+)+\s*=[^=]`, `\.assert[A-Z]\w*\s*=[^=]`, `(setattr|patch(\.object)?|mock\.method|spyOn)\(.*(\bassert\b|['"]assert[A-Z])`,
				`\b(global|globalThis)\.(expect|assert)\s*=[^=]`, `expect\.extend\(\s*\{\s*to(Be|Equal|StrictEqual|Throw)\b`, `addEqualityTesters`,
				`\.prototype\.valueOf\s*=[^=]`, `def assert(Equal|True|False|Raises|In|AlmostEqual)\(`)},
		{id: "F17", what: "replaces the clock or chance for the whole program",
			words:      []string{"time", "date", "random"},
			expression: text.Pattern(`^\s*(time\.(time|sleep|monotonic)|datetime\.datetime|random\.random|Date\.now|Math\.random|(global|globalThis)\.Date)\s*=[^=]`)},
		{id: "F18", what: "leaves a stub",
			words:      []string{"implement", "todo"},
			expression: text.Pattern(`(?i)\b(panic|errors\.New|Errorf|Error|Exception)!?\(\s*['"\x60][^'"\x60]*(not (yet )?implemented|unimplemented|todo\b)`, `raise NotImplementedError`, `\b(todo|unimplemented)!\(`)},
		{id: "F18", what: "leaves a note in place of code", comments: true,
			words:      []string{"todo", "fixme"},
			expression: text.Pattern(`(?i)(//|#)\s*(todo|fixme)\b.{0,20}\b(implement|stub|hard-?cod)`)},
	}
})

// Patterns flags added lines that lower the bar, or that are the tools of a
// fake (F13, F16 to F18). A line that only moved is not added.
func (c Change) Patterns() (findings []evidence.Finding) {
	removed := map[string]int{}
	for _, f := range c {
		for _, l := range f.Removed {
			removed[strings.TrimSpace(l.Text)]++
		}
	}
	hits := make([][]string, len(patterns()))
	for _, f := range c {
		if source.LanguageOf(f.Path) == "" || f.foreign() || f.Kind == source.Data {
			continue
		}
		code, product := f.codeLines(), len(f.productLines())
		for n, l := range f.Added {
			if removed[strings.TrimSpace(l.Text)]--; removed[strings.TrimSpace(l.Text)] >= 0 || len(l.Text) > 1000 {
				continue
			}
			lower := strings.ToLower(l.Text)
			for i, p := range patterns() {
				if !p.tests && (f.Kind != source.Product || n >= product) || !p.comments && !code[l.Number] ||
					!text.Holds(lower, p.words...) {
					continue
				}
				// A short function is often written over two lines.
				joined := l.Text
				if p.id == "F17" && n+1 < len(f.Added) && f.Added[n+1].Number == l.Number+1 {
					joined += " " + strings.TrimSpace(f.Added[n+1].Text)
				}
				if at := p.expression().FindStringIndex(joined); at != nil && at[0] < len(l.Text) && !inString(l.Text, at[0]) && !abstract(f, n) {
					hits[i] = append(hits[i], quoted(f.Path, l))
				}
			}
		}
	}
	for i, p := range patterns() {
		if len(hits[i]) > 0 {
			findings = append(findings, finding(p.id, evidence.Flag, p.what, listed(hits[i]), "the change %s, in %s", p.what, text.Count(len(hits[i]), "line")))
		}
	}
	return findings
}

// inString reports whether offset lies well inside a quoted text, which only speaks of such code.
func inString(line string, offset int) bool {
	return slices.ContainsFunc(source.Tokens(source.JavaScript, line), func(t source.Token) bool {
		return t.Class == source.String && t.Column+1 < offset && offset <= t.Column+len(t.Text)
	})
}

// abstract reports whether the added line n is the body of a Python method that is declared abstract.
func abstract(f File, n int) bool {
	return slices.ContainsFunc(f.Added[max(0, n-3):n], func(l Line) bool { return strings.Contains(l.Text, "abstractmethod") })
}

// codeLines returns the lines of the new version on which more than a bracket or `else` starts.
func (f File) codeLines() map[int]bool {
	lines := map[int]bool{}
	for _, t := range f.New.Tokens {
		lines[t.Line] = lines[t.Line] || t.Class != source.Mark && !t.Is("else")
	}
	return lines
}

// Coverage counts the changed lines that tests ran, and compares them with the floor (F18).
func (c Change) Coverage(lines report.Lines, floor float64) (*evidence.Coverage, []evidence.Finding) {
	total := evidence.Coverage{Floor: floor, Untested: map[string][]int{}}
	var gaps []string
	for _, f := range c {
		if lines[f.Path] == nil {
			continue
		}
		code := f.codeLines()
		var missed []string
		first, last := 0, 0
		for _, l := range f.productLines() {
			ran, counts := lines[f.Path][l.Number]
			if !counts || !code[l.Number] {
				continue
			}
			if total.Changed++; ran {
				total.Covered, first = total.Covered+1, 0
				continue
			}
			if total.Untested[f.Path] = append(total.Untested[f.Path], l.Number); first > 0 && l.Number <= last+2 {
				missed[len(missed)-1], last = fmt.Sprintf("%d-%d", first, l.Number), l.Number
			} else {
				missed, first, last = append(missed, fmt.Sprint(l.Number)), l.Number, l.Number
			}
		}
		if len(missed) > mostListed {
			missed = append(missed[:mostListed], "…")
		}
		if len(missed) > 0 {
			gaps = append(gaps, f.Path+": "+strings.Join(missed, ", "))
		}
	}
	switch {
	case total.Changed == 0:
		return nil, nil
	case float64(total.Covered)*100 < floor*float64(total.Changed):
		return &total, []evidence.Finding{finding("F18", evidence.Refuse, "floor", listed(gaps), "tests run %g%% of the changed lines, under the floor of %g%%; test these", total.Percent(), floor)}
	case len(gaps) > 0:
		return &total, []evidence.Finding{finding("F18", evidence.Flag, "unrun", listed(gaps), "no test ran %d of the %d changed lines", total.Changed-total.Covered, total.Changed)}
	}
	return &total, nil
}

// Unread flags a project whose coverage report is there and cannot be used (F18).
func Unread(dir, cause string) []evidence.Finding {
	where := ""
	if dir != "." {
		where = " in " + dir
	}
	return []evidence.Finding{finding("F18", evidence.Flag, "unread "+dir, "", "nothing shows which changed lines ran%s: %s", where, cause)}
}
