package guard

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// line is a command's arguments, sorted into options and operands.
type line struct {
	options  []string // each on its own, without a value: -rf is -r and -f
	values   map[string]string
	operands []string
}

// split reads args as getopt does. Valued lists, with spaces between, the options
// that take a value. With ordered, the first operand ends the options.
func split(args []string, valued string, ordered bool) line {
	l, takes := line{values: map[string]string{}}, strings.Fields(valued)
	for i := 0; i < len(args); i++ {
		arg := args[i]
		// add takes an option and, if it needs one, the value that follows.
		add := func(name, attached string) {
			if l.options = append(l.options, name); attached == "" && slices.Contains(takes, name) && i+1 < len(args) {
				i++
				attached = args[i]
			}
			l.values[name] = attached
		}
		switch {
		case arg == "--":
			l.operands = append(l.operands, args[i+1:]...)
			return l
		case strings.HasPrefix(arg, "--"):
			name, value, _ := strings.Cut(arg, "=")
			add(name, value)
		case len(arg) > 1 && arg[0] == '-':
			for k := 1; k < len(arg); k++ {
				name := "-" + arg[k:k+1]
				if slices.Contains(takes, name) {
					add(name, arg[k+1:])
					break
				}
				add(name, "")
			}
		case ordered:
			l.operands = args[i:]
			return l
		default:
			l.operands = append(l.operands, arg)
		}
	}
	return l
}

func (l line) has(options ...string) bool {
	return slices.ContainsFunc(l.options, func(o string) bool { return slices.Contains(options, o) })
}

func (l line) value(options ...string) string {
	for _, option := range options {
		if value := l.values[option]; value != "" {
			return value
		}
	}
	return ""
}

func (l line) from(i int) []string { return l.operands[min(i, len(l.operands)):] }

// starts reports whether the operands begin with these words.
func (l line) starts(words string) bool {
	want := strings.Fields(words)
	return len(l.operands) >= len(want) && slices.Equal(l.operands[:len(want)], want)
}

// wrapper describes a program that runs the rest of its arguments as a command:
// its options that take a value, and how many operands of its own come first.
func wrapper(name string) (valued string, own int, ok bool) {
	switch name {
	case "command", "builtin", "exec", "nohup", "setsid", "unbuffer", "caffeinate", "busybox", "chronic":
		return "", 0, true
	case "env":
		return "-u -C --unset --chdir", 0, true
	case "sudo", "doas":
		return "-u -g -h -p -D --user --group --chdir", 0, true
	case "nice", "ionice", "stdbuf", "time", "watch":
		return "-n -c -i -o -e -f --interval", 0, true
	case "timeout", "flock":
		return "-s -k -w --signal --kill-after", 1, true
	case "xargs":
		return "-I -n -P -L -d -a -s -E", 0, true
	case "npx", "bunx", "uvx":
		return "-p --package --from", 0, true
	}
	return "", 0, false
}

// run judges one simple command.
func (s *shell) run(words []string) {
	if len(words) == 0 || s.depth > maxDepth {
		return
	}
	s.depth++
	defer func() { s.depth-- }()
	name, args := strings.TrimSuffix(filepath.Base(words[0]), ".exe"), words[1:]
	s.learnedCommand(name, args)
	if s.unwrap(name, args) {
		return
	}
	s.readKeys(name, args)
	switch name {
	case "cd", "pushd":
		to := split(args, "", true).operands
		s.dir = s.path(append(to, s.variable("HOME"))[0])
		if slices.Contains(to, "-") {
			s.dir = ""
		}
	case "popd":
		s.dir = ""
	case "read":
		for _, variable := range args {
			s.vars[variable] = unknown
		}
	case "steer":
		s.steer(args)
	case "git":
		s.git(args)
	case "apply_patch":
		s.use(Patch(strings.Join(args, "\n") + s.stdin))
	case "find":
		s.find(args)
	default:
		s.changeFiles(name, args)
		s.publish(name, args)
		s.dropData(name, args)
	}
}

