package automation

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"steersman/internal/fault"
	"steersman/internal/verdict"
)

const gone = "gone"

// mention is a file of the checkout that a command may mean.
type mention struct {
	name    string
	runs    bool // an interpreter is given it, or a task runner reads it
	written bool // output is sent to it
}

// runnerFiles returns the files from which a task runner takes its commands.
func runnerFiles(program string) []string {
	switch program {
	case "make":
		return []string{"GNUmakefile", "makefile", "Makefile"}
	case "npm", "pnpm", "yarn":
		return []string{"package.json"}
	case "just":
		return []string{"justfile", "Justfile"}
	}
	return nil
}

func isInterpreter(program string) bool {
	return program == "." || slices.Contains([]string{"sh", "bash", "dash", "zsh", "source", "python", "node", "ruby", "perl", "php"}, strings.TrimRight(path.Base(program), "0123456789."))
}

// mentions reads each word of a command as a path, from root and from each folder that the command enters.
func mentions(root, command string) (all []mention) {
	command = strings.NewReplacer(">", " > ", "\"", "", "'", "", "${PWD}", ".", "$PWD", ".", "$(pwd)", ".", root+"/", "./").Replace(command)
	dirs, previous, program := []string{"."}, "", ""
	for word := range strings.FieldsFuncSeq(command, func(r rune) bool { return strings.ContainsRune(" \t\n;&|()<`=", r) }) {
		for _, dir := range dirs {
			if filepath.IsLocal(path.Join(dir, word)) && !path.IsAbs(word) {
				all = append(all, mention{path.Join(dir, word), isInterpreter(program), previous == ">"})
			}
			for _, name := range runnerFiles(word) {
				all = append(all, mention{name: path.Join(dir, name), runs: true})
			}
		}
		if enters := previous == "cd" || previous == "-C" || previous == "--prefix"; enters && len(dirs) < 16 && filepath.IsLocal(word) {
			for _, name := range runnerFiles(program) {
				all = append(all, mention{name: path.Join(word, name), runs: true})
			}
			dirs = append(dirs, word, path.Join(dirs[len(dirs)-1], word))
		}
		if previous = word; !strings.HasPrefix(word, "-") {
			program = word
		}
	}
	return all
}

// scripts finds the files of the checkout that c's commands run, as it is now.
// What they write is none, or each activation would end its own verdict.
func (g Registry) scripts(c Contract) (names []string, err error) {
	root, err := os.OpenRoot(g.Repo.Root)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	var all []mention
	outputs := map[string]bool{}
	for _, command := range []string{c.Input, c.Run, c.Applied, c.Verify, c.Notify} {
		all = append(all, mentions(g.Repo.Root, command)...)
	}
	for _, m := range all {
		outputs[m.name] = outputs[m.name] || m.written
	}
	for _, m := range all {
		info, err := root.Stat(m.name)
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		known := slices.Contains([]string{".sh", ".bash", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".awk", ".go", ".mk", ".sql"}, path.Ext(m.name))
		if m.runs || info.Mode()&0o100 != 0 || known && !outputs[m.name] && !c.writesInto(m.name) {
			names = append(names, m.name)
		}
	}
	for _, name := range c.Scripts {
		names = append(names, path.Clean(name))
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// writesInto reports whether the boundary names a file, or a folder of it other than the whole checkout.
func (c Contract) writesInto(name string) bool {
	return c.Boundary != nil && slices.ContainsFunc(c.Boundary.Write, func(place string) bool {
		return strings.HasPrefix(name+"/", path.Clean(place)+"/")
	})
}

// pins hashes the scripts that r was added with, and any that have appeared since.
func (g Registry) pins(r *Record) (verdict.Subject, error) {
	names, err := g.scripts(r.Contract)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(g.Repo.Root)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	pins := verdict.Subject{}
	for _, name := range slices.Concat(names, r.Scripts) {
		if pins[name] == "" {
			if pins[name], err = pin(root, name); err != nil {
				return nil, err
			}
		}
	}
	return pins, nil
}

func pin(root *os.Root, name string) (string, error) {
	if info, err := root.Stat(name); err != nil || !info.Mode().IsRegular() {
		return gone, nil
	}
	f, err := root.Open(name)
	if err != nil {
		return "", fault.Input("%w", err)
	}
	sum := sha256.New()
	_, err = io.Copy(sum, f)
	return fmt.Sprintf("%x", sum.Sum(nil)), errors.Join(err, f.Close())
}

// checkListed refuses a contract whose scripts field names what is no file.
func (g Registry) checkListed(c Contract) error {
	pins, err := g.pins(&Record{Contract: c})
	for _, name := range c.Scripts {
		if pins[path.Clean(name)] == gone {
			err = cmp.Or[error](err, fault.Input("scripts: %s is not a file in %s", name, g.Repo.Root))
		}
	}
	return err
}
