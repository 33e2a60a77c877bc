package guard

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

func (s *shell) git(args []string) {
	global := split(args, "-C -c --git-dir --work-tree", true)
	if len(global.operands) == 0 {
		return
	}
	if dir := global.value("-C"); dir != "" {
		s = s.in(dir)
	}
	l := split(global.from(1), "-o --push-option --repo -e --exclude", false)
	if l.has("-n", "--dry-run", "-h", "--help") {
		return
	}
	switch global.operands[0] {
	case "push":
		s.push(l)
	case "switch", "checkout":
		s.switchBranch(split(global.from(1), "-b -B -c -C --create --orphan", false), slices.Contains(args, "--"))
	case "rm":
		if !l.has("--cached") {
			s.each(l.operands, s.delete)
		}
	case "mv":
		s.copy("mv", global.from(1))
	case "clean":
		// Only a second --force reaches into the nested repository that guards the store.
		forces := len(slices.DeleteFunc(slices.Clone(l.options), func(o string) bool { return o != "-f" && o != "--force" }))
		paths := l.operands
		if len(paths) == 0 {
			paths = []string{"."}
		}
		s.each(paths, func(path string) {
			if forces > 1 && l.has("-x", "-X") && inside(filepath.Join(s.Main, ".cyberos"), path) && !strings.Contains(l.value("-e", "--exclude"), ".cyberos") {
				s.refuse("give -f once, which spares it", "`git clean -ff` with -x deletes steer's store, which cannot be rebuilt")
			}
		})
	}
}

// switchBranch notes which branch a later push of the same call would send.
func (s *shell) switchBranch(l line, paths bool) {
	to := l.value("-b", "-B", "-c", "-C", "--create", "--orphan")
	if to == "" && len(l.operands) == 1 && !paths {
		if _, err := os.Lstat(s.path(l.operands[0])); err != nil { // else a file is restored
			to = l.operands[0]
		}
	}
	if to != "" && inside(s.dir, s.Root) {
		s.branch = to
	}
}

// push refuses what discards commits on a remote. A lease replaces only commits
// that this clone has, so it is allowed where no other person builds on them.
func (s *shell) push(l line) {
	const route = "push a new commit, or use --force-with-lease on a branch of your own; otherwise give the user the command"
	specs := l.from(1)
	if len(specs) == 0 {
		specs = []string{"HEAD"}
	}
	for _, spec := range specs {
		branch := strings.TrimPrefix(spec[strings.LastIndexByte(spec, ':')+1:], "refs/heads/")
		if branch == "HEAD" && inside(s.dir, s.Root) {
			head, _ := os.ReadFile(filepath.Join(s.GitDir, "HEAD"))
			branch = cmp.Or(s.branch, strings.TrimPrefix(strings.TrimSpace(string(head)), "ref: refs/heads/"))
		}
		shared := slices.Contains([]string{"main", "master", "trunk", "develop"}, branch) || l.has("--all")
		switch {
		case l.has("-f", "--force", "--mirror") || strings.HasPrefix(spec, "+"):
			s.refuse(route, "a forced push discards commits on the remote")
		case shared && l.has("--force-with-lease"):
			s.refuse(route, "a forced push rewrites %s, which others build on", branch)
		case shared && (l.has("-d", "--delete") || strings.HasPrefix(spec, ":")):
			s.refuse(askUser, "it deletes %s on the remote", branch)
		}
	}
}

// publishing returns a program's commands whose effect cannot be taken back, with commas between.
func publishing(program string) string {
	switch program {
	case "npm", "pnpm", "bun":
		return "publish,unpublish"
	case "yarn":
		return "publish,npm publish"
	case "cargo":
		return "publish,yank"
	case "poetry", "uv", "flit", "hatch", "pdm", "lerna", "changeset", "vsce", "deno", "jsr":
		return "publish"
	case "twine":
		return "upload"
	case "gem":
		return "push,yank"
	case "docker", "podman":
		return "push,image push"
	case "helm", "nuget":
		return "push"
	case "dotnet":
		return "nuget push"
	case "mvn", "mvnw":
		return "deploy,clean deploy,release:perform"
	case "gradle", "gradlew":
		return "publish,clean publish"
	case "goreleaser":
		return "release"
	case "gh":
		return "release create,release delete,repo delete"
	case "terraform", "tofu", "pulumi":
		return "destroy"
	}
	return ""
}

func (s *shell) publish(program string, args []string) {
	if strings.HasPrefix(program, "mkfs") || program == "wipefs" {
		for _, arg := range args {
			s.overwriteDisk(arg)
		}
	}
	commands := publishing(program)
	if commands == "" {
		return
	}
	args = slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return strings.HasPrefix(arg, "+") }) // cargo's toolchain
	l := split(args, "-C -w --workspace --filter --prefix --dir --cwd --manifest-path", false)
	trial := l.has("--dry-run", "--snapshot", "--draft", "--help", "-h") && l.value("--dry-run") != "false" || program == "cargo" && l.has("-n")
	local := slices.ContainsFunc(args, func(arg string) bool {
		return strings.Contains(arg, "localhost:") || strings.Contains(arg, "127.0.0.1:")
	})
	for command := range strings.SplitSeq(commands, ",") {
		if l.starts(command) && !trial && !local {
			s.refuse("try it with --dry-run where there is one, and give the user the real command to run themselves"+orAPerk,
				"`%s %s` cannot be taken back", program, command)
		}
	}
}

func (s *shell) overwriteDisk(device string) {
	for _, prefix := range []string{"/dev/sd", "/dev/nvme", "/dev/vd", "/dev/xvd", "/dev/disk", "/dev/rdisk", "/dev/mmcblk", "/dev/mapper/"} {
		if strings.HasPrefix(device, prefix) {
			s.refuse(askUser, "it overwrites the disk %s", device)
		}
	}
}
