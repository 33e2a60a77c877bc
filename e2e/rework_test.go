package e2e

import (
	"os"
	"strings"
	"testing"
)

func TestLandingSparesAnIgnoredFolder(t *testing.T) {
	t.Parallel()
	w := newGated(t, 1)
	w.write(".git/info/exclude", "build/\n")
	w.write("build/notes.txt", "mine\n")
	w.steer("ship", "--agent-cmd", agent+"; echo make >build").exits(3)
	w.sign("approve", "--both").exits(0)
	w.steer("ship").exits(1).says("build/notes.txt")
	w.holds("build/notes.txt", "mine")
}

func TestARenewalCannotLeaveAnEditOut(t *testing.T) {
	t.Parallel()
	w := newGated(t, 1)
	w.shipTask(1)
	w.replace("list.txt", "line 70\n", "seventy\n")
	w.commit("Slip this in")
	w.write("README.md", "tidy\n")
	w.steer("task", "submit", taskID(1), "--base", "HEAD").exits(2).says("before its work began")

	// Another clone finds the base from the receipt.
	clone := w.stranger()
	clone.env = w.env
	clone.steer("install").exits(0)
	clone.steer("task", "submit", taskID(1)).exits(3)
	clone.steer("review").says("+seventy")
	clone.steer("task", "handback", taskID(1), "--reason", "not now").exits(0)
	clone.isAt(1, "done")

	// A base that was dressed up as an earlier one does not get past verify.
	w.git("checkout", "README.md")
	w.replace(taskFile(1), "status: done", "status: ready_to_implement")
	late := w.commit("Dress up")
	w.replace(taskFile(1), "status: ready_to_implement", "status: done")
	w.write("README.md", "tidy\n")
	w.steer("task", "submit", taskID(1), "--base", late).exits(3)
	w.sign("approve").exits(0).says("list.txt was approved, and is no longer part of the change")
	w.commit("Renew")
	w.verifies("base").exits(1).says("list.txt")
}

func TestRenewingATaskThatAnotherBuiltOn(t *testing.T) {
	t.Parallel()
	for name, second := range map[string]string{"elsewhere in the file": agent, "on its very line": agent + "; sed -i.bak 's/^line 11$/eleven/' list.txt; rm *.bak"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newGated(t, 3)
			w.shipTask(1)
			w.steer("ship", "--agent-cmd", second).exits(3)
			w.land(2)
			if second == agent {
				w.steer("task", "submit", taskID(1)).exits(1).says("still hold")
			}
			w.replace("list.txt", "line 70\n", "seventy\n")
			w.commit("A typo")
			w.verifies("base").exits(1).says("submit " + taskID(1))
			w.steer("task", "submit", taskID(1)).exits(3)
			w.sign("approve").exits(0).says("+seventy")
			w.commit("Renew")
			w.shipTask(3)
			w.verifies("base").exits(0).says("3 tasks").neverSays("other")
		})
	}
}

func TestASecondPassByHandIsChargedWithTheFirst(t *testing.T) {
	t.Parallel()
	w := onBranch(t, 1)
	w.steer("task", "start", taskID(1)).exits(0)
	w.write("hack.txt", "hack\n")
	w.replace(taskFile(1), "MUST", "MAY")
	w.commit("First pass")
	w.steer("task", "handback", taskID(1), "--reason", "stuck").exits(0)
	w.workByHand(1)
	w.steer("task", "submit", taskID(1)).exits(3)
	w.steer("review").says("+hack", "+- 1.1 The list MAY")
}

func TestARangeOfNoCommitOrAnEmptyOneVerifies(t *testing.T) {
	t.Parallel()
	w := newGated(t, 1)
	w.steer("verify", "--base", "HEAD").exits(0)
	w.commit("Change nothing")
	w.steer("verify", "--base", "base").exits(0)
}

func TestVerifyNeedsARangeThatItCanTrust(t *testing.T) {
	t.Parallel()
	w := onBranch(t, 1)
	w.shipTask(1)
	w.steer("verify").exits(0).says("merge base with main", "1 task")
	ci := newWorld(t)
	ci.git("clone", "-q", "--depth=1", "file://"+w.dir, ".")
	ci.steer("verify").exits(2).says("--base")
	w.git("branch", "-m", "main", "release")
	w.steer("verify").exits(2).says("--base")
}

