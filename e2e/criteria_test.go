package e2e

import "testing"

func TestACriterionCannotLoseItsTestInFlight(t *testing.T) {
	long(t)
	t.Parallel()
	w := newGated(t, 1)
	w.workByHand(1)
	const tested = "- [ ] AC 1 - it is named - test: `feature_1`\n"
	text := w.read(taskFile(1))
	with := func(criteria string) result {
		w.write(taskFile(1), text)
		w.replace(taskFile(1), tested, criteria)
		return w.steer("check", taskID(1))
	}
	with("- [ ] AC 1 - it looks right - verify: look\n- [ ] AC 2 - it has a name - test: `feature_1`\n").exits(0).neverSays("F12")
	with("").exits(1).says("refuse F12", "is now gone")
	with("- [ ] AC 1 - it is named - verify: look\n").exits(1).says("refuse F12", "AC 1 named feature_1", "now names no test")
	w.steer("task", "submit", taskID(1)).exits(1).says("F12")
	w.sign("waive", "F12", taskID(1), "--reason", "It can only be seen by eye.").exits(0)
	w.finishByHand(1)
	w.commit("Name the feature")
	w.verifies("base", "--rerun").exits(0)
}
