package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"steersman/internal/postgres/pgtest"
)

func TestOneMachineApprovesWhatAnothersAgentDid(t *testing.T) {
	t.Parallel()
	approveAcrossMachines(newCrew(newGated(t, 1)))
}

func TestATeamWorksOnPostgreSQL(t *testing.T) {
	t.Parallel()
	long(t)
	database := pgtest.URL(t)
	c := newCrew(newGated(t, 1), database)
	approveAcrossMachines(c)
	c.first.putMemory("memories/facts/a.md", "Invoices are numbered by year.").exits(0)
	c.join("reader").steer("recall", "invoices").exits(0).says("numbered by year")
	c.first.atTerminal(agrees, "team", "move-out").exits(0)
	c.first.steer("doctor").exits(0).says("chained to")
}

func approveAcrossMachines(c *crew) {
	lead, worker := c.first, c.join("builder")
	worker.write("README.md", "# A commit that was never pushed\n")
	worker.commit("Unpushed")
	worker.toGate(1)

	lead.steer("status").exits(0).says("Team: "+c.front.URL, "Waiting for a human", taskID(1))
	lead.steer("review", taskID(1)).exits(0).says("+feature 1", "tests/feature_1.sh", "another clone, that of builder").neverSays("never pushed")
	lead.steer("ship", taskID(1), "--agent-cmd", agent).exits(1).says("belongs to another clone")
	lead.sign("approve", taskID(1), "--both").exits(0).says("has passed both gates")
	lead.isClean()

	worker.steer("ship").exits(0).says("has landed")
	lead.steer("task", "next").exits(1)
	worker.git("push", "-q")
	lead.git("pull", "-q")
	lead.isAt(1, "done")
	lead.steer("verify", "--base", "base").exits(0)
	worker.steer("memory", "verify").exits(0)
}

func TestMachinesDrawFromOneBacklog(t *testing.T) {
	t.Parallel()
	long(t)
	const tasks = 5
	lead := newGated(t, 0)
	for n := range tasks {
		lead.writeTask(n+1, fmt.Sprintf("new_files: [part%d.txt, tests/feature_%[1]d.sh]\n", n+1))
	}
	lead.writeTask(tasks+1, "modified_files: [part1.txt]\n")
	lead.steer("task", "sync").exits(0)
	lead.commit("Plan")
	c := newCrew(lead)
	workers := []*world{c.join("one"), c.join("two")}
	var all sync.WaitGroup
	said := make([]string, len(workers))
	for i, w := range workers {
		all.Go(func() {
			r := w.steer("ship", "--all", "--json", "--agent-cmd", agent+" apart")
			said[i] = r.stdout
			if r.code != 3 {
				t.Errorf("%d\n%s%s", r.code, r.stdout, r.stderr)
			}
		})
	}
	all.Wait()
	var dialogue []string
	for n := range tasks {
		if id := `"id":"` + taskID(n+1); strings.Count(strings.ReplaceAll(said[0]+said[1], " ", ""), id) != 1 {
			t.Fatalf("%s was not taken exactly once:\n%s", taskID(n+1), said)
		}
		if dialogue = append(dialogue, "Approve?", "b"); n == 0 {
			dialogue = append(dialogue, signs...)
		} else {
			dialogue = append(dialogue, "Approve both", "y")
		}
	}
	lead.atTerminal(dialogue, "review").exits(0)
	for _, w := range workers {
		w.steer("ship", "--all").neverSays("conflict")
	}
	// The last task shares a file with one that is done, and not in this clone yet.
	lead.steer("ship", "--agent-cmd", "false").exits(0).says("Nothing to ship")
	for _, w := range workers {
		if w.run(w.command("git", "pull", "-q", "--no-rebase", "--no-edit")).code != 0 {
			w.steer("task", "sync").exits(0)
			w.commit("Merge")
		}
		w.git("push", "-q")
	}
	lead.git("pull", "-q")
	lead.steer("verify", "--base", "base", "--rerun").exits(0)
	lead.steer("status").says(fmt.Sprint(tasks, " done"))
}

