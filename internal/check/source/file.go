package source

import (
	"slices"
	"strings"
)

// File is one version of a source file.
type File struct {
	Text   string
	Tokens []Token
	Tests  []Test
}

// Test is the declaration of a test.
type Test struct {
	Name        string // as a report has it; a Rust or Java test has only its own name
	First, Last int    // its lines
	Body        []Token
	Inverted    bool // it is declared to fail, and its runner reports that as a pass
}

// Parse reads the file at path.
func Parse(path, text string) File {
	f := File{Text: text}
	language := LanguageOf(path)
	if language == "" {
		return f
	}
	f.Tokens = Tokens(language, text)
	switch s := newStream(f.Tokens); {
	case language == Rust:
		f.Tests = s.marked("#")
	case KindOf(path) != Tests:
	case language == Go:
		f.Tests = s.goTests()
	case language == Python:
		f.Tests = s.pythonTests()
	case language == JavaScript:
		f.Tests = s.javaScriptTests("", 0, len(f.Tokens), 0)
	case language == Java:
		f.Tests = s.marked("@")
	}
	return f
}

// Same reports whether two tests differ only in name, layout and comments.
func (t Test) Same(other Test) bool {
	return slices.EqualFunc(t.Body, other.Body, func(a, b Token) bool { return a.Text == b.Text && a.Class == b.Class })
}

// test makes a Test of the tokens from first up to end, less the one that names it.
func (s stream) test(name string, first, named, end int) Test {
	end = max(end, named+1)
	return Test{Name: name, First: s.at(first).Line, Last: s.at(end - 1).Line, Body: slices.Concat(s.tokens[first:named], s.tokens[named+1:end])}
}

func (s stream) goTests() (tests []Test) {
	for i := 0; i < len(s.tokens); i = s.past(i) {
		name := s.at(i + 1).Text
		if s.at(i).Is("func") && (strings.HasPrefix(name, "Test") || strings.HasPrefix(name, "Example") || strings.HasPrefix(name, "Fuzz")) {
			tests = append(tests, s.test(name, i, i+1, s.block(i)))
		}
	}
	return tests
}

