package cli

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"text/tabwriter"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"steersman/internal/fault"
	"steersman/internal/text"
)

// page collects a command's output for people. All of it is escaped.
type page struct{ buf bytes.Buffer }

// line writes one line. A value that holds a line break cannot start another.
func (p *page) line(format string, args ...any) {
	p.buf.WriteString(text.Line(fmt.Sprintf(format, args...)))
	p.buf.WriteByte('\n')
}

// block writes text that keeps its line breaks.
func (p *page) block(s string) { p.buf.WriteString(text.Escape(s)) }

// table writes rows in aligned columns.
func (p *page) table(rows [][]string) {
	w := tabwriter.NewWriter(&p.buf, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			end := "\t"
			if i == len(row)-1 {
				end = "\n"
			}
			_, _ = io.WriteString(w, text.Line(cell)+end) // a buffer cannot fail
		}
	}
	_ = w.Flush()
}

// section writes a table under a heading, unless it is empty.
func (p *page) section(heading string, rows [][]string) {
	if len(rows) > 0 {
		p.block("\n" + heading + "\n")
		p.table(rows)
	}
}

func (sh *shell) print(out any, show func(*page)) error {
	var p page
	if sh.json {
		sh.printed = true
		if err := text.WriteJSON(&p.buf, out, ""); err != nil {
			return err
		}
		_, err := os.Stdout.Write(escapeJSON(p.buf.Bytes()))
		return err
	}
	show(&p)
	_, err := os.Stdout.Write(p.buf.Bytes())
	return err
}

// escapeJSON spells out the hidden characters that JSON allows to stand raw.
func escapeJSON(doc []byte) []byte {
	var out []byte
	for {
		i := bytes.IndexFunc(doc, func(r rune) bool { return r >= 0x7f && text.Hidden(r) })
		if i < 0 {
			return append(out, doc...)
		}
		r, size := utf8.DecodeRune(doc[i:])
		out = fmt.Appendf(append(out, doc[:i]...), `\u%04x`, r)
		doc = doc[i+size:]
	}
}

// fail says what is wrong and what to do next.
func (sh *shell) fail(cmd *cobra.Command, err error) {
	hint := cmp.Or(toolInstead(cmd, err), fault.HintOf(err))
	message := "steer: " + err.Error() + "\n"
	if hint != "" {
		message += "next: " + hint + "\n"
	}
	fmt.Fprint(os.Stderr, text.Escape(message))
	if sh.json && !sh.printed {
		problem := map[string]string{"kind": fault.KindOf(err).String(), "message": err.Error(), "next": hint}
		_ = sh.print(map[string]any{"error": problem}, nil) // stderr has it already
	}
}

// escaping passes remarks on, made safe for a terminal.
type escaping struct{ w io.Writer }

func (e escaping) Write(p []byte) (int, error) {
	if _, err := io.WriteString(e.w, text.Escape(string(p))); err != nil {
		return 0, err
	}
	return len(p), nil
}