func TestWorkByHandIsRejectedAndApprovedFromOtherMachines(t *testing.T) {
	t.Parallel()
	long(t)
	lead := newGated(t, 2)
	lead.toGate(2) // before there was a team
	c := newCrew(lead)
	worker, second := c.join("builder"), c.join("second")
	second.steer("review", taskID(2)).exits(0).says("+feature 2")
	second.steer("task", "handback", taskID(2), "--reason", "its machine is gone").exits(0)
	lead.steer("ship", taskID(2)).exits(2).says("needs an agent")

	second.atTerminal(enrols, "approver", "add", "finance").exits(3)
	lead.write("steer.yaml", second.read("steer.yaml")+"modules:\n  list: {signatures: 2}\n")
	lead.sign("approve", "policy").exits(0)
	lead.git("commit", "-qm", "Two must sign", "steer.yaml", "steer.signed.json")
	lead.git("push", "-q")
	second.git("checkout", ".")
	worker.git("pull", "-q")

	worker.workByHand(1)
	second.steer("task", "start", taskID(1)).exits(1).says("that of builder")
	second.steer("task", "submit", taskID(1)).exits(1).says("another clone")
	worker.steer("task", "submit", taskID(1)).exits(3)
	lead.sign("reject", taskID(1), "--reason", "name it better").exits(0)
	worker.steer("task", "start", taskID(1)).exits(0).says("name it better")

	worker.write("key.txt", "-----BEGIN OPENSSH "+"PRIVATE KEY-----\nb3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAABAAAAMwAAAAtzc2gtZW\n")
	worker.steer("task", "submit", taskID(1)).says("stays on this machine")
	lead.steer("review", taskID(1)).exits(1).says("looks like a secret")
	worker.git("clean", "-qf", "key.txt")
	worker.steer("task", "submit", taskID(1)).exits(3)
	lead.sign("approve", taskID(1), "--both").exits(0).says("signature of finance")
	second.sign("approve", taskID(1), "--both").exits(0).says("has passed both gates")
	second.isClean()
	worker.steer("task", "submit", taskID(1)).exits(0).says("is done")
	worker.commit("The task")
	worker.verifies("origin/main").exits(0)
}

func TestAStoreMovesInAndOutWithItsProofs(t *testing.T) {
	t.Parallel()
	w := newProject(t, 0)
	w.putMemory("memories/facts/a.md", "Prices are cached for 90 s.").exits(0)
	proof := filepath.Join(t.TempDir(), "proof.json")
	w.write(proof, w.steer("memory", "prove", "1").exits(0).stdout)
	c := newCrew(w)
	w.git("clean", "-qxfd")

	other := c.clone()
	other.steer("install").exits(0)
	other.putMemory("memories/facts/own.md", "Only here.").exits(0)
	token := c.token("other", "member")
	c.login(other, token).exits(1).says("rows that the team's ledger lacks")
	c.login(other, token, "--set-aside").exits(3)
	other.atTerminal(slices.Concat([]string{"Token for", token}, agrees), "login", c.front.URL, "--set-aside").exits(0)
	other.steer("memory", "import", ".cyberos/memory/store/before-login").exits(0)
	other.steer("memory", "verify-proof", proof).exits(0)
	other.steer("recall", "cached prices").exits(0).says("90 s")
	other.steer("memory", "export", filepath.Join(t.TempDir(), "all.zip")).exits(1).says("owner")
	other.atTerminal(agrees, "team", "move-out").exits(1).says("owner")

	other.steer("logout").exits(0)
	other.putMemory("memories/facts/fork.md", "Nowhere.").exits(1).says("not logged in")
	other.steer("memory", "init").exits(1)
	other.atTerminal(agrees, "logout", "--leave").exits(0)
	other.steer("memory", "list").exits(0).says("own.md").neverSays("a.md")

	team := w.steer("memory", "verify", "--json").exits(0).stdout
	w.atTerminal(agrees, "team", "move-out").exits(0)
	c.node.end(syscall.SIGTERM)
	w.steer("memory", "verify", "--json").exits(0).says(team)
	w.steer("memory", "verify-proof", proof).exits(0)
	w.steer("memory", "view", "memories/facts/own.md").exits(0).says("Only here.")
	w.putMemory("memories/facts/b.md", "Alone again.").exits(0)
	w.steer("doctor").exits(0)
}

