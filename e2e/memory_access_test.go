package e2e

import (
	"fmt"
	"strings"
	"testing"

	"steersman/internal/ledger"
)

func TestMemoriesAboutPeopleAreClosedByDefault(t *testing.T) {
	t.Parallel()
	w := newMemoryRepo(t)
	const path, lead = "memories/preferences/hours.md", "Finance lead"
	w.remember(path, "Works mornings.", "--subject", lead).exits(1).says("no consent")
	w.remember("memories/facts/x.md", "x", "--kind", "person").exits(1).says("no consent")
	w.remember("memories/people/x.md", "x").exits(1).says("no consent")
	w.remember("memories/facts/x.md", "---\nclassification: personnel\n---\nx").exits(1).says("no consent")
	w.steer("memory", "consent", "give", lead).exits(3).says("terminal")
	w.atTerminal(nil, "memory", "consent", "give", lead).exits(0).says("seq=1")
	w.remember(path, "Nothing personal yet.").exits(0)
	w.remember(path, "Works mornings.", "--subject", "finance  LEAD").exits(0).says("seq=3")

	hidden := func() {
		t.Helper()
		w.steer("memory", "view", path).exits(1).neverSays("mornings")
		w.steer("memory", "view", path, "--at", "2").exits(1)
		w.steer("memory", "prove", "3").exits(1)
		w.steer("memory", "list").exits(0).neverSays(path)
		if got := w.loggedRows("history", path); got != "[{2 put}]" {
			t.Fatalf("the history shows %s", got)
		}
	}
	hidden()
	w.steer("memory", "log", "--json").exits(0).neverSays("finance")
	w.steer("memory", "consent", "list").exits(0).neverSays("finance")
	w.atTerminal(nil, "memory", "view", path).exits(0).says("mornings")
	w.with("STEER_ACTOR="+lead).recalls("Works mornings.", path)
	w.steer("memory", "grant", "give", "tester", "*").exits(3)
	w.atTerminal(nil, "memory", "grant", "give", "tester", lead).exits(0)
	w.recalls("Works mornings.", path)
	w.steer("memory", "grant", "list").exits(0).says("grant to tester")

	w.steer("memory", "consent", "withdraw", "Finance laed").exits(1).says("nothing to withdraw")
	w.steer("memory", "consent", "withdraw", lead).exits(0)
	hidden()
	w.atTerminal(nil, "memory", "view", path).exits(1).says("no consent")
	w.remember(path, "With the subject left out.").exits(1).says("no consent")
	w.steer("doctor").exits(0).says("warning", "withdrew")
	w.atTerminal(nil, "memory", "consent", "give", lead).exits(0)
	w.steer("memory", "grant", "withdraw", "tester", lead).exits(0)
	hidden()
}

func TestWhereThereAreApproversATerminalOpensNothing(t *testing.T) {
	t.Parallel()
	w := newApprovedStore(t)
	const path = "memories/people/budgets.md"
	waiting := func(r result) string {
		t.Helper()
		_, id, _ := strings.Cut(r.stdout+r.stderr, "steer approve ")
		id, _, _ = strings.Cut(id, "`")
		return id
	}
	id := waiting(w.steer("memory", "consent", "give", "Finance lead", "--note", "in the May review").exits(3))
	w.remember(path, "Signs on Fridays.", "--subject", "Finance lead").exits(1).says("no consent")
	w.steer("memory", "log", "--json").exits(0).neverSays("finance")
	w.steer("review", id).exits(0).says(`"finance lead" agrees`, "in the May review")
	w.sign("approve", id).exits(0).says("records it")
	w.remember(path, "Signs on Fridays.", "--subject", "Finance lead").exits(0)
	w.remember(path, "Signs on Mondays.").exits(0) // and stays about them, whatever its file is called

	// An agent can open a terminal, but knows no passphrase, wherever it runs the command.
	grant := []string{"memory", "grant", "give", "tester", "*"}
	w.atTerminal([]string{"passphrase of", "a", "passphrase of", "b", "passphrase of", "c"}, grant...).exits(3)
	w.in(w.home).atTerminal(nil, append(grant, "--store", w.path(usualStore))...).exits(1).says("approvers")
	w.steer("memory", "view", path).exits(1).says("no grant")
	w.sign(grant...).exits(0).says("every person", "seq=")
	w.recalls("Signs on Mondays.", path)
	w.steer("memory", "grant", "withdraw", "tester", "*").exits(0)
	w.steer(grant...).exits(3) // the verdict is spent
	w.steer("memory", "view", path).exits(1)

	// Nor does a store of its own making bring a consent in.
	source := newMemoryRepo(t)
	source.atTerminal(nil, "memory", "consent", "give", "tester").exits(0)
	source.remember("memories/people/tester.md", "personal").exits(0)
	w.steer("memory", "import", source.dir, "--dry-run").exits(0)
	id = waiting(w.steer("memory", "import", source.dir).exits(3))
	w.steer("memory", "view", "memories/people/tester.md").exits(2)
	w.sign("approve", id).exits(0).says(`"tester"`, "steer memory import")
	w.steer("memory", "import", source.dir).exits(0)
	w.recalls("personal", "memories/people/tester.md")
}

