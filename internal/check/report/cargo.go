package report

import (
	"fmt"
	"path"
	"strings"

	"steersman/internal/evidence"
)

// Cargo reads the output of `cargo test`, with both of its streams in order.
// A suite is the crate's name, a slash and the path of the target's root file.
func Cargo(output string) Report {
	var (
		r               Report
		suite, failing  string
		promised, first int
		open            bool
		outputs         = map[string]string{}
	)
	end := func(whole bool) {
		if got := len(r.Results) - first; open && (!whole || got != promised) {
			r.Results = append(r.Results, Result{Test: evidence.Test{Suite: suite}, Status: Unfinished,
				Output: fmt.Sprintf("%d tests started, and %d reported", promised, got)})
		}
		for i := first; i < len(r.Results); i++ {
			if t := &r.Results[i]; t.Status == Failed {
				t.Output = Gist(outputs[t.Output])
			}
		}
		open, failing, first = false, "", len(r.Results)
		clear(outputs)
	}
	for line := range strings.Lines(Plain(output)) {
		words := strings.Fields(line)
		name, verdict, isResult := strings.Cut(strings.TrimSpace(line), " ... ")
		switch n := len(words); {
		case n >= 3 && words[0] == "Running" && strings.HasSuffix(words[n-2], ".rs"):
			end(false)
			crate, _, _ := strings.Cut(path.Base(words[n-1]), "-")
			if suite = words[n-2]; words[1] == "unittests" {
				suite = crate + "/" + suite
			}
		case n == 2 && words[0] == "Doc-tests":
			end(false)
			suite = words[1] + " doc"
		case n == 3 && words[0] == "running" && !open:
			_, err := fmt.Sscan(words[1], &promised)
			open = err == nil
		case strings.HasPrefix(line, "test result: "):
			end(true)
		case n >= 4 && words[0] == "----" && words[n-2] == "stdout":
			failing = strings.Join(words[1:n-2], " ")
		case failing != "":
			if line != "failures:\n" && !strings.HasPrefix(line, "note: run with") && len(outputs[failing]) < 1<<16 {
				outputs[failing] += line
			}
		case open && isResult && strings.HasPrefix(line, "test "):
			name = strings.TrimSuffix(strings.TrimPrefix(name, "test "), " - should panic")
			stable, _, _ := strings.Cut(name, " (line ") // an example's line moves with every edit
			result := Result{Test: evidence.Test{Suite: suite, Name: stable}, Status: Passed}
			if strings.HasPrefix(verdict, "ignored") {
				result.Status = Skipped
			} else if !strings.HasPrefix(verdict, "ok") {
				result.Status, result.Output = Failed, name
			}
			r.Results = append(r.Results, result)
		}
	}
	end(false)
	return r
}
