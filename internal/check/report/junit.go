package report

import (
	"cmp"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"steersman/internal/evidence"
)

// junitSuite is any element around test cases. Node puts some in no <testsuite>.
type junitSuite struct {
	Name   string       `xml:"name,attr"`
	Cases  []junitCase  `xml:"testcase"`
	Suites []junitSuite `xml:",any"`
}

type junitCase struct {
	Name    string     `xml:"name,attr"`
	Class   string     `xml:"classname,attr"`
	File    string     `xml:"file,attr"`
	Status  string     `xml:"status,attr"`
	Failure *junitNote `xml:"failure"`
	Error   *junitNote `xml:"error"`
	Skipped *junitNote `xml:"skipped"`
}

type junitNote struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr"`
	Text    string `xml:",chardata"`
}

// JUnit reads JUnit XML: one document, or several in a row.
func JUnit(saved string) Report {
	var top junitSuite
	if err := unmarshalXML("<all>"+Plain(saved)+"</all>", &top); err != nil {
		return Report{Cut: fmt.Sprintf("the JUnit report cannot be read: %v", err)}
	}
	return Report{Results: top.appendResults(nil)}
}

func (s *junitSuite) appendResults(all []Result) []Result {
	name := shortened(s.Name)
	for _, t := range s.Cases {
		all = append(all, t.result(name))
	}
	for i := range s.Suites {
		all = s.Suites[i].appendResults(all)
	}
	return all
}

func (t junitCase) result(suite string) Result {
	r := Result{Test: evidence.Test{Suite: cmp.Or(t.Class, t.File, suite), Name: t.Name}, Status: Passed}
	// Parameters follow a method's name: adds[1], adds(int)[1].
	if i := strings.IndexAny(t.Name, "(["); i > 0 && !strings.Contains(t.Name[:i], " ") {
		r.Name, r.Case = t.Name[:i], strings.TrimPrefix(t.Name[i:], "()")
	}
	switch fault := cmp.Or(t.Failure, t.Error); {
	case fault != nil && (t.Skipped == nil || t.Skipped.Type != "todo"): // Node writes both for an expected failure
		r.Status, r.Output = Failed, Gist(cmp.Or(strings.TrimSpace(fault.Text), fault.Message, fault.Type))
	case t.Skipped != nil:
		r.Status, r.Output = Skipped, Gist(t.Skipped.Message)
	case t.Status == "notrun", t.Status == "disabled":
		r.Status = Skipped
	}
	return r
}

// unmarshalXML reads a report whatever encoding it declares, since names matter
// more than the accents in them, and despite the control characters that
// runners copy from a test's output.
func unmarshalXML(doc string, into any) error {
	decoder := xml.NewDecoder(strings.NewReader(strings.Map(func(r rune) rune {
		if r == utf8.RuneError || r < ' ' && !strings.ContainsRune("\t\n\r", r) {
			return '?'
		}
		return r
	}, doc)))
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	return decoder.Decode(into)
}

// Jest reads the JSON report of Jest, which Vitest writes too.
func Jest(data []byte) Report {
	var doc struct {
		TestResults []struct {
			Name, Status, Message string
			AssertionResults      []struct {
				Title, Status                   string
				AncestorTitles, FailureMessages []string
			}
		}
	}
	if err := json.Unmarshal(data, &doc); err != nil {
		return Report{Cut: "the runner ended before it had written its report"}
	}
	var all []Result
	for _, file := range doc.TestResults {
		for _, t := range file.AssertionResults {
			name := strings.TrimPrefix(strings.Join(append(t.AncestorTitles, t.Title), " > "), " > ")
			r := Result{Test: evidence.Test{Suite: file.Name, Name: name}, Status: Skipped}
			switch t.Status {
			case "passed":
				r.Status = Passed
			case "failed":
				r.Status, r.Output = Failed, Gist(strings.Join(t.FailureMessages, "\n"))
			}
			all = append(all, r)
		}
		if file.Status == "failed" {
			all = append(all, Result{Test: evidence.Test{Suite: file.Name}, Status: Failed, Output: Gist(file.Message)})
		}
	}
	return Report{Results: withoutIdleSuites(all)}
}
