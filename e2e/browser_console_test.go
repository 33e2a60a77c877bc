//go:build browser

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/performance"
	"github.com/chromedp/cdproto/webauthn"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"golang.org/x/tools/txtar"

	"steersman/internal/fleet"
)

// billing returns the files of one folder of testdata/billing.txt, and a script that writes them.
func billing(t *testing.T, folder string) (files map[string]string, script string) {
	archive, err := txtar.ParseFile("testdata/billing.txt")
	must(t, err)
	files = map[string]string{}
	for _, f := range archive.Files {
		if name, ok := strings.CutPrefix(f.Name, folder+"/"); ok {
			files[name], script = string(f.Data), script+fmt.Sprintf("cat >\"%s\" <<'END'\n%sEND\n", name, f.Data)
		}
	}
	return files, script
}

func TestBrowserTakesATaskThroughItsGates(t *testing.T) {
	needs(t, "pytest")
	const id = "TASK-BILLING-014"
	base, _ := billing(t, "base")
	_, first := billing(t, "first")
	_, second := billing(t, "second")
	w := newRepo(t, base)
	w.steer("install").exits(0)
	w.atTerminal(enrols, "approver", "add", "maintainer").exits(0)
	w.steer("task", "sync").exits(0)
	w.commit("Adopt steer")
	w.git("tag", "base")
	b := w.serveConsole().browse()
	b.enrol(w)

	// The inbox fills while it is open.
	b.press("gi").sees("Nothing waits for you")
	w.steer("ship", id, "--agent-cmd", first).exits(3)
	b.sees("Never refund more").until(`document.title.startsWith("(1)")`).press("j\r").sees("failed before, passes now")
	b.inspect("review")
	b.look(1440, 1400, "light")
	b.save("readme")
	b.look(1440, 900, "light")

	// A comment on the untested line outlives a change of view, and reaches the agent.
	b.press("u").at(`.u[data-line="13"]`).press("c").press("test the dispute\r").at(".u").press("s")
	b.until(`document.querySelector(".pair")`).sees("1 comment").press("u").at(".u")
	b.inspect("review-split")
	b.press("r").at("#reason").inspect("route-back")
	b.press("one line is untested\r").sees("rejected (review)").inspect("statement")
	b.signs("rejected (review)").sees("next brief").press("\r").sees("Nothing waits for you")
	w.steer("ship", id, "--agent-cmd", "cat\n"+first+second).exits(3).says("one line is untested", "refunds.py:13: test the dispute")

	b.sees("routed back 1 time").press("j\r").sees("maintainer sent it back").press("l").sees("only what changed since it was sent back")
	if files := b.eval(`[...document.querySelectorAll(".file")].map((f) => f.dataset.path).join()`); files != "tests/test_disputes.py" {
		t.Errorf("since the last look: %s", files)
	}
	b.inspect("review-since")
	b.press("a").signs("approved (review)").at("#onward").press("\r").sees("waits for gate 2")
	b.inspect("review-gate-2")
	b.press("a").signs("approved (accept)").at("#onward").press("\r").sees("Nothing waits for you")
	w.steer("ship", id).exits(0).says("is done")
	w.verifies("base").exits(0)
	b.press("gn").sees("1 task started, 1 done").sees("median of 2").inspect("figures")
	b.open("tasks/" + id).sees("one line is untested").inspect("task")

	// A passkey's verdict is held to its statement like any other.
	receipt := "docs/tasks/billing/" + id + "-refunds.receipt.json"
	w.holds(receipt, "webauthn:", `\"nonce\":\"`)
	w.write(receipt, strings.ReplaceAll(w.read(receipt), `\"nonce\":\"`, `\"nonce\":\"A`))
	w.commit("Edit the receipt")
	w.verifies("base").exits(1)
}

