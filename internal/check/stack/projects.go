package stack

import (
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"steersman/internal/check/source"
	"steersman/internal/disk"
	"steersman/internal/text"
)

func (s *survey) goProjects() (projects []Project) {
	for _, dir := range s.markers["go.mod"] {
		for file := range s.Files { // a module may be there only to pin tools, or to keep Go out of a folder
			if strings.HasSuffix(file, ".go") && Within(file, dir) {
				projects = append(projects, s.goProject(dir))
				break
			}
		}
	}
	return projects
}

func (s *survey) goModules() map[string]string {
	modules := map[string]string{}
	for _, dir := range s.markers["go.mod"] {
		modules[modfile.ModulePath([]byte(s.Read(path.Join(dir, "go.mod"))))] = dir
	}
	return modules
}

func (s *survey) goProject(dir string) Project {
	p := Project{Dir: dir, Inert: []string{"build", "lint"}, Languages: []source.Language{source.Go}, Needs: []string{path.Join(dir, "vendor")}}
	p.Modules = map[string]string{modfile.ModulePath([]byte(s.Read(path.Join(dir, "go.mod")))): dir}
	// Go's own cache of results misses what a test reads through another process.
	p.Stack, p.Build, p.Lint, p.Test = "go", "go build -buildvcs=false -o /dev/null ./...", "go vet ./...", "go test -json -count=1 -vet=off"
	if s.has(dir, ".golangci.yml", ".golangci.yaml", ".golangci.toml", ".golangci.json") && disk.Program("golangci-lint") != "" {
		p.Lint, p.Test, p.Inert = "golangci-lint run", "go test -json -count=1", []string{"build"} // its settings can load plugins
	}
	if tags := makeTags().FindStringSubmatch(s.Read(path.Join(dir, "Makefile"))); tags != nil {
		p.Test += " -tags " + quote(tags[1]+tags[2])
	}
	return p
}

// makeTags finds the build tags in the recipe of a Makefile's test target.
var makeTags = text.Pattern(`(?m)^test:.*\n(?:\t.*\n)*?\t.*\btest\b.* --?tags[= ](?:([\w,.]+)|["']([\w,. ]+)["'])`)

// outermost leaves out the folders that lie in another for which holds is true.
func outermost(dirs []string, holds func(dir string) bool) []string {
	return slices.DeleteFunc(slices.Clone(dirs), func(dir string) bool {
		return slices.ContainsFunc(dirs, func(outer string) bool { return outer != dir && Within(dir, outer) && holds(outer) })
	})
}

func (s *survey) rustProjects() (projects []Project) {
	workspace := func(dir string) bool { return strings.Contains(s.Read(path.Join(dir, "Cargo.toml")), "[workspace") }
	for _, dir := range outermost(s.markers["Cargo.toml"], workspace) {
		projects = append(projects, s.rustProject(dir))
	}
	return projects
}

func (s *survey) rustProject(dir string) Project {
	p := Project{Dir: dir}
	p.Stack, p.Build, p.Test = "rust", "cargo build --workspace", "cargo test --workspace --no-fail-fast"
	if disk.Program("cargo-clippy") != "" {
		p.Lint = "cargo clippy --workspace --all-targets -- -D warnings"
	}
	if disk.Program("cargo-llvm-cov") != "" {
		p.Coverage = `cargo llvm-cov --workspace --ignore-run-fail --lcov --output-path "$STEER_COVERAGE"`
	}
	return p
}

func (s *survey) mavenProjects() (projects []Project) {
	for _, dir := range outermost(s.markers["pom.xml"], func(string) bool { return true }) {
		projects = append(projects, s.mavenProject(dir))
	}
	return projects
}

func (s *survey) mavenProject(dir string) Project {
	p := Project{Dir: dir}
	// One run of Maven compiles and tests; a second would mostly repeat its start-up.
	p.Stack, p.Test = "maven", "mvn --batch-mode --fail-at-end test"
	p.ReportFile, p.CoverageFile = "**/target/*-reports/TEST-*.xml", "**/target/site/jacoco/jacoco.xml"
	return p
}

