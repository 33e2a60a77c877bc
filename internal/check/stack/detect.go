// Package stack finds the projects of a tree, and knows how to run the tests
// of each and read what they report.
package stack

import (
	"cmp"
	"iter"
	"path"
	"slices"
	"strings"

	"steersman/internal/check/source"
	"steersman/internal/git"
	"steersman/internal/policy"
)

// Project is a folder with its commands, detected or given. An empty command is not run.
type Project struct {
	policy.Commands
	Dir string
	// Inert names the commands that only compile: no code of the project runs in them.
	Inert []string `json:",omitempty"`
	// Custom is set if the test command is the project's own, and so cannot be narrowed.
	Custom bool `json:",omitempty"`
	// Languages are those whose runners are made to report to steer.
	Languages   []source.Language `json:",omitempty"`
	Modules     map[string]string `json:",omitempty"` // the folder of each Go module
	Script      string            `json:",omitempty"` // what `npm test` runs
	SetsOptions bool              `json:",omitempty"` // one of its scripts sets NODE_OPTIONS
	Imports     []string          `json:",omitempty"` // the other Python projects, which may be installed beside it
	Needs       []string          `json:",omitempty"` // dependency folders that it may have
}

// Tree is the files to look at.
type Tree struct {
	Files     map[string]git.Entry
	Landmarks []string // sorted
	Read      func(file string) string
	// Host is the checkout whose dependency folders will be lent.
	Host string
}

// survey is the few files of a tree that say what it is.
type survey struct {
	Tree
	markers map[string][]string          // the folders that hold a file of each name
	tests   map[source.Language][]string // test files, sorted
}

var markers = []string{"go.mod", "package.json", "Cargo.toml", "pom.xml", "Makefile", "pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini"}

// Landmarks returns those of the files that Detect goes by: manifests, and tests that need none.
func Landmarks(files iter.Seq[string]) (found []string) {
	for file := range files {
		name, language := path.Base(file), source.LanguageOf(file)
		test := (language == source.JavaScript || language == source.Python && strings.Contains(name, "test")) && source.KindOf(file) == source.Tests
		if (test || slices.Contains(markers, name)) && !strings.HasPrefix(file, ".") && !strings.Contains(file, "/.") &&
			!source.Under(file, "node_modules", "vendor", "third_party", "testdata", "fixtures", "__fixtures__", "site-packages") {
			found = append(found, file)
		}
	}
	return found
}

func newSurvey(t Tree) *survey {
	s := &survey{t, map[string][]string{}, map[source.Language][]string{}}
	for _, file := range t.Landmarks {
		if name, language := path.Base(file), source.LanguageOf(file); slices.Contains(markers, name) {
			s.markers[name] = append(s.markers[name], path.Dir(file))
		} else {
			s.tests[language] = append(s.tests[language], file)
		}
	}
	return s
}

func (s *survey) has(dir string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return !s.Files[path.Join(dir, name)].Absent() })
}

// Within reports whether file is dir or lies under it.
func Within(file, dir string) bool {
	return dir == "." || strings.HasPrefix(file, dir) && (len(file) == len(dir) || file[len(dir)] == '/')
}

// Detect returns the projects that the policy names or, with none, those in the tree.
func Detect(t Tree, checks policy.Checks) []Project {
	s := newSurvey(t)
	found := slices.Concat(s.goProjects(), s.rustProjects(), s.mavenProjects(), s.pythonProjects(), s.nodeProjects())
	if !slices.ContainsFunc(found, func(p Project) bool { return p.Test != "" }) {
		found = append(s.makeProject(), found...)
	}
	slices.SortStableFunc(found, func(a, b Project) int { return cmp.Compare(len(a.Dir), len(b.Dir)) })
	given := checks.Projects
	if checks.Test != "" || checks.Stack != "" {
		given = []policy.Project{{Dir: ".", Commands: checks.Commands}}
	}
	if len(given) > 0 {
		projects := make([]Project, len(given))
		for i, g := range given {
			projects[i] = s.configured(path.Clean(g.Dir), g.Commands, found)
		}
		return projects
	}
	// Other commands at the top amend what was found. Every project needs the setup.
	setup := checks.Setup
	if checks.Setup = ""; checks.Commands != (policy.Commands{}) && (len(found) == 0 || found[0].Dir != ".") {
		found = append([]Project{{Dir: "."}}, found...)
	}
	for i, p := range found {
		amended := policy.Commands{}
		if i == 0 {
			amended = checks.Commands
		}
		if amended.Setup = setup; setup != "" && setup != policy.None && p.Dir != "." {
			amended.Setup = "cd " + strings.Repeat("../", strings.Count(p.Dir, "/")+1) + " && " + setup
		}
		found[i] = s.amend(p, amended)
	}
	return found
}

