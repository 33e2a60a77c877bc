package e2e

import "testing"

// onBranch is newGated on a branch of its own.
func onBranch(t *testing.T, tasks int) *world {
	t.Helper()
	w := newGated(t, tasks)
	w.git("switch", "-qc", "work")
	return w
}

// moveMain commits an edit on main, and comes back.
func (w *world) moveMain(edit func()) {
	w.t.Helper()
	w.git("switch", "-q", "main")
	edit()
	w.commit("Meanwhile, on main")
	w.git("switch", "-q", "work")
}

func (w *world) squashOntoMain() (base string) {
	w.t.Helper()
	w.git("switch", "-q", "main")
	base = w.git("rev-parse", "HEAD")
	w.git("merge", "-q", "--squash", "work")
	w.commit("Squashed")
	return base
}

// Each case is verified in a clone that lacks the commits that were approved.
func TestVerdictsSurviveRewrittenHistory(t *testing.T) {
	t.Parallel()
	for name, ship := range map[string]func(w *world){
		"one task": func(w *world) { w.shipTask(1) },
		"one after another": func(w *world) {
			w.shipTask(1)
			w.shipTask(2)
		},
		"side by side, and one on top": func(w *world) {
			w.toGate(1)
			w.toGate(2)
			w.land(2)
			w.land(1)
			w.shipTask(3)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := onBranch(t, 3)
			ship(w)
			shipped := w.git("rev-parse", "HEAD")
			back := func() { w.git("switch", "-qC", "work", shipped) }
			holds := func(how, base string) {
				t.Helper()
				t.Log(how)
				w.verifies(base).exits(0).says(taskID(1)).neverSays("other")
			}
			holds("as it landed", "base")
			holds("squashed", w.squashOntoMain())
			w.git("reset", "-q", "--hard", "base")
			back()

			w.moveMain(func() { w.replace("list.txt", "line 1\n", "a new first line\nline 1\n") })
			w.git("rebase", "-q", "main")
			holds("rebased", "main")
			back()
			w.git("merge", "-q", "--no-edit", "main")
			holds("main merged in", "main")
			w.verifies("base").exits(0).says("other  list.txt")
			holds("merged and squashed", w.squashOntoMain())

			w.replace("list.txt", "line 70\n", "seventy\n")
			w.git("commit", "-qa", "--amend", "--no-edit")
			w.verifies("HEAD~").exits(1).says("list.txt")
		})
	}
}

func TestAVerdictFollowsARename(t *testing.T) {
	t.Parallel()
	t.Run("on main", func(t *testing.T) {
		t.Parallel()
		w := onBranch(t, 1)
		w.shipTask(1)
		w.moveMain(func() { w.git("mv", "list.txt", "items.txt") })
		w.git("rebase", "-q", "main")
		w.verifies("main").exits(0).neverSays("other")
	})
	t.Run("in the task", func(t *testing.T) {
		t.Parallel()
		w := onBranch(t, 1)
		w.steer("ship", "--agent-cmd", agent+`; mv list.txt items.txt; sed -i.bak s/list.txt/items.txt/ tests/*.sh; rm tests/*.bak`).exits(3)
		w.land(1)
		w.moveMain(func() { w.replace("list.txt", "line 50\n", "fifty\n") })
		w.git("rebase", "-q", "main")
		w.verifies("main").exits(0).neverSays("other")
		w.git("checkout", "main", "--", "list.txt")
		w.commit("Keep the old file too")
		w.verifies("main").exits(1)
	})
}

func TestARebaseBetweenTheGatesNeedsNoNewSignature(t *testing.T) {
	t.Parallel()
	w := onBranch(t, 1)
	w.workByHand(1)
	w.steer("task", "submit", taskID(1)).exits(3)
	w.sign("approve").exits(0)
	w.commit("Work")
	w.moveMain(func() { w.replace("list.txt", "line 50\n", "fifty\n") })
	w.git("rebase", "-q", "main")
	w.steer("task", "submit", taskID(1)).exits(3).says("gate 2")
	w.sign("approve").exits(0)
	w.commit("Done")
	w.verifies("main").exits(0).neverSays("other")
}

func TestAnEditAmongTheTasksCommitsIsNoEarlierChange(t *testing.T) {
	t.Parallel()
	w := newGated(t, 1)
	w.workByHand(1)
	w.commit("Work")
	w.finishByHand(1)
	w.replace("list.txt", "line 70\n", "seventy\n")
	w.git("commit", "-qm", "Slip this in before the receipt", "list.txt")
	w.commit("Done")
	w.verifies("base").exits(1).says("list.txt")
}

func TestLineEndsThatGitConverts(t *testing.T) {
	t.Parallel()
	w := newGated(t, 1)
	w.write(".gitattributes", "*.md text eol=crlf\n")
	w.commit("Ask for CRLF")
	w.git("rm", "-rq", "--cached", ".")
	w.git("reset", "-q", "--hard")
	w.holds(taskFile(1), "\r\n")
	w.steer("ship", "--agent-cmd", agent+`; printf 'more\r\n' >>README.md`).exits(3)
	w.steer("review").says("Diff (3 files)")
	w.land(1)
	w.holds(taskFile(1), "status: done\r\n")
	w.isClean()
	w.verifies("HEAD~").exits(0).neverSays("other")
}
