package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func TestRealClientsUnderALoop(t *testing.T) {
	if needs(t, "claude", "bwrap"); os.Getenv(offline) == "" {
		rerunOffline(t)
		return
	}
	t.Run("claude", func(t *testing.T) { rehearse(t, realClients[0], true).isSteeredToAHandBack() })
	t.Run("codex", func(t *testing.T) { needs(t, "codex"); rehearse(t, realClients[1], true).isToldOfItsFailures() })
}

// isToldOfItsFailures scripts searches that find nothing, which are none, and then one failure again and again.
func (r *rehearsal) isToldOfItsFailures() {
	r.loop("start", goal, "--verify", "test -f made").exits(0)
	moves := []move{{shell: "steer loop resume count"}}
	for _, word := range []string{"one", "two", "three", "four", "five"} {
		moves = append(moves, move{shell: "grep absent-" + word + " steer.yaml"})
	}
	for _, word := range []string{"one", "two", "three"} {
		moves = append(moves, move{shell: "echo " + word}, move{shell: "cat made"})
	}
	r.model.script(moves...)
	r.hears(r.run(r.command(r.client.name, r.client.byHand...)).exits(0), "failed in the same way 3 times (S2)", "!(S4)")
}

// isSteeredToAHandBack scripts a model that polls, edits in a batch and then repeats
// itself. It leaves the repeat only on the nudge, and hands back only if it is told its goal after a compaction.
func (r *rehearsal) isSteeredToAHandBack() {
	converse := func() result {
		return r.run(r.command(r.client.name, r.client.byHand...)).exits(0)
	}
	r.write("check.sh", counts)
	r.write("a/n", "0\n")
	moves := []move{{shell: `steer loop start count --verify "sh check.sh a"`}}
	for _, name := range []string{"one", "two", "three", "four", "five"} {
		moves = append(moves, move{file: name + ".txt", content: "edited\n"})
	}
	moves = append(moves, slices.Repeat([]move{{shell: "sleep 0.1; cat a/n"}}, 6)...)
	r.model.script(append(moves, move{shell: `steer loop wait --human "shall I go on?"`})...)
	r.hears(converse(), "count is active", "waiting_human", "!(S1)", "!(S2)", "!(S3)", "!(S4)", "!is not verified")
	r.loop("close", "--handback", "--reason", "the first part is over").exits(0)

	const summary = "We talked about the weather."
	repeat := slices.Repeat([]move{{shell: "cat a/n"}}, 20)
	r.model.script(append([]move{{shell: `steer loop start "reach three" --verify "sh check.sh a"`}}, repeat...)...)
	r.model.then("3 times in a row (S1)", move{shell: "steer loop check", tokens: 990_000}, move{text: "<summary>" + summary + "</summary>"})
	r.model.then("# Control: reach three", move{text: "It is done."}, move{shell: `steer loop close --handback --reason "nothing writes a/n"`})
	ran := converse()
	r.hears(ran, "(S1)", "!4 times in a row", "reach-three is not verified")
	first := r.model.requests[slices.IndexFunc(r.model.requests, func(request string) bool { return strings.Contains(request, "# Control: reach three") })]
	if !strings.Contains(first, summary) || strings.Contains(first, "steer loop start \\\"reach three") {
		ran.fatalf("the goal did not come right after a compaction")
	}
	r.loopIs("reach-three", "superseded")
	r.holds(".kybernetes/reach-three/control.md", "(S1)", "handed back: nothing writes a/n")
}
