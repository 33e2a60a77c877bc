package loop

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"steersman/internal/evidence"
	"steersman/internal/ledger"
)

// sea is a plain model of the world around a parent and its child. Agents choose
// operations at will; only the verifier and the owner make evidence and verdicts.
type sea struct {
	*testing.T
	*rand.Rand
	now             time.Time
	loops, replayed map[string]*Loop
	files           string            // the work as it stands
	passed, signed  map[string]string // the files that a loop's verifier passed, and that its owner signed, under its present contract
	failed          map[string]bool   // its verifier has been seen to fail
	done            map[Kind]int
}

func one[T any](s *sea, from ...T) T { return from[s.IntN(len(from))] }

func (s *sea) contract() Contract {
	c, err := Contract{}.With(Terms{
		Goal: "count", Verify: []string{one(s, "check", "check", "check", "")}, Variety: one(s, "low", "medium"), Boundary: one(s, "here", "there"),
		Affects: one(s, "", "billing"), Owner: "lead", IfWrong: "revert", Model: one(s, "", "", "", "information", "maintenance"), Horizon: "1d", Questions: []string{"why?"},
	})
	if err != nil {
		s.Fatal(err)
	}
	return c
}

// do reports whether the rules allow e, and if so brings the model up to date.
func (s *sea) do(id, by string, e Event) bool {
	l := s.loops[id]
	e.By = by
	before := *l
	entry, err := l.Do(id, "test", s.now, e)
	if err != nil {
		return false
	}
	s.done[e.Kind]++
	extra, _ := json.Marshal(entry.Extra)
	if err := Reduce(s.replayed[id], ledger.Row{Op: entry.Op, Extra: extra}); err != nil {
		s.Fatal(err)
	}
	switch {
	case by == "child" && (id == "parent" || l.State == Completed || l.Amended != before.Amended):
		s.Fatalf("the child did %s to %s", e.Kind, id)
	case e.Kind == Start || e.Kind == Amend:
		s.passed[id], s.signed[id] = "", ""
		s.failed[id] = s.failed[id] && e.Kind == Amend && before.Proposed.Pins == nil
	case l.State == Completed:
		s.judge(id, l)
	}
	return true
}

func (s *sea) judge(id string, l *Loop) {
	selfChecked := slices.ContainsFunc(l.Proofs, func(p Proof) bool { return p.ByMaker })
	due := l.Contract.Affects != "" || selfChecked && l.Contract.Variety != Low && id == "parent"
	if s.passed[id] != s.files || !s.failed[id] || due && s.signed[id] != s.files || len(l.Children) > 0 || l.Contract.Model == Maintenance {
		s.Fatalf("%s completed on %q, with %q passed and %q signed: %+v", id, s.files, s.passed[id], s.signed[id], l)
	}
	if due {
		s.done["with a verdict"]++
	}
	live, _ := json.Marshal(l)
	if folded, _ := json.Marshal(s.replayed[id]); string(live) != string(folded) {
		s.Fatalf("the rows fold to\n%s, not\n%s", folded, live)
	}
}

func (s *sea) check(id, by string) {
	result := one(s, evidence.Pass, evidence.Pass, evidence.Pass, evidence.Fail, evidence.Inconclusive)
	if s.IntN(2) == 0 && !s.failed[id] && s.do(id, by, Event{Kind: Prove, Proof: &Proof{Command: "check", ByMaker: s.IntN(3) == 0}}) {
		s.failed[id] = true
	}
	seen := s.files
	if !s.do(id, by, Event{Kind: Offer, Candidate: seen}) || s.IntN(20) == 0 { // or it is cut short
		return
	}
	if s.do(id, by, Event{Kind: Observe, Observation: &Observation{Candidate: seen, Result: result}}) {
		s.passed[id] = map[bool]string{true: seen}[result == evidence.Pass]
	}
	s.do(id, by, Event{Kind: Sense, Reading: &Reading{Tree: seen, Result: result, Gap: new(float64(s.IntN(3)))}})
}

// wish is any operation that an agent can ask for.
func (s *sea) wish(id string) Event {
	c, child, lease := s.contract(), &Child{ID: "child", Owner: "worker", Scope: []string{"a"}}, &Lease{Parent: "parent", Number: 1, Expires: s.now.Add(time.Hour)}
	start := Event{Kind: Start, Contract: &c, Origin: &Origin{}}
	if id == "child" {
		start.Lease = lease
	}
	report := &Report{Lease: 1, Status: one(s, Done, Partial), Candidate: s.files}
	wait := &Wait{State: one(s, WaitingHuman, WaitingTime, WaitingEvent), On: "it", Until: s.now.Add(time.Minute), For: one(s, "", "", "", ForVerdict, ForRisk, ForSuccessor)}
	return one(s, start, start, Event{Kind: Pause, Wait: wait}, Event{Kind: Resume}, Event{Kind: Resume}, Event{Kind: Succeed, Revision: s.loops[id].Revision},
		Event{Kind: Steer, Move: one(s, Moves...)}, Event{Kind: Stick, Alarm: &Alarm{Refuses: true}}, Event{Kind: Decline}, Event{Kind: Block}, Event{Kind: Supersede},
		Event{Kind: Propose, Amendment: &Amendment{Contract: c, Pins: one(s, nil, &Pins{})}}, Event{Kind: Diverge}, Event{Kind: Rebind, Origin: &Origin{}},
		Event{Kind: Spawn, Child: child}, Event{Kind: Admit, Child: child}, Event{Kind: Dismiss, Child: child}, Event{Kind: Renew, Lease: lease},
		Event{Kind: Submit, Report: report}, Event{Kind: Quarantine, Report: report}, Event{Kind: CloseOut, Closeout: &Closeout{Mode: Program}})
}

func TestNoAgentOrChildCompletesAGoalWithoutFreshEvidenceAndItsVerdict(t *testing.T) {
	s := &sea{
		T: t, Rand: rand.New(rand.NewPCG(3, 4)), now: noon, files: "a", done: map[Kind]int{},
		loops: map[string]*Loop{"parent": {}, "child": {}}, replayed: map[string]*Loop{"parent": {}, "child": {}},
		passed: map[string]string{}, signed: map[string]string{}, failed: map[string]bool{},
	}
	for range 30_000 {
		s.now = s.now.Add(time.Duration(s.IntN(60)) * time.Second)
		switch id, by := one(s, "parent", "child"), one(s, "", "", "child"); s.IntN(12) {
		case 0:
			s.files = one(s, "a", "b", "c")
		case 1, 2:
			s.check(id, by)
		case 3:
			if s.do(id, "", Event{Kind: Approve, Verdict: OwnerVerdict, Candidate: s.files}) {
				s.signed[id] = s.files
			}
		case 4:
			s.do(id, "", Event{Kind: Amend, Decision: &Decision{On: ForAmendment, Status: Accepted}})
		case 5, 6:
			s.do(id, by, Event{Kind: Complete, Candidate: s.files})
		default:
			s.do(id, by, s.wish(id))
		}
	}
	for _, kind := range []Kind{Complete, "with a verdict", Amend, Admit, Submit, Renew, Rebind, Succeed} {
		if s.done[kind] < 10 {
			t.Errorf("only %d times %s, which proves little", s.done[kind], kind)
		}
	}
}
