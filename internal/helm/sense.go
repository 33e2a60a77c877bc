package helm

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"steersman/internal/check"
	"steersman/internal/check/report"
	"steersman/internal/evidence"
	"steersman/internal/fault"
	"steersman/internal/git"
	"steersman/internal/loop"
	"steersman/internal/sandbox"
	"steersman/internal/secret"
	"steersman/internal/text"
)

const (
	fewNames  = 8   // of tests or files, in a reading
	keptTests = 100 // in a proof
)

// sensor runs a goal's verifier.
type sensor struct {
	*loop.Loop
	h     *Helm
	o     *git.Objects
	terms check.Request
	tree  string // the work as it stands
	// guards says that another command fails, so one that passes only guards what already holds.
	guards bool
}

// sensor hashes the work. A child's is its scope, on the files that it began with.
func (r *run) sensor(ctx context.Context) (*sensor, error) {
	s, err := r.wholeSensor(ctx)
	if err != nil || r.Lease == nil {
		return s, err
	}
	changes, err := edits(ctx, s.o, r.Origin.Tree, s.tree)
	if err != nil {
		return nil, err
	}
	own := map[string]git.Entry{}
	for file, change := range changes {
		if r.Contract.InScope(file) {
			own[file] = change.New
		}
	}
	s.tree, err = edit(ctx, s.o, r.Origin.Tree, own)
	return s, err
}

// wholeSensor hashes all of the loop's checkout.
func (r *run) wholeSensor(ctx context.Context) (*sensor, error) {
	if err := r.notHere(ctx); err != nil {
		return nil, err
	}
	checkout := r.checkout(ctx)
	if checkout == nil {
		return nil, fault.Refuse("the checkout of %s is gone", r.id).Next("steer loop resume %s", r.id)
	}
	state := r.Loop
	s, _, err := r.h.newSensor(ctx, checkout, &state)
	if err == nil && !s.o.Has(ctx, r.Origin.Pins.Tree) {
		return nil, fault.Refuse("the files that %s began with were kept in .git/steer, and are gone", r.id).Next("%s, and start again", r.WayOut(r.id))
	}
	return s, err
}

// newSensor also returns the checkout's head, or "". A loop with no origin yet stands on that.
func (h *Helm) newSensor(ctx context.Context, checkout *git.Repo, l *loop.Loop) (s *sensor, head string, err error) {
	s = &sensor{Loop: l, h: h}
	if s.o, err = h.Objects(ctx); err != nil {
		return nil, "", err
	}
	if s.tree, head, err = h.snapshot(ctx, checkout); err != nil {
		return nil, "", err
	}
	s.terms, err = h.Terms(ctx, cmp.Or(l.Origin, &loop.Origin{Commit: head}).Commit, s.tree)
	s.terms.LendFrom = checkout.Root
	return s, head, err
}

func (h *Helm) snapshot(ctx context.Context, checkout *git.Repo) (tree, head string, err error) {
	o, err := h.Objects(ctx)
	if err == nil && h.Shipped() == "" { // whose own git directory is not to be run
		head, err = checkout.Lookup(ctx, "HEAD")
	}
	if err == nil {
		tree, err = o.Snapshot(ctx, checkout.Root, cmp.Or(head, o.EmptyTree()))
	}
	return tree, head, err
}

// candidate names the work together with all that its check depends on.
func (s *sensor) candidate() string {
	return digest(s.tree, s.Amended, s.terms.Grants, s.terms.Checks.Setup, s.terms.Checks.Lend)
}

func digest(values ...any) string { return text.Digest(values) }

// trial is one run of one command.
type trial struct {
	*check.Probed
	gap   float64
	value *float64
	rough bool
}

// try runs the verifier's command number i on a tree, after another command that may break it.
func (s *sensor) try(ctx context.Context, i int, tree, breaker string) (t trial, err error) {
	terms, command := s.terms, s.Contract.Commands[i]
	if err := s.h.mayRun(ctx, command, s.Contract.Break); err != nil {
		return t, err
	}
	if terms.Tree = tree; breaker != "" {
		command = "(" + breaker + "\n) || exit 126\n" + command
	}
	if t.Probed, err = check.Probe(ctx, terms, command); err != nil || t.Result == evidence.Inconclusive {
		return t, err
	}
	if t.Result == evidence.Fail {
		t.gap, t.Cause = float64(max(len(t.Failed), 1)), fmt.Sprintf("`%s` fails", s.Contract.Commands[i])
		t.rough = slices.ContainsFunc(t.Failed, func(test evidence.Test) bool {
			return test.Name == "" && !slices.ContainsFunc(t.Failed, func(other evidence.Test) bool { return other.Suite == test.Suite && other.Name != "" })
		})
	}
	if target := s.Contract.Target; i == 0 && target != nil {
		if t.value = number(t.Output, target.Metric); t.value == nil {
			if breaker == "" || t.Result == evidence.Pass {
				t.Result, t.Cause = evidence.Inconclusive, fmt.Sprintf("`%s` does not print %s", s.Contract.Commands[i], cmp.Or(target.Metric, "a number"))
			}
		} else if gap, met := target.Gap(*t.value); !met {
			t.Result, t.gap, t.Cause = evidence.Fail, gap, fmt.Sprintf("it shows %s, and the target is %s", loop.Number(*t.value), target)
		}
	}
	return t, nil
}