// configured fills in what the policy leaves out from what was found in dir.
func (s *survey) configured(dir string, given policy.Commands, found []Project) Project {
	given.Stack, given.Report = strings.ToLower(given.Stack), strings.ToLower(given.Report)
	p := Project{Dir: dir}
	if i := slices.IndexFunc(found, func(f Project) bool { return f.Dir == dir }); i >= 0 && given.Stack == "" {
		p = found[i]
	} else if build := s.builders()[given.Stack]; build != nil {
		p = build(dir)
	}
	if given.Test != "" { // it may reach any of the projects there
		for _, f := range found {
			if Within(f.Dir, dir) || Within(dir, f.Dir) {
				p.Languages, p.Needs = append(p.Languages, f.Languages...), append(p.Needs, f.Needs...)
			}
			if f.Language() == source.Python && f.Dir != dir && !slices.Contains(p.Imports, f.Dir) {
				p.Imports = append(p.Imports, f.Dir)
			}
		}
		p.Modules = s.goModules()
	}
	return s.amend(p, given)
}

func (s *survey) builders() map[string]func(dir string) Project {
	return map[string]func(string) Project{
		"go": s.goProject, "rust": s.rustProject, "maven": s.mavenProject, "node": s.nodeProject,
		"pytest":   func(dir string) Project { return s.pythonProject(dir, "pytest", nil) },
		"unittest": func(dir string) Project { return s.pythonProject(dir, "unittest", nil) },
	}
}

func (s *survey) amend(p Project, given policy.Commands) Project {
	for _, c := range []struct {
		name  string
		field *string
		given string
	}{{"setup", &p.Setup, given.Setup}, {"build", &p.Build, given.Build}, {"lint", &p.Lint, given.Lint}, {"test", &p.Test, given.Test}, {"coverage", &p.Coverage, given.Coverage}} {
		if c.given == "" {
			continue
		}
		p.Inert = slices.DeleteFunc(p.Inert, func(name string) bool { return name == c.name })
		if *c.field = strings.TrimSpace(c.given); *c.field == policy.None && c.name != "coverage" {
			*c.field = ""
		}
	}
	if p.Stack == "go" && given.Lint != "" {
		p.Test = strings.Replace(p.Test, " -vet=off", "", 1)
	}
	if given.Test != "" {
		p.Custom, p.Script = true, ""
	}
	if p.Report, p.CoverageFile = given.Report, cmp.Or(given.CoverageFile, p.CoverageFile); given.Report != "" || given.ReportFile != "" {
		p.ReportFile, p.Languages = given.ReportFile, nil
	}
	slices.Sort(p.Languages)
	slices.Sort(p.Needs)
	p.Languages, p.Needs = slices.Compact(p.Languages), slices.Compact(p.Needs)
	if p.Setup != "" { // it installs them
		p.Needs = nil
	}
	return p
}

// Language returns the language that p's stack is for, or "".
func (p Project) Language() source.Language {
	return map[string]source.Language{
		"go": source.Go, "pytest": source.Python, "unittest": source.Python, "node": source.JavaScript, "rust": source.Rust, "maven": source.Java,
	}[p.Stack]
}

// Owner returns the index of the project whose tests answer for a file of code, or -1.
func Owner(projects []Project, file string) int {
	owner, language := -1, source.LanguageOf(file)
	for i, p := range projects {
		fits := p.Language() == language || p.Custom && (p.Stack == "" || slices.Contains(p.Languages, language))
		if language != "" && fits && Within(file, p.Dir) && (owner < 0 || len(p.Dir) > len(projects[owner].Dir) || p.Dir == projects[owner].Dir && projects[owner].Test == "") {
			owner = i
		}
	}
	return owner
}

// upward returns name in dir and in each folder above it.
func upward(dir, name string) []string {
	paths := []string{path.Join(dir, name)}
	for dir != "." {
		dir = path.Dir(dir)
		paths = append(paths, path.Join(dir, name))
	}
	return paths
}
