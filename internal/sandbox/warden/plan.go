// Package warden is the process that stands between steer and a command. It
// is steer's own binary, started again: it builds the confinement that a Plan
// describes, starts the command, holds it to its limits, and kills whatever is
// left when the command ends or steer goes away.
//
// Any program that imports this package can serve as a warden, test binaries
// included.
package warden

import (
	"path/filepath"
	"slices"
	"strings"
)

// Mode is how a warden confines.
type Mode int

// The modes.
const (
	Watch      Mode = iota // not at all
	Namespaces             // new namespaces, Landlock and seccomp
	InPlace                // Landlock and seccomp, and a broker for what they cannot express
)

// Access is what a command may do with a path. Each includes the one before.
type Access int

// The kinds of access.
const (
	Hidden Access = iota
	Read
	Write
)

// Kind says what stands at a rule's path.
type Kind int

// The kinds. Only Namespaces can show anything but the host's own file.
const (
	File    Kind = iota // the host's file or folder
	Device              // may be written, but not changed or removed
	Socket              // may be connected to
	Private             // an empty folder in memory
	Layered             // a folder whose changes are thrown away
)

// Rule gives access to a path, which has no links in it, and all below it.
type Rule struct {
	Path   string
	Access Access
	Kind   Kind
	Source string // the host's path, if it is not Path
}

// View is the file system as a command sees it. The rule with the longest path
// decides, and what no rule covers is hidden.
type View []Rule

// With returns v with r in place of any rule for the same path. It keeps
// parents before their children, and may reuse v's memory.
func (v View) With(r Rule) View {
	i, found := slices.BinarySearchFunc(v, r.Path, func(r Rule, path string) int { return strings.Compare(r.Path, path) })
	if found {
		v[i] = r
		return v
	}
	return slices.Insert(v, i, r)
}

// Rule returns the rule that decides for path.
func (v View) Rule(path string) Rule {
	for _, r := range slices.Backward(v) {
		if Within(path, r.Path) {
			return r
		}
	}
	return Rule{}
}

// At returns the access to the host's own file at path.
func (v View) At(path string) Access {
	if r := v.Rule(path); r.Kind != Private {
		return r.Access
	}
	return Hidden
}

// Narrows reports whether some rule below path gives less than access.
func (v View) Narrows(path string, access Access) bool {
	return slices.ContainsFunc(v, func(r Rule) bool { return r.Access < access && r.Path != path && Within(r.Path, path) })
}

// Within reports whether the clean path is dir or lies below it.
func Within(path, dir string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && (rest == "" || rest[0] == filepath.Separator || dir == string(filepath.Separator))
}

// Link is another name by which the host knows a path of the view.
type Link struct{ Name, Target string }

// Plan is one command, and the world to build for it.
type Plan struct {
	Args      []string // if empty, the warden only builds the world and reports
	Env       []string
	Dir       string
	View      View
	Links     []Link
	Home      string // a folder to make inside the view
	Ports     []int  // the host's loopback ports that the command may reach
	Memory    int64  // 0 for no limit
	Processes int    // 0 for no limit
	Terminal  bool   // stdout is a pseudo-terminal for the command to control
	Nesting   bool   // in Namespaces, the command may mount in namespaces of its own
	Temp      string // a folder to remove at the end
}

// Report is how a command ended. Once it is sent, no process of it is left.
type Report struct {
	Exit             int
	OverMemory       bool
	OverProcesses    bool
	Gaps             []string
	Refused          []string // addresses that the broker did not connect to
	Failure          string   // why the command never started
	Unsupported      bool     // the failure is that this machine forbids the mode
	ProgramIsMissing bool
}