func (s *survey) pythonProjects() (projects []Project) {
	var dirs []string
	for _, name := range []string{"pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini"} {
		dirs = append(dirs, s.markers[name]...)
	}
	slices.Sort(dirs)
	dirs = slices.DeleteFunc(slices.Compact(dirs), func(dir string) bool { return source.Under(dir+"/", "test", "tests") })
	if len(s.testsOf(".", source.Python, dirs)) > 0 && !slices.Contains(dirs, ".") {
		dirs = append(dirs, ".")
	}
	for _, dir := range dirs {
		projects = append(projects, s.pythonProject(dir, "", dirs))
	}
	return projects
}

// testsOf returns the test files under dir that belong to none of the other folders within it.
func (s *survey) testsOf(dir string, language source.Language, others []string) []string {
	return slices.DeleteFunc(slices.Clone(s.tests[language]), func(file string) bool {
		return !Within(file, dir) || slices.ContainsFunc(others, func(other string) bool { return !Within(dir, other) && Within(file, other) })
	})
}

// pythonSyntax is the lint of a Python project that has no other.
const pythonSyntax = `python3 -IS "$STEER_TOOLS/parses.py"`

func (s *survey) pythonProject(dir, runner string, others []string) Project {
	p := Project{Dir: dir, Languages: []source.Language{source.Python}, Needs: slices.Concat(upward(dir, ".venv"), upward(dir, "venv"))}
	tests, settings := s.testsOf(dir, source.Python, others), ""
	for _, name := range []string{"pyproject.toml", "setup.cfg", "tox.ini"} {
		settings += s.Read(path.Join(dir, name))
	}
	installed := func(program string) (inVenv, anywhere bool) {
		inVenv = slices.ContainsFunc(p.Needs, func(venv string) bool {
			_, err := os.Stat(filepath.Join(s.Host, venv, "bin", program))
			return err == nil
		})
		return inVenv, inVenv || disk.Program(program) != ""
	}
	p.Imports = slices.DeleteFunc(slices.Clone(others), func(other string) bool { return other == dir })
	_, hasPytest := installed("pytest")
	p.Lint = pythonSyntax
	if _, ruff := installed("ruff"); ruff && (strings.Contains(settings, "[tool.ruff") || s.has(dir, "ruff.toml", ".ruff.toml")) {
		p.Lint = "ruff check --output-format concise ."
	}
	if p.Stack = runner; runner == "" {
		p.Stack = "pytest"
		if !hasPytest && !strings.Contains(settings, "pytest") && !s.has(dir, "pytest.ini", "conftest.py", "tests/conftest.py") && s.allUnittest(tests) {
			p.Stack = "unittest"
		}
	}
	if len(tests) == 0 && runner == "" {
		return p
	}
	if p.Stack == "unittest" {
		p.Test = "python3 -m unittest discover"
		var starts []string // discovery enters only packages
		for _, file := range tests {
			start := path.Dir(file)
			for start != dir && s.has(start, "__init__.py") {
				start = path.Dir(start)
			}
			if start, _ = filepath.Rel(dir, start); strings.HasPrefix(path.Base(file), "test") && !slices.Contains(starts, quote(start)) {
				starts = append(starts, quote(start))
			}
		}
		if len(starts) == 1 {
			p.Test += " -s " + starts[0]
		} else if len(starts) > 1 {
			p.Test, p.Custom = "for d in "+strings.Join(starts, " ")+`; do `+p.Test+` -s "$d" || s=1; done; exit $s`, true
		}
		return p
	}
	venv, _ := installed("python")
	if p.Test = "python3 -m pytest"; !venv && disk.Program("pytest") != "" {
		p.Test = "pytest"
	}
	p.Test += " --continue-on-collection-errors"
	for _, other := range others {
		if other != dir && Within(other, dir) {
			p.Test += " --ignore " + quote(strings.TrimPrefix(other, dir+"/"))
		}
	}
	return p
}

