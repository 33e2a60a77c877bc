package app

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"steersman/internal/git"
	"steersman/internal/guard"
	"steersman/internal/helm"
	"steersman/internal/loop"
	"steersman/internal/loop/pair"
	"steersman/internal/ship"
)

// Use is one call of a tool, as the governor sees it.
type Use struct {
	Conversation string    `json:"conversation"`
	After        bool      `json:"after,omitempty"`
	Step         loop.Step `json:"step"`              // it has no Call if a subagent made it
	Changes      []string  `json:"changes,omitempty"` // before it runs: the files of the checkout that it would change
	Steers       bool      `json:"steers,omitempty"`  // before it runs: it is a command that changes a loop
}

// loopSteps picks out the commands by which a conversation takes a goal up.
func loopSteps(commands [][]string) (found []ship.Step) {
	for _, words := range commands {
		if len(words) > 1 && words[0] == "loop" && slices.Contains([]string{"start", "check", "move", "wait", "resume", "amend", "spawn", "close", "release"}, words[1]) && len(found) < maxSteps {
			step := ship.Step{Verb: helm.StepPrefix + words[1]}
			if len(words) > 2 && guard.Known(words[2]) {
				step.ID = words[2]
			}
			found = append(found, step)
		}
	}
	return found
}

func isLoopStep(s ship.Step) bool { return strings.HasPrefix(s.Verb, helm.StepPrefix) }

// watches returns the loops that the caller's conversation answers for in this checkout. It opens no store.
func (s *Session) watches(ctx context.Context, home *git.Repo, conversation string) []pair.Watch {
	caller, _ := s.Repo() // home has found it
	switch worker := s.worker(ctx); {
	case worker != "" && filepath.Base(worker) == worker:
		return []pair.Watch{{ID: worker, Held: true}}
	case caller.Root != home.Root:
		return []pair.Watch{{ID: (&ship.Project{Repo: home, Caller: caller}).Shipped()}}
	}
	return slices.DeleteFunc(pair.Watches(home, conversation), func(w pair.Watch) bool { return w.Checkout != home.Root })
}

// hookUse keeps the trail of steps, and opens the store only when a rule may have something to say.
var hookUse = offer(anyAgent, define("hook use", Anyone, func(ctx context.Context, s *Session, in Use) (a HookAnswer, err error) {
	home, err := s.home()
	if err != nil {
		return a, err
	}
	watches := s.watches(ctx, home, in.Conversation)
	if len(watches) == 0 || !(hookState{home}).pausedUntil().IsZero() {
		return a, nil
	}
	for _, w := range watches {
		var said string
		if !in.After {
			if a.Refusal, err = s.beforeUse(ctx, home, w, in); a.Refusal != "" {
				break
			}
		} else if said, err = s.afterUse(ctx, home, w, in); said != "" {
			a.Context = append(a.Context, said)
		}
		if err != nil {
			break
		}
	}
	return a, err
}))

func (s *Session) beforeUse(ctx context.Context, home *git.Repo, w pair.Watch, in Use) (string, error) {
	act := helm.Act{Changes: in.Changes, Steers: in.Steers}
	former := w.Owner.Ousted(in.Conversation)
	err := pair.Walk(home, w.ID, func(t *loop.Trail) {
		if !former && in.Step.Call != "" {
			t.Begin()
			act.Repeats = t.Repeats(in.Step.Call)
		}
		t.Strayed = t.Strayed || len(w.Scope) > 0 && slices.ContainsFunc(in.Changes, func(file string) bool { return !loop.Covers(w.Scope, file) })
	})
	doubtful := act.Repeats || former && in.Steers || len(in.Changes) > 0 && (w.Held || former)
	if err != nil || !doubtful {
		return "", err
	}
	h, err := s.glance(ctx)
	if err != nil {
		return "", err
	}
	refusal, err := h.Refuses(ctx, w.ID, in.Conversation, act)
	if refusal != "" && !former && in.Step.Call != "" { // it will have no end
		err = pair.Walk(home, w.ID, func(t *loop.Trail) { t.Begun = max(t.Begun-1, 0) })
	}
	return refusal, err
}

func (s *Session) afterUse(ctx context.Context, home *git.Repo, w pair.Watch, in Use) (string, error) {
	var (
		alarm   *loop.Alarm
		strayed bool
	)
	err := pair.Walk(home, w.ID, func(t *loop.Trail) {
		if strayed, t.Strayed = t.Strayed, false; in.Step.Call == "" || w.Owner.Ousted(in.Conversation) {
			return
		}
		in.Step.Idle = in.Step.Idle || w.Waiting
		alarm = t.End(in.Step, time.Now(), func() string {
			h, err := s.glance(ctx)
			if err != nil {
				return ""
			}
			return h.Tree(ctx)
		})
	})
	if err != nil || alarm == nil && !strayed {
		return "", err
	}
	h, err := s.glance(ctx)
	if err == nil && alarm == nil {
		alarm, err = h.Strayed(ctx, w.ID)
	}
	if err != nil || alarm == nil {
		return "", err
	}
	return h.Nudge(ctx, w.ID, *alarm)
}

// awaited reports whether a prompt may end a wait of the conversation's.
func (s *Session) awaited(ctx context.Context, home *git.Repo, conversation string) bool {
	return slices.ContainsFunc(s.watches(ctx, home, conversation), func(w pair.Watch) bool { return w.Waiting || w.ID == s.worker(ctx) })
}

// answerGoals adds to what a conversation is told of its tasks.
func answerGoals(ctx context.Context, c *helm.Conversation, in Turn, a HookAnswer) (_ HookAnswer, err error) {
	var first, last []string
	switch in.Moment {
	case AtStart:
		first, last, err = c.Arrival(ctx)
	case AtPrompt:
		last, err = c.Prompted(ctx, in.Remind)
	case AtStop:
		if a.Refusal == "" && !in.Busy {
			var notice string
			a.Refusal, notice, err = c.Stop(ctx)
			a.Notice = cmp.Or(a.Notice, notice)
		}
	case AtEnd:
		err = c.Leave(ctx)
	}
	a.Context = slices.Concat(first, a.Context, last)
	return a, err
}
