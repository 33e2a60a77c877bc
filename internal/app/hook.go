package app

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"steersman/internal/agent"
	"steersman/internal/constraint"
	"steersman/internal/git"
	"steersman/internal/guard"
	"steersman/internal/home"
	"steersman/internal/install"
	"steersman/internal/loop"
	"steersman/internal/policy"
	"steersman/internal/ship"
)

// Moment is the point in a conversation at which a client calls its hook.
type Moment string

// The moments that steer acts on.
const (
	AtStart    Moment = "start" // also after a compaction
	AtPrompt   Moment = "prompt"
	BeforeTool Moment = "before tool"
	AfterTool  Moment = "after tool"
	AtStop     Moment = "stop"
	AtEnd      Moment = "end"
)

// Turn is a call of the hook in no client's dialect, without anything that names a file.
type Turn struct {
	loop.Turn
	Client string      `json:"client"`
	Moment Moment      `json:"moment"`
	Says   string      `json:"says,omitempty"`   // "approve" or "reject", if the user's prompt does
	Remind bool        `json:"remind,omitempty"` // the client may have compacted, and would not say
	Busy   bool        `json:"busy,omitempty"`   // the agent has commands running in the background
	Steps  []ship.Step `json:"steps,omitempty"`
}

// HookInput is the whole call.
type HookInput struct {
	Turn
	Dir  string     `json:"dir"` // where the tool runs
	Call guard.Call `json:"call"`
	Tool []string   `json:"tool,omitempty"` // the words of the command that a tool of `steer mcp` stands for
	Step loop.Step  `json:"step"`
}

// HookAnswer is what the client is told. Its zero value lets the agent go on.
type HookAnswer struct {
	Refusal string   `json:"refusal,omitempty"` // of the tool or the stop
	Context []string `json:"context,omitempty"` // for the agent, the most important section first
	Notice  string   `json:"notice,omitempty"`  // for the user
}

// Hook answers a client. For an ordinary use of a tool it opens no store, reads
// no policy and starts no process.
var Hook = offer(onTheSpot, define("hook", Anyone, func(ctx context.Context, s *Session, in HookInput) (HookAnswer, error) {
	repo, err := s.Repo()
	if err != nil || !governed(repo) {
		return HookAnswer{}, nil
	}
	if in.Moment != BeforeTool && in.Moment != AfterTool {
		return hookTurn.Call(ctx, s, in.Turn)
	}
	use := Use{Conversation: in.Conversation, After: in.Moment == AfterTool, Step: in.Step}
	if use.After {
		if in.Call = (guard.Call{Command: in.Call.Command}); in.Tool == nil && !strings.Contains(in.Call.Command, "steer") {
			return hookUse.Call(ctx, s, use)
		}
	}
	ruling := s.guardRules(repo).Judge(guard.Real(s.Path(in.Dir)), in.Call)
	if !use.After {
		hookState{repo}.fired(in.Client)
		if ruling.Refusal != "" && (hookState{repo}).pausedUntil().IsZero() {
			return HookAnswer{Refusal: ruling.Refusal}, nil
		}
	}
	commands := append(ruling.Steer, in.Tool)
	in.Steps = loopSteps(commands)
	use.Changes, use.Steers = ruling.Changes, len(in.Steps) > 0
	a, err := hookUse.Call(ctx, s, use)
	if in.Steps = append(in.Steps, steps(commands)...); len(in.Steps) == 0 || a.Refusal != "" {
		return a, err
	}
	_, turnErr := hookTurn.Call(ctx, s, in.Turn)
	return a, errors.Join(err, turnErr)
}))

// governed reports whether hooks have anything to say in a checkout.
func governed(repo *git.Repo) bool {
	return install.Governs(repo.Root) || install.Governs(repo.Main()) || agent.Supervisor() != ""
}

// Governed returns the first checkout that holds one of dirs and that steer is
// set up in, or "". It looks past a submodule to the repository around it.
func Governed(dirs ...string) string {
	for _, dir := range dirs {
		for filepath.IsAbs(dir) && dir != filepath.Dir(dir) {
			repo, err := git.Find(dir)
			if err != nil {
				break
			}
			if governed(repo) {
				return repo.Root
			}
			dir = filepath.Dir(repo.Root)
		}
	}
	return ""
}

