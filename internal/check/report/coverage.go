package report

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"net/url"
	"path"
	"strings"
	"unicode/utf16"

	"golang.org/x/tools/cover"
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
	switch data = bytes.TrimSpace(data); {
	case bytes.HasPrefix(data, []byte("mode:")):
		return goProfile(data)
	case bytes.HasPrefix(data, []byte("<")):
		return coverageXML(data)
	case len(data) == 0, bytes.Contains(data, []byte("SF:")):
		return lcov(string(data)), nil
	}
	return nil, errors.New("it is not a Go profile, LCOV, Cobertura or JaCoCo XML")
}

func goProfile(data []byte) (Lines, error) {
	profiles, err := cover.ParseProfilesFromReader(bytes.NewReader(data))
	lines := Lines{}
	for _, p := range profiles {
		for _, b := range p.Blocks {
			for n := b.StartLine; n <= min(b.EndLine, b.StartLine+1<<16) && b.NumStmt > 0; n++ {
				lines.Mark(p.FileName, n, b.Count > 0)
			}
		}
	}
	return lines, err
}

func lcov(data string) Lines {
	lines, file := Lines{}, ""
	for line := range strings.Lines(data) {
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

func coverageXML(data []byte) (Lines, error) {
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
	err := xml.Unmarshal(data, &doc)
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
		text := utf16.Encode([]rune(source(address.Path))) // V8 counts as JavaScript does
		ran := make([]bool, len(text))
		for _, f := range functions { // a range follows those that enclose it
			for _, s := range f.Ranges {
				for i := max(s.StartOffset, 0); i < min(s.EndOffset, len(ran)); i++ {
					ran[i] = s.Count > 0
				}
			}
		}
		number, seen := 1, false
		for i, c := range text {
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