func TestBrowserSignsOnlyWhatItShowed(t *testing.T) {
	w, chip := newGated(t, 1), fixtureChip(t)
	b := w.serveConsole().browse()
	w.write("tests/old.sh", "true\n")
	b.enrol(w)
	w.workByHand(1)
	w.git("rm", "-q", "tests/old.sh")
	w.steer("task", "submit", taskID(1)).exits(1).says("F04")
	review := "review/" + taskID(1)
	b.open(review).inspect("review-refused")
	b.press("w").at("#reason").press("the feature's test covers it\r").signs("approved (waiver)").sees("Waived F04")
	b.open(review).sees("F04 waived")
	w.steer("task", "submit", taskID(1)).exits(3)

	// The work moves while its statement is on the screen.
	b.open(review).press("a").at("#sign")
	w.write("late.txt", "slipped in\n")
	w.write("tests/old.sh", "true\n") // since an edit ends the waiver
	b.press("\r").sees("nothing was signed").press(kb.Escape).sees("nothing can be signed from here")
	b.open(review).sees("nothing can be signed from here").tabTo("#again").press("\r").sees("It cannot be approved")
	b.until(`document.querySelector("[data-action=reject]") && !document.querySelector("[data-action=approve]")`).open(review)
	w.steer("task", "submit", taskID(1)).exits(3)
	b.press("a").sees("changed while the page was open")
	w.isAt(1, "reviewing")

	// A device that has not verified its user signs nothing.
	unverified := func(bad bool) {
		_, err := chromedp.Call(b.ctx, webauthn.SetResponseOverrideBits, webauthn.SetResponseOverrideBitsParams{AuthenticatorID: b.device, IsBadUV: &bad})
		must(t, err)
	}
	unverified(true)
	b.open(review).sees("slipped in").press("a").signs("approved (review)").sees("did not verify its user")
	w.isAt(1, "reviewing")
	unverified(false)
	b.open(review).press("b").signs("approved (review)").signs("approved (accept)").at("#onward")
	w.isAt(1, "done")

	w.write("change", "drop the table\n")
	w.write("db", "")
	apply := func() result {
		return w.steer("run", "--chip", chip, "probe", "apply", "FROM=change", "TO=db", "--approve", "apply")
	}
	b.open("runs").sees("No runs yet")
	run := apply().exits(3).runID()
	b.sees("waits for you").press("gi").sees("destructive run").press("j\r").sees("drop the table").inspect("review-run")
	b.press("a").signs("approved (run)").at("#onward").open("runs/" + run)
	apply().exits(0)
	b.sees("step result").inspect("run")
	w.holds("db", "drop the table")
	w.steer("run", "verify", run).exits(0).says("by mai")
}

func TestBrowserSignsEveryKind(t *testing.T) {
	w := newGated(t, 1)
	b := w.serveConsole().browse()
	b.enrol(w)
	for _, code := range []int{1, 1, 3} {
		w.steer("ship", "--agent-cmd", `steer task handback $STEER_TASK --reason "the list is too short"`).exits(code)
	}
	w.write(w.home+"/note.md", "Forget this.\n")
	w.steer("memory", "put", "memories/facts/note.md", w.home+"/note.md").exits(0)
	w.steer("memory", "purge", "memories/facts/note.md", "--reason", "it was asked for").exits(3)
	w.write("steer.yaml", w.read("steer.yaml")+"verify:\n  other_changes: fail\n")
	must(t, os.Chtimes(w.path("steer.yaml"), time.Time{}, time.Now())) // the kernel dates a write up to a tick early, and so before the purge

	b.open("next").sees("the list is too short").press("a").signs("approved (override)").at("#onward").press("\r")
	b.sees("memories/facts/note.md").press("a").signs("approved (purge)").at("#onward").press("\r")
	b.sees("other_changes").press("a").signs("approved (policy)").sees("Version 3").press("\r").sees("Nothing waits for you")
	w.steer("memory", "view", "memories/facts/note.md").exits(1).says("purge")
	w.steer("task", "start", taskID(1)).exits(0)
}

// steerALoop opens a loop that has closed some of its gap, made a move and has a child.
func (w *world) steerALoop() string {
	var started struct{ ID string }
	w.write("first/left", "40\n")
	w.write("second/left", "9\n")
	w.steer("loop", "start", "Empty the queues", "--verify", "cat first/left", "--target", "<=0", "--editable", "first/left", "--json").exits(0).decode(&started)
	for _, left := range []string{"22\n", "19\n", "5\n"} {
		w.write("first/left", left)
		w.steer("loop", "check", started.ID).exits(1)
	}
	w.steer("loop", "move", started.ID, "stack", "--reason", "the first is nearly empty").exits(0)
	w.steer("loop", "spawn", "Empty the second queue", "--parent", started.ID, "--verify", "cat second/left", "--target", "<=0",
		"--editable", "second/left", "--scope", "second", "--owner", "worker").exits(0)
	return started.ID
}

