package guard

import (
	"cmp"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// Limits on one command, far above what an agent writes.
const (
	MaxCommand = 1 << 20
	maxDepth   = 16   // of shells and wrappers within one another
	maxWords   = 4096 // after expansion
	maxValue   = 64 << 10
)

// unknown stands, within a word, for what only running the command would tell.
const unknown = "\uFFFC"

// Known reports whether a word of a Ruling is all there.
func Known(word string) bool { return !strings.Contains(word, unknown) }

// shell follows a script as far as that can be done without running it.
type shell struct {
	*judge
	dir   string // "" once it is not known
	vars  map[string]string
	stdin string // of the command at hand, if the script spells it out
	depth int
}

// sub returns a subshell, whose folder and variables are its own.
func (s *shell) sub() *shell {
	s.looks -= len(s.vars)
	if s.looks < 0 {
		return &shell{judge: s.judge, dir: s.dir, vars: map[string]string{}, depth: s.depth}
	}
	return &shell{judge: s.judge, dir: s.dir, vars: maps.Clone(s.vars), stdin: s.stdin, depth: s.depth}
}

// path resolves a word that names a file.
func (s *shell) path(word string) string {
	switch {
	case word == "" || len(word) > 4096 || strings.Contains(word, unknown):
		return ""
	case filepath.IsAbs(word):
		return filepath.Clean(word)
	case s.dir == "":
		return ""
	}
	return filepath.Join(s.dir, word)
}

// toolPath is path for a file tool, which expands only a leading tilde.
func (s *shell) toolPath(name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		name = filepath.Join(cmp.Or(s.Home, unknown), rest)
	}
	return s.path(name)
}

// script judges each statement up to the first that no shell could read, where one would stop too.
func (s *shell) script(source string) {
	if len(source) > MaxCommand {
		s.refuse("write the text with a file tool, and keep the command short", "the command is longer than %d MiB", MaxCommand>>20)
		return
	}
	if s.unread -= len(source) + 1024; source == "" || s.depth > maxDepth || s.unread < 0 {
		return
	}
	s.depth++
	defer func() { s.depth-- }()
	var readable []*syntax.Stmt
	for _, language := range []syntax.LangVariant{syntax.LangBash, syntax.LangZsh} {
		var statements []*syntax.Stmt
		whole := true
		for statement, err := range syntax.NewParser(syntax.Variant(language)).StmtsSeq(strings.NewReader(source)) {
			if whole = whole && err == nil; whole {
				statements = append(statements, statement)
			}
		}
		if len(statements) > len(readable) {
			readable = statements
		}
		if whole {
			break
		}
	}
	s.statements(readable)
}

func (s *shell) statements(list []*syntax.Stmt) {
	for _, statement := range list {
		s.visit(statement)
	}
}

func (s *shell) visit(node syntax.Node) {
	syntax.Walk(node, func(node syntax.Node) bool {
		if s.Refusal != "" {
			return false
		}
		switch n := node.(type) {
		case *syntax.Stmt:
			if n.Background {
				s.sub().statement(n)
			} else {
				s.statement(n)
			}
		case *syntax.Subshell:
			s.sub().statements(n.Stmts)
		case *syntax.CmdSubst:
			s.sub().statements(n.Stmts)
		case *syntax.ProcSubst:
			s.sub().statements(n.Stmts)
		case *syntax.IfClause:
			s.statements(n.Cond)
			before := s.dir
			s.statements(n.Then)
			taken := s.dir
			if s.dir = before; n.Else != nil {
				s.visit(n.Else)
			}
			if s.dir != taken && len(n.Cond) > 0 {
				s.dir = "" // it depends on the branch
			} else {
				s.dir = taken
			}
		case *syntax.FuncDecl:
			s.sub().visit(n.Body)
		case *syntax.Assign:
			s.assign(n)
		case *syntax.WordIter:
			s.vars[n.Name.Value] = unknown
			return true
		case *syntax.BinaryCmd:
			if n.Op != syntax.Pipe && n.Op != syntax.PipeAll {
				return true
			}
			s.sub().visit(n.X)
			reader := s.sub()
			reader.stdin = s.printed(n.X)
			reader.visit(n.Y)
		case *syntax.CallExpr:
			s.call(n)
		default:
			return true
		}
		return false
	})
}

