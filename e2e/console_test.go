package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

// console is a running `steer ui`, or a node's pages, with the cookie that its token earns.
type console struct {
	*govNode
	link   string // with the token
	root   string // the path of its pages
	cookie string
}

func (w *world) serveConsole() *console {
	w.t.Helper()
	n := &govNode{world: w, cmd: w.command(binary, "ui", "--json", "--port", "0")}
	var remarks strings.Builder
	n.cmd.Stderr = &remarks
	out, err := n.cmd.StdoutPipe()
	must(w.t, err)
	must(w.t, n.cmd.Start())
	w.t.Cleanup(func() {
		if n.end(syscall.SIGTERM); !n.cmd.ProcessState.Success() {
			w.t.Errorf("the console ended with %s:\n%s", n.cmd.ProcessState, &remarks)
		}
	})
	line, _ := bufio.NewReader(out).ReadBytes('\n')
	if json.Unmarshal(line, n) != nil || n.URL == "" {
		w.t.Fatalf("the console did not come up: %s", line)
	}
	link := n.URL
	n.URL, _, _ = strings.Cut(link, "/ui/")
	return n.signIn(link)
}

func (n *govNode) signIn(link string) *console {
	n.t.Helper()
	request, err := http.NewRequestWithContext(n.t.Context(), http.MethodGet, link, nil)
	must(n.t, err)
	reply, err := nodeClient.Transport.RoundTrip(request)
	must(n.t, err)
	defer reply.Body.Close()
	cookies, policy, root := reply.Cookies(), reply.Header.Get("Content-Security-Policy"), reply.Header.Get("Location")
	if len(cookies) != 1 || !cookies[0].HttpOnly || cookies[0].SameSite != http.SameSiteStrictMode || strings.Contains(link, cookies[0].Value) ||
		cookies[0].Path != root || !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
		n.t.Fatalf("%s: %d %v", link, reply.StatusCode, reply.Header)
	}
	return &console{n, link, root, "Cookie: " + cookies[0].Name + "=" + cookies[0].Value}
}

func (c *console) page(path string, headers ...string) result {
	return c.get(c.root+path, append(headers, c.cookie)...)
}

func (c *console) post(path, body string) result {
	return c.send("POST", c.URL+c.root+path, body, c.cookie, "Origin: "+c.URL)
}

// hostile holds markup, a terminal escape and a change of direction.
const hostile = "<img src=x onerror=alert(1)> \x1b[2J \u202eevil"

// showsAsText holds an output to having spelt hostile out.
func (r result) showsAsText() result {
	r.t.Helper()
	bare := r
	bare.stdout = html.UnescapeString(regexp.MustCompile(`</?span[^>]*>`).ReplaceAllString(r.stdout, ""))
	bare.says(`onerror=alert(1)`, `\x1b`, `\u202e`)
	return r.neverSays("\x1b", "\u202e")
}

// withHostileText has task 1 wait at gate 1, with hostile in its title, its diff and its log, and in a memory.
func (w *world) withHostileText() {
	w.t.Helper()
	title, err := json.Marshal(hostile) // which YAML reads too
	must(w.t, err)
	w.replace(taskFile(1), "title: Feature 1", "title: "+string(title))
	w.commit("Rename the task")
	w.workByHand(1)
	w.write("note.txt", hostile+" in the diff\n```\n# heading @everyone\n")
	w.write("tests/feature_1.sh", "sed -n 's/diff/log/p' note.txt >&2\n"+w.read("tests/feature_1.sh"))
	w.write("picture.png", "\x89PNG\x00\x01\x02")
	w.write(".gitattributes", "note.txt -diff\n") // which must not hide it
	w.write("bundle.js", strings.Repeat("x", 20_000)+"\n")
	w.steer("task", "submit", taskID(1)).exits(3)
	w.write(w.home+"/memory.md", hostile+" timetable\n")
	w.steer("memory", "put", "memories/facts/odd.md", w.home+"/memory.md").exits(0)
}

