//go:build browser

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

func TestBrowserKeepsItsPassFromOtherPorts(t *testing.T) {
	b := newProject(t, 1).serveConsole().browse()
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "<!doctype html><p>cookies [%s], referrer [%s]", r.Header.Get("Cookie"), r.Referer())
	}))
	defer other.Close()
	for _, path := range []string{"/", "/ui/", "/ui/board"} {
		b.open("board").eval(fmt.Sprintf("void setTimeout(() => location.assign(%q))", strings.Replace(other.URL, "127.0.0.1", "localhost", 1)+path))
		b.until(`document.body.innerText === "cookies [], referrer []" && localStorage.length === 0`)
	}

	// A bookmark finds its way back.
	b.do(chromedp.Navigate(b.origin + "/ui/board?q=feature")).until(`document.body.dataset.page === "board" && location.search === "?q=feature"`)
	b.do(chromedp.Navigate(b.origin + "/dashboard")).sees("Nothing waits for you")
}

func TestBrowserTakesTwoApproversInATeamsClone(t *testing.T) {
	lead := newGated(t, 1)
	lead.write("review.md", reviewOf+"\n"+hostile+"\n")
	lead.commit("Add a review")
	c := newCrew(lead)
	worker := c.join("builder")
	console := lead.serveConsole()
	b := console.browse()

	// A form stays with its approver when the one above goes.
	for _, name := range []string{"auditor", "finance"} {
		other := c.join(name)
		other.atTerminal(enrols, "approver", "add", name).exits(3)
		lead.write("steer.yaml", other.read("steer.yaml"))
		lead.sign("approve", "policy").exits(0)
		lead.commit("Add an approver")
		lead.git("push", "-q")
	}
	b.press("ga").sees("auditor").sees("finance")
	lead.sign("approver", "remove", "auditor").exits(0)
	b.until(`[...document.querySelectorAll("[data-enrols]")].map((f) => f.dataset.enrols).join() === "mai,finance"`)

	// A passkey cannot sign itself in.
	for _, name := range []string{"mai", "finance"} {
		b.open("approvers").tabTo("[data-enrols=" + name + "] input").press("Laptop\r").sees("cannot sign yet")
		seen := b.open("review/policy").eval(`document.getElementById("review").dataset.seen`)
		console.post("decide", fmt.Sprintf(`{"id": "policy", "seen": %q, "action": "approve", "as": %q}`, seen, name)).exits(403).says("no passkey")
		lead.sign("approve", "policy").exits(0)
	}
	lead.write("steer.yaml", lead.read("steer.yaml")+"modules:\n  list: {signatures: 2}\n")
	b.open("review/policy").press("a").signs("approved (policy)").at("#onward")
	lead.commit("Two must sign")
	lead.git("push", "-q")
	worker.git("pull", "-q")

	b.open("").sees("Nothing waits for you")
	worker.steer("ship", "--agent-cmd", agent, "--reviewer-cmd", `cp review.md "$STEER_OUTPUT"`).exits(3)
	b.sees("waits for gate 1").press("j\r").sees("another clone").sees("The old tenth line is lost").sees("onerror=alert(1)").inspect("team-review")
	b.eval(`document.getElementById("appraisal").scrollIntoView()`)
	b.save("code-review")
	b.press("b").signs("approved (review)").signs("approved (accept)").sees("signature of finance").inspect("team-short")
	lead.isAt(1, "reviewing")

	// The page now offers the approver who has yet to sign.
	b.open("review/" + taskID(1)).sees("mai has approved it").inspect("team-second")
	b.press("b").signs("approved (review)").signs("approved (accept)").sees("has passed both gates")
	for _, page := range []string{"board", "tasks/" + taskID(1), "loops", "loops/" + taskID(1), "runs", "catalog", "credits", "fleet", "memory", "memory?q=feature", "memory/proof/1", "figures"} {
		if b.open(page).eval("document.body.dataset.page") == "trouble" {
			t.Errorf("%s: %s", page, b.eval("document.body.innerText"))
		}
	}
	worker.steer("ship").exits(0).says("has landed")
	worker.verifies("origin/main").exits(0)
}
