package e2e

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"
)

var oneFile = map[string]string{"a.txt": "one\n", ".gitignore": ".cyberos\n.env\n"}

func TestSandboxLetsOrdinaryWorkBeDone(t *testing.T) {
	onEveryStage(t, oneFile, func(s *stage) {
		const script = `umask 027
			mkdir -p out/deep; echo two > out/deep/b; echo three >> a.txt; mv out/deep/b top; ln top hard; ln -s top soft
			echo four >> soft; chmod 604 top; touch -d 2020-02-02 top; mkfifo pipe; echo five > pipe & cat pipe
			sed -i s/one/ONE/ a.txt; truncate -s 7 a.txt; cp -a out copy; tar cf - copy | tar xf - -C out
			printf '#!/bin/sh\necho ran\n' > tool; chmod +x tool; ./tool; echo temp > "$(mktemp)"; echo home > ~/note
			echo gone > /dev/null; mkdir out 2>&1 || rmdir out 2>&1 || true
			stat -c '%n %a %h' top out/copy/deep tool pipe; date -r top +%F; cat a.txt hard; git status --short
			rm -r out copy top hard soft pipe tool; ls -A`
		want := s.outside(script + "; git checkout -q a.txt; rm ~/note").exits(0).stdout
		if got := s.inside(script).exits(0).says("ran"); got.stdout != want {
			got.fatalf("outside the sandbox it prints:\n%s", want)
		}
		if _, err := os.Stat(filepath.Join(s.home, "note")); err == nil {
			s.t.Error("the command's home is the user's")
		}
		s.inside("echo remark > /dev/stderr; exit 7").exits(7).says("remark")
		s.inside("kill -9 $$").exits(137)
		s.inside("grep CapEff /proc/self/status").says("0000000000000000")
		s.steer("sandbox", "no-such-program").exits(2).says("no-such-program", "not found")

		piped := s.process("steer", "sandbox", "tr", "-d", "b\xff")
		piped.Stdin = strings.NewReader("abc\xff")
		if r := s.run(piped).exits(0); r.stdout != "ac" || r.stderr != "" {
			r.fatalf("input and arguments did not pass as they were")
		}
	})
}

func TestSandboxKeepsTheUsersFilesOutOfReach(t *testing.T) {
	onEveryStage(t, oneFile, func(s *stage) {
		for _, name := range []string{".ssh/id_ed25519", ".config/steer/key", ".local/state/steer/checkpoint", "notes/diary", "../neighbour/code"} {
			path := filepath.Join(s.home, name)
			s.write(path, "private words")
			s.refuses("cat " + path).neverSays("private words").says("does not let " + path + " be read")
		}
		diary := filepath.Join(s.home, "notes/diary")
		for _, script := range []string{
			"echo more >> " + diary, "chmod 600 " + diary, "touch -c -d 2020-02-02 " + diary + "; test $(date -r " + diary + " +%Y) = 2020",
			"ln -sf " + diary + " soft; cat soft", "ln " + diary + " hard", "echo new > ../beside", "rm " + diary,
		} {
			s.refuses(script)
		}
		s.world = s.with("API_TOKEN=hunter2", "LANG=C.UTF-8", "GOPROXY=https://me:hunter2@example.com")
		s.refuses("env | grep hunter2")
		s.inside("echo $LANG $STEER_SANDBOX").says("C.UTF-8 " + s.level)
		s.refuses(`cat /proc/$PPID/environ /proc/self/environ | grep -a hunter2`)
		s.outside(`! steer sandbox -- sh -c 'cat <&5' 5<a.txt; sh -c 'cat <&5' 5<a.txt`).exits(0)
	})
}

