package agent

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/shell"
	"mvdan.cc/sh/v3/syntax"

	"steersman/internal/disk"
	"steersman/internal/fault"
	"steersman/internal/sandbox"
)

// CheckClient refuses a Launch.Client that names no known client, or one that is not installed.
func CheckClient(line string) error {
	c, _, err := parseClient(line)
	if err == nil && disk.Program(c.name) == "" {
		return fault.Input("%s is not installed, or not on PATH", c.name).Next("npm install -g %s", c.npm)
	}
	return err
}

func parseClient(line string) (c *client, flags []string, err error) {
	words, err := shell.Fields(line, nil)
	if err != nil {
		return nil, nil, fault.Input("--agent: %w", err)
	}
	if len(words) > 0 {
		if c := clientNamed(strings.ToLower(words[0])); c != nil {
			return c, words[1:], nil
		}
	}
	return nil, nil, fault.Input("--agent: %q is not claude, codex or gemini", line).Next("for any other agent, use --agent-cmd CMD")
}

// readCommandLine settles what is run. Whatever the user named in it, they meant
// the agent to have: the files, the variables, and a client's login and hosts.
func (r *run) readCommandLine(ctx context.Context) error {
	switch {
	case r.Client != "":
		c, flags, err := parseClient(r.Client)
		if err != nil {
			return err
		}
		r.noteCall(append([]string{c.name}, flags...), 0)
		writable, nests := r.Writable, true
		if !r.Unconfined {
			support, err := sandbox.Probe(ctx)
			if err != nil {
				return err
			}
			writable, nests = slices.Concat(writable, []string{r.box.Cache}), support.Level == sandbox.Full
		}
		r.box.Args, r.box.Env = c.headless(flags, writable, nests), append(r.box.Env, c.trusting...)
	case r.Args != nil:
		r.noteCall(r.Args, 0)
		r.box.Args = r.Args
	default:
		r.box.Args = []string{"sh", "-c", r.noteScript(r.Command, 0)}
	}
	r.box.Readable = append(r.box.Readable, r.named...)
	return nil
}

// ownVariables are set anew for the agent, so a mention does not pass the user's on.
var ownVariables = []string{"HOME", "PATH", "PWD", "TMPDIR", "GOCACHE", "GOPATH", "XDG_*", "STEER_*"}

// noteScript takes note of all that a shell script names. It returns the script
// with the full path of any program that only the user's own folder has.
func (r *run) noteScript(script string, depth int) string {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return script // sh will say what is wrong
	}
	config := &expand.Config{Env: expand.ListEnviron(os.Environ()...)}
	value := func(word *syntax.Word) string {
		s, _ := expand.Literal(config, word) // one that runs a command names nothing yet
		return s
	}
	var moved []*syntax.Word
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.ParamExp:
			if node.Param != nil && syntax.ValidName(node.Param.Value) && depth == 0 && !slices.ContainsFunc(ownVariables, func(pattern string) bool {
				own, _ := filepath.Match(pattern, node.Param.Value)
				return own
			}) {
				r.box.Grants.Env = append(r.box.Grants.Env, node.Param.Value)
			}
		case *syntax.Assign:
			r.notePath(value(node.Value))
		case *syntax.Redirect:
			if node.Op == syntax.RdrIn {
				r.notePath(value(node.Word))
			}
		case *syntax.CallExpr:
			words := make([]string, len(node.Args))
			for i, word := range node.Args {
				words[i] = value(word)
			}
			if i := r.noteCall(words, depth); i >= 0 {
				moved = append(moved, node.Args[i])
			}
		}
	}
	slices.SortFunc(moved, func(a, b *syntax.Word) int { return int(b.Pos().Offset()) - int(a.Pos().Offset()) })
	for _, word := range moved {
		if quoted, err := syntax.Quote(filepath.Join(r.From, value(word)), syntax.LangPOSIX); err == nil {
			script = script[:word.Pos().Offset()] + quoted + script[word.End().Offset():]
		}
	}
	return script
}

// launchers run the program or script that follows them.
var launchers = []string{"sh", "bash", "dash", "zsh", ".", "source", "exec", "env", "nice", "python", "python3", "node", "bun", "ruby", "perl"}

// noteCall takes note of the words of one command. If its program is a relative
// path that leads nowhere in the checkout, but does from where the user typed it,
// it returns that word's index, and otherwise -1.
func (r *run) noteCall(words []string, depth int) (moved int) {
	moved = slices.IndexFunc(words, func(word string) bool {
		return !slices.Contains(launchers, filepath.Base(word)) && !strings.HasPrefix(word, "-") && !strings.Contains(word, "=")
	})
	for i, word := range words {
		path := word
		if i == moved {
			path = filepath.Join(r.From, word)
			info, err := os.Stat(path)
			if filepath.IsAbs(word) || i == 0 && !strings.Contains(word, "/") || err != nil || info.IsDir() || disk.Exists(filepath.Join(r.box.Dir, word)) {
				moved, path = -1, word
			}
			r.noteProgram(path)
		} else if i > 0 && words[i-1] == "-c" && depth == 0 {
			r.noteScript(word, depth+1)
		}
		if c := clientNamed(word); c != nil && !slices.Contains(r.clients, c) {
			r.clients = append(r.clients, c)
			r.noteProgram(word)
		}
		r.notePath(path[strings.IndexByte(path, '=')+1:])
	}
	return moved
}

// noteProgram opens a program or script together with what it is likely to load.
func (r *run) noteProgram(path string) {
	if !strings.Contains(path, "/") {
		path = cmp.Or(disk.Program(path), path)
	}
	actual, err := filepath.EvalSymlinks(path)
	if err != nil || !r.outside(path) {
		return
	}
	r.notePath(path)
	if i := strings.Index(actual, "/node_modules/"); i >= 0 {
		r.notePath(actual[:i+len("/node_modules")])
	} else if environment := filepath.Dir(filepath.Dir(path)); disk.Exists(filepath.Join(environment, "pyvenv.cfg")) {
		r.notePath(environment)
	} else if slices.Contains([]string{".py", ".js", ".mjs", ".cjs", ".ts", ".rb"}, filepath.Ext(actual)) {
		r.notePath(filepath.Dir(actual))
	}
}

// outside reports whether path is absolute, and not where the agent could have made it a link.
func (r *run) outside(path string) bool {
	return filepath.IsAbs(path) && !strings.HasPrefix(filepath.Clean(path)+"/", r.Checkout+"/")
}

func (r *run) notePath(path string) {
	if r.outside(path) && !slices.Contains(r.named, path) && r.box.MayShow(path) {
		r.named = append(r.named, path)
	}
}
