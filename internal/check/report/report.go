// Package report reads what test runners and coverage tools write.
package report

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"steersman/internal/evidence"
	"steersman/internal/text"
)

// Status is what became of a test.
type Status string

// The statuses. An expected failure counts as Skipped.
const (
	Passed     Status = "pass"
	Failed     Status = "fail"
	Skipped    Status = "skip"
	Unfinished Status = "run" // it started, and no result followed
)

// Result is one test's outcome. One without a Name is a whole suite that did
// not build, load or end.
type Result struct {
	evidence.Test
	Status Status `json:"r"`
	Output string `json:"o,omitempty"` // the gist, unless it passed
}

// Ran reports whether the test was run to a verdict.
func (r Result) Ran() bool { return r.Status == Passed || r.Status == Failed }

// Red reports whether the test failed or never ended.
func (r Result) Red() bool { return r.Status == Failed || r.Status == Unfinished }

// Report is the outcome of a run of tests.
type Report struct {
	Results []Result `json:"results"`
	// Cut says why the report cannot be whole, or is empty.
	Cut string `json:"cut,omitempty"`
}

// Add appends other to r.
func (r *Report) Add(other Report) {
	r.Results = append(r.Results, other.Results...)
	if r.Cut == "" {
		r.Cut = other.Cut
	}
}

// Number tells tests of the same name apart, so that the loss of one shows.
func (r *Report) Number() {
	seen := map[evidence.Test]int{}
	for i, result := range r.Results {
		if seen[result.Test]++; seen[result.Test] > 1 {
			r.Results[i].Case += fmt.Sprintf("#%d", seen[result.Test])
		}
	}
}

const longestName = 1024

// shortened bounds a name that many results will repeat, and keeps it distinct.
func shortened(name string) string {
	if len(name) <= longestName {
		return name
	}
	return fmt.Sprintf("%s…%.8x", text.Clip(name, longestName), sha256.Sum256([]byte(name)))
}

const (
	gistLines = 12
	gistWidth = 200
)

// Gist cuts output down to its first and last lines, where runners put the
// cause and the verdict.
func Gist(output string) string {
	var lines []string
	for line := range strings.Lines(Plain(output)) {
		line = strings.TrimRight(line, " \t\r\n")
		bare := strings.TrimSpace(line)
		if bare == "" || strings.HasPrefix(bare, "at ") && (strings.Contains(bare, "node:") || strings.Contains(bare, "node_modules") || strings.Contains(bare, "org.junit")) {
			continue
		}
		if len(line) > gistWidth {
			line = line[:gistWidth] + "…"
		}
		lines = append(lines, strings.ToValidUTF8(line, ""))
	}
	if left := len(lines) - gistLines; left > 1 {
		lines = append(append(lines[:gistLines-4:gistLines-4], fmt.Sprintf("… %d more lines", left)), lines[len(lines)-4:]...)
	}
	return strings.Join(lines, "\n")
}

// Plain removes colours.
func Plain(output string) string {
	parts := strings.Split(output, "\x1b[")
	for i := 1; i < len(parts); i++ {
		parts[i] = strings.TrimPrefix(strings.TrimLeft(parts[i], "0123456789;"), "m")
	}
	return strings.Join(parts, "")
}