func TestBrowserPages(t *testing.T) {
	empty := newProject(t, 0).serveConsole().browse()
	for _, page := range []string{"", "board", "loops", "runs", "credits", "fleet", "memory", "figures", "approvers", "nowhere"} {
		empty.open(page).inspect("empty-" + page)
	}

	w, chip := newGated(t, 5), fixtureChip(t)
	w.shipTask(2)
	w.toGate(3)
	w.writeTask(4, "depends_on: ["+taskID(2)+", "+taskID(3)+"]\n")
	w.withHostileText()
	w.sign("task", "set", taskID(5), "on_hold", "--reason", "not this quarter").exits(0)
	w.newPrincipal("builder", "--credits", "40", "--rate", "5")
	w.steer("run", "--chip", chip, "probe", "cat", "FILE=list.txt").exits(0)
	w.steer("run", "--chip", chip, "probe", "cat", "PATH_ONLY=nowhere").exits(1)
	w.steer("run", "--chip", chip, "probe", "apply", "FROM=list.txt", "TO=README.md", "--approve", "apply").exits(3)
	loop := w.steerALoop()
	w.write("steer.yaml", w.read("steer.yaml")+"verify:\n  other_changes: fail\n")
	b := w.serveConsole().browse()
	for name, page := range map[string]string{
		"inbox": "", "board": "board", "needs": "tasks/" + taskID(4), "hostile": "review/" + taskID(1), "policy": "review/policy", "runs": "runs",
		"catalog": "catalog", "credits": "credits", "fleet": "fleet", "memories": "memory", "memory": "memory/view?path=memories/facts/odd.md",
		"proof": "memory/proof/3", "approvers": "approvers", "loops": "loops", "task-loop": "loops/" + taskID(3),
	} {
		if b.open(page).inspect(name); b.eval("document.body.dataset.page") == "trouble" {
			t.Errorf("%s: %s", name, b.eval("document.body.innerText"))
		}
	}
	b.open("review/" + taskID(3)).press("r").at("#reason").press("it isn't right\r").sees("steer reject " + taskID(3)).inspect("no-passkey")
	b.open("loops/" + loop).sees("the gap is now 5").sees("Empty the second queue").sees("the first is nearly empty").until(`document.querySelectorAll("circle").length >= 3`).inspect("loop")
	b.open("catalog").press("j\r").sees("Blueprint").until(`document.querySelector(".blueprint").naturalWidth`).inspect("skill")
	b.press("?").sees("Next untested line").inspect("keys")
	b.press(kb.Escape).press("gm").sees("The newest").press("/timetable\r").sees("The best matches").press("j\r").sees("As of row")

	w.steer("review", taskID(1), "--html", w.home+"/packet.html").exits(0)
	b.do(chromedp.Navigate("file://" + w.home + "/packet.html")).inspect("export")
	b.until(`getComputedStyle(document.querySelector(".l")).display === "flex"`)
}

func TestBrowserShowsTheFleet(t *testing.T) {
	w := newProject(t, 0)
	w.serveConsole().page("fleet").exits(200).says("No nodes yet")
	chip := fixtureChip(t)
	peer := func(name string) *govNode {
		return newWorld(t).serveNode("--name", name, "--chip", chip, "--fleet-tier", "edge")
	}
	up, down, roster := peer("build"), peer("spare"), filepath.Join(t.TempDir(), "fleet.json")
	w.steer("fleet", "add", "build", up.URL, "--tier", "core").exits(0)
	w.steer("fleet", "add", "spare", down.URL).exits(0)
	unable := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"status": "ok", "exec_mode": "delegated", "exod_attached": false, "chip_sha": "0a"}`)
	}))
	defer unable.Close()
	odd, err := json.Marshal([]fleet.Peer{{Name: hostile + strings.Repeat("n", 80), URL: unable.URL + "/" + strings.Repeat("p", 80), Role: hostile}})
	must(t, err)
	w.write(roster, string(odd))
	n := w.serveNode("--name", "workshop", "--roster", roster)
	c := n.signIn(n.URL + "/dashboard?token=" + monitorToken)
	b := c.browse().open("fleet").sees("4 nodes, 3 healthy").sees("cannot run steps")
	b.eval(`document.querySelectorAll("summary")[1].click(); 0`)
	down.end(syscall.SIGKILL)
	b.sees("4 nodes, 2 healthy").sees("no answer").sees("fixture:probe").until(`document.querySelector(".tiles time")`).inspect("fleet-of-four")
	c.page("fleet").exits(200).showsAsText()
	w.with("FLEETD_FLEET="+roster).serveConsole().page("fleet").exits(200).says("3 nodes", up.URL, down.URL, unable.URL)
}

func TestBrowserLaysOutOnlyWhatIsNearOfALongDiff(t *testing.T) {
	w := newGated(t, 1)
	w.workByHand(1)
	w.write("long.go", strings.Repeat("\tif total += price(\"item\", 3); total > limit { // too much\n", 5000))
	w.steer("task", "submit", taskID(1)).exits(3)
	b := w.serveConsole().browse()
	_, err := chromedp.Call(b.ctx, performance.Enable, performance.EnableParams{TimeDomain: "threadTicks"})
	must(t, err)
	b.open("review/" + taskID(1))
	spent, err := chromedp.Call(b.ctx, performance.GetMetrics, cdp.Empty{})
	must(t, err)
	for _, m := range spent.Metrics {
		if m.Name == "TaskDuration" {
			t.Logf("ready after %.2f s of the page's CPU time", m.Value)
		}
	}
	b.until(`document.querySelectorAll(".l").length > 5000`)
	b.until(`[...document.querySelectorAll(".l")].filter((l) => l.checkVisibility({contentVisibilityAuto: true})).length < 500`)
	b.press("]]").at(`[data-path="long.go"] > summary`).press("jj").at(`[data-line="2"]`).press("v").at(`[data-path^="tests/"] > summary`).press("k").at(`[data-path="list.txt"] .l`)
}
