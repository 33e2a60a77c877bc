package guard

import (
	"path/filepath"
	"slices"
	"strings"
)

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
