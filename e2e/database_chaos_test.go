package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"steersman/internal/govern"
	"steersman/internal/ledger"
	"steersman/internal/postgres"
	"steersman/internal/postgres/pgtest"
)

// deed is one call of a client. A claim costs one credit.
type deed struct {
	account int
	kind    string // claim, topup or read
	mark    string // by which the log knows it: a claim's traceparent, or a top-up's ref
}

// upshot is what a deed was told. Its balance is -1 if it was told none.
type upshot struct {
	allowed bool
	balance govern.Amount
}

const (
	credit     govern.Amount = 10_000
	meteredOf                = 14 // accounts; two more are not metered
	topUpBy                  = 3 * credit
	startFunds               = 5 * credit
)

var creditModel = porcupine.Model{
	Partition: func(history []porcupine.Operation) [][]porcupine.Operation {
		accounts := make([][]porcupine.Operation, meteredOf)
		for _, op := range history {
			if account := op.Input.(deed).account; account < meteredOf {
				accounts[account] = append(accounts[account], op)
			}
		}
		return accounts
	},
	Init: func() any { return startFunds },
	Step: func(state, input, output any) (bool, any) {
		balance, told := state.(govern.Amount), output.(upshot)
		switch kind := input.(deed).kind; {
		case kind == "topup":
			balance += topUpBy
		case kind == "claim" && told.allowed != (balance >= credit):
			return false, state
		case told.allowed:
			balance -= credit
		}
		return told.balance < 0 || told.balance == balance, balance
	},
}

// attempt makes the call, and reports whether it was answered.
func (d deed) attempt(n *govNode, token string) (told upshot, answered bool) {
	var reply struct {
		Balance  govern.Amount
		Problems []struct {
			ID     string
			Detail struct{ Balance govern.Amount }
		}
		ByActor []struct{ Balance govern.Amount } `json:"by_actor"`
	}
	var r result
	switch d.kind {
	case "claim":
		r = n.claim(token, claimOf("sys/stat", fmt.Sprintf(`"traceparent": %q`, d.mark)))
	case "topup":
		body := fmt.Sprintf(`{"actor": "p%02d", "credits": "3", "ref": %q}`, d.account, d.mark)
		r = n.send("POST", n.URL+"/budget/topup?tenant=a", body, "X-Govd-Monitor: "+monitorToken)
	default:
		r = n.watch("/budget/state?tenant=a")
	}
	switch err := json.Unmarshal([]byte(r.stdout), &reply); {
	case r.code == 0 || r.code == 503:
		return told, false
	case err == nil && r.code == 200 && d.kind == "claim":
		return upshot{true, -1}, true
	case err == nil && r.code == 200 && d.kind == "topup":
		return upshot{false, reply.Balance}, true
	case err == nil && r.code == 200:
		return upshot{false, reply.ByActor[d.account].Balance}, true
	case err == nil && len(reply.Problems) == 1 && reply.Problems[0].ID == "insufficient_credits":
		return upshot{false, reply.Problems[0].Detail.Balance}, true
	}
	n.t.Errorf("%v: %d %s", d, r.code, r.stdout)
	return told, false
}

