package e2e

import "testing"

// The one worker has the second task when the first passes its gates.
func TestATaskApprovedWhileAllWorkersAreBusyLands(t *testing.T) {
	t.Parallel()
	long(t)
	w := newGated(t, 2)
	both := []string{"Approve?", "b", "passphrase of", passphrase}
	w.atTerminal(append(both, both...), "ship", "--all", "--agent-cmd", agent).exits(0).says("2 done")
	w.isAt(1, "done")
	w.isAt(2, "done")
	w.isClean()
}
