package e2e

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"steersman/internal/govern"
)

func TestGovdConformance(t *testing.T) {
	t.Parallel()
	tool, err := filepath.Abs(filepath.Join("..", "..", "shared", "tools", "govd-conformance"))
	must(t, err)
	if _, err := os.Stat(tool); err != nil {
		t.Skip("needs shared/tools/govd-conformance beside the checkout; it is not part of the project")
	}
	needs(t, "python3")
	w, chip := newRepo(t, nil), fixtureChip(t)
	token := w.newPrincipal("agent")
	for _, mode := range []string{"delegated", "cooperative"} {
		n := w.serveNode("--chip", chip, "--mode", mode, "--accept-var-values")
		w.run(w.command("python3", tool, "--strict", "--base", n.URL, "--fleet", n.Fleet, "--token", token, "--mode", mode,
			"--probe", "fs/find_large", "--value", "SEARCH_DIR="+w.dir)).exits(0).says(" 0 failed")
	}
}

func TestGovdPrincipalsTakeEffectAtOnce(t *testing.T) {
	t.Parallel()
	w := newRepo(t, nil)
	n := w.serveNode("--chip", fixtureChip(t))
	stat := claimOf("sys/stat")
	n.get("/health").says(`"mode":"local"`, `"exod_attached":true`)
	n.claim("", claimOf("closed/say", withMessage)).exits(200)
	before := n.open("", stat)

	token := w.newPrincipal("ci", "--credits", "2")
	n.get("/health").says(`"mode":"remote"`)
	n.claim("", stat).exits(401)
	before.step(1).says("acl_revoked")
	n.claim(token, claimOf("closed/say", withMessage)).exits(403).says("skill_remote_closed")
	n.claim(token, claimOf("plain/wipe", withMessage)).exits(409) // neither costs anything
	open := n.open(token, stat)
	n.claim(token, stat).exits(200)
	n.runs(token, "sys", "stat").exits(1).says("insufficient_credits (balance 0.0000, ")
	n.claim(token, stat).exits(403).says("insufficient_credits", `"balance":"0.0000"`).neverSays("session_token")
	w.steer("principal", "topup", "ci", "1.5", "--ref", "invoice-1").exits(0).says("1.5000")
	n.send("POST", n.URL+"/budget/topup?token="+monitorToken, `{"actor": "ci", "credits": "9", "ref": "invoice-1"}`).exits(200).says("duplicate", "1.5000")
	n.send("POST", n.URL+"/budget/topup?token="+monitorToken, `{"actor": "ci", "credits": 0.1}`).exits(400)
	n.send("POST", n.URL+"/budget/topup?token="+token, `{"actor": "ci", "credits": "9"}`).exits(403)
	n.claim(token, stat).exits(200)
	w.steer("principal", "list").exits(0).says("ci", "0.5000").neverSays(token)

	w.steer("principal", "revoke", "ci").exits(0)
	n.claim(token, stat).exits(403).says("acl_revoked")
	n.send("GET", n.Fleet+"/fleet/nodes", "", "Authorization: Bearer "+token).exits(401)
	n.claim("", stat).exits(401)
	again := w.newPrincipal("ci", "--rate", "0.01", "--burst", "2")
	open.step(1).says("acl_revoked")
	n.claim(token, stat).exits(401)
	n.claim(again, stat).exits(200)
	n.claim(again, stat).exits(200)
	n.claim(again, stat).exits(429).says(`"principal":"ci"`)

	for _, bad := range [][]string{{"local"}, {"a/b"}, {"x", "--tier", "gold"}, {"x", "--credits", "-1"}, {"x", "--perk", "fs"}, {"x", "--host", "no host"}} {
		w.steer(append([]string{"principal", "add"}, bad...)...).exits(2)
	}
	w.steer("principal", "add", "CI").exits(1).says("already")
	w.write("row.json", `{"name": "intruder"}`)
	w.steer("memory", "put", "audit/govern/principals", "row.json").exits(2)
	nowhereIn(t, token, w.dir, w.home, n.log)
	nowhereIn(t, open.Token, w.dir, w.home, n.log)
}