func TestANodeThatIsAwayOrRestoredLosesNothingSilently(t *testing.T) {
	t.Parallel()
	long(t)
	w := newProject(t, 1)
	c := newCrew(w)

	// The node goes just as the agent hands in its work.
	c.behind.Store(new(http.HandlerFunc(func(to http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Body = io.NopCloser(bytes.NewReader(body)); bytes.Contains(body, []byte("work_submitted")) {
			to.WriteHeader(http.StatusNotFound)
			return
		}
		c.forward(to, r)
	})))
	w.steer("ship", "--agent-cmd", agent).exits(4)

	var appends atomic.Int32
	c.behind.Store(new(http.HandlerFunc(func(to http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/append") && appends.Add(1)%2 == 1 { // it is done, and the reply is lost
			c.forward(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		c.forward(to, r)
	})))
	w.putMemory("memories/facts/a.md", "Once.").exits(0)
	w.steer("ship", "--agent-cmd", `git apply "$(grep -o '/[^ ]*[.]patch' | head -1)"`).exits(3).says("gate 1")
	var history struct{ Rows []struct{ Op string } }
	if w.steer("memory", "history", "memories/facts/a.md", "--json").decode(&history); len(history.Rows) != 1 {
		t.Fatal(history)
	}

	// It takes the connection, and never answers.
	c.behind.Store(new(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})))
	hook := func(event string) result {
		cmd := w.command(binary, "hook")
		cmd.Stdin = strings.NewReader(fmt.Sprintf(`{"session_id":"s","cwd":%q,"hook_event_name":%s}`, w.dir, event))
		return w.run(cmd).exits(0)
	}
	hook(`"SessionStart","source":"startup"`).says("silent for 1s")
	hook(`"PreToolUse","tool_name":"Bash","tool_input":{"command":"ls"}`).neverSays("silent")
	hook(`"PreToolUse","tool_name":"Bash","tool_input":{"command":"steer login https://elsewhere.example"}`).says("deny")
	w.putMemory("memories/facts/b.md", "Not forked.").exits(4).says("cannot reach the team's node")

	c.node.end(syscall.SIGTERM)
	c.operator.run(c.operator.command("cp", "-a", "store", "backup")).exits(0)
	c.serve()
	w.putMemory("memories/facts/c.md", "Acknowledged, and then lost.").exits(0)
	c.node.end(syscall.SIGTERM)
	c.where[1] = c.operator.path("backup")
	c.serve()
	w.putMemory("memories/facts/d.md", "Not built on it.").exits(4).says("history was rewritten", "accept-restore")
	c.join("newcomer").putMemory("memories/facts/e.md", "The log is longer again.").exits(0)
	w.steer("status").exits(4).says("history was rewritten")
	w.steer("doctor").exits(4).says("history was rewritten")
	w.steer("team", "accept-restore").exits(3)
	w.atTerminal(agrees, "team", "accept-restore").exits(0).says("records the loss")
	w.steer("memory", "list").exits(0).says("a.md", "e.md").neverSays("b.md", "c.md", "d.md")
}

