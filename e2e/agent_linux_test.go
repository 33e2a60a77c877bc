package e2e

import (
	"os"
	"testing"
)

func TestAgentsWhereNamespacesAreForbidden(t *testing.T) {
	t.Parallel()
	w := newGated(t, 2).with("CLOUD_SECRET=1")
	w.confining("full")
	self, err := os.Executable()
	must(t, err)
	steer := func(args ...string) result {
		cmd := w.command(self, append([]string{"forbid", "namespaces", "steer"}, args...)...)
		cmd.Args[0] = "actor"
		return w.run(cmd)
	}
	must(t, os.MkdirAll(w.path(".git/hooks"), 0o755))
	w.write("node_modules/lent.js", "") // not ignored, so that what stands in for it would show
	script, tries := w.trespasses()
	w.write("../agent.sh", script+"cat node_modules/lent.js && "+agent+" && git add -A && git commit -qm Work && steer task show list-1\n")
	steer("ship", "--agent-cmd", "sh ../agent.sh").exits(3).says(all(tries, ": failed")...)
	w.steer("review").says("confined (sandbox: landlock)", "Diff (2 files)").neverSays("exit code")

	w.write("by-hand.sh", script+"steer task start list-2 && STEER_TASK=list-2 "+agent+" && steer task submit list-2\n")
	steer("agent", "--", "sh", "by-hand.sh").exits(3).says(all(tries, ": failed")...).says("but not commit", "gate 1")
}