func TestGovdRefusesWebPages(t *testing.T) {
	t.Parallel()
	n := newRepo(t, nil).serveNode()
	for _, header := range []string{"Origin: https://page.example", "Origin: null", "Sec-Fetch-Site: cross-site", "Sec-Fetch-Site: same-site", "Host: rebound.example"} {
		n.send("POST", n.URL+"/govern", claimOf("sys/stat"), header).exits(403).neverSays("session_token")
		n.get("/oversight", header, "Connection: Upgrade", "Upgrade: websocket", "Sec-WebSocket-Version: 13", "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==").exits(403)
		n.send("GET", n.Fleet+"/fleet/nodes", "", header).exits(403)
		n.send("GET", n.Exod+"/runs/0000000000000000/files", "", header).exits(403).neverSays("unknown run")
	}
	n.send("POST", n.URL+"/govern", claimOf("sys/stat"), "Content-Type: text/plain").exits(415)
	n.watch("/monitor/state").says(`"allow":0`)
	n.send("POST", n.URL+"/govern", claimOf("sys/stat"), "Host: localhost:1", "Content-Type: application/json; charset=utf-8").exits(200)
}

func TestGovdNeverHoldsAValue(t *testing.T) {
	t.Parallel()
	const planted = "planted-7c1f9e"
	w, chip := newRepo(t, nil), fixtureChip(t)
	token := w.newPrincipal("agent")
	n := w.serveNode("--chip", chip)
	said := claimOf("plain/say", withMessage)

	var report struct {
		Run    string `json:"run_id"`
		Output string
	}
	n.runs(token, "plain", "twice", "MESSAGE="+planted, "--json").exits(0).decode(&report)
	if report.Output != planted+"\n"+planted+"\n" {
		t.Errorf("the caller got %q", report.Output)
	}
	n.runs(token, "probe", "cat", "FILE="+planted).exits(2)
	n.claim(token, claimOf("plain/say", `"vars": {"MESSAGE": "`+planted+`"}`)).exits(200).neverSays(planted)
	n.claim(token, claimOf("plain/say", `"var_keys": ["MESSAGE=`+planted+`"]`)).exits(403).says("bad_var_key")
	n.claim(token, claimOf("plain/say", `"var_keys": {"`+planted+`": 1}`)).exits(400).neverSays(planted)

	o := n.open(token, said)
	o.step(1, `"var_values": {"MESSAGE": "`+planted+`"}`).says("var_values_refused").neverSays(planted)
	o.say(`{"type": "step_request", "step": %q, "plan_sha": %q}`, planted, *o.PlanSHA).says("refuse").neverSays(planted)
	o.step(1).says(`"status":"refused"`, "values:missing")
	o.hand(`{"MESSAGE": "x", "BASH_ENV": "y"}`).exits(400).says("BASH_ENV")
	n.send("PUT", o.Exod+"/runs/"+o.Run+"/values", `{}`, "X-Govd-Token: "+token).exits(403)
	n.send("PUT", n.URL+"/runs/"+o.Run+"/values", `{}`, "X-Govd-Token: "+o.Token).exits(501)
	first := o.hand(`{"MESSAGE": "` + planted + `"}`).exits(200)
	o.step(1).says(`"status":"ok"`).neverSays(planted)
	o.record().says("values_sha", `"sig"`).neverSays(planted)
	if second := n.open(token, said).hand(`{"MESSAGE": "` + planted + `"}`); first.stdout == second.stdout {
		t.Error("the same values have the same digest in two runs, so it can be guessed")
	}

	lenient := w.serveNode("--chip", chip, "--accept-var-values")
	sent := lenient.open(token, said)
	sent.step(1, `"var_values": {"MESSAGE": "x", "PATH": "y"}`).says("values:unclaimed_key")
	sent.step(1, `"var_values": {"MESSAGE": "`+planted+`"}`).says(`"status":"ok"`)
	lenient.open(w.newPrincipal("narrow", "--chip", chip, "--skill", "plain"), said).step(1, `"var_values": {"MESSAGE": "x"}`).says("acl_params_denied")
	lenient.open(token, claimOf("plain/wipe", withMessage, `"approve": ["wipe"]`)).step(1, `"var_values": {"MESSAGE": "`+planted+`"}`).says("never stored")

	n.watch("/monitor/state").exits(200).says(report.Run).neverSays(planted)
	for _, route := range []string{"/monitor/run/", "/monitor/values/", "/trace/", "/intoto/"} {
		for _, run := range []string{report.Run, o.Run, sent.Run} {
			n.watch(route + run).exits(200).says(run).neverSays(planted)
		}
	}
	nowhereIn(t, planted, w.dir, n.log, lenient.log)
}

