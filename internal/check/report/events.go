package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"

	"steersman/internal/evidence"
)

// event is a line of `go test -json`. The reporters that steer gives to Python
// and node:test write the same lines, with Case set.
type event struct {
	Action, Package, Test, Output string
	Case                          *string
	ImportPath, FailedBuild       string
}

// Events reads a stream of events, and also returns it as people would see it.
// Lines that are no events only go into that text.
func Events(stream []byte) (Report, string) {
	var (
		all     []Result
		at      = map[evidence.Test]int{}
		outputs = map[evidence.Test][]byte{}
		builds  = map[string][]byte{}
		text    strings.Builder
	)
	for line := range bytes.Lines(stream) {
		var e event
		if !bytes.HasPrefix(line, []byte(`{"`)) || json.Unmarshal(line, &e) != nil || e.Action == "" {
			text.Write(line)
			continue
		}
		test := evidence.Test{Suite: e.Package, Name: e.Test}
		if e.Case != nil {
			test.Case = *e.Case
		} else if i := strings.IndexByte(e.Test, '/'); i >= 0 {
			test.Name, test.Case = e.Test[:i], e.Test[i:]
		}
		if e.Output != "" && !strings.HasPrefix(e.Output, "=== ") {
			text.WriteString(e.Output)
			if e.Action == "build-output" {
				builds[e.ImportPath] = append(builds[e.ImportPath], e.Output...)
			} else if !strings.HasPrefix(strings.TrimSpace(e.Output), "--- ") {
				outputs[test] = append(outputs[test], e.Output...)
			}
		}
		status := Status(e.Action)
		if e.Action == "start" {
			status = Unfinished
		}
		if status != Passed && status != Failed && status != Skipped && status != Unfinished {
			continue
		}
		i, known := at[test]
		// A second result never replaces the first: it is another run of that name.
		if !known || all[i].Status != Unfinished {
			i, at[test] = len(all), len(all)
			all = append(all, Result{Test: test})
		}
		all[i].Status = status
		if status == Failed || status == Skipped {
			all[i].Output = Gist(cmp.Or(string(builds[e.FailedBuild]), string(outputs[test])))
		}
		if status != Unfinished {
			delete(outputs, test)
		}
	}
	for i, r := range all {
		if r.Status == Unfinished {
			all[i].Output = Gist(string(outputs[r.Test]))
		}
	}
	return Report{Results: withoutIdleSuites(all)}, text.String()
}

// withoutIdleSuites keeps a suite's own result only where it is a failure that
// none of its tests accounts for.
func withoutIdleSuites(all []Result) (kept []Result) {
	red := map[string]bool{}
	for _, r := range all {
		red[r.Suite] = red[r.Suite] || r.Name != "" && r.Red()
	}
	for _, r := range all {
		if r.Name != "" || r.Red() && !red[r.Suite] {
			kept = append(kept, r)
		}
	}
	return kept
}