func TestASignedDecisionOutlastsARevertAndAnEdit(t *testing.T) {
	t.Parallel()
	w := newGated(t, 3)
	w.shipTask(1)
	w.sign("task", "set", taskID(1), "ready_to_implement", "--reason", "unsafe").exits(0)
	revoked := w.commit("Revoke")
	w.git("revert", "--no-edit", "HEAD")
	w.isUnbacked(1)
	w.verifies("base").exits(1).says(taskID(1))

	w.git("reset", "-q", "--hard", revoked)
	w.sign("task", "set", taskID(2), "on_hold", "--reason", "not now").exits(0)
	held := w.commit("Hold")
	w.replace(taskFile(2), "on_hold", "ready_to_implement")
	w.commit("Edit the hold away")
	w.stranger().isAt(2, "on_hold")
	w.git("rm", "-q", receiptFile(2))
	w.replace(taskFile(3), "ready_to_implement", "closed")
	w.commit("And its receipt")
	w.verifies(held).exits(1).says("mai set it to on_hold", taskID(3)+" went from ready_to_implement to closed")
}

func TestATaskWhoseFileMovesOrGoes(t *testing.T) {
	t.Parallel()
	long(t)
	w := newGated(t, 2)
	w.toGate(1)
	must(t, os.Rename(w.path(taskFile(1)), w.path(strings.Replace(taskFile(1), "feature", "better", 1))))
	w.land(1)
	w.isClean()
	w.verifies("base").exits(0).says("1 task")

	w.toGate(2)
	w.git("switch", "-qc", "without")
	w.git("rm", "-q", taskFile(2))
	w.commit("A branch that lacks the task")
	w.land(2)
	w.git("switch", "-q", "main")
	w.verifies("base").exits(0).says("2 tasks")

	w.writeTask(3, "")
	w.steer("task", "start", taskID(3)).exits(0)
	must(t, os.Remove(w.path(taskFile(3))))
	w.steer("task", "submit", taskID(3)).exits(2).says("handback")
	w.steer("task", "handback", taskID(3), "--reason", "dropped").exits(0)
	w.steer("status").exits(0).neverSays(taskID(3))
}

func TestGitFilters(t *testing.T) {
	t.Parallel()
	filtered := func(t *testing.T, setUp func(*world)) *world {
		w := newGated(t, 2)
		setUp(w)
		w.write("old.dat", "untouched\n")
		w.write("id.c", "/* $Id$ */\n")
		w.write(".gitattributes", "*.dat filter=lfs\n*.c ident\n")
		w.commit("Add data")
		must(t, os.Remove(w.path("id.c")))
		w.git("checkout", "id.c")
		return w
	}
	rot13 := func(scope string) func(*world) {
		return func(w *world) {
			w.git("config", scope, "filter.lfs.clean", "tr a-z n-za-m")
			w.git("config", scope, "filter.lfs.smudge", "tr a-z n-za-m")
		}
	}
	bothWays := func(w *world) {
		base := w.git("rev-parse", "HEAD")
		w.steer("ship", "--agent-cmd", agent+"; grep -q untouched old.dat && echo secret >new.dat").exits(3)
		w.land(1)
		if w.read("new.dat") != "secret\n" || strings.Contains(w.git("show", "HEAD:new.dat"), "secret") {
			w.t.Error("the filter was not applied")
		}
		w.isClean()
		w.workByHand(2)
		w.steer("task", "submit", taskID(2)).exits(3)
		w.sign("approve", "--both").exits(0).says("Diff (2 files)")
		w.commit("Done")
		w.verifies(base).exits(0).neverSays("other")
	}
	t.Run("the user's own", func(t *testing.T) {
		t.Parallel()
		bothWays(filtered(t, rot13("--global")))
	})
	t.Run("Git LFS", func(t *testing.T) {
		t.Parallel()
		needs(t, "git-lfs")
		bothWays(filtered(t, func(w *world) { w.git("lfs", "install", "--skip-repo") }))
	})
	t.Run("the repository's", func(t *testing.T) {
		t.Parallel()
		filtered(t, rot13("--local")).steer("ship", "--agent-cmd", agent+"; echo secret >new.dat").exits(2).says("new.dat needs the git filter")
	})
}
