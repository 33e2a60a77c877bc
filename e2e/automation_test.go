package e2e

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
)

type terms map[string]string

// contract writes job.yaml: a job that notes each new input in out/log. An empty change takes its field out.
func (w *world) contract(changes terms) {
	fields := terms{
		"name": "job", "objective": "Note each input", "target": "out/log", "kind": "continuing", "done_or_health": "the log is kept",
		"event": "the input has changed", "input": "cat in.txt", "no_change": "record_and_stop", "state": "none",
		"run": `echo "$STEER_EFFECT_KEY $(cat "$STEER_INPUT")" >>out/log`, "verify": "test -s out/log",
		"idempotency": "ask", "applied": `grep -qs "$STEER_EFFECT_KEY" out/log || exit 1`,
		"boundary": "{write: [out]}", "escalation": "the operator decides", "checkpoint": "the operator looks daily",
		"budget": "{activations: 50, failures: 2, time: 2m}", "review": "90d", "until": "2999-01-01",
	}
	maps.Copy(fields, changes)
	var source strings.Builder
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if fields[key] != "" {
			fmt.Fprintf(&source, "%s: %s\n", key, fields[key])
		}
	}
	w.write("job.yaml", source.String())
}

func (w *world) activate(changes terms) {
	w.t.Helper()
	w.contract(changes)
	w.steer("automation", "add", "job.yaml").exits(3)
	w.sign("approve").exits(0)
}

func newAutomated(t *testing.T) *world {
	t.Helper()
	w := newGated(t, 0)
	w.write("in.txt", "first")
	w.write("out/log", "")
	return w
}

// fire delivers an event, after the input has become its id.
func (w *world) fire(id string) result {
	w.t.Helper()
	w.write("in.txt", id)
	return w.steer("automation", "fire", "job", "--id", id)
}

func (w *world) effects(want int) {
	w.t.Helper()
	if log := w.read("out/log"); strings.Count(log, "\n") != want {
		w.t.Fatalf("want %d effects, and the log holds:\n%s", want, log)
	}
}

type job struct {
	Status     string
	Last, Next time.Time
}

func (w *world) job() (j job) {
	w.t.Helper()
	w.steer("automation", "show", "job", "--json").exits(0).decode(&j)
	return j
}

func (w *world) tickWhenDue() result {
	w.t.Helper()
	time.Sleep(time.Until(w.job().Next))
	return w.steer("automation", "tick")
}

func (w *world) awaits(name, part string) {
	w.t.Helper()
	for start := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		if data, _ := os.ReadFile(w.path(name)); strings.Contains(string(data), part) {
			return
		} else if time.Since(start) > 2*time.Minute {
			w.t.Fatalf("%s never came to hold %q", name, part)
		}
	}
}

// K29
func TestAnAutomationNeedsItsWholeContractAndAVerdict(t *testing.T) {
	t.Parallel()
	w := newAutomated(t)
	for _, field := range strings.Fields("name objective target kind done_or_health event input no_change state run verify idempotency applied boundary escalation checkpoint budget review until") {
		w.contract(terms{field: ""})
		w.steer("automation", "add", "job.yaml").exits(2).says(field+": ", "automation try")
	}
	for field, value := range (terms{"schedule": "0 0 30 2 *", "timezone": "Mars/Base", "until": "01/02/2999", "kind": "endless", "schedul": "daily"}) {
		w.contract(terms{field: value})
		w.steer("automation", "add", "job.yaml").exits(2).says(field)
	}
	w.contract(terms{"budget": "", "verify": "echo x >>out/log"})
	w.steer("automation", "try", "job.yaml").exits(0).says("input printed 5 bytes", "verify exited", "budget:")
	w.steer("automation", "list").exits(0).says("There is no automation")
	w.steer("review").says("Nothing waits")

	w.contract(nil)
	w.steer("automation", "add", "job.yaml").exits(3)
	w.fire("one").exits(3)
	w.effects(0)
	id := strings.TrimSuffix(strings.Fields(w.steer("review").says("echo", "out").stdout)[0], ":")
	w.sign("approve").exits(0)
	w.steer("automation", "add", "job.yaml").exits(0)
	w.fire("one").exits(0).says("pass")
	w.sign("reject", id, "--reason", "not this week").exits(0)
	w.fire("two").exits(1).says("not this week")
	w.effects(1)
}

func TestTheAutomationTemplateRunsWithinItsBoundary(t *testing.T) {
	t.Parallel()
	long(t)
	w := newAutomated(t)
	w.write("job.yaml", "\ufeff"+strings.ReplaceAll(w.steer("automation", "template").exits(0).stdout, "\n", "\r\n"))
	w.replace("job.yaml", "# event:", "event:")
	w.steer("automation", "add", "job.yaml").exits(3)
	w.sign("approve").exits(0)
	w.steer("automation", "fire", "weekly-digest", "--id", "1").exits(0).says("pass")
	w.holds("reports/digest.txt", w.git("rev-parse", "HEAD"))

	w.activate(terms{"run": `echo kept >"$STEER_STATE/note"; cat "$STEER_STATE/note" >out/log; echo x >README.md || cat .cyberos/memory/store/HEAD`})
	w.fire("one").exits(1).says("run exited")
	w.holds("out/log", "kept")
	w.holds("README.md", "# List")
	w.activate(terms{"boundary": "{write: [.]}", "run": "echo x >README.md && ! touch .git/hooks/pre-commit"})
	w.fire("two").exits(0).says("pass")
}