func (s *shell) statement(n *syntax.Stmt) {
	outer := s.stdin
	s.stdin = cmp.Or(s.hereText(n), outer)
	for _, r := range n.Redirs {
		s.visit(r)
		switch op := r.Op.String(); {
		case op == "<":
			s.read(s.path(s.literal(r.Word)))
		case strings.Contains(op, ">") && op != ">&":
			path := s.path(s.literal(r.Word))
			if s.write(path); !strings.Contains(op, ">>") {
				s.edit(path, []Edit{{New: s.printed(n), Whole: true}})
			} else {
				s.learnedLines(path, []Edit{{New: s.printed(n)}})
			}
		}
	}
	if n.Cmd != nil {
		s.visit(n.Cmd)
	}
	s.stdin = outer
}

// hereText returns a statement's here-document or here-string, or "".
func (s *shell) hereText(n *syntax.Stmt) string {
	for _, r := range n.Redirs {
		if r.Op == syntax.WordHdoc {
			return s.literal(r.Word)
		}
		if r.Hdoc != nil {
			if raw := r.Hdoc.Lit(); raw != "" {
				return raw
			}
			text, _ := expand.Document(s.config(), r.Hdoc)
			return text
		}
	}
	return ""
}

// printed returns what a statement writes, if the script spells that out.
func (s *shell) printed(n *syntax.Stmt) string {
	if call, ok := n.Cmd.(*syntax.CallExpr); ok && len(call.Args) > 0 {
		switch call.Args[0].Lit() {
		case "echo", "printf":
			return strings.ReplaceAll(strings.Join(s.fields(call.Args[1:]), " "), `\n`, "\n")
		case "cat":
			return s.hereText(n)
		}
	}
	return ""
}

func (s *shell) assign(a *syntax.Assign) {
	if a.Value != nil {
		s.visit(a.Value)
	}
	if a.Name == nil || a.Naked {
		return
	}
	value := unknown
	if a.Value != nil && !a.Append && a.Index == nil {
		if known, err := expand.AssignValue(s.config(), a.Value); err == nil && len(known) < maxValue {
			value = known
		}
	}
	s.vars[a.Name.Value] = value
}

func (s *shell) call(n *syntax.CallExpr) {
	assigner := s
	if len(n.Args) > 0 && len(n.Assigns) > 0 {
		assigner = s.sub() // they hold for the one command, and not for its words
	}
	for _, a := range n.Assigns {
		assigner.assign(a)
	}
	for _, word := range n.Args {
		s.visit(word)
	}
	s.run(s.fields(n.Args))
}

// fields expands words as the shell would, patterns included.
func (s *shell) fields(words []*syntax.Word) (fields []string) {
	config := s.config()
	for _, word := range words {
		for field, err := range expand.FieldsSeq(config, word) {
			if len(fields) >= maxWords {
				return fields
			}
			if err != nil {
				field = unknown
			}
			fields = append(fields, field)
		}
	}
	return fields
}

func (s *shell) literal(word *syntax.Word) string {
	value, err := expand.Literal(s.config(), word)
	if err != nil {
		return unknown
	}
	return value
}

func (s *shell) config() *expand.Config {
	return &expand.Config{
		Env: expand.FuncEnviron(s.variable),
		CmdSubst: func(w io.Writer, n *syntax.CmdSubst) error {
			_, err := io.WriteString(w, s.substitute(n))
			return err
		},
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return unknown, nil },
		ReadDir2: func(dir string) ([]fs.DirEntry, error) {
			if s.looks < 0 || s.dir == "" {
				return nil, fs.ErrNotExist
			}
			entries, err := os.ReadDir(dir)
			s.looks -= len(entries)
			return entries, err
		},
	}
}

func (s *shell) variable(name string) string {
	if value, ok := s.vars[name]; ok {
		return value
	}
	switch name {
	case "IFS":
		return " \t\n"
	case "HOME":
		return cmp.Or(s.Home, unknown)
	case "PWD":
		return cmp.Or(s.dir, unknown)
	case "CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR":
		return s.Root
	}
	return unknown
}

// substitute knows the output of the few commands that scripts find their way by.
func (s *shell) substitute(n *syntax.CmdSubst) string {
	if len(n.Stmts) != 1 {
		return unknown
	}
	var words []string
	if call, ok := n.Stmts[0].Cmd.(*syntax.CallExpr); ok {
		for _, word := range call.Args {
			words = append(words, word.Lit())
		}
	}
	switch command := strings.Join(words, " "); {
	case command == "pwd":
		return cmp.Or(s.dir, unknown)
	case command == "git rev-parse --show-toplevel" && inside(s.dir, s.Root):
		return s.Root
	case command == "which steer" || command == "command -v steer":
		return "steer"
	}
	return unknown
}
