package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/joshdk/go-junit"

	"steersman/internal/evidence"
)

// JUnit reads JUnit XML.
func JUnit(data []byte) Report {
	// The reader takes only UTF-8, and names matter more than the accents in them.
	doc := strings.ToValidUTF8(Plain(string(data)), "?")
	if strings.HasPrefix(doc, "<?xml") {
		_, doc, _ = strings.Cut(doc, "?>")
	}
	suites, err := junit.Ingest([]byte(doc))
	if err != nil {
		return Report{Cut: fmt.Sprintf("the JUnit report cannot be read: %v", err)}
	}
	var r Report
	var walk func([]junit.Suite)
	walk = func(suites []junit.Suite) {
		for _, suite := range suites {
			for _, t := range suite.Tests {
				r.Results = append(r.Results, junitResult(suite, t))
			}
			walk(suite.Suites)
		}
	}
	walk(suites)
	return r
}

func junitResult(suite junit.Suite, t junit.Test) Result {
	r := Result{Test: evidence.Test{Suite: cmp.Or(t.Classname, t.Properties["file"], suite.Name), Name: t.Name}, Status: Passed}
	// Parameters follow a method's name: adds[1], adds(int)[1].
	if i := strings.IndexAny(t.Name, "(["); i > 0 && !strings.Contains(t.Name[:i], " ") {
		r.Name, r.Case = t.Name[:i], strings.TrimPrefix(t.Name[i:], "()")
	}
	switch {
	case t.Status == junit.StatusSkipped, t.Properties["status"] == "notrun", t.Properties["status"] == "disabled":
		r.Status, r.Output = Skipped, Gist(t.Message)
	case t.Status != junit.StatusPassed:
		r.Status, r.Output = Failed, Gist(cmp.Or(strings.TrimSpace(fmt.Sprint(t.Error)), t.Message))
	}
	return r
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
