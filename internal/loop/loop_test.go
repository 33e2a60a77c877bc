package loop

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"steersman/internal/evidence"
	"steersman/internal/ledger"
)

var (
	noon     = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)
	contract = Contract{
		Objective: "add", Done: []string{"it adds"}, Verifier: "go test", Actuators: "edits", Boundary: "this checkout",
		Budget: Budget{Failures: 2}, Verdicts: []string{"review", "accept"},
	}
)

func do(t *testing.T, l *Loop, now time.Time, events ...Event) {
	t.Helper()
	for _, e := range events {
		if _, err := l.Do("x", "test", now, e); err != nil {
			t.Fatalf("%s: %v", e.Kind, err)
		}
	}
}

func refused(t *testing.T, l *Loop, now time.Time, e Event, why string) {
	t.Helper()
	if _, err := l.Do("x", "test", now, e); err == nil || !strings.Contains(err.Error(), why) {
		t.Fatalf("%s: got %v, want a refusal that says %q", e.Kind, err, why)
	}
}

func checked(candidate string, result evidence.Result) []Event {
	return []Event{{Kind: Offer, Candidate: candidate}, {Kind: Observe, Observation: &Observation{Candidate: candidate, Result: result}}}
}

func TestAnIncompleteContractAllowsNoWork(t *testing.T) {
	var l Loop
	do(t, &l, noon, Event{Kind: Start, Contract: &Contract{Objective: "add", Done: contract.Done}})
	refused(t, &l, noon, Event{Kind: Attempt}, "verifier, actuators, boundary, stop condition")
	do(t, &l, noon, Event{Kind: Start, Contract: &contract}, Event{Kind: Attempt})
}

func TestOnlyFailuresInARowSpendTheBudget(t *testing.T) {
	var l Loop
	do(t, &l, noon, Event{Kind: Start, Contract: &contract})
	for _, result := range []evidence.Result{evidence.Fail, evidence.Pass, evidence.Fail, evidence.Inconclusive} {
		do(t, &l, noon, append(checked("a", result), Event{Kind: Attempt})...)
	}
	do(t, &l, noon, checked("a", evidence.Fail)...)
	refused(t, &l, noon, Event{Kind: Attempt}, "failures")
}

func TestAnOustedHolderCannotWrite(t *testing.T) {
	var l Loop
	claim := func(now time.Time) Event {
		return Event{Kind: Take, Claim: &Claim{Holder: "one", Expires: now.Add(time.Hour)}}
	}
	do(t, &l, noon, Event{Kind: Start, Contract: &contract}, claim(noon), Event{Kind: Attempt, Fence: 1})
	refused(t, &l, noon, claim(noon), "claimed by one")
	refused(t, &l, noon, Event{Kind: Offer}, "claimed by one")
	later := noon.Add(2 * time.Hour)
	do(t, &l, later, claim(later), Event{Kind: Attempt, Fence: 2})
	if _, err := l.Do("x", "test", later, Event{Kind: Offer, Fence: 1}); !errors.Is(err, ErrFenced) {
		t.Fatal(err)
	}
	do(t, &l, later, Event{Kind: Supersede}, Event{Kind: Start, Contract: &contract}, claim(later))
	refused(t, &l, later, Event{Kind: Offer, Fence: 1}, "ended")
}

func TestATimedWaitEndsOnTime(t *testing.T) {
	var l Loop
	do(t, &l, noon, Event{Kind: Start, Contract: &contract})
	refused(t, &l, noon, Event{Kind: Pause, Wait: &Wait{State: WaitingTime, On: "a rate limit"}}, "what ends it")
	do(t, &l, noon, Event{Kind: Pause, Wait: &Wait{State: WaitingTime, On: "a rate limit", Until: noon.Add(time.Minute)}})
	refused(t, &l, noon, Event{Kind: Attempt}, "a rate limit")
	refused(t, &l, noon, Event{Kind: Resume}, "waits until")
	do(t, &l, noon.Add(time.Minute), Event{Kind: Resume}, Event{Kind: Attempt})
}

// A plain model of "fresh evidence and every verdict" watches random events.
func TestNothingCompletesWithoutFreshEvidenceAndItsVerdicts(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	var l, replayed Loop
	var offered, passed string
	approved, completions := map[string]string{}, 0
	for range 50_000 {
		e := Event{
			Kind:     Kind(pick("loop.start", "loop.attempt", "loop.offer", "loop.observe", "loop.observe", "loop.approve", "loop.approve", "loop.approve", "loop.wait", "loop.resume", "loop.complete")),
			Contract: &contract, Candidate: pick("a", "b"), Verdict: pick("review", "accept"), Wait: &Wait{State: WaitingHuman, On: "a human"},
			Observation: &Observation{Candidate: pick("a", "b"), Result: evidence.Result(pick("pass", "pass", "fail", "inconclusive"))},
		}
		entry, err := l.Do("x", "test", noon, e)
		if err != nil {
			continue
		}
		switch e.Kind {
		case Start:
			offered, passed, approved = "", "", map[string]string{}
		case Offer:
			offered = e.Candidate
		case Observe:
			if passed = ""; e.Observation.Result == evidence.Pass {
				passed = e.Observation.Candidate
			}
		case Approve:
			approved[e.Verdict] = e.Candidate
		case Complete:
			if completions++; offered == "" || passed != offered || approved["review"] != offered || approved["accept"] != offered {
				t.Fatalf("completed %q, with %q passed and %v approved", offered, passed, approved)
			}
		}
		extra, _ := json.Marshal(entry.Extra)
		if err := Reduce(&replayed, ledger.Row{Op: entry.Op, Extra: extra}); err != nil || !reflect.DeepEqual(l, replayed) {
			t.Fatalf("the rows fold to %+v, not %+v: %v", replayed, l, err)
		}
	}
	if completions < 100 {
		t.Fatalf("only %d loops completed, which proves little", completions)
	}
}