func TestAMemoryStoredWithNoConsentIsWholeAndItsOwnersToSortOut(t *testing.T) {
	w := newMemoryRepo(t)
	const path, unmarked = "memories/people/lead.md", "memories/facts/pay.md"
	w.appendsElsewhere(
		ledger.Entry{Actor: "other", Op: "put", Path: path, Extra: map[string]string{"kind": "person"}, Body: []byte("Works mornings.")},
		ledger.Entry{Actor: "other", Op: "put", Path: unmarked, Body: []byte("---\nclassification: personnel\n---\nBand four.")})
	w.steer("doctor").exits(0).says("warning", `"lead"`, `"pay"`, "consent give", "memory view").neverSays("damaged")
	w.steer("memory", "list").exits(0).says("leaves out 1 file", "steer doctor").neverSays(path)
	w.steer("memory", "view", path).exits(1).says("at a terminal", "consent give", "grant give")
	w.atTerminal(nil, "memory", "view", path).exits(0).says("mornings")
	w.atTerminal(nil, "recall", "mornings").neverSays("Works")
	if w.steer("memory", "export", "out.zip").exits(0); w.unzip("out.zip")[path] != "Works mornings." {
		t.Error("the export lacks it")
	}
	w.remember(unmarked, "Band five.").exits(1).says("no consent")

	w.atTerminal(nil, "memory", "consent", "give", "lead").exits(0)
	w.atTerminal(nil, "memory", "grant", "give", "tester", "lead").exits(0)
	w.recalls("Works mornings.", path)
}

func TestANewSubjectOpensNoOldVersion(t *testing.T) {
	t.Parallel()
	w := newMemoryRepo(t)
	w.remember("memories/a.md", "Off sick in May.").exits(0)
	for _, person := range []string{"lead", "tester"} {
		w.atTerminal(nil, "memory", "consent", "give", person).exits(0)
		w.remember("memories/a.md", "About "+person, "--subject", person).exits(0)
	}
	w.recalls("About tester", "memories/a.md")
	w.steer("memory", "view", "memories/a.md", "--at", "1").exits(1).says("no grant")
}

func TestTenantsAndStoreYAMLLimitMemories(t *testing.T) {
	t.Parallel()
	w := newMemoryRepo(t)
	north, south := w.with("STEER_TENANT=north"), w.with("STEER_TENANT=south")
	north.remember("memories/n.md", "north's").exits(0)
	north.recalls("north's", "memories/n.md")
	for _, other := range []*world{w, south} {
		other.steer("memory", "view", "memories/n.md").exits(2).says("no memory")
		other.steer("memory", "history", "memories/n.md").exits(2).says("no memory")
		other.steer("memory", "log").exits(0).neverSays("n.md")
		other.steer("memory", "delete", "memories/n.md").exits(1)
		other.steer("memory", "purge", "memories/n.md", "--reason", "r").exits(1)
		other.remember("memories/n.md", "taken").exits(1)
	}
	south.steer("memory", "export", "all.zip").exits(1)

	w.remember("company/plan.md", "plan").exits(0)
	w.write(usualStore+"company/STORE.yaml", "store_id: company\ndefault_mode: read\nacl:\n  - {actor: 'bot-*', mode: deny}\n  - {actor: editor, mode: read-write}\n")
	w.remember("company/plan.md", "x").exits(1).says("company/STORE.yaml")
	w.steer("memory", "move", "company/plan.md", "memories/plan.md").exits(1)
	w.remember("company/plan.md", "edited", "--actor", "editor").exits(0)
	w.recalls("edited", "company/plan.md")
	w.with("STEER_ACTOR=bot-1").steer("memory", "view", "company/plan.md").exits(1).says("denies")
	w.with("STEER_ACTOR=bot-1").steer("memory", "list").exits(0).neverSays("plan.md")
	w.replace(usualStore+"company/STORE.yaml", "deny", "never")
	w.steer("memory", "view", "company/plan.md").exits(1).says("not valid")
	w.steer("doctor").exits(4).says("store-yaml-acl-valid", `"never"`)
	w.write(usualStore+"company/STORE.yaml", "store_id: company\ndefault_mode:\n")
	w.remember("company/plan.md", "x").exits(1).says("not valid")
}

