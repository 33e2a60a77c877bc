package web

import (
	"html/template"
	"path"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"steersman/internal/text"
)

// syntax is the little that colouring one line needs. No state passes between
// lines: a hunk starts anywhere, and code must never be greyed as a comment by a guess.
type syntax struct {
	comment string
	quotes  string
	block   bool // it has /* */
}

func syntaxOf(file string) *syntax {
	switch strings.ToLower(path.Ext(file)) {
	case ".go", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".tsx", ".java", ".kt", ".c", ".h", ".cc", ".cpp", ".hpp", ".cs", ".swift", ".scala", ".php", ".dart", ".proto":
		return &syntax{"//", "\"'`", true}
	case ".rs", ".zig":
		return &syntax{"//", `"`, true}
	case ".py", ".rb", ".sh", ".bash", ".zsh", ".pl", ".r", ".ex", ".exs", ".yaml", ".yml", ".toml", ".tf":
		return &syntax{"#", `"'`, false}
	case ".sql", ".lua":
		return &syntax{"--", `"'`, false}
	case ".json", ".css", ".scss":
		return &syntax{"", `"'`, true}
	}
	return nil
}

var keywords = sync.OnceValue(func() map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(`and as assert async await break case catch class const continue def default defer do done elif else end enum esac
		except export extends false False fi finally fn for from func function go if impl implements import in interface is lambda let loop map match mod
		mut new nil None not null or package pass private protected pub public raise range return select self static struct switch then this throw trait
		true True try type use var void when where while with yield`) {
		set[word] = true
	}
	return set
})

func wordByte(c byte) bool {
	return c == '_' || c >= utf8.RuneSelf || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

// token returns the length and the class of what starts at line[at]. The class is "" for plain text.
func (s *syntax) token(line string, at int) (int, string) {
	rest := line[at:]
	switch c := rest[0]; {
	case s.comment != "" && strings.HasPrefix(rest, s.comment) && (at == 0 || line[at-1] == ' ' || line[at-1] == '\t'):
		return len(rest), "c"
	case s.block && strings.HasPrefix(rest, "/*"):
		if end := strings.Index(rest[2:], "*/"); end >= 0 {
			return end + 4, "c"
		}
	case strings.IndexByte(s.quotes, c) >= 0:
		for i := 1; i < len(rest); i++ {
			switch rest[i] {
			case '\\':
				i++
			case c:
				return i + 1, "s"
			}
		}
		return len(rest), ""
	case wordByte(c):
		n := 1
		for n < len(rest) && wordByte(rest[n]) {
			n++
		}
		switch {
		case c <= '9':
			return n, "n"
		case keywords()[rest[:n]] && (at == 0 || line[at-1] != '.'):
			return n, "k"
		case strings.HasPrefix(rest[n:], "("):
			return n, "f"
		}
		return n, ""
	}
	return 1, ""
}

// stretch is a part of a line, in bytes.
type stretch struct{ from, to int }

// differing returns the whole words in which two lines differ, or nothing if they have little in common.
func differing(a, b string) (inA, inB stretch) {
	head, tail := 0, 0
	for head < min(len(a), len(b)) && a[head] == b[head] {
		head++
	}
	for head > 0 && wordByte(a[head-1]) {
		head--
	}
	for tail < min(len(a), len(b))-head && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	for tail > 0 && wordByte(a[len(a)-tail]) {
		tail--
	}
	if same := len(strings.TrimSpace(a[:head] + a[len(a)-tail:])); 4*same < min(len(strings.TrimSpace(a)), len(strings.TrimSpace(b))) {
		return stretch{}, stretch{}
	}
	return stretch{head, len(a) - tail}, stretch{head, len(b) - tail}
}

// writeCode writes a line as markup: coloured if s is not nil, and with one stretch marked.
func writeCode(b *strings.Builder, line string, s *syntax, marked stretch) {
	write := func(from, to int, class string) {
		cuts := []int{from, min(max(marked.from, from), to), min(max(marked.to, from), to), to}
		for i := range cuts[1:] {
			if cuts[i] == cuts[i+1] {
				continue
			}
			classes := strings.TrimSpace(class + [...]string{"", " w", ""}[i])
			if classes != "" {
				b.WriteString(`<span class="` + classes + `">`)
			}
			writeText(b, line[cuts[i]:cuts[i+1]])
			if classes != "" {
				b.WriteString("</span>")
			}
		}
	}
	done := 0
	for at := 0; s != nil && at < len(line); {
		n, class := s.token(line, at)
		if class != "" {
			write(done, at, "")
			write(at, at+n, class)
			done = at + n
		}
		at += n
	}
	write(done, len(line), "")
}

// writeText boxes each character that is spelt out, which tells it from an escape that was typed.
func writeText(b *strings.Builder, s string) {
	for {
		i := strings.IndexFunc(s, func(r rune) bool { return (r < ' ' || r > '~') && r != '\t' && text.Hidden(r) })
		if i < 0 {
			b.WriteString(template.HTMLEscapeString(s))
			return
		}
		_, size := utf8.DecodeRuneInString(s[i:])
		b.WriteString(template.HTMLEscapeString(s[:i]) + `<span class="x">` + text.Line(s[i:i+size]) + "</span>")
		s = s[i+size:]
	}
}

// markedText draws every line of a text, and colours those that belong to a diff in it.
func markedText(s string) template.HTML {
	var b strings.Builder
	inHunk := false
	for line := range strings.Lines(s) {
		line = strings.TrimSuffix(line, "\n")
		inHunk = strings.HasPrefix(line, "@@ ") || inHunk && line != "" && slices.Contains([]byte(` +-\`), line[0])
		class := ""
		if inHunk {
			class = map[byte]string{'+': "a", '-': "d", '@': "h"}[line[0]]
		}
		b.WriteString(`<span class="t ` + class + `">`)
		writeText(&b, line)
		b.WriteString("\n</span>")
	}
	return template.HTML(b.String())
}