func (s stream) pythonTests() (tests []Test) {
	var starts []int // of statements
	for i := 0; i < len(s.tokens); i = s.past(i) {
		if before := s.at(i - 1); s.at(i).Line > before.Line+strings.Count(before.Text, "\n") && !before.Is(`\`) {
			starts = append(starts, i)
		}
	}
	var classes []int
	for n := 0; n < len(starts); n++ {
		i, column := starts[n], s.at(starts[n]).Column
		classes = slices.DeleteFunc(classes, func(class int) bool { return s.at(class).Column >= column })
		if s.at(i).Is("class") {
			classes = append(classes, i)
		}
		if s.at(i).Is("async") {
			i++
		}
		if !s.at(i).Is("def") || !strings.HasPrefix(s.at(i+1).Text, "test") {
			continue
		}
		first, end, name := n, len(s.tokens), ""
		for first > 0 && s.at(starts[first-1]).Is("@") {
			first--
		}
		for n+1 < len(starts) && s.at(starts[n+1]).Column > column {
			n++
		}
		if n+1 < len(starts) {
			end = starts[n+1]
		}
		for _, class := range classes {
			name += s.at(class+1).Text + "::"
		}
		tests = append(tests, s.test(name+s.at(i+1).Text, starts[first], i+1, end))
	}
	return tests
}

func (s stream) javaScriptTests(within string, from, to, depth int) (tests []Test) {
	for i := from; i < to && depth < 32; i++ {
		group := s.at(i).Is("describe") || s.at(i).Is("suite")
		if !group && !s.at(i).Is("it") && !s.at(i).Is("test") || s.at(i-1).Is(".") {
			continue
		}
		call, inverted := i+1, false
		for s.at(call).Is(".") { // it.only(…), it.each(table)(…)
			inverted = inverted || s.at(call+1).Is("failing") || s.at(call+1).Is("fails")
			if call += 2; s.at(s.past(call)).Is("(") {
				call = s.past(call)
			}
		}
		if !s.at(call).Is("(") || s.at(call+1).Class != String {
			continue
		}
		name, end := within+s.at(call+1).Text, s.past(call)
		if group {
			tests = append(tests, s.javaScriptTests(name+" > ", call+2, end, depth+1)...)
		} else {
			t := s.test(name, i, call+1, end)
			t.Body, t.Inverted = t.Body[1:], inverted // `it` and `test` are one
			tests = append(tests, t)
		}
		i = end - 1
	}
	return tests
}

// marked finds the functions that follow #[test] or @Test, or the like of them.
func (s stream) marked(mark string) (tests []Test) {
	for i := 0; i < len(s.tokens); i++ {
		first, isTest := i, false
		for s.at(i).Is(mark) {
			next := s.past(i + 1)
			word := s.at(next - 1)
			if mark == "#" {
				word = s.at(next - 2)
			}
			isTest = isTest || strings.HasSuffix(strings.ToLower(word.Text), "test")
			if i = next; s.at(i).Is("(") {
				i = s.past(i)
			}
		}
		if !isTest {
			continue
		}
		for i < len(s.tokens)-1 && !s.at(i+1).Is("(") {
			i++
		}
		if i < len(s.tokens) {
			end := s.block(i)
			tests = append(tests, s.test(s.at(i).Text, first, i, end))
			i = max(i, end-1)
		}
	}
	return tests
}

// Declared returns the names of the functions, methods, types and top-level
// values that f declares.
func (f File) Declared() map[string]bool {
	names, s := map[string]bool{}, newStream(f.Tokens)
	for i, t := range f.Tokens {
		if t.Class != Word {
			continue
		}
		before := s.at(i - 1)
		value := slices.ContainsFunc([]string{"const", "var", "let"}, before.Is) && (before.Column == 0 || s.at(i-2).Is("export") || s.at(i-2).Is("pub"))
		method := s.at(i+1).Is("(") && !before.Is(".") && (before.Is(")") && before.Line == t.Line || s.at(s.past(i+1)).Is("{") && !before.Is("if"))
		if value || method && !Common(t.Text) || before.Is(".") && s.at(i-2).Is("exports") || t.Column == 0 && s.at(i+1).Is("=") ||
			slices.ContainsFunc([]string{"func", "def", "function", "fn", "class", "type", "struct", "enum", "interface"}, before.Is) {
			names[t.Text] = true
		}
	}
	return names
}

// Common reports whether a word is of a language or a test library, and so
// says nothing about what a test is for.
func Common(word string) bool {
	const words = " func def function fn if else elif for range in of while switch case catch return var let const mut new nil null None" +
		" undefined true false True False not and or is with as async await try except void public int string struct error self this" +
		" t T testing Run Helper Parallel Fatal Fatalf Error Errorf err got want tt tc name test it describe expect require pytest" +
		" mark parametrize raises equal strictEqual deepEqual deepStrictEqual throws Equal NoError ok _ Test len "
	return strings.Contains(words, " "+word+" ") || strings.HasPrefix(word, "assert") || strings.HasPrefix(word, "toBe") || word == "toEqual" || word == "toThrow"
}

// InlineTests returns the offset at which a Rust file's module of tests starts,
// or the length of the text if it has none.
func InlineTests(text string) int {
	const mark = "#[cfg(test)]"
	for from := 0; ; {
		i := strings.Index(text[from:], mark)
		if i < 0 {
			return len(text)
		}
		from += i + len(mark)
		if line, _, _ := strings.Cut(strings.TrimSpace(text[from:]), "\n"); strings.Contains(line, "mod ") && strings.Contains(line, "{") {
			return from - len(mark)
		}
	}
}