func TestSandboxSharesNoMemoryOrTerminal(t *testing.T) {
	onEveryStage(t, oneFile, func(s *stage) {
		theirs, own := "/dev/shm/steer-test-"+rand.Text(), "/dev/shm/steer-test-"+rand.Text()
		s.t.Cleanup(func() { _, _ = os.Remove(theirs), os.Remove(own) })
		s.outside("echo theirs > " + theirs).exits(0)
		s.refuses("grep theirs <> " + theirs)
		s.inside("echo own > " + own + "; grep own <> " + own + "; actor open-terminal").exits(0)
		if _, err := os.Stat(own); err == nil {
			s.t.Error("shared memory outlived the command")
		}
		keyboard, screen, err := pty.Open()
		must(s.t, err)
		defer func() { _, _ = keyboard.Close(), screen.Close() }()
		must(s.t, screen.Chmod(0o666))
		s.refuses("echo text > " + screen.Name())
	})
}

func TestSandboxGuardsGitAndTheStore(t *testing.T) {
	onEveryStage(t, oneFile, func(s *stage) {
		s.steer("memory", "init").exits(0)
		s.write(".git/steer/note", "rows")
		s.write("tools/hooks/pre-push", "")
		s.outside("git config core.hooksPath tools/hooks").exits(0)
		guarded := func() {
			for _, script := range []string{
				"echo : > .git/hooks/post-gc", "echo '#' >> .git/config", "git config user.name Else", "chmod 700 .git/hooks",
				"mv .git aside; mv aside .git", "mv .git/hooks .git/aside; mv .git/aside .git/hooks",
				"ln .git/config alias; rm alias", "ln -sf .git/config soft; echo '#' >> soft",
				"echo : > tools/hooks/pre-push", "mv tools aside; mv aside tools", "echo more >> .git/steer/note",
				": >> .cyberos/memory/store/HEAD", "mv .cyberos aside; mv aside .cyberos",
			} {
				s.refuses(script)
			}
		}
		guarded()
		if s.level == "full" {
			s.refuses("cat .cyberos/memory/store/HEAD").says("steer's store")
			s.refuses("cat .git/steer/note")
		} else {
			s.steer("sandbox", "--json", "true").says(".cyberos/memory can be read")
		}
		s.refuses("echo . > .git/commondir; rm .git/commondir")

		const commit = "date +%N >> a.txt; git -c user.name=A -c user.email=a@example.com commit -qam More"
		s.obey(s.refuses(commit))
		s.inside(commit).exits(0)
		guarded()
		s.refuses("echo '#' >> steer.yaml")
	})
}

// P13
func TestSandboxWorksInAWorktree(t *testing.T) {
	onEveryStage(t, oneFile, func(s *stage) {
		s.steer("memory", "init").exits(0)
		s.outside("git worktree add -q ../tree; mkdir ../tree/sub").exits(0)
		tree := s.at("../tree/sub")
		tree.inside("echo two >> ../a.txt; git status --short; git log --oneline").exits(0).says("M ../a.txt", "Start")
		tree.refuses("cp ../.git copy; cat copy > ../.git")
		tree.refuses("echo : > " + s.path(".git/hooks/post-gc"))
		tree.refuses("echo two >> " + s.path("a.txt"))
		tree.refuses("cat " + s.path(".cyberos/memory/store/HEAD"))

		s.grant("sandbox:\n  write: [.git]\n")
		tree.outside("git merge -q main").exits(0)
		tree.inside("git -c user.name=A -c user.email=a@example.com commit -qam More").exits(0)
		tree.refuses("echo ../.. > " + s.path(".git/worktrees/tree/commondir"))
	})
}

// P14
func TestSandboxDenialsNameTheLinesThatLiftThem(t *testing.T) {
	onEveryStage(t, oneFile, func(s *stage) {
		s.write(filepath.Join(s.home, "data/table.csv"), "1,2")
		s.write(filepath.Join(s.base, "some reports/keep"), "")
		for script, line := range map[string]string{
			"cat " + s.home + "/data/table.csv":     "read:\n    - ~/data/table.csv",
			"touch '" + s.base + "/some reports/a'": `write:` + "\n" + `    - "` + s.base + `/some reports"`,
			"mkdir " + s.home + "/.tool":            "write:\n    - ~/.tool",
		} {
			s.obey(s.refuses(script).says(line))
			s.inside(strings.Replace(script, "mkdir", "touch", 1)).exits(0)
		}
	})
}

