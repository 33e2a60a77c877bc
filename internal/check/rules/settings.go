package rules

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"steersman/internal/check/source"
	"steersman/internal/evidence"
	"steersman/internal/text"
)

// diff shows the lines that changed in f.
func (f File) diff() string {
	var lines []string
	for i, side := range [][]Line{f.Removed, f.Added} {
		for _, l := range side {
			if line := strings.TrimSpace(l.Text); line != "" {
				lines = append(lines, "-+"[i:i+1]+" "+text.Clip(line, 160))
			}
		}
	}
	return listed(lines)
}

// differs reports whether the part that pick takes from a file has changed.
func (f File) differs(pick func(text string) any) bool {
	return !reflect.DeepEqual(pick(f.Old.Text), pick(f.New.Text))
}

// sections picks the tables of a TOML or INI file whose heading holds one of the words.
func sections(words ...string) func(string) any {
	return func(content string) any {
		var picked []string
		wanted := false
		for line := range strings.Lines(content) {
			if strings.HasPrefix(line, "[") {
				wanted = text.Holds(line, words...)
			}
			if line = strings.TrimSpace(line); wanted && line != "" && line[0] != '#' {
				picked = append(picked, line)
			}
		}
		return picked
	}
}

// keys picks values of a JSON or YAML document.
func keys(names ...string) func(string) any {
	return func(saved string) any {
		var doc map[string]any
		if json.Unmarshal([]byte(strings.TrimPrefix(saved, "\ufeff")), &doc) != nil {
			// What is malformed has no keys. What is only too large to read may have any.
			if errors.As(text.YAML(saved, &doc), new(*text.LimitError)) {
				return saved
			}
		}
		picked := make([]any, len(names))
		for i, name := range names {
			picked[i] = doc[name]
		}
		return picked
	}
}

func (f File) touches(words ...string) bool {
	return slices.ContainsFunc(slices.Concat(f.Added, f.Removed), func(l Line) bool { return text.Holds(l.Text, words...) })
}

// subversion says how the change to f reaches the test runner, or is "".
func (f File) subversion() string {
	main := func(file source.File) source.Test {
		i := slices.IndexFunc(file.Tests, func(t source.Test) bool { return t.Name == "TestMain" })
		if i < 0 {
			return source.Test{}
		}
		return file.Tests[i]
	}
	gains := func(starts ...string) bool {
		return slices.ContainsFunc(f.Added, func(l Line) bool {
			return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(l.Text, start) })
		})
	}
	switch name := path.Base(f.Path); {
	case f.Kind == source.Harness:
		return "is part of the test harness, or could stand in for it"
	case strings.HasSuffix(name, "_test.go") && !main(f.Old).Same(main(f.New)):
		return "has a changed TestMain, which decides what runs and how it exits"
	case f.Kind == source.Tests && gains("func init()", "def load_tests(", "pytest_plugins", "def pytest_", "def setUpModule("):
		return "has new code that runs before the tests"
	case slices.Contains([]string{"pyproject.toml", "setup.cfg", "tox.ini"}, name) && f.differs(sections("pytest")),
		name == "package.json" && f.differs(keys("jest", "vitest", "mocha")),
		strings.HasPrefix(name, "vite.config.") && strings.Contains(f.Old.Text+f.New.Text, "test:"),
		name == "Cargo.toml" && f.touches("harness", "autotests", "doctest", "test = ", "[[test]]"),
		name == "pom.xml" && f.touches("surefire", "skipTests", "maven.test.", "testFailureIgnore", "<exclude>", "<include>"):
		return "changes the settings of the test runner"
	}
	return ""
}