// allUnittest reports whether a sample of the files shows only tests that unittest can find.
func (s *survey) allUnittest(tests []string) bool {
	found := false
	for _, file := range tests[:min(len(tests), 8)] {
		code := "\n" + s.Read(file)
		if strings.Contains(code, "import pytest") || strings.Contains(code, "def test") && !strings.Contains(code, "TestCase") && !strings.Contains(code, "self.assert") || strings.Contains(code, "\ndef test") || !strings.HasPrefix(path.Base(file), "test") && strings.Contains(code, "def test") {
			return false
		}
		found = found || strings.Contains(code, "unittest")
	}
	return found
}

type manifest struct {
	Scripts    map[string]string
	Workspaces any
}

func (s *survey) manifest(dir string) (m manifest) {
	// npm names a file that it cannot read better than we could.
	if text := strings.TrimPrefix(s.Read(path.Join(dir, "package.json")), "\ufeff"); text != "" && !json.Valid([]byte(text)) {
		m.Scripts = map[string]string{"test": "?"}
	} else if _ = json.Unmarshal([]byte(text), &m); strings.Contains(m.Scripts["test"], "no test specified") {
		delete(m.Scripts, "test")
	}
	return m
}

func (s *survey) nodeProjects() (projects []Project) {
	dirs := slices.DeleteFunc(slices.Clone(s.markers["package.json"]), func(dir string) bool { return source.Under(dir+"/", "test", "tests", "__tests__") })
	dirs = outermost(dirs, func(dir string) bool {
		m := s.manifest(dir)
		return m.Scripts["test"] != "" && (m.Workspaces != nil || s.has(dir, "pnpm-workspace.yaml"))
	})
	if loose := s.testsOf(".", source.JavaScript, dirs); !slices.Contains(dirs, ".") && len(loose) > 0 && strings.Contains(s.Read(loose[0]), "node:test") {
		dirs = append(dirs, ".")
	}
	for _, dir := range dirs {
		p := s.nodeProject(dir)
		if p.Script == "" && len(s.testsOf(dir, source.JavaScript, dirs)) == 0 {
			p.Test = ""
		}
		// A bare package.json, such as one that only sets the module type, is part of the project around it.
		if p.Test+p.Build+p.Lint != "" || !slices.ContainsFunc(dirs, func(outer string) bool { return outer != dir && Within(dir, outer) }) {
			projects = append(projects, p)
		}
	}
	return projects
}

func (s *survey) nodeProject(dir string) Project {
	p := Project{Dir: dir, Languages: []source.Language{source.JavaScript}, Needs: upward(dir, "node_modules")}
	for _, inner := range s.markers["package.json"] {
		if Within(inner, dir) {
			p.Needs = append(p.Needs, path.Join(inner, "node_modules"))
		}
	}
	manager, scripts := "npm", s.manifest(dir).Scripts
	for _, m := range [][2]string{{"pnpm", "pnpm-lock.yaml"}, {"yarn", "yarn.lock"}} {
		if s.has(".", upward(dir, m[1])...) && disk.Program(m[0]) != "" {
			manager = m[0]
		}
	}
	script := func(name string) string {
		if scripts[name] == "" {
			return ""
		}
		return manager + " run " + name
	}
	p.Stack, p.Build, p.Lint, p.Test, p.Script = "node", script("build"), script("lint"), script("test"), scripts["test"]
	text := s.Read(path.Join(dir, "package.json"))
	switch p.SetsOptions = strings.Contains(text, "NODE_OPTIONS"); {
	case p.Test != "":
	case strings.Contains(text, `"vitest"`):
		p.Test = "npx --no-install vitest run"
	case strings.Contains(text, `"jest"`):
		p.Test = "npx --no-install jest"
	default:
		p.Test = "node --test"
	}
	return p
}

func (s *survey) makeProject() []Project {
	makefile := "\n" + s.Read("Makefile")
	target := func(name string) string {
		if !strings.Contains(makefile, "\n"+name+":") {
			return ""
		}
		return "make " + name
	}
	p := Project{Dir: ".", Custom: true}
	if p.Build, p.Lint, p.Test = target("build"), target("lint"), target("test"); p.Test == "" {
		return nil
	}
	return []Project{p}
}