func (s *Session) guardRules(repo *git.Repo) guard.Rules {
	r := guard.Rules{
		Root: repo.Root, Main: repo.Main(), GitDir: repo.Dir, Keys: guard.Real(home.Config()),
		Kept:   []string{repo.Private(), filepath.Join(repo.Dir, "steer"), filepath.Join(repo.Main(), ".cyberos", "memory")},
		Policy: []string{policy.File, policy.SignedFile}, Settings: install.HookSettings(), Learned: constraint.ForHook(repo),
		// Scripts may run these, so they ask for no terminal.
		Human: []string{"uninstall", "principal add", "principal topup", "principal top-up", "principal attest", "login", "logout", "team move-in"},
	}
	if dir, err := os.UserHomeDir(); err == nil {
		r.Home = guard.Real(dir)
	}
	if temp := os.Getenv("TMPDIR"); filepath.IsAbs(temp) {
		r.Temp = temp
	}
	// A shipped agent's checkout and review lie among the records.
	if state := guard.Real(home.State()); os.Getenv("STEER_TASK") == "" && !strings.HasPrefix(repo.Root, state) {
		r.Kept = append(r.Kept, state)
	}
	if store := os.Getenv("CYBEROS_STORE"); store != "" {
		r.Kept = append(r.Kept, guard.Real(s.Path(store)))
	}
	for name, op := range table {
		if op.caller() == Human {
			r.Human = append(r.Human, name)
		}
	}
	return r
}

func (op *Op[In, Out]) caller() Role { return op.role }

// steps picks out the commands by which a conversation takes a task up.
func steps(commands [][]string) (found []ship.Step) {
	for _, words := range commands {
		if len(words) > 1 && words[0] == "task" && (words[1] == "start" || words[1] == "submit") {
			words = words[1:]
		} else if len(words) == 0 || words[0] != "check" {
			continue
		}
		step := ship.Step{Verb: words[0]}
		if len(words) > 1 && guard.Known(words[1]) {
			step.ID = words[1]
		}
		if found = append(found, step); len(found) == maxSteps {
			break
		}
	}
	return found
}

// hookTurn is the part of Hook that needs the store, and so a confined agent's supervisor.
var hookTurn = offer(anyAgent, define("hook turn", Anyone, func(ctx context.Context, s *Session, in Turn) (a HookAnswer, err error) {
	repo, err := s.home()
	if err != nil {
		return a, err
	}
	s.patience = time.Second // a client waits for its hook
	state := hookState{repo}
	state.fired(in.Client)
	if in.Moment == BeforeTool {
		return a, state.expect(in.Conversation, in.Steps)
	}
	taken := state.take(in.Conversation)
	if in.Moment == AfterTool && len(taken) == 0 { // the call before the tool was missed
		for _, step := range in.Steps {
			step.Time = time.Now().Add(-time.Minute)
			taken = append(taken, step)
		}
	}
	if in.Moment == AtPrompt && in.Says == "" && !in.Remind && len(taken) == 0 && !s.awaited(ctx, repo, in.Conversation) {
		return a, nil
	}
	p, err := s.project(ctx)
	if err != nil {
		return a, err
	}
	if p.Ledger == nil {
		if in.Moment == AtStart {
			a.Context = []string{"steer governs this repository's tasks, but this clone has no store yet. Run `steer install` before you work on one.\n"}
		}
		return a, nil
	}
	if p.Unconfined, err = (Confinement{s.guest != nil && s.guest.unconfined}).asked(); err != nil {
		return a, err
	}
	c, err := p.Converse(ctx, in.Turn)
	if err != nil {
		return a, err
	}
	h := s.helm(ctx, p)
	goals, err := h.Converse(ctx, in.Turn)
	if err != nil {
		return a, err
	}
	ofTasks := slices.DeleteFunc(slices.Clone(taken), isLoopStep)
	ofGoals := slices.DeleteFunc(taken, func(s ship.Step) bool { return !isLoopStep(s) })
	if err := errors.Join(c.Follow(ctx, ofTasks), goals.Follow(ctx, ofGoals)); err != nil {
		return a, err
	}
	if until := state.pausedUntil(); !until.IsZero() && p.Caller.Root == p.Repo.Root && slices.Contains([]Moment{AtStart, AtStop}, in.Moment) {
		if in.Moment == AtStart {
			a.Notice = "steer: hooks are paused until " + until.Format(time.DateTime) + "; `steer hook resume` ends the pause."
		}
		return a, nil
	}
	if a, err = answerTurn(ctx, c, in); err != nil {
		return a, err
	}
	return answerGoals(ctx, goals, in, a)
}))

func answerTurn(ctx context.Context, c *ship.Conversation, in Turn) (a HookAnswer, err error) {
	switch in.Moment {
	case AtStart:
		a.Context, err = c.Arrival(ctx)
		if lessons := c.Lessons(ctx); lessons != "" {
			a.Context = append(a.Context, lessons)
		}
	case AtPrompt:
		if command := c.Decision(in.Says == "approve"); command != "" && in.Says != "" {
			a.Notice = "steer: words in the chat sign nothing. To sign, run this in your own terminal: " + command
			a.Context = []string{"steer: what the user wrote is not a verdict, and you cannot sign for them. Tell them to run this in their own terminal: " + command + "\n"}
		} else if in.Remind {
			a.Context = c.Reminder()
		}
	case AtStop:
		a.Refusal, a.Notice, err = c.Stop(ctx, in.Busy)
	case AtEnd:
		err = c.Leave(ctx)
	}
	return a, err
}