func TestAPutCanNameTheVersionThatItReplaces(t *testing.T) {
	t.Parallel()
	w := newMemoryRepo(t)
	var row struct {
		Hash string `json:"content_sha256"`
	}
	w.remember("memories/a.md", "one", "--if-absent", "--json").exits(0).decode(&row)
	w.remember("memories/a.md", "x", "--if-absent").exits(1).says(row.Hash)
	w.remember("memories/a.md", "two", "--if-match", row.Hash).exits(0)
	w.remember("memories/a.md", "x", "--if-match", row.Hash).exits(1).says("not the version")
	w.remember("memories/a.md", "x", "--if-match", "").exits(2)
	w.recalls("two", "memories/a.md")
}

// A made-up token, in parts so that this file passes the scanner itself.
var madeUpToken = "ghp" + "_" + "Zq7Lm2Xw9Rt4Kb8Nv3Hy6Jc1Fd5Gs0Pa4Ue7"

func TestIngestStoresEveryLineOrNone(t *testing.T) {
	t.Parallel()
	w := newMemoryRepo(t)
	const good = `{"path":"memories/a.md","text":"one","actor":"Reviewer","time":"2026-05-08","channel":"chat"}` + "\n"
	for line, why := range map[string]string{
		`{"path":"memories/b.md","text":"cut`:                     "does not end",
		`{"path":"memories/b.md"}`:                                "no text",
		`{"path":"../b.md","text":""}`:                            "not a valid path",
		`{"path":"memories/b.md","text":"","time":"3/4/26"}`:      "one way only",
		`{"path":"memories/b.md","text":"","subjct":"x"}`:         "subjct",
		`{"path":"memories/b.md","text":"","subject":"x"}`:        "no consent",
		`{"path":"memories/A.md","text":""}`:                      "differ only in case",
		`{"path":"memories/b.md","text":"\n` + madeUpToken + `"}`: "line 2 of the text looks like a secret",
	} {
		w.write("in.jsonl", good+"\n"+line+"\n")
		if r := w.steer("memory", "ingest", "in.jsonl").says("line 3", why).neverSays(madeUpToken); r.code == 0 {
			r.fatalf("took a bad line")
		}
	}
	w.write("in.jsonl", "\ufeff"+strings.ReplaceAll(good, "\n", "\r\n")+`{"path":"memories/a.md","text":"two"}`)
	w.steer("memory", "ingest", "in.jsonl").exits(0).says("rows 1 to 2")
	w.steer("memory", "ingest", "in.jsonl").exits(0).says("already had 2 lines")
	w.recalls("one", "memories/a.md", "--at", "1")
	w.steer("memory", "log", "--json").exits(0).says(`"actor":"Reviewer"`, `"channel":"chat"`, `"event_ts_ns":1778198400000000000`)
}

// P18
func TestToolCallsAreNotRemembered(t *testing.T) {
	t.Parallel()
	c := chat{newProject(t, 1), "one"}
	c.event("SessionStart", `,"source":"startup"`)
	c.runs("steer task start " + taskID(1)).exits(0)
	memories, rows := c.steer("memory", "list").exits(0).stdout, c.loggedRows("log")
	for n := range 25 {
		c.runs(fmt.Sprintf("echo %d >>notes.txt", n)).exits(0)
	}
	if c.steer("memory", "list").exits(0).stdout != memories || c.loggedRows("log") != rows {
		t.Errorf("tool calls left rows:\n%s", c.steer("memory", "log").stdout)
	}
}
