package helm

import (
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// makefiles are the names that make looks for. The first that exists hides the others.
var makefiles = []string{"GNUmakefile", "makefile", "Makefile"}

func isMakefile(file string) bool { return slices.Contains(makefiles, path.Base(file)) }

// scriptsIn returns the shell scripts that a file of the verifier holds.
func scriptsIn(file string, text []byte) (scripts []string) {
	switch {
	case path.Base(file) == manifest:
		var m struct{ Scripts map[string]string }
		_ = json.Unmarshal(text, &m) // npm will say so
		scripts = slices.Sorted(maps.Values(m.Scripts))
	case isMakefile(file) || path.Ext(file) == ".mk":
		for line := range strings.Lines(strings.ReplaceAll(string(text), "\\\n", " ")) {
			if strings.HasPrefix(line, "\t") {
				scripts = append(scripts, strings.TrimLeft(line, "\t @+-"))
			}
		}
	default:
		return []string{string(text)}
	}
	for i, script := range scripts {
		scripts[i] = within(path.Dir(file), script)
	}
	return scripts
}

func within(dir, script string) string {
	quoted, _ := syntax.Quote(dir, syntax.LangBash) // a path holds no NUL
	return "cd " + quoted + "\n" + script
}

// mention is a word of a script that may name a file of the checkout.
type mention struct {
	file    string
	run     bool // as a program
	decides bool // and its exit code is the script's, not only its output another's input
	first   bool // and nothing before it can have made it
}

func mentions(script string) (found []mention) {
	parsed, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil // the shell will say so
	}
	dir, calls, feeds := ".", 0, map[syntax.Node]bool{}
	feeding := func(from syntax.Node) {
		syntax.Walk(from, func(n syntax.Node) bool { feeds[n] = true; return true })
	}
	syntax.Walk(parsed, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.CmdSubst, *syntax.ProcSubst:
			feeding(n)
		case *syntax.BinaryCmd:
			if n.Op == syntax.Pipe || n.Op == syntax.PipeAll {
				feeding(n.X)
			}
		case *syntax.Stmt:
			if slices.ContainsFunc(n.Redirs, func(r *syntax.Redirect) bool {
				return r.Op == syntax.RdrOut && r.N == nil && literal(r.Word) != "/dev/null"
			}) {
				feeding(n)
			}
		case *syntax.CallExpr:
			var words []string
			for _, arg := range n.Args {
				words = append(words, literal(arg))
			}
			if len(words) == 2 && words[0] == "cd" {
				dir = path.Join(dir, words[1])
				break
			}
			command := unwrapped(words)
			if len(command) > 2 && slices.Contains([]string{"sh", "bash", "dash", "zsh"}, path.Base(command[0])) && strings.HasPrefix(command[1], "-") && strings.HasSuffix(command[1], "c") {
				for _, m := range mentions(within(dir, command[2])) {
					m.decides, m.first = m.decides && !feeds[n], m.first && calls == 0
					found = append(found, m)
				}
			}
			programs, named := programsOf(command)
			for _, word := range append(words, programs...) {
				if file := path.Join(dir, word); word != "" && !path.IsAbs(word) && !strings.HasPrefix(file, "..") {
					run := slices.Contains(programs, word)
					found = append(found, mention{file, run, run && !feeds[n], run && named && calls == 0})
				}
			}
			calls++
		}
		return true
	})
	return found
}

// literal returns a word without its quotes, or "" if the shell would have to work it out.
func literal(word *syntax.Word) string {
	var all string
	for _, part := range word.Parts {
		switch p := part.(type) {
		case *syntax.Lit:
			all += p.Value
		case *syntax.SglQuoted:
			all += p.Value
		case *syntax.DblQuoted:
			all += literal(&syntax.Word{Parts: p.Parts})
		default:
			return ""
		}
	}
	return all
}

// unwrapped returns a command without the words that only say how to run it.
func unwrapped(words []string) []string {
	for len(words) > 0 {
		switch {
		case len(words) > 1 && slices.Contains([]string{"uv run", "poetry run", "pipenv run", "bundle exec"}, words[0]+" "+words[1]):
			words = words[2:]
		case slices.Contains([]string{"env", "exec", "time", "timeout", "nice", "npx"}, words[0]) || strings.Contains(words[0], "=") || strings.Trim(words[0], "0123456789sm") == "":
			words = words[1:]
		default:
			return words
		}
	}
	return nil
}

// programsOf returns the files that a command may run, and whether the command names them.
func programsOf(words []string) (files []string, named bool) {
	if len(words) == 0 {
		return nil, false
	}
	option := func(names ...string) string {
		if i := slices.IndexFunc(words[:len(words)-1], func(word string) bool { return slices.Contains(names, word) }); i >= 0 {
			return words[i+1]
		}
		return ""
	}
	switch name := strings.TrimRight(path.Base(words[0]), "0123456789."); {
	case name == "make" && option("-f") != "":
		return []string{path.Join(option("-C"), option("-f"))}, true
	case name == "make":
		for _, file := range makefiles {
			files = append(files, path.Join(option("-C"), file))
		}
		return files, false
	case name == "npm" || name == "pnpm" || name == "yarn":
		return []string{path.Join(option("--prefix", "-C", "--cwd"), manifest)}, false
	case name == "go" && len(words) > 2 && words[1] == "run" && path.Ext(words[2]) == ".go":
		return words[2:3], true
	case slices.Contains([]string{"sh", "bash", "dash", "zsh", "source", "", "python", "node", "tsx", "ts-node", "ruby", "perl", "php"}, name):
		for i, word := range words[1:] {
			if !strings.HasPrefix(word, "-") && !slices.Contains([]string{"-W", "-X", "-o", "-eo", "-euo", "--import", "--require"}, words[i]) {
				return []string{word}, true
			}
			if word == "-m" || word == "-n" || word == "--test" || word == "--check" || strings.HasPrefix(word, "-") && strings.HasSuffix(word, "c") || word == "-p" || word == "-e" && !strings.HasSuffix(name, "sh") {
				break
			}
		}
	case strings.Contains(words[0], "/") || path.Ext(words[0]) == ".py":
		return words[:1], true
	}
	return nil, false
}
