package e2e

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"steersman/internal/chip"
	"steersman/internal/chip/chiptest"
	"steersman/internal/govern"
)

const monitorToken = "the-monitor-token"

// fixtureChip writes the chip of package chiptest, with the skill fixture:probe beside the others.
func fixtureChip(t *testing.T) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "chip")
	must(t, chiptest.Write(dir))
	script := func(body string) string { return "#!/usr/bin/env bash\n" + body + "\n" }
	out := []string{"out.txt"}
	files := chip.Draft{ID: "fixture:probe", Title: "Probe", Summary: "Shows what a step can do.", Perks: []chip.PerkDraft{
		{ID: "cat", Summary: "Copy a file.", Outputs: out, Script: script(`cat "${FILE:-$PATH_ONLY}" ${KEY_FILE-} >"$RECORD_STORE/out.txt"`), Inputs: map[string]chip.Input{
			"FILE": {Type: "file"}, "PATH_ONLY": {}, "KEY_FILE": {Type: "file", Grants: chip.GrantSecret}, "COUNT": {Type: "integer"},
		}},
		{ID: "meet", Summary: "Wait for another step.", Script: script(`touch "$DIR/$ME"; until [ -e "$DIR/$OTHER" ]; do sleep 0.02; done`), Inputs: map[string]chip.Input{
			"DIR": {Type: "dir", Required: true, Grants: chip.GrantWrite}, "ME": {Required: true}, "OTHER": {Required: true},
		}},
		{ID: "apply", Summary: "Append one file to another.", Destructive: true, Script: script(`cat "$FROM" >>"$TO"`), Inputs: map[string]chip.Input{
			"FROM": {Type: "file", Required: true}, "TO": {Type: "file", Required: true, Grants: chip.GrantWrite},
		}},
		{ID: "link", Summary: "Leave a link as an output.", Script: script(`ln -s "$TARGET" "$RECORD_STORE/out.txt"`), Inputs: map[string]chip.Input{"TARGET": {Required: true}}},
		{ID: "cargo", Summary: "Use the cargo.", Outputs: out, Script: script(`cat /cyberware_cargo/in >"$RECORD_STORE/out.txt" && echo used >/cyberware_cargo/out`)},
		{ID: "vault", Summary: "Use a credential.", Outputs: out, Script: script(`echo "${#CWS_SECRET_DEPLOY_KEY} characters" >"$RECORD_STORE/out.txt"`)},
	}}.Files()
	files["perks/vault/manifesto.json"] = []byte(`{"sequence": ["probe_vault"], "credentials": ["deploy-key"]}`)
	must(t, files.Write(filepath.Join(dir, "fixture", "probe")))
	_, err := chip.Index(dir, "fixture:probe")
	must(t, err)
	return dir
}

// govNode is a running `steer serve`, on loopback and on ports that the system picked.
type govNode struct {
	*world
	URL   string `json:"url"`
	Fleet string `json:"fleet_url"`
	Exod  string `json:"exod_url"`
	KeyID string `json:"exod_keyid"`
	cmd   *exec.Cmd
	log   string // a file
}

func (w *world) serveNode(flags ...string) *govNode {
	w.t.Helper()
	n := &govNode{world: w, log: filepath.Join(w.t.TempDir(), "log")}
	n.cmd = w.with("GOVD_MONITOR_TOKEN="+monitorToken).command(binary, append([]string{"serve", "--json", "--listen", "127.0.0.1:0"}, flags...)...)
	log, err := os.Create(n.log)
	must(w.t, err)
	defer log.Close()
	n.cmd.Stderr = log
	out, err := n.cmd.StdoutPipe()
	must(w.t, err)
	must(w.t, n.cmd.Start())
	w.t.Cleanup(func() { n.end(syscall.SIGTERM) })
	line, _ := bufio.NewReader(out).ReadBytes('\n')
	if json.Unmarshal(line, n) != nil || n.URL == "" {
		w.t.Fatalf("the node did not come up: %s%s", line, w.read(n.log))
	}
	return n
}

func (n *govNode) end(signal syscall.Signal) {
	if n.cmd.ProcessState == nil {
		_ = n.cmd.Process.Signal(signal)
		_ = n.cmd.Wait()
	}
}

// newPrincipal returns its token.
func (w *world) newPrincipal(name string, flags ...string) string {
	w.t.Helper()
	var added struct{ Token string }
	w.steer(append([]string{"principal", "add", name, "--json"}, flags...)...).exits(0).decode(&added)
	return added.Token
}

