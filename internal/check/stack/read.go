package stack

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"steersman/internal/check/report"
	"steersman/internal/check/source"
	"steersman/internal/text"
)

// Commands write what is read here, so a link must not lead out of their
// folders, a pipe must not be waited on, and size has a limit.
const largestReport = 512 << 20

// files returns the content of the regular files under dir that match pattern,
// oldest first, and an error if one is left out for its size. In a pattern, a
// leading **/ stands for any folders.
func files(dir, pattern string) (names []string, contents [][]byte, tooLarge error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, nil, nil
	}
	defer root.Close()
	written := map[string]time.Time{}
	for _, name := range matching(root, pattern) {
		switch info, err := root.Stat(name); {
		case err != nil || !info.Mode().IsRegular():
		case info.Size() > largestReport:
			tooLarge = fmt.Errorf("%s is larger than the limit of %d MiB", name, largestReport>>20)
		default:
			names, written[name] = append(names, name), info.ModTime()
		}
	}
	slices.SortStableFunc(names, func(a, b string) int { return written[a].Compare(written[b]) })
	for _, name := range names {
		data, _ := root.ReadFile(name) // one that cannot be read reports nothing
		contents = append(contents, data)
	}
	return names, contents, tooLarge
}

func matching(root *os.Root, pattern string) (names []string) {
	start, rest, deep := strings.Cut(path.Clean(pattern), "**/")
	if !deep {
		names, _ = fs.Glob(root.FS(), start)
		return names
	}
	_ = fs.WalkDir(root.FS(), path.Clean(start), func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() == ".git" || entry.Name() == "node_modules" {
			return fs.SkipDir
		}
		parts := strings.Split(name, "/")
		if ok, _ := path.Match(rest, path.Join(parts[max(0, len(parts)-1-strings.Count(rest, "/")):]...)); ok {
			names = append(names, name)
		}
		return nil
	})
	return names
}

// ClearReports removes what stands where the commands are to write their
// reports, so that one which came with the tree is never read.
func (r Run) ClearReports() error {
	root, err := r.root()
	if err != nil {
		return nil // the command will say that its folder is missing
	}
	defer root.Close()
	for _, pattern := range []string{r.ReportFile, r.CoverageFile} {
		if pattern != "" {
			for _, name := range matching(root, pattern) {
				err = errors.Join(err, root.RemoveAll(name))
			}
		}
	}
	return err
}

// root opens the project's folder, unless a link puts it outside the export.
func (r Run) root() (*os.Root, error) {
	top, err := os.OpenRoot(r.Top)
	if err != nil {
		return nil, err
	}
	defer top.Close()
	return top.OpenRoot(r.Dir)
}

// Results reads what the test command reported. It also returns its output as
// people would see it.
func (r Run) Results(output []byte) (all report.Report, shown string) {
	decoded, _ := text.Decode(output) // what cannot be decoded is replaced
	events, shown := report.Events([]byte(decoded))
	read := func(dir, pattern string) ([]string, [][]byte) {
		names, contents, err := files(dir, pattern)
		if err != nil {
			all.Cut = "the report " + err.Error()
		}
		return names, contents
	}
	add := func(part report.Report, suite func(string) string) {
		for i := range part.Results {
			result := &part.Results[i]
			result.Suite, result.Output = suite(result.Suite), r.Tidy(result.Output)
		}
		all.Add(part)
	}
	inProject := func(suite string) string {
		if suite == "" && r.Dir != "." {
			return r.Dir + "/"
		}
		return r.relative(suite)
	}
	names, contents := read(r.Out, "*")
	for i, data := range contents {
		switch path.Ext(names[i]) {
		case ".go":
			part, _ := report.Events(data)
			add(part, r.goFolder)
		case ".events":
			part, _ := report.Events(data)
			add(part, r.relative)
		case ".jest":
			add(report.Jest(data), r.relative)
		}
	}
	_, written := read(r.Out, "report")
	if r.ReportFile != "" {
		_, more := read(r.Top, path.Join(r.Dir, r.ReportFile))
		written = append(written, more...)
	}
	switch {
	case len(all.Results) > 0 || all.Cut != "":
	case len(written) > 0:
		for _, data := range written {
			if decoded, _ := text.Decode(data); r.Report == "junit" || r.Report == "" && strings.HasPrefix(strings.TrimSpace(decoded), "<") {
				add(report.JUnit(decoded), inProject)
			} else {
				add(report.TAP(decoded), inProject)
			}
		}
	case r.Report == "junit" && strings.Contains(shown, "<testsuite"):
		doc := shown[max(0, strings.Index(shown, "<testsuite")):]
		add(report.JUnit(doc[:cmp.Or(strings.LastIndexByte(doc, '>')+1, len(doc))]), inProject)
	case r.Report == "tap", (r.Custom || r.Stack == "node") && report.IsTAP(shown):
		add(report.TAP(shown), inProject)
	case r.Stack == "rust" || r.Custom && len(events.Results) == 0:
		add(report.Cargo(shown), func(suite string) string { return path.Join(r.Dir, suite) })
	case r.Stack == "go":
		add(events, r.goFolder)
	}
	// A runner's session is a suite with no name, which is kept only if it never ended.
	all.Results = slices.DeleteFunc(all.Results, func(result report.Result) bool {
		session := result.Suite == "" && result.Name == ""
		if session {
			all.Cut = "the test runner exited before it had finished"
		}
		return session
	})
	all.Number()
	return all, r.Tidy(shown)
}

