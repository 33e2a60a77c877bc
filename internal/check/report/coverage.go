package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path"
	"strings"
	"unicode/utf16"

	"golang.org/x/tools/cover"

	"steersman/internal/text"
)

// Lines says of each line that holds code, by file and number, whether it ran.
type Lines map[string]map[int]bool

// Mark records a line. One that ran in any run has run.
func (l Lines) Mark(file string, line int, ran bool) {
	if l[file] == nil {
		l[file] = map[int]bool{}
	}
	l[file][line] = l[file][line] || ran
}

// Coverage reads a Go profile, LCOV, Cobertura or JaCoCo XML. Files are named
// as the tool named them.
func Coverage(data []byte) (Lines, error) {
	saved, err := text.Decode(data)
	switch saved = strings.TrimSpace(text.WithLF(saved)); {
	case err != nil:
		return nil, err
	case strings.HasPrefix(saved, "mode:"):
		return goProfile(saved)
	case strings.HasPrefix(saved, "<"):
		return coverageXML(saved)
	case saved == "", strings.Contains(saved, "SF:"):
		return lcov(saved), nil
	}
	return nil, errors.New("it is not a Go profile, LCOV, Cobertura or JaCoCo XML")
}

// A block takes some forty bytes of a Go profile, and spans a few lines.
const spareLines = 1 << 20

func goProfile(saved string) (Lines, error) {
	// Profiles that were joined with cat repeat their first line.
	var joined strings.Builder
	for line := range strings.Lines(saved) {
		if line = strings.TrimSpace(line); line != "" && (joined.Len() == 0 || !strings.HasPrefix(line, "mode: ")) {
			joined.WriteString(line + "\n")
		}
	}
	profiles, err := cover.ParseProfilesFromReader(strings.NewReader(joined.String()))
	lines, left := Lines{}, len(saved)+spareLines
	for _, p := range profiles {
		for _, b := range p.Blocks {
			for n := b.StartLine; n <= b.EndLine && b.NumStmt > 0; n++ {
				if left--; left < 0 {
					return nil, errors.New("its blocks span more lines than the limit for a profile of its size")
				}
				lines.Mark(p.FileName, n, b.Count > 0)
			}
		}
	}
	return lines, err
}

func lcov(data string) Lines {
	lines, file := Lines{}, ""
	for line := range strings.Lines(data) {
		line = strings.TrimSpace(line)
		var number int
		var hits float64
		if name, ok := strings.CutPrefix(line, "SF:"); ok {
			file = strings.TrimSpace(name)
			if lines[file] == nil {
				lines[file] = map[int]bool{}
			}
		} else if !strings.HasPrefix(line, "DA:") {
			continue
		} else if _, err := fmt.Sscanf(line, "DA:%d,%g", &number, &hits); err == nil {
			lines.Mark(file, number, hits > 0)
		}
	}
	return lines
}

func coverageXML(saved string) (Lines, error) {
	type jacoco struct {
		Name  string `xml:"name,attr"`
		Files []struct {
			Name  string `xml:"name,attr"`
			Lines []struct {
				Number  int `xml:"nr,attr"`
				Covered int `xml:"ci,attr"`
			} `xml:"line"`
		} `xml:"sourcefile"`
	}
	var doc struct {
		Cobertura []struct {
			File  string `xml:"filename,attr"`
			Lines []struct {
				Number int     `xml:"number,attr"`
				Hits   float64 `xml:"hits,attr"`
			} `xml:"lines>line"`
		} `xml:"packages>package>classes>class"`
		JaCoCo  []jacoco `xml:"package"`
		Grouped []jacoco `xml:"group>package"`
	}
	err := unmarshalXML(saved, &doc)
	lines := Lines{}
	for _, class := range doc.Cobertura {
		for _, l := range class.Lines {
			lines.Mark(class.File, l.Number, l.Hits > 0)
		}
	}
	for _, pkg := range append(doc.JaCoCo, doc.Grouped...) {
		for _, file := range pkg.Files {
			for _, l := range file.Lines {
				lines.Mark(path.Join(pkg.Name, file.Name), l.Number, l.Covered > 0)
			}
		}
	}
	return lines, err
}

// V8 reads one process's file from NODE_V8_COVERAGE. It measures the files for
// whose absolute path source returns the text; a line ran if its first
// character did.
func V8(data []byte, source func(file string) string) (Lines, error) {
	type span struct{ StartOffset, EndOffset, Count int }
	var doc struct {
		Result []struct {
			URL       string
			Functions json.RawMessage
		}
	}
	if err := json.Unmarshal(data, &doc); err != nil {
		return nil, err
	}
	lines := Lines{}
	for _, script := range doc.Result {
		address, err := url.Parse(script.URL)
		if err != nil || address.Scheme != "file" || source(address.Path) == "" {
			continue
		}
		var functions []struct{ Ranges []span }
		if err := json.Unmarshal(script.Functions, &functions); err != nil {
			return nil, err
		}
		units := utf16.Encode([]rune(source(address.Path))) // V8 counts as JavaScript does
		ran := make([]bool, len(units))
		for _, f := range functions { // a range follows those that enclose it
			for _, s := range f.Ranges {
				for i := max(s.StartOffset, 0); i < min(s.EndOffset, len(ran)); i++ {
					ran[i] = s.Count > 0
				}
			}
		}
		number, seen := 1, false
		for i, c := range units {
			if c == '\n' {
				number, seen = number+1, false
			} else if !seen && c > ' ' {
				seen = true
				lines.Mark(address.Path, number, ran[i])
			}
		}
	}
	return lines, nil
}