func TestGovdChecksDriftOnEveryClaimAndStep(t *testing.T) {
	t.Parallel()
	w, chip := newRepo(t, nil), fixtureChip(t)
	n := w.serveNode("--chip", chip)
	twice := claimOf("plain/twice", withMessage)
	o := n.open("", twice)
	o.hand(`{"MESSAGE": "a"}`).exits(200)
	o.step(1).says(`"status":"ok"`)
	o.hand(`{"MESSAGE": "b"}`).exits(403).says("values:changed")

	script := filepath.Join(chip, "fixture/plain/perks/twice/src/second.sh")
	w.write(script, w.read(script)+"echo more\n")
	n.claim("", twice).exits(403).says("registry_drift", "second.sh")
	o.step(2).says("refuse", "registry_drift")
	n.send("GET", n.Fleet+"/fleet/find?skill=plain", "").exits(404)
	n.claim("", claimOf("cycle/say", withMessage)).exits(403).says("structural")
	n.claim("", claimOf("sys/stat", `"var_keys": ["BASH_ENV", "LINE\n"]`)).exits(403).says("unknown_var_key", "bad_var_key")
}

func TestGovdTakesACooperativeCallersWordAsNoMore(t *testing.T) {
	t.Parallel()
	w, chip := newRepo(t, nil), fixtureChip(t)
	n := w.serveNode("--chip", chip, "--mode", "cooperative")
	o := n.open("", claimOf("plain/say", withMessage))
	o.say(`{"type": "step_request", "step": "1", "plan_sha": "other", "plan_wrapper": "mine\n"}`).says("refuse", "+mine")
	o.step(1).says(`"grant"`)
	for _, result := range []string{`"status": "great", "exit": 0`, `"status": "ok", "exit": 3`, `"status": "ok"`, `"status": "error", "exit": 1e9`} {
		o.frame("step_result", 1, result).says(`"type":"error"`)
	}
	o.frame("step_result", 1, `"status": "ok", "exit": 0, "authority": "exod"`).says("recorded")
	o.step(1).says("has run already")
	o.record().says("self-reported").neverSays(`"authority":"exod"`)
	w.steer("run", "verify", o.Run).exits(1).says("self-reported")

	n.runs("", "plain", "twice", "MESSAGE=hello", "--registry", chip).exits(0).says("hello\nhello", "self-reported")
	n.runs("", "plain", "fail", "--registry", chip).exits(1).says("exit code 7")
	n.runs("", "plain", "say", "MESSAGE=hello").exits(1).says("no verified copy")
	n.runs("", "sys", "stat", "--delegated").exits(1).says("cooperative")
	n.runs("", "plain", "wipe", "MESSAGE=hello", "--approve", "wipe", "--registry", chip).exits(3)
	w.steer("review").says("MESSAGE=hello", "its own machine")
	n.runs("", "--discover", "--json").exits(0).says(`"verified"`, "fixture:plain")
	n.runs("", "--discover", "--registry", chip).exits(0).says("server_drift")
}

func TestGovdMonitorFollowsRuns(t *testing.T) {
	t.Parallel()
	n := newRepo(t, nil).serveNode("--chip", fixtureChip(t))
	n.get("/monitor/state?token=admin").exits(403)
	stream, err := http.Get(n.URL + "/monitor/stream?token=" + monitorToken)
	must(t, err)
	defer stream.Body.Close()

	const trace = "4bf92f3577b34da6a3ce929d0e0e4736"
	o := n.open("", claimOf("plain/fail", `"traceparent": "00-`+trace+`-00f067aa0ba902b7-01"`))
	o.step(1).says(`"exit":7`)
	n.claim("", claimOf("sys/stat", `"traceparent": "00-nonsense"`)).exits(200).says(`"traceparent":"00-`).neverSays("nonsense")
	n.claim("", claimOf("no/such")).exits(403).says(`"plan_sha":null`)
	for events := bufio.NewReader(stream.Body); ; {
		line, err := events.ReadString('\n')
		if must(t, err); strings.Contains(line, "unknown_skill_perk") {
			break
		}
	}
	var s govern.Snapshot
	n.watch("/monitor/state?dec_limit=2&dec_page=2").decode(&s)
	got := fmt.Sprint(s.Totals["allow"], s.Totals["reject"], s.ErrorsTotal, len(s.Decisions), s.Runs[1].Failed, s.Runs[1].Progress)
	if got != "2 1 1 1 true0/1" || s.Decisions[0].ID != o.Run {
		t.Errorf("the monitor shows %s: %+v", got, s)
	}
	n.watch("/trace/"+o.Run).says(`"trace_id":"`+trace, "span_id")
	n.watch("/monitor/run/" + o.Run).says("exit 7")
	n.watch("/monitor/run/0000000000000000").exits(404)
	n.get("/nothing").exits(404)
}
