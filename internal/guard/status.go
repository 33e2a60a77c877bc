package guard

import (
	"os"
	"slices"
	"strings"

	"steersman/internal/task"
)

const moveTasks = "`steer task audit`, `start`, `submit` and `handback` move a task; only the user's `steer approve` makes it done"

// taskFile returns the path from the top of the checkout if a task could stand there, or "".
func (j *judge) taskFile(path string) string {
	if path != "" {
		if rel, _ := under(Real(path), j.Root); task.IsFile(rel) {
			return rel
		}
	}
	return ""
}

// edit refuses edits that break a learned rule or change a task's status. To take back one that was
// written past a gate is allowed.
func (j *judge) edit(path string, edits []Edit) {
	j.learnedLines(path, edits)
	rel := j.taskFile(path)
	if rel == "" {
		return
	}
	before := j.contents(rel)
	after := before
	for _, e := range edits {
		switch {
		case e.Whole:
			after = e.New
		case e.Old != "" && strings.Contains(after, e.Old):
			after = strings.Replace(after, e.Old, e.New, 1)
		case statusIn(e.New) != "": // clients also match loosely
			after = e.New
		}
	}
	was, is := statusIn(before), statusIn(after)
	begun := is.InFlight() || is.PastGate()
	if is != was && is != "" && (was != "" || begun) && (!was.PastGate() || is.PastGate()) {
		j.refuse(moveTasks, "it sets the status in %s to %s by hand", rel, is)
	}
}

// contents returns a plain file of the checkout with LF line ends, or "".
func (j *judge) contents(rel string) string {
	root, err := os.OpenRoot(j.Root)
	if err != nil {
		return ""
	}
	defer root.Close()
	if info, err := root.Stat(rel); err != nil || !info.Mode().IsRegular() || info.Size() > task.MaxSize {
		return ""
	}
	data, _ := root.ReadFile(rel)
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

// statusIn returns what the first status line of a task, or of a piece of one, says.
func statusIn(source string) task.Status {
	for line := range strings.Lines(source) {
		if value, ok := strings.CutPrefix(line, "status:"); ok {
			value, _, _ = strings.Cut(value, "#")
			status, _ := task.ParseStatus(strings.Trim(value, " \t\r\n\"'")) // what is none is "", and moves nothing
			return status
		}
	}
	return ""
}

// streamEdit refuses a sed, perl or yq script that would write a status into a task.
func (j *judge) streamEdit(path, script string) {
	rel := j.taskFile(path)
	if rel == "" {
		return
	}
	was := statusIn(j.contents(rel))
	words := strings.FieldsFunc(script, func(r rune) bool { return r != '_' && (r < 'a' || r > 'z') })
	if !slices.Contains(words, "status") && !slices.Contains(words, string(was)) {
		return
	}
	for _, is := range task.Statuses {
		if is != was && slices.Contains(words, string(is)) && (!was.PastGate() || is.PastGate()) {
			j.refuse(moveTasks, "it sets the status in %s to %s by hand", rel, is)
		}
	}
}