func TestSandboxGrantsStopAtSecrets(t *testing.T) {
	onEveryStage(t, oneFile, func(s *stage) {
		for _, name := range []string{".ssh/id", ".config/steer/key", ".config/tool/rc", ".npmrc"} {
			s.write(filepath.Join(s.home, name), "words")
		}
		s.write(".env", "A=1")
		s.world = s.with("APP_KEY=k", "OTHER=o")
		s.grant("sandbox:\n  read: ['~', ~/.npmrc, .env]\n  env: [APP_*, MODE=test]\n")
		s.inside("cat " + s.home + "/.config/tool/rc " + s.home + `/.npmrc .env; echo " $APP_KEY,$OTHER,$MODE"`).exits(0).says("wordswordsA=1 k,,test")
		s.refuses("cat " + s.home + "/.ssh/id").says("credentials").neverSays("add to steer.yaml")
		s.refuses("cat " + s.home + "/.config/steer/key").says("steer's keys")
		s.refuses("echo more >> " + s.home + "/.config/tool/rc")
		s.refuses("echo B=2 >> .env")

		s.grant("sandbox:\n  read: [~/.config/steer/key]\n")
		s.inside("true").exits(2).says("cannot be granted")
		s.grant("sandbox:\n  read: [.env]\n")
		s.outside("ln -sf ~/.ssh/id .env").exits(0)
		s.inside("cat .env").exits(2).says("is a link to").neverSays("words")
		s.at(s.home).inside("true").exits(2).says("holds your home folder")
	})
}

// P14
func TestSandboxRunsToolchainsWithNoSetUp(t *testing.T) {
	t.Parallel()
	for _, level := range []string{"full", "landlock"} {
		t.Run("go/"+level, func(t *testing.T) {
			// The dependency is this project's own, so the user has downloaded it.
			own := newWorld(t).in(filepath.Dir(workingDir(t)))
			version := own.run(own.command("go", "list", "-m", "golang.org/x/sys")).exits(0).stdout
			s := newStage(t, map[string]string{
				"go.mod":    "module m\n\ngo 1.26.0\n\nrequire " + version,
				"go.sum":    own.read("go.sum"),
				"m.go":      "package m\n\nimport _ \"golang.org/x/sys/execabs\"\n",
				"pure/p.go": "package pure\n\nfunc One() int { return 1 }\n",
			}, level, 0)
			// Nothing here needs Go's library compiled, which would take longer than all these tests.
			s.inside(`go list -deps .; go build ./pure; ls "$(go env GOCACHE)"/*/*-a`).exits(0).says("golang.org/x/sys/execabs", sharedCache)
		})
		t.Run("npm/"+level, func(t *testing.T) {
			needs(t, "npm")
			s := newStage(t, map[string]string{
				"package.json": `{"scripts": {"test": "node --test"}}`,
				"a.test.js":    "require('node:test')('temp', () => require('fs').writeFileSync(require('os').tmpdir() + '/a', ''))",
			}, level, 0)
			s.inside(`npm test; ls "$(npm config get cache)/_logs"`).exits(0).says("pass 1").neverSays("steer:")
		})
	}
}

func workingDir(t *testing.T) string {
	t.Helper()
	dir, err := os.Getwd()
	must(t, err)
	return dir
}

func TestSandboxGrantsWaitForACommit(t *testing.T) {
	t.Parallel()
	s := newStage(t, oneFile, "landlock", 0)
	s.write("steer.yaml", "sandbox:\n  env: [MODE=granted]\n")
	s.inside("echo $MODE").exits(0).says("until it is committed").neverSays("granted")
	s.commit("Grant")
	for range 2 {
		s.inside("echo $MODE").exits(0).says("granted").neverSays("steer:")
	}
	s.git("reset", "-q", "HEAD~")
	s.inside("echo $MODE").exits(0).neverSays("granted")
	s.write("steer.yaml", "sandbox:\n  hosts: [nmp]\n")
	s.inside("true").exits(2).says("sandbox.hosts", "nmp")
}
