package e2e

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"steersman/internal/ledger"
	"steersman/internal/postgres/pgtest"
)

var newSample = flag.String("store-sample", "", "write a sample of what this build stores, under this version")

// questions are asked of each sample. A later build may add fields to an answer, and may change none.
var questions = map[string][]string{
	"memories": {"memory", "list"},
	"newest":   {"memory", "view", "memories/decisions/cents.md"},
	"oldest":   {"memory", "view", "memories/facts/cents.md", "--at", "3"},
	"person":   {"memory", "view", "memories/people/budgets.md"},
	"tasks":    {"task", "list"},
}

func (w *world) answers() map[string]any {
	w.t.Helper()
	all := map[string]any{}
	for name, args := range questions {
		var answer map[string]any
		w.steer(append(args, "--json")...).exits(0).decode(&answer)
		all[name] = answer
	}
	return all
}

// includes reports whether got has all that want has.
func includes(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		got, _ := got.(map[string]any)
		for key := range want {
			if !includes(got[key], want[key]) {
				return false
			}
		}
		return true
	case []any:
		got, _ := got.([]any)
		for i := range min(len(got), len(want)) {
			if !includes(got[i], want[i]) {
				return false
			}
		}
		return len(got) == len(want)
	}
	return reflect.DeepEqual(got, want)
}

func eachSample(t *testing.T, test func(w *world, sample string)) {
	samples, _ := filepath.Glob("testdata/stored/[0-9]*")
	if len(samples) == 0 {
		t.Fatal("there is no sample")
	}
	for _, sample := range samples {
		t.Run(filepath.Base(sample), func(t *testing.T) {
			sample, err := filepath.Abs(sample)
			must(t, err)
			w := newWorld(t)
			w.git("clone", "-q", sample+"/repository.bundle", ".")
			test(w, sample)
		})
	}
}

// isWhole holds the store to the sample's answers, and then goes on using it.
func (w *world) isWhole(sample string) {
	w.t.Helper()
	var want map[string]any
	must(w.t, json.Unmarshal([]byte(w.read(sample+"/answers.json")), &want))
	for name, got := range w.answers() {
		if !includes(got, want[name]) {
			w.t.Errorf("%s: got %v\nwant %v", name, got, want[name])
		}
	}
	// A node adds rows of its own. The proof's root stands for every byte of those before.
	w.steer("memory", "verify-proof", sample+"/proof.json", "--json").exits(0).says(`"against":"store"`)
	w.steer("verify", "--base", "base").exits(0).says("1 task")
	w.steer("recall", "prices").exits(0).says("whole cents")
	w.steer("loop", "status", "write-the-notes").says("completed")
	w.steer("memory", "view", "memories/facts/customer.md").says("purged").neverSays("Pays late")
	w.remember("memories/facts/later.md", "Written by a later build.").exits(0)
	w.steer("install").exits(0)
	w.steer("doctor").exits(0)
}

func TestStoredFilesOpenWhole(t *testing.T) {
	t.Parallel()
	eachSample(t, func(w *world, sample string) {
		must(w.t, os.CopyFS(w.path(ledger.UsualDir), os.DirFS(sample+"/store")))
		verifyByTheManual(w)
		w.isWhole(sample)
	})
}

func (w *world) postgres(program string, args ...string) {
	w.t.Helper()
	path, err := pgtest.Program(program)
	must(w.t, err)
	w.run(w.command(path, args...)).exits(0)
}

func TestStoredDatabaseOpensWhole(t *testing.T) {
	t.Parallel()
	eachSample(t, func(w *world, sample string) {
		server, database := pgtest.Fresh(w.t)
		w.postgres("psql", "-q", "-v", "ON_ERROR_STOP=1", "-f", sample+"/database.sql", server.URL("postgres", database))
		node := newWorld(w.t).serveNode("--mode", "cooperative", "--database", server.URL("steer", database))
		w.steer("login", node.URL, "--token-file", sample+"/test-token").exits(0)
		w.agreeing(w.command(binary, "team", "move-out")).exits(0)
		w.isWhole(sample)
	})
}

func TestWriteASample(t *testing.T) {
	if *newSample == "" {
		t.Skip("it runs only when -store-sample asks for a new sample")
	}
	sample, err := filepath.Abs("testdata/stored/" + *newSample)
	must(t, err)
	must(t, os.MkdirAll(filepath.Dir(sample), 0o755))
	must(t, os.Mkdir(sample, 0o755))

	w := newProject(t, 2)
	w.agreeing(w.command("sh", "-ec", `
		put() { text=$1; shift; echo "$text" | steer memory put "$@" -; }
		put 'Pays late.' memories/facts/customer.md
		put 'Gone soon.' memories/facts/old.md
		put 'Prices are kept in cents.' memories/facts/cents.md
		put 'Prices are kept in whole cents. Giá tính bằng xu.' memories/facts/cents.md --kind decision
		steer memory move memories/facts/cents.md memories/decisions/cents.md
		steer memory delete memories/facts/old.md
		steer approver add tester
		steer memory consent give 'Finance lead'
		steer memory grant give tester 'Finance lead'
		put 'Signs budgets on Fridays.' memories/people/budgets.md --subject 'Finance lead'
		printf 'verify:\n  other_changes: name\n' >>steer.yaml
		steer approve policy
		git add -A; git commit -qm 'Add an approver'; git tag base
		steer memory purge memories/facts/customer.md --reason 'The customer asked.' </dev/null || steer review
		steer ship TASK-LIST-001 --agent-cmd 'sh do-task.sh' </dev/null || steer reject TASK-LIST-001 --reason 'Try once more.'
		steer ship TASK-LIST-001 --agent-cmd 'sh do-task.sh'
		steer loop start 'Write the notes' --verify 'test -s NOTES.md'
		echo Notes >NOTES.md; steer loop check; steer loop close
		git add -A; git commit -qm 'Write the notes'`)).exits(0)
	w.git("bundle", "create", "-q", sample+"/repository.bundle", "HEAD", "main", "base")

	answers, err := json.MarshalIndent(w.answers(), "", " ")
	must(t, err)
	w.write(sample+"/answers.json", string(answers)+"\n")
	w.write(sample+"/proof.json", w.steer("memory", "prove", "3").exits(0).stdout)
	must(t, os.CopyFS(sample+"/store", os.DirFS(w.path(ledger.UsualDir))))

	server, database := pgtest.Fresh(t)
	where := []string{"--database", server.URL("steer", database), "--tenant", "shop"}
	operator := newWorld(t)
	operator.steer(append([]string{"team", "move-in", w.path(ledger.UsualDir)}, where...)...).exits(0)
	w.write(sample+"/test-token", operator.newPrincipal("lead", append([]string{"--team", "owner"}, where...)...)+"\n")
	w.postgres("pg_dump", "-f", sample+"/database.sql", server.URL("postgres", database))
}