// Tidy takes the place of the export out of output.
func (r Run) Tidy(output string) string {
	return strings.NewReplacer("file://"+r.Top+"/", "", r.Top+"/", "", r.Top, ".").Replace(output)
}

func (r Run) relative(file string) string { return strings.TrimPrefix(file, r.Top+"/") }

// goPath turns a path that starts with a module's into one from the top of the repository.
func (r Run) goPath(name string) string {
	best := ""
	for module := range r.Modules {
		if Within(name, module) && len(module) > len(best) {
			best = module
		}
	}
	if best == "" {
		return name
	}
	return path.Join(r.Modules[best], name[len(best):])
}

func (r Run) goFolder(pkg string) string { return r.goPath(pkg) + "/" }

// Covered reads which lines of the files in r.Cover ran. A file is left out if
// nothing measured it, and has no lines if it was measured and has no code.
func (r Run) Covered(read func(file string) string) (report.Lines, error) {
	all, measured := report.Lines{}, map[source.Language]bool{}
	add := func(lines report.Lines, from string) {
		for name, numbers := range lines {
			measured[source.LanguageOf(name)] = true
			if file := r.coveredFile(name, from); file != "" {
				all.Mark(file, 0, false)
				for n, ran := range numbers {
					all.Mark(file, n, ran)
				}
			}
		}
	}
	sources := [][2]string{{r.Out, "coverage"}, {r.Out, "*.cover"}, {r.Out, "*.lcov/lcov.info"}}
	if r.CoverageFile != "" {
		sources = append(sources, [2]string{r.Top, path.Join(r.Dir, r.CoverageFile)})
	}
	for _, s := range sources {
		names, contents, err := files(s[0], s[1])
		if err != nil {
			return nil, fmt.Errorf("the coverage report %w", err)
		}
		for i, data := range contents {
			lines, err := report.Coverage(data)
			if err != nil {
				return nil, fmt.Errorf("the coverage report cannot be read: %w", err)
			}
			from := r.Folder()
			if _, cwd, _ := files(r.Out, path.Dir(names[i])+".cwd"); len(cwd) > 0 {
				from = string(cwd[0])
			}
			add(lines, from)
		}
	}
	_, profiles, err := files(r.Out, "v8/*.json")
	if err != nil {
		return nil, fmt.Errorf("the coverage report %w", err)
	}
	for _, data := range profiles {
		lines, _ := report.V8(data, func(file string) string { // a process that was killed leaves half a file
			if !plainJavaScript(file) || !slices.Contains(r.Cover, r.relative(file)) {
				return ""
			}
			return read(r.relative(file))
		})
		add(lines, "")
	}
	// Most tools leave out a file that no test loaded. Go leaves out one with
	// no statements or for another system, and JaCoCo one with no code.
	for _, file := range r.Cover {
		language := source.LanguageOf(file)
		switch {
		case all[file] != nil:
		case language == source.Go && (measured[language] || r.goCover() != "" && !r.Custom), measured[language] && (language == source.Java || language == source.Rust):
			all.Mark(file, 0, false)
		case len(profiles) > 0 && plainJavaScript(file), len(profiles) == 0 && measured[language]:
			for n := range strings.Count(read(file), "\n") + 2 {
				all.Mark(file, n, false)
			}
		}
	}
	return all, nil
}

func plainJavaScript(file string) bool {
	return slices.Contains([]string{".js", ".mjs", ".cjs"}, path.Ext(file))
}

// coveredFile returns the file of r.Cover that a tool in the folder from calls name, or "".
func (r Run) coveredFile(name, from string) string {
	for _, exact := range []string{r.relative(name), r.goPath(name), r.relative(filepath.Join(from, name))} {
		if slices.Contains(r.Cover, exact) {
			return exact
		}
	}
	if _, err := os.Stat(filepath.Join(from, name)); err == nil {
		return ""
	}
	for _, file := range r.Cover { // named from a source folder, as Java's are
		if strings.HasSuffix(file, "/"+name) {
			return file
		}
	}
	return ""
}