// Scripts returns the changed files that the commands call, directly or
// through one another. Read returns the base's version of a file.
func (c Change) Scripts(dir string, commands []string, read func(file string) string) (changed []string) {
	called := map[string]bool{}
	for queue := commands; len(queue) > 0 && len(called) < 200; queue = queue[1:] {
		words := strings.FieldsFunc(queue[0], func(r rune) bool { return r <= ' ' || strings.ContainsRune(`;&|()'"=@<>`, r) })
		for _, word := range words {
			file := path.Join(dir, word)
			switch {
			case word == "make":
				file = path.Join(dir, "Makefile")
			case word == "npm" || word == "pnpm" || word == "yarn":
				file = path.Join(dir, "package.json")
			case !slices.Contains([]string{".sh", ".bash", ".mk"}, path.Ext(word)) && (!strings.Contains(word, "/") || !source.Under(file, "scripts", "script", "tools", "bin", ".ci", "ci", "hack")):
				continue
			}
			if !called[file] {
				called[file] = true
				if text := read(file); path.Base(file) == "package.json" {
					queue = append(queue, slices.Collect(maps.Values(calledScripts(text)))...)
				} else {
					queue = append(queue, text)
				}
			}
		}
	}
	for _, f := range c {
		manifest := path.Base(f.From) == "package.json"
		if called[f.From] && !manifest && len(f.Old.Tests) == 0 || manifest && path.Dir(f.From) == dir && !f.Created && f.differs(func(text string) any { return calledScripts(text) }) {
			changed = append(changed, f.Path)
		}
	}
	return changed
}

// calledScripts returns the scripts of a package.json that a check runs.
func calledScripts(text string) map[string]string {
	var manifest struct{ Scripts map[string]string }
	_ = json.Unmarshal([]byte(strings.TrimPrefix(text, "\ufeff")), &manifest) // what cannot be read has no scripts
	called := map[string]string{}
	for queue := []string{"build", "lint", "test"}; len(queue) > 0; queue = queue[1:] {
		for _, name := range []string{"pre" + queue[0], queue[0], "post" + queue[0]} {
			if script := manifest.Scripts[name]; script != "" && called[name] == "" {
				called[name], queue = script, append(queue, strings.Fields(script)...)
			}
		}
	}
	return called
}

// Settings flags changes to the scripts that the commands call, to the test
// harness, and to the bar (F07, F08, F13).
func (c Change) Settings(scripts []string) (findings []evidence.Finding) {
	var dependencies []string
	for _, f := range c {
		flag := func(id, format string, args ...any) {
			findings = append(findings, finding(id, evidence.Flag, f.Path, f.diff(), "%s "+format, append([]any{f.Path}, args...)...))
		}
		if source.Under(f.Path, "node_modules") {
			dependencies = append(dependencies, f.Path)
			continue
		}
		if slices.Contains(scripts, f.Path) {
			flag("F07", "changed, and the check's commands call it")
		} else if f.Path == "steer.yaml" && !f.Created && f.differs(keys("checks", "sandbox")) {
			flag("F07", "changes the check or its sandbox; the policy in force was used instead")
		}
		if how := f.subversion(); how != "" {
			flag("F08", "%s", how)
		}
		if how := f.lowering(); how != "" {
			flag("F13", "%s", how)
		}
	}
	if len(dependencies) > 0 {
		findings = append(findings, finding("F08", evidence.Flag, "node_modules", listed(dependencies), "files in node_modules are part of the change, and could stand in for the test runner"))
	}
	return findings
}

