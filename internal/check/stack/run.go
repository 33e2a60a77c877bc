package stack

import (
	"embed"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"steersman/internal/check/source"
	"steersman/internal/evidence"
	"steersman/internal/policy"
	"steersman/internal/text"
)

//go:embed tools
var tools embed.FS

// Run is where and how a project's commands are run once. Its paths are absolute.
type Run struct {
	Project
	Top   string // the export
	Out   string // an empty folder, for reports
	Tools string // a folder that WriteTools filled
	// Cover names the files to measure, and Only the tests to run if not all.
	// An entry of Only with no Name is a whole suite. More tests may run.
	Cover []string
	Only  []evidence.Test
}

// WriteTools fills dir with the reporters that steer gives to test runners.
func WriteTools(dir string) error {
	files, _ := fs.Sub(tools, "tools")
	return errors.Join(os.CopyFS(dir, files), os.Chmod(filepath.Join(dir, "go"), 0o755), os.Chmod(filepath.Join(dir, "shim", "node"), 0o755))
}

// Folder returns the project's folder in the export.
func (r Run) Folder() string { return filepath.Join(r.Top, r.Dir) }

func (r Run) uses(language source.Language) bool { return slices.Contains(r.Languages, language) }

// Shell returns the script that runs command; with reporting set, runners that
// it starts report to steer.
func (r Run) Shell(command string, reporting bool) string {
	var script strings.Builder
	set := func(name, value string) { script.WriteString("export " + name + "=" + quote(value) + "\n") }
	prepend := func(name, value, separator string) {
		script.WriteString("export " + name + "=" + quote(value) + `"${` + name + ":+" + separator + "$" + name + "}\"\n")
	}
	set("STEER_REPORT", filepath.Join(r.Out, "report"))
	set("STEER_COVERAGE", filepath.Join(r.Out, "coverage"))
	if r.Stack == "rust" || r.Custom {
		script.WriteString(`[ -z "$STEER_CACHE" ] || export CARGO_TARGET_DIR="$STEER_CACHE/target"` + "\n")
	}
	if r.uses(source.Python) || r.Language() == source.Python {
		for _, venv := range slices.Backward(slices.Concat(upward(r.Dir, ".venv"), upward(r.Dir, "venv"))) {
			script.WriteString("[ ! -d " + quote(filepath.Join(r.Top, venv, "bin")) + " ] || ")
			prepend("PATH", filepath.Join(r.Top, venv, "bin"), ":")
		}
		// An editable install points at the user's files; these come first.
		for _, dir := range append(slices.Clone(r.Imports), r.Dir) {
			if _, err := os.Stat(filepath.Join(r.Top, dir, "src", "__init__.py")); err != nil {
				prepend("PYTHONPATH", filepath.Join(r.Top, dir, "src"), ":")
			}
			prepend("PYTHONPATH", filepath.Join(r.Top, dir), ":")
		}
	}
	if command == pythonSyntax {
		set("STEER_TOOLS", r.Tools)
		set("STEER_PY_FILES", asJSON(r.changed(source.Python)))
	}
	if !reporting || len(r.Languages) == 0 {
		return script.String() + command
	}
	if r.Custom || r.Stack != "go" {
		set("STEER_RESULTS", r.Out)
	}
	if r.uses(source.Go) {
		if packages := r.goCover(); packages != "" {
			set("STEER_GO_COVER", packages)
		}
		if r.Custom {
			prepend("PATH", r.Tools, ":")
		}
	}
	if r.uses(source.Python) {
		prepend("PYTHONPATH", r.Tools, ":")
		prepend("PYTEST_PLUGINS", "steer_report", ",")
		if files := r.covering(source.Python); len(files) > 0 {
			set("STEER_PY_COVER", asJSON([]any{r.Out, files}))
		}
	}
	if r.uses(source.JavaScript) {
		script.WriteString("export STEER_NODE_OPTIONS=\"$NODE_OPTIONS\"\n")
		set("STEER_NODE", r.nodeSettings())
		options := "--require " + asJSON(filepath.Join(r.Tools, "preload.cjs")) + " --test-reporter " + asJSON(filepath.Join(r.Tools, "reporter.cjs"))
		// Node wants a destination for every reporter, once there are two.
		for range 1 + max(0, strings.Count(r.Script+command, "--test-reporter")-2*strings.Count(r.Script+command, "--test-reporter-destination")) {
			options += " --test-reporter-destination stdout"
		}
		prepend("NODE_OPTIONS", options, " ")
		if r.Custom || r.SetsOptions {
			set("STEER_NODE_ADDED", options)
			prepend("PATH", filepath.Join(r.Tools, "shim"), ":")
		}
	}
	return script.String() + command
}

