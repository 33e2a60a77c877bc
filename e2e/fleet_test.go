package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"steersman/internal/fleet"
)

func (n *govNode) members(token string) (summary string) {
	n.t.Helper()
	var roster struct{ Nodes []fleet.Member }
	n.send("GET", n.Fleet+"/fleet/nodes", "", "Authorization: Bearer "+token).exits(200).decode(&roster)
	for _, m := range roster.Nodes {
		summary += fmt.Sprintf("%s:%s:%t ", m.Name, m.FleetTier, m.Healthy)
	}
	return strings.TrimSpace(summary)
}

func TestFleetOfThreeRoutesRoundADeadNode(t *testing.T) {
	t.Parallel()
	chip, roster := fixtureChip(t), filepath.Join(t.TempDir(), "fleet.json")
	must(t, os.WriteFile(roster, []byte("[]"), 0o644))
	a := newRepo(t, nil).serveNode("--name", "a")
	b := newRepo(t, nil).serveNode("--name", "b", "--chip", chip, "--fleet-tier", "edge", "--roster", roster)
	c := newRepo(t, nil).serveNode("--name", "c", "--chip", chip, "--fleet-tier", "3", "--roster", roster)
	a.steer("fleet", "add", "b", b.URL).exits(0)
	a.steer("fleet", "add", "c", c.URL+"/", "--tier", "core").exits(0)
	a.steer("fleet", "add", "c", c.URL).exits(1).says("has a node named c")
	a.write(roster, fmt.Sprintf("\ufeff"+`{"nodes": [{"name": "a", "url": %q}, {"name": "b", "url": %q}, {"name": "c", "url": %q, "fleet_tier": 3}]}`, a.URL, b.URL, c.URL))
	for n, want := range map[*govNode]string{
		a: "a:mothership:true b:edge:true c:3:true", b: "b:edge:true a:mothership:true c:3:true", c: "c:3:true a:mothership:true b:edge:true",
	} {
		if got := n.members(""); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	find := func(args ...string) result {
		return a.steer(append([]string{"fleet", "find", "--url", a.Fleet}, args...)...)
	}
	find("sys").exits(0).says(a.URL)
	find("plain").exits(0).says(b.URL).neverSays(c.URL)
	find("plain", "--fleet-tier", "subagent").exits(0).says(c.URL)
	find("plain", "--tier", "verified").exits(0).says(c.URL)
	find("drifted").exits(1).says("no healthy node")

	b.end(syscall.SIGKILL)
	waitToSee(t, "b down", func() bool { return a.members("") == "a:mothership:true b:edge:false c:3:true" })
	a.send("GET", a.Fleet+"/fleet/find?skill=fixture:plain", "").exits(200).says(c.URL)
	url := strings.TrimSpace(a.steer("fleet", "find", "plain").exits(0).stdout)
	a.steer("run", "--url", url, "plain", "say", "MESSAGE=routed").exits(0).says("routed")
	a.runs("", "cws-fleet", "status").exits(0).says(`"healthy":false`, c.URL)
	a.steer("fleet", "remove", "b").exits(0)
	a.steer("fleet", "nodes").exits(0).says("up, delegated").neverSays(b.URL)
}

func TestFleetChildHasNoMoreThanItsCaller(t *testing.T) {
	t.Parallel()
	w, chip := newGated(t, 0), fixtureChip(t)
	w.write("steer.yaml", w.read("steer.yaml")+`preapproved:
  - {principal: lead, skill: "cws:cws-fleet", perk: deploy}
  - {principal: lead, skill: "cws:cws-fleet", perk: down}
`)
	w.sign("approve", "policy").exits(0)
	const childToken = "a-token-for-the-child"
	must(t, os.WriteFile(w.path("child.token"), []byte(childToken+"\n"), 0o600))
	w.write("../outside", "not the caller's")
	lead := w.newPrincipal("lead", "--chip", chip, "--skill", "sys,probe,closed", "--perk", "plain/say,plain/wipe,cws-fleet/deploy,cws-fleet/down", "--credits", "100")
	n := w.serveNode("--chip", chip, "--name", "parent", "--fleet-tier", "edge")
	deploy := func(values ...string) result {
		return n.runs(lead, append([]string{"cws-fleet", "deploy", "--approve", "deploy", "--json", "NODE_NAME=kid", "TOKEN_FILE=child.token"}, values...)...)
	}
	for reason, values := range map[string][]string{
		"fleet_tier_not_strictly_lower": {"CHILD_TIER=edge", "PARENT_FLEET_TIER=mothership", "ACL_SKILLS=sys"},
		"fleet_tier_unknown":            {"CHILD_TIER=low", "ACL_SKILLS=sys"},
		"not granted general:fs":        {"CHILD_TIER=subagent", "SKILLS=sys fs", "ACL_SKILLS=sys"},
		"not granted fixture:closed":    {"CHILD_TIER=subagent", "ACL_SKILLS=closed"},
		"acl_exceeds_chip":              {"CHILD_TIER=subagent", "SKILLS=sys", "ACL_SKILLS=plain"},
		"chip_not_subset":               {"CHILD_TIER=subagent", "ACL_SKILLS=drifted"},
		"insufficient_credits":          {"CHILD_TIER=subagent", "ACL_SKILLS=sys", "CREDITS=1000"},
	} {
		deploy(values...).exits(1).says(reason)
	}
	deployed := func() *govNode {
		child := &govNode{world: w}
		must(t, json.Unmarshal([]byte(*deploy("CHILD_TIER=subagent", "ACL_SKILLS=plain,probe", "CREDITS=10").exits(0).report().Output), child))
		return child
	}
	child := deployed()
	if got := n.members(lead) + " " + w.accountOf("lead").Balance().String(); got != "parent:edge:true kid:subagent:true 82.0000" {
		t.Errorf("got %s", got)
	}
	child.runs(childToken, "plain", "say", "MESSAGE=from the child").exits(0).says("from the child")
	child.runs(childToken, "probe", "cat", "FILE=../outside").exits(1).says("limits")
	child.runs(childToken, "probe", "cat", "FILE=.cyberos/memory/store/manifest.json").neverSays("fingerprint")
	child.claim(lead, claimOf("plain/say", withMessage)).exits(401)
	child.claim(childToken, claimOf("sys/stat")).exits(403).says("unknown_skill_perk")
	child.claim(childToken, claimOf("plain/twice", withMessage)).exits(403).says("acl_perk_denied")
	child.claim(childToken, claimOf("plain/wipe", withMessage, `"approve": ["wipe"]`)).exits(403).says("acl_perk_denied")
	n.runs(lead, "cws-fleet", "down", "--approve", "down", "NODE_NAME=kid").exits(0)
	child.get("/health").exits(0)

	child = deployed()
	n.end(syscall.SIGKILL)
	waitToSee(t, "the child end with its parent", func() bool { return child.get("/health").code == 0 })
	n = w.serveNode("--chip", chip, "--name", "parent", "--fleet-tier", "edge")
	child.URL = strings.TrimSpace(w.steer("fleet", "find", "plain", "--fleet-tier", "subagent").exits(0).stdout)
	child.claim(childToken, claimOf("plain/say", withMessage)).exits(200)
	w.steer("principal", "revoke", "lead").exits(0)
	waitToSee(t, "the child end with its owner's token", func() bool { return child.get("/health").code == 0 })
}
