package receipt

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"steersman/internal/git"
	"steersman/internal/task"
	"steersman/internal/verdict"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestWhatVerdictsAddUpTo(t *testing.T) {
	// A verdict is written "kind decision change"; for an override, the last word is the status.
	for verdicts, want := range map[string]task.Status{
		"review approved a":                                        task.Testing,
		"review approved a, accept approved a":                     task.Done,
		"accept approved a":                                        "",
		"accept approved a, review approved a":                     task.Testing,
		"review approved a, accept approved b":                     task.Testing,
		"review approved a, accept rejected a":                     "",
		"review rejected a, accept approved a":                     "",
		"review approved a, accept approved a, review approved b":  task.Testing,
		"review approved a, accept approved a, renewal approved b": task.Done,
		"review approved a, waiver approved a":                     task.Testing,
		"review approved a, accept forged a":                       task.Testing,
		"override approved done":                                   task.Done,
		"override approved testing":                                task.Testing,
		"renewal approved a, override approved on_hold":            "",
		"policy approved a":                                        "",
	} {
		var list []verdict.Verdict
		for i, words := range strings.Split(verdicts, ", ") {
			list = append(list, verdict.Verdict{Statement: fmt.Sprint(i, " ", words)})
		}
		slices.Reverse(list) // their order in the file says nothing
		standing := Weigh("T", list, func(v verdict.Verdict) (s verdict.Statement, err error) {
			var second int64
			var about string
			if _, err = fmt.Sscan(v.Statement, &second, &s.Kind, &s.Decision, &about); s.Decision == "forged" {
				err = errors.New("forged")
			}
			s.Time, s.Subject = time.Unix(second, 0), verdict.Subject{KeyTask: "T", KeyText: "text", KeyChange: about, KeyStatus: about}
			return s, err
		}, nil)
		var got task.Status
		for _, status := range []task.Status{task.Testing, task.Done} {
			if _, err := standing.Backs(status, "text"); err == nil {
				got = status
			}
			if _, err := standing.Backs(status, "edited"); err == nil {
				t.Errorf("%s: backs an edited text", verdicts)
			}
		}
		if got != want {
			t.Errorf("%s: backs %q, want %q", verdicts, got, want)
		}
	}
}

// Tasks edit one file, in turn or side by side, while others edit it too. Only
// the first and the last version are stored, as after a squash.
func TestSquashedChangesHoldUntilOneLineIsEdited(t *testing.T) {
	ctx := t.Context()
	o := must(must(git.Init(ctx, t.TempDir(), "Test", "test@example.com")).Objects(ctx))
	defer o.Close()
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 0))
		spots := random.Perm(8)
		version := func(edited ...int) []byte {
			var lines []byte
			for i := range 80 {
				if lines = fmt.Appendf(lines, "seed %d, line %d\n", seed, i); i%10 == 5 && slices.Contains(edited, i/10) {
					lines = fmt.Appendf(lines, "edit %d\n", i)
				}
			}
			return lines
		}
		entry := func(edited ...int) git.Entry { return git.Entry{Mode: git.ModeFile, ID: o.BlobID(version(edited...))} }
		tree := func(edited ...int) string {
			return must(o.Put(ctx, o.EmptyTree(), map[string][]byte{"f": version(edited...)}))
		}
		base := tree()
		var changes []Change
		for i := range 3 {
			seen := spots[:random.IntN(i+1)]
			changes = append(changes, Change{Base: base, Files: []git.Change{{Path: "f", Old: entry(seen...), New: entry(append(slices.Clone(seen), spots[i])...)}}})
		}
		others := spots[3 : 3+random.IntN(2)]
		differs := func(end ...int) bool {
			traced := must(Trace(ctx, o, History{Start: tree(others...), End: tree(slices.Concat(others, end)...)}, changes))
			return len(slices.Concat(traced.Differ...))+len(traced.Other) > 0
		}
		if differs(spots[:3]...) {
			t.Errorf("seed %d: the approved changes do not hold", seed)
		}
		if !differs(spots[0], spots[1], spots[2], spots[7]) || !differs(spots[0], spots[2]) {
			t.Errorf("seed %d: they hold with an edit added or left out", seed)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(Extend(nil, "T", nil, Change{Files: []git.Change{{Path: "f"}}}))
	f.Fuzz(func(t *testing.T, data []byte) {
		if r, err := Parse(data); err == nil {
			if again, err := Parse(Extend(data, r.Task, nil)); err != nil || !slices.Equal(again.Verdicts, r.Verdicts) {
				t.Fatalf("writing it back gave %v, %v", again, err)
			}
		}
	})
}