// Outside CI it is one short round, with no standby.
func TestTeamLosesNothingWhileNodesAndDatabasesDie(t *testing.T) {
	t.Parallel()
	whole, perPhase := *everything, int64(40)
	primary, database := ownPostgres(t)
	url := primary.URL("steer", database)
	var standby *pgtest.Server
	if whole {
		var err error
		standby, err = primary.Standby()
		must(t, err)
		t.Cleanup(standby.Close)
		url, perPhase = strings.Replace(url, primary.Address, primary.Address+","+standby.Address, 1), 1000
	}
	w := newWorld(t).with("STEER_DATABASE_URL=" + url)
	db, err := postgres.Open(t.Context(), url)
	must(t, err)
	defer db.Close()
	log, err := db.CreateTenant(t.Context(), "a")
	must(t, err)
	var tokens [meteredOf + 2]string
	for i := range tokens {
		tokens[i] = govern.Qualify("a", govern.NewToken())
		p := &govern.Principal{Name: fmt.Sprintf("p%02d", i), TokenSHA: govern.TokenDigest(tokens[i]), Metered: i < meteredOf}
		must(t, govern.NewRegistry(log).Add(t.Context(), "operator", p, startFunds))
	}
	var nodes [3]atomic.Pointer[govNode]
	for i := range nodes {
		nodes[i].Store(w.serveNode("--mode", "cooperative"))
	}

	var clients sync.WaitGroup
	var answered atomic.Int64
	var over atomic.Bool
	stop := func() {
		over.Store(true)
		clients.Wait()
	}
	defer stop()
	histories, began := make([][]porcupine.Operation, 64), time.Now()
	for client := range histories {
		clients.Go(func() {
			for i, random := 1, rand.New(rand.NewPCG(1, uint64(client))); !over.Load(); i++ {
				d := deed{client % len(tokens), "claim", fmt.Sprintf("00-%016x%016x-%016x-01", client, i, i)}
				if lot := random.IntN(20); d.account < meteredOf && lot < 5 {
					d.kind = []string{"read", "topup"}[min(lot, 1)]
				}
				op := porcupine.Operation{ClientId: client, Input: d, Call: int64(time.Since(began)), Return: math.MaxInt64}
				if told, ok := d.attempt(nodes[random.IntN(len(nodes))].Load(), tokens[d.account]); ok {
					op.Output, op.Return = told, int64(time.Since(began))
					answered.Add(1)
				} else {
					time.Sleep(100 * time.Millisecond)
				}
				histories[client] = append(histories[client], op)
			}
		})
	}
	progress := func() {
		goal := answered.Load() + perPhase + int64(len(histories)) // as many may have been decided before the fault
		soon(t, "the clients to be answered again", func() bool { return answered.Load() >= goal })
	}
	killNode := func(i int) {
		nodes[i].Load().end(syscall.SIGKILL)
		progress()
		nodes[i].Store(w.serveNode("--mode", "cooperative"))
	}
	progress()
	killNode(0)
	primary.Crash()
	must(t, primary.Start())
	if progress(); whole {
		killNode(1)
		progress()
		primary.Crash()
		must(t, standby.Promote())
		progress()
		killNode(2)
		progress()
	}
	stop()

	// The log is walked as a verifier would, and says what became of the calls that got no answer.
	soon(t, "a new connection", func() bool { return db.Ping(t.Context()) == nil })
	var tip ledger.Tip
	recorded := map[string]string{}
	for payload, err := range log.Leaves(t.Context(), 0) {
		must(t, err)
		d, err := ledger.LeafDraft(ledger.Leaf{Payload: payload})
		must(t, err)
		must(t, tip.Admit([]ledger.Draft{d}))
		row, _, _, _ := tip.Add(&d, 0, nil)
		var extra struct{ Traceparent, Ref string }
		must(t, json.Unmarshal(row.Extra, &extra))
		if mark := extra.Traceparent + extra.Ref; recorded[mark] != "" {
			t.Errorf("row %d records %s a second time", row.Seq, mark)
		} else if mark != "" {
			recorded[mark] = row.Op
		}
	}
	head, err := log.Head(t.Context(), tip.Size())
	if must(t, err); head != tip.Head() {
		t.Errorf("the rows add up to %v, and the database says %v", tip.Head(), head)
	}
	var history []porcupine.Operation
	unanswered, landed := 0, 0
	for _, ops := range histories {
		for _, op := range ops {
			d := op.Input.(deed)
			told, wasAnswered := op.Output.(upshot)
			switch as := recorded[d.mark]; {
			case wasAnswered && d.kind != "read" && (as == "" || told.allowed != (as == "run.allow")):
				t.Errorf("%v was acknowledged as %v, and the log has %q", d, told, as)
			case !wasAnswered && as == "":
				unanswered++
				continue
			case !wasAnswered:
				op.Output, unanswered, landed = upshot{as == "run.allow", -1}, unanswered+1, landed+1
			}
			history = append(history, op)
		}
	}
	t.Logf("%d calls answered, %d not, of which %d took effect; %d rows", answered.Load(), unanswered, landed, tip.Size())
	if verdict := porcupine.CheckOperationsTimeout(creditModel, history, 5*time.Minute); verdict != porcupine.Ok {
		t.Errorf("is the history of claims and credits linearizable? %s", verdict)
	}
	// The check can fail: one credit that was never paid for is found.
	forged := porcupine.Operation{Input: deed{kind: "claim"}, Output: upshot{true, -1}, Call: -2, Return: -1}
	if porcupine.CheckOperations(creditModel, []porcupine.Operation{forged, {Input: deed{kind: "read"}, Output: upshot{false, startFunds}, Return: 1}}) {
		t.Error("the model lets a free claim pass")
	}
}
