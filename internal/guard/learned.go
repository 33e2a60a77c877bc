package guard

import (
	"os"
	"strings"

	"steersman/internal/constraint"
)

func (j *judge) refuseBy(r constraint.Rule, what string) {
	j.refuse(r.Instead, "%s breaks the learned rule %s: %s", what, r.Name, strings.TrimSuffix(r.Claim, "."))
}

func (j *judge) learnedCommand(program string, args []string) {
	for _, r := range j.Learned {
		if r.StopsCommand(program, args) {
			j.refuseBy(r, "`"+r.Match+"`")
		}
	}
}

func (j *judge) learnedPath(path string) {
	rel, _ := under(path, j.Root)
	for _, r := range j.Learned {
		if rel != "" && r.StopsPath(rel) {
			j.refuseBy(r, "a change to "+rel)
		}
	}
}

// learnedLines refuses edits that bring in a forbidden line. One that the file has already may stay.
func (j *judge) learnedLines(path string, edits []Edit) {
	rel, _ := under(path, j.Root)
	var present string
	for _, r := range j.Learned {
		if rel == "" || !r.Reads(rel) {
			continue
		}
		stops := r.Lines()
		for _, e := range edits {
			for line := range strings.Lines(e.New) {
				if !stops(line) {
					continue
				}
				if info, err := os.Stat(path); present == "" && err == nil && info.Mode().IsRegular() && info.Size() <= 8*MaxCommand {
					data, _ := os.ReadFile(path) // what cannot be read holds no line
					present = string(data)
				}
				if !strings.Contains(present, strings.TrimSpace(line)) {
					j.refuseBy(r, "a new line in "+rel)
					return
				}
			}
		}
	}
}

// Breaks reports whether the hook would refuse a shell command for this rule.
func Breaks(r constraint.Rule, command string) bool {
	refusal := Rules{Learned: []constraint.Rule{r}}.Judge("", Call{Command: command}).Refusal
	return strings.Contains(refusal, "the learned rule "+r.Name+":")
}