// send makes one request. Its result's code is the status, or 0 if there was no reply.
func (n *govNode) send(method, url, body string, headers ...string) result {
	r := result{t: n.t, args: []string{method, url, fmt.Sprintf("%.200s", body)}}
	request, err := http.NewRequestWithContext(n.t.Context(), method, url, strings.NewReader(body))
	if err != nil {
		panic(err)
	}
	request.Header.Set("Content-Type", "application/json")
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		if request.Header.Set(name, value); name == "Host" {
			request.Host = value
		}
	}
	reply, err := nodeClient.Do(request)
	if err == nil {
		defer reply.Body.Close()
		var data []byte
		if data, err = io.ReadAll(reply.Body); err == nil {
			r.code, r.stdout = reply.StatusCode, string(data)
		}
	}
	if err != nil {
		r.stderr = err.Error()
	}
	return r
}

var nodeClient = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}

func (n *govNode) get(path string, headers ...string) result {
	return n.send("GET", n.URL+path, "", headers...)
}

func (n *govNode) watch(path string) result { return n.get(path, "X-Govd-Monitor: "+monitorToken) }

func (n *govNode) claim(token, body string) result {
	return n.send("POST", n.URL+"/govern", body, "Authorization: Bearer "+token)
}

func claimOf(perk string, more ...string) string {
	skill, id, _ := strings.Cut(perk, "/")
	return fmt.Sprintf(`{"skill": %q, "perk": %q%s}`, skill, id, strings.Join(append([]string{""}, more...), ", "))
}

const withMessage = `"var_keys": ["MESSAGE"]`

// runs is `steer run` against the node.
func (n *govNode) runs(token string, args ...string) result {
	n.t.Helper()
	return n.with("GOVD_TOKEN=" + token).steer(append([]string{"run", "--url", n.URL}, args...)...)
}

// overseen is an allowed run with its socket.
type overseen struct {
	govern.Verdict
	node *govNode
	conn *websocket.Conn
}

func (n *govNode) dial() *overseen {
	n.t.Helper()
	conn, _, err := websocket.Dial(n.t.Context(), n.URL+"/oversight", nil)
	must(n.t, err)
	n.t.Cleanup(func() { _ = conn.CloseNow() })
	return &overseen{node: n, conn: conn}
}

func (n *govNode) open(token, claim string) *overseen {
	n.t.Helper()
	var v govern.Verdict
	n.claim(token, claim).exits(200).decode(&v)
	return n.join(v)
}

func (n *govNode) join(v govern.Verdict) *overseen {
	n.t.Helper()
	o := n.dial()
	o.Verdict = v
	o.say(`{"type": "hello", "run_id": %q, "token": %q}`, v.Run, v.Token).says(`"authorized":true`)
	return o
}

// say sends a frame, and returns the answer; its code is 1 if the node hung up.
func (o *overseen) say(format string, args ...any) result {
	frame, ctx := fmt.Sprintf(format, args...), o.node.t.Context()
	r := result{t: o.node.t, args: []string{fmt.Sprintf("%.200s", frame)}}
	var answer json.RawMessage
	_ = o.conn.Write(ctx, websocket.MessageText, []byte(frame)) // the read tells more
	if err := wsjson.Read(ctx, o.conn, &answer); err != nil {
		r.code, r.stderr = 1, err.Error()
	}
	r.stdout = string(answer)
	return r
}

func (o *overseen) frame(kind string, step int, more ...string) result {
	return o.say(`{"type": %q, "step": "%d", "plan_sha": %q%s}`, kind, step, *o.PlanSHA, strings.Join(append([]string{""}, more...), ", "))
}

func (o *overseen) step(n int, more ...string) result { return o.frame("step_request", n, more...) }

func (o *overseen) hand(values string) result {
	return o.node.send("PUT", o.Exod+"/runs/"+o.Run+"/values", `{"values": `+values+`}`, "X-Govd-Token: "+o.Token)
}

func (o *overseen) record() result { return o.node.get("/ledger/" + o.Run + "?token=" + o.Token) }

// nowhereIn fails if any file below the paths holds text.
func nowhereIn(t *testing.T, text string, paths ...string) {
	t.Helper()
	for _, path := range paths {
		must(t, filepath.WalkDir(path, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			data, err := os.ReadFile(path)
			if bytes.Contains(data, []byte(text)) {
				t.Errorf("%s holds %q", path, text)
			}
			return err
		}))
	}
}
