// Package constraint is a learned rule, and what it matches. The hook and the
// check enforce rules; package learn says which are in force.
package constraint

import (
	"encoding/json"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"steersman/internal/disk"
	"steersman/internal/git"
)

// Form is how a rule holds.
type Form string

// The forms, strongest first.
const (
	Line    Form = "line"    // the check refuses an added line that matches, and the hook an edit that writes one
	Finding Form = "finding" // the check refuses what it would only flag
	Path    Form = "path"    // the check refuses a change to such a file, and the hook a write
	Command Form = "command" // the hook refuses it
	Prose   Form = "prose"   // briefs carry it, and nothing enforces it
)

// Rule is what is enforced.
type Rule struct {
	Name string `json:"name"`
	Form Form   `json:"form"`
	// Match is a regular expression, a finding's id, a pattern of paths, the words
	// of a command or, for Prose, why none of those fits.
	Match   string `json:"match"`
	In      string `json:"in,omitempty"` // a pattern of the files that a Line rule is about; "" for all
	Claim   string `json:"claim"`        // what goes wrong
	Instead string `json:"instead"`      // what to do
}

// File is where the signed rules are committed, at the top of the repository. No rule is about it.
const File = "steer.rules.json"

// flags are the findings that a check can report without refusing.
const flags = "F01 F04 F06 F07 F08 F09 F10 F11 F13 F14 F15 F16 F17 F18 F20"

// Check names what is wrong with the rule's patterns.
func (r Rule) Check() error {
	glob := r.In
	switch r.Form {
	case Line:
		if _, err := regexp.Compile(r.Match); err != nil {
			return err
		}
	case Path, Command:
		glob = r.Match
	case Finding:
		if !slices.Contains(strings.Fields(flags), r.Match) {
			return fmt.Errorf("%q is not a finding that the check can flag, which are %s", r.Match, flags)
		}
	}
	if r.Form != Command && (strings.HasPrefix(glob, "!") || strings.Contains(glob, ",") && strings.ContainsAny(glob, "*{")) {
		return fmt.Errorf("%q would match nothing: a rule takes one pattern, with no list, braces or negation", glob)
	}
	if _, err := path.Match(glob, ""); err != nil {
		return fmt.Errorf("%q: %w", glob, err)
	}
	return nil
}

// covers reads pattern as .gitignore does: one with no slash inside is a name at
// any depth, ** is any folders, and a folder stands for all that is in it.
func covers(pattern, file string) bool {
	pattern = strings.TrimSuffix(pattern, "/")
	if !strings.Contains(pattern, "/") {
		pattern = "**/" + pattern
	}
	names := strings.Split(file, "/")
	reached := make([]bool, len(names)+1) // by how many names the parts so far can have taken
	reached[0] = true
	for part := range strings.SplitSeq(strings.TrimPrefix(path.Clean(pattern), "/"), "/") {
		next := make([]bool, len(reached))
		for i := range next {
			if part == "**" {
				next[i] = reached[i] || i > 0 && next[i-1]
			} else if i > 0 && reached[i-1] {
				next[i], _ = path.Match(part, names[i-1]) // Check has named a bad pattern
			}
		}
		reached = next
	}
	return slices.Contains(reached, true)
}

// StopsPath reports whether the rule forbids changing a file, named from the top of the checkout.
func (r Rule) StopsPath(file string) bool {
	return r.Form == Path && file != "" && file != File && covers(r.Match, file)
}

// Reads reports whether the rule is about the lines of a file. With no In, that
// is every file but steer's own, which quote what rules forbid.
func (r Rule) Reads(file string) bool {
	if r.Form != Line || file == File {
		return false
	}
	if r.In == "" {
		return !strings.HasPrefix(file, "docs/tasks/")
	}
	return covers(r.In, file)
}

// Lines returns the test of one line under a Line rule.
func (r Rule) Lines() (stops func(line string) bool) {
	pattern, err := regexp.Compile(r.Match)
	return func(line string) bool { return err == nil && pattern.MatchString(strings.TrimRight(line, "\r\n")) }
}

// StopsCommand reports whether the rule forbids a program with these arguments:
// each further word of Match must fit one of them, in any order.
func (r Rule) StopsCommand(program string, args []string) bool {
	words := strings.Fields(r.Match)
	if r.Form != Command || len(words) == 0 || path.Base(words[0]) != program {
		return false
	}
	for _, word := range words[1:] {
		if !slices.ContainsFunc(args, func(arg string) bool { return fits(word, arg) }) {
			return false
		}
	}
	return true
}

// fits also finds -n in -nm, and --force in --force=yes. Here * crosses slashes.
func fits(word, arg string) bool {
	switch name, _, _ := strings.Cut(arg, "="); {
	case strings.HasPrefix(word, "--") && word == name:
		return true
	case len(word) == 2 && word[0] == '-' && len(arg) > 1 && len(arg) < 6 && arg[0] == '-' && arg[1] != '-':
		return strings.Contains(arg[1:], word[1:])
	}
	ok, _ := path.Match(strings.ReplaceAll(word, "/", "\x00"), strings.ReplaceAll(arg, "/", "\x00"))
	return ok
}

// Variable hands the hook's rules to a confined agent, which cannot read the copy.
const Variable = "STEER_RULES"

func hookCopy(repo *git.Repo) string { return repo.Private("hooks", "rules.json") }

// Publish leaves the rules where the hook finds them without opening the store.
func Publish(repo *git.Repo, rules []Rule) error {
	rules = slices.DeleteFunc(slices.Clone(rules), func(r Rule) bool { return r.Form == Finding || r.Form == Prose })
	data, _ := json.Marshal(rules) // only strings
	if len(rules) == 0 {
		data = nil
	}
	if string(data) == Published(repo) {
		return nil
	}
	return disk.WriteCache(hookCopy(repo), data)
}

// Published returns what Publish left, as the value of Variable.
func Published(repo *git.Repo) string {
	data, _ := os.ReadFile(hookCopy(repo)) // there may be none
	return string(data)
}

// ForHook returns the rules that the hook enforces.
func ForHook(repo *git.Repo) (rules []Rule) {
	data, given := os.LookupEnv(Variable)
	if !given {
		data = Published(repo)
	}
	if data != "" {
		_ = json.Unmarshal([]byte(data), &rules) // a copy cut short holds none, and is written again
	}
	return rules
}