// K30
func TestAnActivationHasItsEffectOnce(t *testing.T) {
	t.Parallel()
	w := newAutomated(t)
	w.activate(terms{"no_change": "run"})
	together := func(args ...string) {
		var all []*exec.Cmd
		for range 4 {
			all = append(all, w.command(binary, append([]string{"automation"}, args...)...))
			must(t, all[len(all)-1].Start())
		}
		for _, cmd := range all {
			must(t, cmd.Wait())
		}
	}
	together("fire", "job", "--id", "one")
	w.effects(1)
	w.fire("one").exits(0).says("duplicate")
	w.steer("automation", "fire", "job", "--id", "one", "--payload", "README.md").exits(1).says("quarantined")
	w.effects(1)
	w.fire("two").exits(0)
	w.effects(2)

	if !*everything {
		return // cron's least step is a minute
	}
	// One slot is near, and the next is a year off.
	slot := time.Now().UTC().Add(90 * time.Second).Truncate(time.Minute)
	w.activate(terms{"no_change": "run", "event": "", "schedule": slot.Format("4 15 2 1 ") + "*"})
	w.steer("automation", "tick").exits(0)
	w.effects(2)
	time.Sleep(time.Until(slot))
	together("tick")
	w.effects(3)
}

// K30
func TestACrashedActivationHasItsEffectOnce(t *testing.T) {
	t.Parallel()
	const (
		effect = `echo "$STEER_EFFECT_KEY $(cat "$STEER_INPUT")" >>out/log`
		hang   = `test -e out/hung || { echo yes >out/hung; sleep 600; }`
	)
	for _, c := range []struct {
		name, idempotency, run, says string
		exit, effects                int
	}{
		{"before the effect", "ask", hang + "; " + effect, "pass, after it was cut off", 0, 1},
		{"after the effect", "ask", effect + "; " + hang, "pass, after it was cut off", 0, 1},
		{"with nothing to ask", "halt", effect + "; " + hang, "may have had its effect", 1, 1},
		{"for a receiver that drops repeats", "repeat", effect + "; " + hang, "pass, after it was cut off", 0, 2},
	} {
		t.Run(c.name, func(t *testing.T) {
			if c.name != "after the effect" {
				t.Parallel()
				long(t)
			}
			w := newAutomated(t)
			w.activate(terms{"idempotency": c.idempotency, "run": c.run})
			cmd := w.command(binary, "automation", "fire", "job", "--id", "one")
			must(t, cmd.Start())
			w.awaits("out/hung", "yes")
			w.steer("automation", "tick").exits(0).neverSays("job") // it is alive
			must(t, cmd.Process.Kill())
			_ = cmd.Wait() // it was killed

			w.write("in.txt", "changed since")
			w.steer("automation", "tick").exits(c.exit).says(c.says)
			w.steer("automation", "tick").exits(0).neverSays("job")
			w.fire("one").exits(0).says("duplicate")
			w.effects(c.effects)
			if lines := slices.Compact(slices.Collect(strings.Lines(w.read("out/log")))); len(lines) != 1 || !strings.HasSuffix(lines[0], " first\n") {
				t.Fatalf("the key or the input changed: %q", lines)
			}
		})
	}
}

func TestAFailingAutomationKeepsItsKeyAndPauses(t *testing.T) {
	t.Parallel()
	long(t)
	w := newAutomated(t)
	w.activate(terms{"run": `echo "$STEER_EFFECT_KEY" >>out/tries; test -e up && echo "$STEER_EFFECT_KEY" >>out/log`})
	deliver := func(id string) result { return w.steer("automation", "fire", "job", "--id", id) }
	deliver("1").exits(1).says("run exited with 1")
	deliver("2").exits(1).says("is paused: 2 failures in a row", "the operator decides")
	w.write("up", "")
	deliver("3").exits(3)
	w.sign("approve").exits(0).says("It was paused")
	deliver("3").exits(0).says("pass")
	if w.read("out/tries") != strings.Repeat(w.read("out/log"), 3) {
		t.Fatalf("one input had several keys:\n%s", w.read("out/tries"))
	}
}

// K30
func TestAnEventWhoseRunFailedCanBeDeliveredAgain(t *testing.T) {
	t.Parallel()
	long(t)
	const key = "plain words of a key"
	w := newAutomated(t).with("RECEIVER=" + key)
	w.activate(terms{"input": "none", "boundary": "{write: [out], env: [RECEIVER]}", "run": `echo "using $RECEIVER" >&2; test -e up && echo "$STEER_EFFECT_KEY" >>out/log`})
	deliver := func(payload string) result {
		return w.steer("automation", "fire", "job", "--id", "1", "--payload", payload)
	}
	deliver("in.txt").exits(1).says("run exited with 1: using $RECEIVER")
	w.steer("automation", "show", "job").neverSays(key)
	w.write("up", "")
	deliver("README.md").exits(1).says("quarantined")
	deliver("in.txt").exits(0).says("pass")
	deliver("in.txt").exits(0).says("duplicate")
	w.effects(1)
}