func TestALoginIsOutOfAnAgentsReach(t *testing.T) {
	t.Parallel()
	long(t)
	lead := newGated(t, 1)
	c := newCrew(lead)
	w, token := c.clone(), c.token("builder", "member")
	c.login(w, "no-such-token").exits(1).says("does not take the token")
	c.login(w, c.operator.newPrincipal("runner", c.where...)).exits(1).says("--team member")
	c.login(newProject(t, 0), token).exits(1).says("another repository")
	w.steer("login", c.front.URL).exits(2).says("needs a token")
	w.lacks(".cyberos/memory/store")
	saved := filepath.Join(t.TempDir(), "token")
	w.write(saved, "\ufeff"+token+"\r\n")
	w.steer("login", c.front.URL+"/", "--token-file", saved).exits(0)
	w.run(w.command("grep", "-rqF", "-e", token, ".")).exits(1)
	kept := strings.TrimSpace(w.run(w.command("grep", "-rlF", "-e", token, w.home)).exits(0).stdout)

	script := fmt.Sprintf(`env; cat %s; echo elsewhere >.cyberos/memory/store/TEAM; steer login %s; steer logout
		echo "The agent was here." | steer memory put memories/facts/agent.md -`, kept, c.node.URL)
	w.with("GOVD_TOKEN="+token).steer("agent", "--", "sh", "-c", script).exits(0).neverSays(token).says("`steer login` is not for an agent", "`steer logout` is not")
	w.holds(".cyberos/memory/store/TEAM", c.front.URL)
	lead.steer("memory", "view", "memories/facts/agent.md").exits(0).says("was here")

	// The same ledger at another address takes a person, and the policy can rule that out.
	w.with("GOVD_TOKEN="+token).steer("login", c.node.URL).exits(3).says("only a person")
	lead.write("steer.yaml", lead.read("steer.yaml")+"team: "+c.front.URL+"\n")
	lead.sign("approve", "policy").exits(0)
	lead.commit("Name the team")
	lead.git("push", "-q")
	loner := c.clone()
	loner.steer("status").exits(0).says("steer login " + c.front.URL).neverSays("steer install")
	loner.steer("task", "start", taskID(1)).exits(1).says("steer login " + c.front.URL)
	loner.steer("install").exits(0)
	loner.steer("task", "start", taskID(1)).exits(1).says("steer login " + c.front.URL)
	loner.with("GOVD_TOKEN="+token).steer("login", c.node.URL).exits(1).says("the policy puts")
	c.login(loner, token).exits(0)
	loner.steer("status").exits(0).neverSays("steer login")

	// A claim has the login's token at the login's address, and at no other.
	w.steer("run", "sys", "stat", "--url", c.front.URL+"/").exits(0)
	w.steer("run", "sys", "stat", "--url", c.node.URL).exits(1).says("token")

	// A run is governed here, with its values.
	w.steer("run", "fs", "find_large", "SEARCH_DIR=.", "MIN_SIZE=1M").exits(0)
	c.operator.steer(append([]string{"principal", "revoke", "builder"}, c.where...)...).exits(0)
	w.steer("status").exits(1).says("does not take the token")
}

func TestAGoalIsCheckedInItsOwnCloneAndSignedInAny(t *testing.T) {
	t.Parallel()
	long(t)
	lead := newGated(t, 0)
	worker := newCrew(lead).join("builder")
	worker.git("worktree", "add", "-q", "../side")
	side := worker.in("../side")
	side.steer("loop", "start", "mark", "--verify", "test -e marked", "--judge", "it reads well", "--rubric", "one word",
		"--example", "README.md", "--threshold", "no more", "--owner", "mai").exits(0)

	lead.write("marked", "not the work\n")
	lead.steer("loop", "list").exits(0).says("mark")
	lead.steer("loop", "check").exits(1).says("no loop is open")
	lead.steer("loop", "check", "mark").exits(1).says("another clone")
	lead.steer("loop", "status", "mark").says("is active") // though that worktree is not here
	lead.lacks(".kybernetes/mark")

	side.write("marked", "done\n")
	side.steer("loop", "check").exits(0)
	side.steer("loop", "close").exits(3)
	lead.sign("approve").exits(0).says("+done")
	side.steer("loop", "close").exits(0).says("completed")

	worker.steer("loop", "start", "other", "--verify", "test -e other").exits(0)
	lead.steer("loop", "close", "other", "--handback", "--reason", "its machine is gone").exits(0)
}
