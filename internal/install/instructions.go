package install

import (
	"path"
	"slices"
	"strings"
)

const agentsFile = "AGENTS.md"

// instructions is what every agent reads on arrival, so it is short.
const instructions = "## Tasks\n\n" +
	"This repository uses Steersman. If `steer` is not on PATH, work as usual and leave the files named below alone.\n\n" +
	"- To work on a task in `docs/tasks/`, follow `" + sharedSkills + "/ship-tasks/SKILL.md`: `steer task next`, `steer task start ID`,\n" +
	"  `steer check ID`, `steer task submit ID`. Other work needs no task.\n" +
	"- Only steer's own check counts as a pass, and only a human's signature makes a task done. At a gate, stop and ask the user\n" +
	"  to run `steer review` in their own terminal.\n" +
	"- If you cannot finish honestly, run `steer task handback ID --reason R`.\n" +
	"- Never edit a task's `status:`, a receipt, `steer.yaml`, `.cyberos/` or the hook settings.\n"

var markdownBlock = block{start: "<!-- steer:begin", end: "<!-- steer:end -->"}

// clientsLabel leads the list of clients in the block's first line. It stands in
// a committed file, so that every clone agrees on what a whole install is.
const clientsLabel = " clients="

func instructionsPart(clients []string) part {
	label := " -->"
	if len(clients) > 0 {
		label = clientsLabel + strings.Join(clients, ",") + label
	}
	return part{path: agentsFile, what: "instructions for agents", remove: markdownBlock.remove,
		add: func(source string) (string, error) { return markdownBlock.set(source, label, instructions) }}
}

// recordedClients reads that list back, without the names that this release does not know.
func recordedClients(source string) []string {
	_, lines, _, _ := markdownBlock.cut(source) // the edit of the file reports a broken block
	if lines == nil {
		return nil
	}
	_, list, _ := strings.Cut(strings.TrimSuffix(lines[0], " -->"), clientsLabel)
	return slices.DeleteFunc(strings.Split(list, ","), func(name string) bool {
		return name != none && !slices.Contains(Names(Clients), name)
	})
}

// pointerPart makes a client that reads a file of its own import AGENTS.md.
func pointerPart(c *Client) part {
	add := func(source string) (string, error) {
		theirs, err := markdownBlock.remove(source)
		if words := strings.Fields(theirs); slices.Contains(words, "@"+agentsFile) || slices.Contains(words, "@./"+agentsFile) {
			return theirs, err
		}
		return markdownBlock.set(source, " -->", "@./"+agentsFile+"\n")
	}
	return part{path: c.pointer, what: "points " + c.Title + " to " + agentsFile, add: add, remove: markdownBlock.remove}
}

// ignoreBlock has CyberOS's markers, so that each tool finds the other's block.
var ignoreBlock = block{start: "# >>> cyberos ", end: "# <<< cyberos <<<"}

const ignoreLabel = "(managed by steer) >>>"

func ignorePart() part {
	ours := []string{".cyberos/", ".kybernetes/"}
	// rewrite hands edit the block's patterns, and takes the block out if none is left.
	rewrite := func(edit func(label string, patterns []string) []string) func(string) (string, error) {
		return func(source string) (string, error) {
			_, lines, _, err := ignoreBlock.cut(source)
			if err != nil {
				return "", err
			}
			label, patterns := ignoreLabel, []string(nil)
			if lines != nil {
				label, patterns = strings.TrimPrefix(lines[0], ignoreBlock.start), lines[1:len(lines)-1]
			}
			if patterns = edit(label, patterns); len(patterns) == 0 {
				return ignoreBlock.remove(source)
			}
			return ignoreBlock.set(source, label, strings.Join(patterns, "\n")+"\n")
		}
	}
	return part{
		path: ".gitignore", what: "ignores " + strings.Join(ours, " and "),
		add: rewrite(func(_ string, patterns []string) []string {
			// CyberOS ignores its skill links, and ours are committed.
			patterns = slices.DeleteFunc(patterns, func(p string) bool { return inSkillFolder(p) && slices.Contains(byDefault(), path.Base(p)) })
			for _, folder := range ours {
				if !slices.Contains(patterns, folder) {
					patterns = append(patterns, folder)
				}
			}
			return patterns
		}),
		remove: rewrite(func(label string, patterns []string) []string {
			return slices.DeleteFunc(patterns, func(p string) bool { return p == ours[1] || p == ours[0] && label == ignoreLabel })
		}),
	}
}

func inSkillFolder(pattern string) bool {
	dir := path.Dir(strings.Trim(pattern, "/"))
	return dir == sharedSkills || slices.ContainsFunc(Clients, func(c *Client) bool { return c.skills == dir })
}