// number returns the last one in output that belongs to the label, as in "errors: 3" or "3 errors".
func number(output, label string) *float64 {
	const figure = `(-?(?:\d{1,3}(?:,\d{3})+|\d+|\B\.\d+)(?:\.\d+)?(?:[eE][-+]?\d+)?)`
	patterns := []string{`(?:^|[^\w.-])` + figure}
	if quoted := regexp.QuoteMeta(label); label != "" {
		before, unit := `(?im)(?:^|\W)`+quoted, `(?:^|[^\w.\n-])`+figure+`[ \t]*`+quoted+`(?:\W|$)`
		// Between two numbers, a label goes with the second only in a line that ends with a number.
		patterns = []string{before + `["']?[ \t]*[:=][ \t]*["']?` + figure, before + `[ \t]+` + figure + `(?:.*\d)?[ \t\r]*$`, `(?im)` + unit, before + `[ \t]+` + figure}
	}
	for _, pattern := range patterns {
		if all := regexp.MustCompile(pattern).FindAllStringSubmatch(output, -1); all != nil {
			if x, err := strconv.ParseFloat(strings.ReplaceAll(all[len(all)-1][1], ",", ""), 64); err == nil && math.Abs(x) < 1e300 {
				return &x
			}
		}
	}
	return nil
}

func names(tests []evidence.Test) (all []string) {
	for _, test := range tests {
		if test.Name != "" {
			all = append(all, test.String())
		}
	}
	return all
}

func first[T any](items []T, n int) []T { return items[:min(len(items), n)] }

// sighting is a reading with what it rests on.
type sighting struct {
	loop.Reading
	proofs   []loop.Proof
	evidence []*evidence.Evidence
	output   string
	unproven int // commands that pass, and have never been seen to fail
}

func (s *sensor) proof(i int, t trial, how string) loop.Proof {
	return loop.Proof{Command: s.Contract.Commands[i], How: how, Tree: t.Tree, Tests: first(names(t.Failed), keptTests)}
}

// sense runs the whole verifier on the work. At the start, it is itself on trial.
func (s *sensor) sense(ctx context.Context, baseline bool) (*sighting, error) {
	m, err := mixOf(ctx, s.o, s.Contract, *s.Origin, s.tree)
	if err != nil {
		return nil, err
	}
	seen := &sighting{Reading: loop.Reading{Tree: s.tree, Result: evidence.Pass, Gap: new(0.0), Baseline: baseline, Ignored: first(m.ignored, fewNames)}}
	trials := make([]trial, len(s.Contract.Commands))
	for i, command := range s.Contract.Commands {
		if trials[i], err = s.try(ctx, i, m.held, ""); err != nil {
			return nil, err
		}
		if trials[i].Result == evidence.Fail && s.ProofOf(command) == nil && m.held == s.Origin.Tree {
			seen.proofs = append(seen.proofs, s.proof(i, trials[i], "on the files as they were at the start"))
		}
	}
	s.guards = len(s.Proofs)+len(seen.proofs) > 0
	var outputs []string
	for i, t := range trials {
		if t.Result == evidence.Pass {
			if t, err = s.confirm(ctx, i, t, m, seen); err != nil {
				return nil, err
			}
		}
		seen.add(s.Contract.Commands[i], t)
		outputs = append(outputs, loop.Timeless(t.Output))
	}
	seen.Evidence, seen.Seen = digest(seen.evidence), digest(outputs)[:16]
	if len(s.Contract.Scope) > 0 && s.Lease == nil {
		if seen.Outside, err = strays(ctx, s.o, s.Loop, s.tree); err != nil {
			return nil, err
		}
		if len(seen.Outside) > 0 && seen.Result == evidence.Pass {
			seen.Result, seen.Cause, seen.Gap = evidence.Fail, "files outside the scope have changed", new(float64(len(seen.Outside)))
		}
	}
	return seen, nil
}

func (seen *sighting) add(command string, t trial) {
	t.Cause = fmt.Sprintf("%.400s", secret.Redact(t.Cause)) // it may quote output, and stands in the ledger
	seen.Criteria, seen.evidence = append(seen.Criteria, loop.Finding{Command: command, Result: t.Result}), append(seen.evidence, t.Evidence)
	seen.Value, seen.Rough, seen.Sandbox = cmp.Or(seen.Value, t.value), seen.Rough || t.rough, t.Sandbox
	seen.Failing = first(append(seen.Failing, names(t.Failed)...), fewNames)
	if seen.Result == evidence.Pass || seen.Result == evidence.Fail && t.Result == evidence.Inconclusive {
		seen.Result, seen.Cause, seen.Log = t.Result, t.Cause, t.Log
		if t.Result != evidence.Pass {
			seen.output = strings.TrimSpace(report.Gist(t.Output) + "\n" + sandbox.Explain(t.Denials))
		}
	}
	if t.Result == evidence.Inconclusive {
		seen.Gap = nil
	} else if seen.Gap != nil {
		*seen.Gap += t.gap
	}
}