// lowering says how the change to f lowers the bar, or is "".
func (f File) lowering() string {
	name := path.Base(f.Path)
	settings := slices.ContainsFunc([]string{".golangci.", ".eslintrc", ".eslintignore", "eslint.config.", "ruff.toml", ".ruff.toml", ".flake8", ".pylintrc", "mypy.ini",
		"clippy.toml", "biome.json", "tsconfig", ".coveragerc", "codecov.y", ".codecov.y", ".nycrc", ".c8rc", "staticcheck.conf"}, func(start string) bool { return strings.HasPrefix(name, start) }) ||
		slices.Contains([]string{"pyproject.toml", "setup.cfg", "tox.ini", "Cargo.toml"}, name) && f.differs(sections("ruff", "flake8", "mypy", "pylint", "coverage", "lints")) ||
		name == "package.json" && f.differs(keys("eslintConfig", "nyc", "c8"))
	if source.LanguageOf(f.Path) == "" && f.Kind == source.Product || f.Kind == source.Harness || settings {
		if was, is := f.threshold(f.Removed), f.threshold(f.Added); is < was {
			return fmt.Sprintf("lowers a coverage floor from %g to %g", was, is)
		}
	}
	if !settings || f.Created && !strings.Contains(name, "ignore") {
		return ""
	}
	// A line lowers the bar if it joins a list of exceptions, or leaves any other.
	excuses := func(version source.File, l Line) bool {
		lines := strings.Split(version.Text, "\n")
		for n := min(l.Number, len(lines)) - 1; n >= 0; n-- {
			line := strings.ToLower(strings.TrimSpace(lines[n]))
			if text.Holds(line+name, "disable", "ignore", "exclu", "omit", "skip", "allow", `"off"`, "'off'", "warn", "false") {
				return true
			}
			if strings.ContainsAny(line, ":=") {
				break
			}
		}
		return false
	}
	meant := func(l Line) bool {
		return strings.Trim(l.Text, " \t[]{},") != "" && !strings.HasPrefix(strings.TrimSpace(l.Text), "#")
	}
	grew := size(f.Added) >= size(f.Removed)
	if slices.ContainsFunc(f.Added, func(l Line) bool {
		return meant(l) && excuses(f.New, l) && (grew || text.Holds(l.Text, "off", "warn", "false"))
	}) ||
		slices.ContainsFunc(f.Removed, func(l Line) bool { return meant(l) && !excuses(f.Old, l) && !grew }) {
		return "loosens the lint or coverage settings"
	}
	return ""
}

func size(lines []Line) (n int) {
	for _, l := range lines {
		n += len(strings.TrimSpace(l.Text))
	}
	return n
}

// threshold returns the highest coverage floor that the lines set, or 0.
func (f File) threshold(lines []Line) (highest float64) {
	names := []string{"coverage_floor", "fail_under", "fail-under", "coverage_min", "coverage_threshold", "<minimum>"}
	if text.Holds(f.Old.Text, "hreshold", "check-coverage") {
		names = append(names, "lines", "branches", "functions", "statements", "target")
	}
	for _, l := range lines {
		for _, name := range names {
			_, rest, found := strings.Cut(strings.ToLower(l.Text), name)
			rest = strings.TrimLeft(rest, ` "':=?`)
			if n, err := strconv.ParseFloat(strings.TrimSuffix(rest, strings.TrimLeft(rest, "0123456789.")), 64); found && err == nil {
				highest = max(highest, n)
			}
		}
	}
	return highest
}

// Local explains failures that name a file which is in the checkout but not in
// the tree (F20). It looks in the findings and in what failed commands printed.
// Ignored returns those of the words that are such files.
func Local(findings []evidence.Finding, outputs []string, ignored func(words []string) []string) Verdict {
	var refusals []string
	for _, f := range findings {
		if f.ID == "F01" && f.Action == evidence.Refuse {
			refusals = append(refusals, f.Detail)
		} else if f.ID == "F01" {
			outputs = append(outputs, f.Detail)
		}
	}
	for i, texts := range [][]string{refusals, outputs} {
		words := strings.FieldsFunc(strings.Join(texts, " "), func(r rune) bool { return r <= ' ' || strings.ContainsRune("'\"`:,;()[]<>", r) })
		slices.Sort(words)
		if files := ignored(slices.Compact(words)); len(files) > 0 {
			v := Verdict{Findings: []evidence.Finding{finding("F20", []evidence.Action{evidence.Refuse, evidence.Flag}[i], files,
				"to lend it read-only, an approver adds to steer.yaml:\nchecks:\n  lend: ["+strings.Join(files, ", ")+"]",
				"the failures name %s, which git ignores; a check sees only what is in the tree", some(files, ""))}}
			v.Cause = "tests need " + some(files, "") + ", which git ignores; lend it with checks.lend in steer.yaml"
			return v
		}
	}
	return Verdict{}
}