// unwrap judges the command that a wrapper or a shell would run, if name is one.
func (s *shell) unwrap(name string, args []string) bool {
	if valued, own, ok := wrapper(name); ok {
		l, inner := split(args, valued, true), s
		command := l.from(own)
		for len(command) > 0 && strings.Contains(command[0], "=") {
			command = command[1:]
		}
		if dir := l.value("-C", "-D", "--chdir"); dir != "" {
			inner = s.in(dir)
		}
		if name == "xargs" && !l.has("-I") {
			command = slices.Concat(command, strings.Fields(s.stdin))
		}
		if name != "command" || !l.has("-v", "-V") {
			inner.run(command)
		}
		return true
	}
	switch name {
	case "sh", "bash", "zsh", "dash", "ksh":
		if l := split(args, "-o -O", true); l.has("-c") && len(l.operands) > 0 {
			s.in(".").script(l.operands[0])
		} else if len(l.operands) == 0 && !l.has("-n") {
			s.in(".").script(s.stdin)
		}
	case "eval":
		s.script(strings.Join(args, " "))
	case "script":
		s.in(".").script(split(args, "-c --command", false).value("-c", "--command"))
		s.run(split(args, "-c --command", true).from(1))
	case "python", "python3", "uv", "poetry", "pipx", "bundle", "pnpm", "npm":
		if len(args) == 0 || !slices.Contains([]string{"-m", "run", "exec", "dlx"}, args[0]) || args[0] == "run" && strings.HasSuffix(name, "npm") {
			return false
		}
		s.run(split(args[1:], "--with -p", true).operands)
	default:
		return false
	}
	return true
}

// in returns a subshell in another folder, with nothing to read.
func (s *shell) in(dir string) *shell {
	inner := s.sub()
	inner.dir, inner.stdin = s.path(dir), ""
	return inner
}

// readKeys refuses a command that is given a key, unless it only names it.
func (s *shell) readKeys(name string, args []string) {
	if slices.Contains([]string{"ls", "stat", "test", "[", "echo", "printf", "cd"}, name) {
		return
	}
	for _, arg := range args {
		// Only a word that could be one is worth a look at the disk.
		if path := s.path(arg); strings.Contains(path, "steer") {
			s.read(path)
		}
	}
}

func (s *shell) steer(args []string) {
	l := split(args, "-C --dir --as --store --reason --base --review --key --agent-cmd", false)
	if l.has("-h", "--help") {
		return
	}
	s.Steer = append(s.Steer, l.operands)
	for _, command := range s.Human {
		words, flag, _ := strings.Cut(command, " --")
		if l.starts(words) && (flag == "" || l.has("--"+flag)) {
			s.refuse("stop, and ask the user to run it in their own terminal; words in a chat are not a verdict",
				"`steer %s` is a human's command", command)
		}
	}
	if slices.Equal(l.operands, []string{"hook"}) {
		s.refuse("`steer doctor` shows whether the hooks work", "`steer hook` is for the client to call")
	}
	if l.starts("sandbox") || l.starts("agent") {
		s.in(".").run(split(args[slices.Index(args, l.operands[0])+1:], "-C --dir", true).operands)
	}
}

func (s *shell) each(words []string, do func(path string)) {
	for _, word := range words {
		if s.looks--; s.looks < 0 {
			return
		}
		path := s.path(word)
		if strings.HasSuffix(word, "/") && path != "" {
			path = Real(path) // a slash leads through a link
		}
		do(path)
	}
}