// K31
func TestPollingBacksOffAndSharesItsIdentityWithEvents(t *testing.T) {
	t.Parallel()
	w := newAutomated(t)
	w.contract(terms{"schedule": `"@every 1s"`})
	w.steer("automation", "add", "job.yaml").exits(2).says("backoff:")
	w.activate(terms{"schedule": `"@every 1s"`, "backoff": "5s"})
	waits := func(want time.Duration) {
		t.Helper()
		if j := w.job(); j.Next.Sub(j.Last.Truncate(time.Second)) != want {
			t.Fatalf("after %s it polls at %s, want %s later", j.Last, j.Next, want)
		}
	}
	w.fire("one").exits(0).says("pass")
	w.tickWhenDue().exits(0).says("no_change")
	for i, want := range []time.Duration{2, 4, 5} {
		waits(want * time.Second)
		w.steer("automation", "fire", "job", "--id", fmt.Sprint("same", i)).exits(0).says("no_change")
	}
	w.effects(1)
	w.fire("two").exits(0).says("pass")
	waits(time.Second)
	w.write("in.txt", "three")
	w.tickWhenDue().exits(0).says("pass")
	w.fire("three").exits(0).says("no_change")
	w.effects(3)
}

// K32
func TestAutomationsRetireThemselves(t *testing.T) {
	t.Parallel()
	long(t)
	w := newAutomated(t)
	retired := func(reason string) {
		t.Helper()
		before := w.read("out/log")
		w.fire("after " + reason).exits(1).says("is retired: " + reason)
		w.effects(strings.Count(before, "\n"))
	}
	w.activate(terms{"budget": "{activations: 1, failures: 2, time: 2m}"})
	w.fire("one").exits(0)
	retired("budget_exhausted")

	w.activate(terms{"kind": "finite", "verify": "grep -q last out/log"})
	w.fire("two").exits(0).says("not_yet")
	w.fire("last").exits(0)
	retired("completed")

	w.write("verify.sh", "true\n")
	w.activate(terms{"verify": "sh verify.sh"})
	must(t, os.Remove(w.path("verify.sh")))
	w.steer("automation", "tick").exits(1)
	retired("verifier_lost")

	w.write("pager", "")
	w.activate(terms{"checkpoint": "", "notify": "test -e pager", "run": `"false"`})
	must(t, os.Remove(w.path("pager")))
	w.fire("three").exits(1)
	retired("notification_lost")
	w.steer("automation", "add", "job.yaml").exits(3)
	w.sign("approve").exits(1).says("notification_lost") // its test fails

	w.goalLoop()
	w.activate(terms{"loop": w.loopID()})
	w.fire("four").exits(0)
	w.steer("loop", "closeout", "--json").says("automation job")
	w.dropLoop()
	retired("superseded")

	end := time.Now().Add(5 * time.Second)
	w.contract(terms{"until": end.Format(time.RFC3339Nano)})
	if w.steer("automation", "add", "job.yaml").code == 3 { // or the machine is too slow to show it
		time.Sleep(time.Until(end))
		retired("expired")
	}
	w.steer("review").says("Nothing waits")
}

// K33
func TestAContinuingAutomationComesBackForAVerdict(t *testing.T) {
	t.Parallel()
	long(t)
	w := newAutomated(t)
	w.activate(terms{"review": "1ms"})
	w.steer("automation", "tick").exits(1).says("its review is due")
	w.fire("one").exits(3)
	w.effects(0)
	w.steer("review").says("the automation job", "its review is due")
	w.steer("automation", "retire", "job", "--reason", "it is not needed").exits(0)
	w.steer("review").says("Nothing waits")
}

// K26
func TestAChangedScriptStopsItsAutomation(t *testing.T) {
	t.Parallel()
	long(t)
	w := newAutomated(t)
	w.write("job.sh", "echo old >>out/log\n")
	w.activate(terms{"run": "sh ./job.sh"})
	w.fire("one").exits(0)
	w.write("job.sh", "echo new >>out/log\n")
	w.steer("review").says("script job.sh")
	w.fire("two").exits(3)
	w.effects(1)
	w.sign("approve").exits(0)
	w.fire("two").exits(0)
	w.holds("out/log", "old\nnew\n")

	w.activate(terms{"run": "sh later.sh"})
	w.write("later.sh", "echo unread >>out/log\n")
	w.fire("three").exits(3)
	w.effects(2)
}

func TestServeTicks(t *testing.T) {
	t.Parallel()
	long(t)
	w := newAutomated(t)
	w.activate(terms{"schedule": `"@every 1s"`, "backoff": "1s"})
	time.Sleep(time.Until(w.job().Next))
	w.awaits(w.serveNode().log, ": pass")
	w.effects(1)
}