// covering returns the files of a language that the test command itself is to measure.
func (r Run) covering(language source.Language) []string {
	if r.Coverage != "" {
		return nil
	}
	return r.changed(language)
}

func (r Run) changed(language source.Language) (files []string) {
	for _, file := range r.Cover {
		if source.LanguageOf(file) == language {
			files = append(files, filepath.Join(r.Top, file))
		}
	}
	return files
}

// Lints reports whether the lint has anything to look at.
func (r Run) Lints() bool { return r.Lint != pythonSyntax || len(r.changed(source.Python)) > 0 }

// Measures reports whether the tests of p can be asked for coverage.
func (p Project) Measures() bool { return p.Coverage != policy.None && p.Test != "" }

func (r Run) goCover() string {
	var packages []string
	for _, file := range r.covering(source.Go) {
		dir, best, pkg := path.Dir(r.relative(file)), "", ""
		for module, root := range r.Modules {
			if Within(dir, root) && (pkg == "" || best == "." || len(root) > len(best) && root != ".") {
				inner, _ := filepath.Rel(root, dir)
				best, pkg = root, path.Join(module, filepath.ToSlash(inner))
			}
		}
		if pkg != "" && !slices.Contains(packages, pkg) {
			packages = append(packages, pkg)
		}
	}
	return strings.Join(packages, ",")
}

func (r Run) nodeSettings() string {
	settings := map[string]any{"cover": r.covering(source.JavaScript)}
	if suites, names := r.only(); len(suites) > 0 {
		for i, suite := range suites {
			suites[i] = filepath.Join(r.Folder(), suite)
		}
		for i, name := range names {
			titles := strings.Split(name, " > ")
			names[i] = regexp.QuoteMeta(titles[len(titles)-1])
		}
		settings["files"], settings["pattern"] = suites, strings.Join(names, "|")
	}
	return asJSON(settings)
}

// Past this, a selection is too long for a command line, and saves little.
const mostSelected = 100

// only returns the selected suites, from the project's folder, and the names
// of the selected tests unless a whole suite is wanted.
func (r Run) only() (suites, names []string) {
	if r.Custom || len(r.Only) > mostSelected {
		return nil, nil
	}
	for _, t := range r.Only {
		if !Within(t.Suite, r.Dir) && r.Stack != "rust" && r.Stack != "maven" || t.Suite == "" {
			return nil, nil
		}
		suites, names = append(suites, strings.TrimPrefix(t.Suite, r.Dir+"/")), append(names, t.Name)
	}
	if slices.Contains(names, "") {
		names = nil
	}
	slices.Sort(suites)
	slices.Sort(names)
	return slices.Compact(suites), slices.Compact(names)
}

// TestCommand returns the test command, narrowed and measuring as far as it can.
func (r Run) TestCommand() string {
	suites, names := r.only()
	each := func(items []string, before, after string) (words string) {
		for _, item := range items {
			words += " " + quote(before+item+after)
		}
		return words
	}
	switch command := r.Test; {
	case r.Custom:
	case r.Stack == "go":
		if r.goCover() != "" {
			command += ` -coverpkg="$STEER_GO_COVER" -coverprofile="$STEER_COVERAGE"`
		}
		if len(names) > 0 {
			command += " -run " + quote("^("+strings.Join(names, "|")+")$")
		}
		if len(suites) == 0 {
			return command + " ./..."
		}
		return command + each(suites, "./", "")
	case r.Stack == "pytest" && len(names) > 0:
		for i, name := range names {
			names[i] = name[strings.LastIndexByte(name, ':')+1:]
		}
		return command + " -k " + quote(strings.Join(names, " or ")) + each(suites, "./", "")
	case r.Stack == "pytest":
		return command + each(suites, "./", "")
	case r.Stack == "unittest":
		for _, name := range names {
			command += " -k " + quote("*."+strings.ReplaceAll(name, "::", "."))
		}
		return command
	case r.Stack == "node" && len(suites) > 0 && (r.Script == "node --test" || command == "node --test"):
		return "node --test" + each(suites, "./", "")
	case r.Stack == "rust" && len(names) > 0 && !strings.Contains(strings.Join(names, ""), " "):
		return command + " --" + each(names, "", "")
	case r.Stack == "maven" && len(suites) > 0:
		return command + " -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false -Dtest=" + quote(strings.Join(suites, ","))
	}
	return r.Test
}

// quote makes s one word of a shell command.
func quote(s string) string {
	if s != "" && strings.Trim(strings.ToLower(s), "abcdefghijklmnopqrstuvwxyz0123456789_./,:-") == "" {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

func asJSON(value any) string { return strings.TrimSpace(text.JSON(value, "")) }