// changeFiles knows which arguments the common programs write to.
func (s *shell) changeFiles(name string, args []string) {
	switch name {
	case "rm", "unlink", "shred", "rimraf", "trash":
		s.each(split(args, "", false).operands, s.delete)
	case "tee", "sponge":
		s.each(split(args, "", false).operands, func(path string) {
			s.write(path)
			s.edit(path, []Edit{{New: s.stdin}})
		})
	case "touch", "truncate":
		s.each(split(args, "-r -s -d -t --reference --size", false).operands, s.write)
	case "chmod", "chown":
		s.each(split(args, "", false).from(1), s.write)
	case "cp", "mv", "ln", "install", "rsync":
		s.copy(name, args)
	case "sed", "gsed", "perl", "yq":
		s.editInPlace(name, args)
	case "curl":
		s.write(s.path(split(args, "-o --output -H -d -X", false).value("-o", "--output")))
	case "wget":
		s.write(s.path(split(args, "-O --output-document", false).value("-O", "--output-document")))
	case "dd":
		for _, arg := range args {
			if file, ok := strings.CutPrefix(arg, "of="); ok {
				s.write(s.path(file))
				s.overwriteDisk(file)
			}
		}
	}
}

func (s *shell) copy(name string, args []string) {
	valued := "-t --target-directory -m -S"
	if name == "rsync" {
		valued = "-e --exclude --include --exclude-from"
	}
	l := split(args, valued, false)
	sources, target := l.operands, l.value("-t", "--target-directory")
	if n := len(sources) - 1; target == "" && n > 0 {
		sources, target = sources[:n], sources[n]
	}
	if name == "mv" {
		s.each(sources, s.move)
	}
	to := s.path(target)
	if to == "" || name == "rsync" && (l.has("-n", "--dry-run") || strings.Contains(target, ":")) {
		return
	}
	s.write(to)
	if l.has("--delete") {
		s.deleteWithin(Real(to))
	}
	if info, err := os.Stat(to); err == nil && info.IsDir() {
		for _, source := range sources {
			s.write(filepath.Join(to, filepath.Base(source)))
		}
	}
}

func (s *shell) editInPlace(name string, args []string) {
	l := split(args, "-e -f -M -I --expression --file", false)
	if !l.has("-i", "--in-place", "--inplace") {
		return
	}
	var scripts, files []string
	for _, arg := range args {
		if _, err := os.Lstat(s.path(arg)); err == nil {
			files = append(files, arg)
		} else {
			scripts = append(scripts, arg)
		}
	}
	s.each(files, func(path string) {
		s.write(path)
		s.streamEdit(path, name+" "+strings.Join(scripts, " "))
	})
}

// find judges a search that deletes. With a test, it is taken not to mean what is guarded.
func (s *shell) find(args []string) {
	for len(args) > 0 && slices.Contains([]string{"-H", "-L", "-P"}, args[0]) {
		args = args[1:]
	}
	end := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") || arg == "(" || arg == "!" })
	if end < 0 {
		return
	}
	deletes, tested := false, false
	for i, arg := range args[end:] {
		switch rest := args[end+i+1:]; arg {
		case "-delete":
			deletes = true
		case "-exec", "-execdir":
			deletes = deletes || len(rest) > 0 && filepath.Base(rest[0]) == "rm"
		case "-name", "-iname":
			if tested = true; len(rest) > 0 && strings.HasSuffix(rest[0], "receipt.json") && slices.Contains(args, "-delete") {
				s.touch(filepath.Join(s.Root, "docs", "tasks", rest[0]))
			}
		case "-path", "-regex", "-empty", "-mtime", "-mmin", "-newer", "-size", "-xtype", "-user", "-perm",
			"-ipath", "-iregex", "-wholename", "-iwholename", "-lname", "-ilname", "-atime", "-amin", "-ctime", "-cmin", "-newermt":
			tested = true
		case "-type":
			tested = tested || len(rest) > 0 && rest[0] != "f" && rest[0] != "d"
		}
	}
	if !deletes {
		return
	}
	starts := args[:end]
	if end == 0 {
		starts = []string{"."}
	}
	s.each(starts, func(path string) {
		if !tested {
			s.delete(path)
		} else if path != "" {
			s.touch(path)
			s.deleteWithin(filepath.Join(Real(path), "…"))
		}
	})
}
