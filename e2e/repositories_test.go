package e2e

import (
	"path/filepath"
	"testing"
)

// cloned is the same user in a clone of w, made with flags, in a folder of the given name.
func (w *world) cloned(name string, flags ...string) *world {
	w.t.Helper()
	clone := w.in(filepath.Join(filepath.Dir(w.dir), name))
	w.git(append(append([]string{"clone", "-q"}, flags...), "file://"+w.dir, clone.dir)...)
	clone.steer("install").exits(0)
	return clone
}

func TestATaskShipsAmongOddNamesSubmodulesAndPointersInAShallowClone(t *testing.T) {
	t.Parallel()
	const pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a214614ab2935c943f9e0ff69d22eadbb8f32b1258daaa5e2ca24d17e2393\nsize 12345\n"
	origin := newGated(t, 1)
	origin.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", newRepo(t, map[string]string{"lib.txt": "lent\n"}).dir, "thư viện")
	origin.write(".gitattributes", "*.psd filter=lfs diff=lfs merge=lfs -text\n")
	origin.write("art/logo.psd", pointer)
	origin.write("tests/library.sh", "grep -q lent 'thư viện/lib.txt'\n")
	origin.commit("Add a submodule and a large file")

	w := origin.cloned("dự án 設計 'one'", "--depth", "1", "-c", "protocol.file.allow=always")
	w.git("-c", "protocol.file.allow=always", "submodule", "update", "-q", "--init")
	w = w.with("HOME="+w.home, "XDG_STATE_HOME="+w.home+"/trạng thái", "XDG_CACHE_HOME="+w.home+"/bộ nhớ đệm")
	base := w.git("rev-parse", "HEAD")
	w.steer("ship", "--agent-cmd", agent+` && echo mới >'ghi chú "1".txt' && echo x >./-n`).exits(3).says("gate 1")
	w.steer("review", taskID(1)).says("ghi chú", "+mới")
	w.land(1)
	w.isClean()
	w.holds(`ghi chú "1".txt`, "mới")
	w.holds("art/logo.psd", pointer)
	w.holds("thư viện/lib.txt", "lent")
	w.steer("verify", "--base", base, "--rerun").exits(0).says("1 task")
	w.steer("doctor").exits(0)
}

func TestAShallowCloneThatLacksTheBaseSaysSo(t *testing.T) {
	t.Parallel()
	origin := newGated(t, 1)
	base := origin.git("rev-parse", "HEAD")
	origin.git("checkout", "-qb", "topic")
	origin.shipTask(1)
	origin.commit("Go on")
	w := origin.cloned("clone", "--depth", "1", "--no-single-branch")
	w.steer("verify", "--base", base).exits(2).says("shallow", "git fetch --unshallow")
	w.steer("check", "--base", "origin/main").exits(2).says("shallow", "git fetch --unshallow")
}

func TestADetachedHead(t *testing.T) {
	t.Parallel()
	w := newGated(t, 2)
	w.git("checkout", "-q", "--detach")
	w.steer("check").exits(0)
	w.steer("ship", "--agent-cmd", agent).exits(2).says("detached", "--branch")
	w.workByHand(1)
	w.finishByHand(1)
	w.commit("Do a task")
	w.steer("verify", "--base", "base", "--rerun").exits(0).says("1 task")
}

func TestARepositoryWithNoCommit(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.git("init", "-q")
	w.steer("install").exits(0)
	w.writeTask(1, "")
	w.steer("task", "sync").exits(0)
	w.steer("status").exits(0)
	w.steer("doctor").exits(0)
	for _, args := range [][]string{{"task", "start", taskID(1)}, {"ship", "--agent-cmd", agent}, {"verify"}} {
		if r := w.steer(args...).says("no commit"); r.code != 1 && r.code != 2 {
			r.fatalf("exit code %d", r.code)
		}
	}
}
