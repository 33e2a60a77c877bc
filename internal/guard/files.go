package guard

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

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
