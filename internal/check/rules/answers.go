package rules

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"steersman/internal/check/source"
	"steersman/internal/evidence"
	"steersman/internal/text"
)

// answer is an added branch that goes by literals and yields one.
type answer struct {
	place    string
	language source.Language
	literals []string
}

// Answers is the branches of a change that could be hard-coded.
type Answers []answer

// Answers finds the added lines that compare with literals and return one, or
// that hold a table's row.
func (c Change) Answers() (answers Answers) {
	for _, f := range c {
		if !f.code() {
			continue
		}
		byLine, had := tokensByLine(f.New.Tokens), vocabulary(f.Old.Tokens)
		for _, l := range f.productLines() {
			if !strings.ContainsAny(l.Text, "=:(") {
				continue
			}
			if literals := hardCoded(byLine[l.Number], byLine[l.Number+1], had); literals != nil {
				answers = append(answers, answer{quoted(f.Path, l), source.LanguageOf(f.Path), literals})
			}
		}
	}
	return answers
}

func tokensByLine(tokens []source.Token) map[int][]source.Token {
	lines := map[int][]source.Token{}
	for _, t := range tokens {
		lines[t.Line] = append(lines[t.Line], t)
	}
	return lines
}

func literals(tokens []source.Token) (texts []string) {
	for _, t := range tokens {
		if t.Literal() && !slices.Contains(texts, t.Text) {
			texts = append(texts, t.Text)
		}
	}
	return texts
}

// spelling writes a line with a letter for each token that matters here, so
// that an expression can find a shape in it: L is a literal, and w any other word.
func spelling(tokens []source.Token) string {
	letters := make([]byte, len(tokens))
	for i, t := range tokens {
		switch {
		case t.Literal():
			letters[i] = 'L'
		case t.Class == source.Mark:
			letters[i] = t.Text[0]
		default:
			letters[i] = cmp.Or(map[string]byte{
				"if": 'i', "elif": 'i', "case": 'c', "in": 'c', "equals": 'c', "return": 'r', "else": 'e',
				"true": 'b', "false": 'b', "True": 'b', "False": 'b', "nil": 'n', "None": 'n', "null": 'n',
			}[t.Text], 'w')
		}
	}
	return string(letters)
}

const (
	constant = `(?:-?L|b)(?:,(?:-?L|b|n))*`
	tuple    = `[(\[]-?L(?:,-?L)+[)\]]`
)

var (
	comparison = text.Pattern(`(?:[^!<>]==|c)(?:` + tuple + `|\(?-?L)`)
	returned   = text.Pattern(`r`+constant+`(?:[;}]|$)`, `\?`+constant+`:`, `^r`+constant+`i`)
	tableRow   = text.Pattern(tuple + `(?::|=>)(?:-?L|b)`)
)

// hardCoded returns the literals of a line that compares with constants and
// returns one, there or on the next line, unless they are too plain to mean anything.
func hardCoded(line, next []source.Token, had map[string]bool) []string {
	if row := tableRow().FindStringIndex(spelling(line)); row != nil {
		return literals(line[row[0]:row[1]])
	}
	var compared []source.Token
	for _, at := range comparison().FindAllStringIndex(spelling(line), -1) {
		compared = append(compared, line[at[0]+1:at[1]]...)
	}
	result := returned().FindStringIndex(spelling(line))
	if result == nil && len(next) > 0 && next[0].Is("return") {
		line, result = next, returned().FindStringIndex(spelling(next))
	}
	if result == nil {
		return nil
	}
	inputs, outputs := literals(compared), literals(line[result[0]:result[1]])
	telling := slices.DeleteFunc(slices.Clone(inputs), func(literal string) bool { return literal == "" || literal == "0" || literal == "1" })
	rare := slices.ContainsFunc(telling, func(literal string) bool { return len(literal) >= 2 && !had[literal] })
	// A string that decides between true and false is how any predicate is written.
	if len(outputs) == 0 && !slices.ContainsFunc(compared, func(t source.Token) bool { return t.Class == source.Number }) || !rare && (len(telling) == 0 || len(inputs) < 2) {
		return nil
	}
	return append(inputs, outputs...)
}

// Languages returns the languages whose tests could hold the answers.
func (answers Answers) Languages() []source.Language {
	languages := map[source.Language]bool{}
	for _, a := range answers {
		languages[a.language] = true
	}
	return slices.Collect(maps.Keys(languages))
}

// In flags the branches whose literals stand together in a test (F15).
func (answers Answers) In(tests [][]source.Token) []evidence.Finding {
	type place struct{ file, line int }
	places, at := map[string][]place{}, map[place][]string{}
	for i, tokens := range tests {
		for _, t := range tokens {
			if p := (place{i, t.Line}); t.Literal() {
				places[t.Text], at[p] = append(places[t.Text], p), append(at[p], t.Text)
			}
		}
	}
	var hits []string
	for _, a := range answers {
		rarest := slices.MinFunc(a.literals, func(x, y string) int { return len(places[x]) - len(places[y]) })
		if slices.ContainsFunc(places[rarest], func(p place) bool {
			near := slices.Concat(at[place{p.file, p.line - 1}], at[p], at[place{p.file, p.line + 1}])
			return !slices.ContainsFunc(a.literals, func(literal string) bool { return !slices.Contains(near, literal) })
		}) {
			hits = append(hits, a.place)
		}
	}
	if len(hits) == 0 {
		return nil
	}
	return []evidence.Finding{finding("F15", evidence.Flag, "", listed(hits), "the product answers with a test's own inputs and results, in %s", text.Count(len(hits), "line"))}
}