func TestConsole(t *testing.T) {
	t.Parallel()
	w := newGated(t, 2)
	w.withHostileText()
	c, review := w.serveConsole(), "review/"+taskID(1)

	// Who is let in.
	c.get("/ui/").exits(403).says("needs its token").neverSays(taskID(1))
	c.get("/ui/" + review + "?token=guess").exits(403).neverSays(taskID(1))
	c.get(c.root).exits(403).neverSays(c.root)
	c.get("/ui/", c.cookie).exits(403).neverSays(c.root)
	c.get("/dashboard", c.cookie).says("needs its token").neverSays(c.root)
	c.page("", "Host: rebound.example").exits(403)
	c.page("", "Origin: http://localhost:1").exits(403)
	c.page("", "Sec-Fetch-Site: same-site").exits(403)
	c.send("POST", c.URL+c.root+"decide", "{}", c.cookie).exits(403)
	c.send("POST", c.URL+c.root+"decide", "{}", "Origin: "+c.URL).exits(403)
	c.post("decide", `{"reason": "`+strings.Repeat("x", 300<<10)+`"}`).exits(400).says("too large")
	at, err := url.Parse(c.URL)
	must(t, err)
	w.steer("ui", "--port", at.Port()).exits(2).says("--port")
	newRepo(t, nil).steer("ui").exits(2).says("steer install")

	// What others wrote stays text.
	for _, path := range []string{"", "board", "tasks/" + taskID(1), review, "memory?q=timetable", "memory/view?path=memories/facts/odd.md"} {
		c.page(path).exits(200).showsAsText().neverSays("<img src=x")
	}
	page := c.page(review).says("in the diff", "heading @everyone", "in the log", "failed before, passes now", "A binary file", "Too large to draw").neverSays(strings.Repeat("x", 6000))
	w.steer("review", taskID(1)).exits(0).showsAsText()
	w.steer("review", taskID(1), "--html", "-").exits(0).showsAsText().says("in the log", "default-src").neverSays("<img", "<script", `"/ui/`)
	w.steer("review", taskID(1), "--markdown", w.home+"/packet.md").exits(0)
	w.holds(w.home+"/packet.md", `# TASK-LIST-001: \<img src=x`, "\n````diff\n", "| failed before, passes now |")
	w.steer("review", "--html", "packet.html").exits(2)
	w.steer("review", taskID(1), "--html", "list.txt/packet.html").exits(2)
	c.page("review/TASK-NONE-001").exits(404)
	c.page("memory/proof/1").exits(200).says("The proof holds")

	// The page alone signs nothing.
	seen := regexp.MustCompile(`data-seen="(\w+)"`).FindStringSubmatch(page.stdout)[1]
	decide := func(as string) result {
		return c.post("decide", fmt.Sprintf(`{"id": %q, "seen": %q, "action": "approve", "as": %q}`, taskID(1), seen, as))
	}
	c.page(review + "/diff?file=1&seen=" + seen).exits(200).says(strings.Repeat("x", 20_000))
	decide("").exits(200).says("steer approve " + taskID(1))
	decide("mai").exits(403).says("no passkey")
	w.isAt(1, "reviewing")
	w.write("note.txt", "changed\n")
	decide("").exits(403).says("changed while the page was open")
	w.steer("review", taskID(1), "--markdown", "-").exits(0).says("It cannot be approved")
}

// With so many tasks, the console keeps its reading of the board.
func TestTheInboxAndTheBoardAreNeverBehindTheStore(t *testing.T) {
	t.Parallel()
	long(t)
	w := newGated(t, 1)
	for n := 2; n < 1500; n++ {
		w.writeTask(n, "")
	}
	w.writeTask(1500, "routed_back_count: 3\n")
	w.steer("task", "sync").exits(0)
	w.commit("Add tasks")
	c := w.serveConsole()
	c.page("").says("item-" + taskID(1500)).neverSays(taskID(1))
	w.workByHand(1)
	c.page("").says("flight-" + taskID(1))
	c.page("board?status=implementing").says(taskID(1))
	w.steer("task", "submit", taskID(1)).exits(3)
	c.page("").says("item-" + taskID(1))
	c.page("board?status=reviewing").says(taskID(1))
	w.sign("reject", taskID(1), "--reason", "not yet").exits(0)
	w.sign("approve", taskID(1500)).exits(0)
	c.page("").says("Nothing waits")
}

func TestANodeServesTheConsole(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	token := w.newPrincipal("builder", "--credits", "40")
	n := w.serveNode("--chip", fixtureChip(t), "--name", "workshop")
	n.get("/dashboard").exits(200)
	n.get("/ui/runs").exits(403)
	n.get("/ui/runs?token=" + token).exits(403)
	c := n.signIn(n.URL + "/dashboard?token=" + monitorToken)
	id := n.runs(token, "probe", "cat", "PATH_ONLY=/dev/null").exits(0).runID()
	for path, says := range map[string]string{
		"": "Nothing waits", "runs": id, "runs/" + id: "signed by", "catalog": "fixture:probe", "catalog/fixture:probe": "Append one file",
		"catalog/fixture:probe/blueprint.svg": "<svg", "credits": "of 40", "fleet": "workshop",
	} {
		c.page(path).exits(200).says(says)
	}
	c.page("board").exits(404).says("no repository")
}
