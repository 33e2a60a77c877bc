package cli

import (
	"context"
	"fmt"
	"math"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"steersman/internal/agent"
	"steersman/internal/app"
	"steersman/internal/git"
	"steersman/internal/helm"
	"steersman/internal/loop"
	"steersman/internal/loop/pair"
)

func (sh *shell) loop() *cobra.Command {
	cmd := group("loop", "Hold any goal to a contract: verify it, steer it, and close it on evidence",
		sh.loopStart(), sh.loopStatus(), sh.loopCheck(), sh.loopMove(), sh.loopWait(), sh.loopResume(), sh.loopAmend(), sh.loopClose(),
		sh.loopList(), sh.loopBrief(), sh.loopSpawn(), sh.loopWork(), sh.loopReport(), sh.release(),
		sh.loopArchitect(), sh.loopVerify(), sh.loopCloseout())
	cmd.Example = `  steer loop start "make the parser accept dates" --verify "go test ./parser"
  steer loop check
  steer loop close`
	return cmd
}

// onLoop makes cmd call op with in, once fill has taken the arguments.
func onLoop[In, Out any](sh *shell, cmd *cobra.Command, op *app.Op[app.Looped[In], Out], in *In, fill func(args []string), show func(*page, Out)) *cobra.Command {
	var confinement app.Confinement
	confinementFlag(cmd, &confinement)
	cmd.Flags().SortFlags = false
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		fill(args)
		return call(sh, cmd, op, app.Looped[In]{Confinement: confinement, In: *in}, show)
	}
	return cmd
}

func showLoop(p *page, s *helm.Status)     { p.block(s.Text(false)) }
func showContract(p *page, s *helm.Status) { p.block(s.Text(true)) }

// folder returns the caller's, from the top of the checkout.
func (sh *shell) folder() string {
	dir, _ := filepath.EvalSymlinks(sh.path("."))
	repo, err := git.Find(dir)
	if err != nil {
		return "" // the operation says so
	}
	rel, _ := filepath.Rel(repo.Root, dir) // both are absolute
	return filepath.ToSlash(rel)
}

func termFlags(cmd *cobra.Command, t *loop.Terms) {
	f := cmd.Flags()
	f.StringArrayVar(&t.Verify, "verify", nil, "the `CMD` that fails until the goal is met; give one, or one for each --done")
	f.StringArrayVar(&t.Done, "done", nil, "a `CRITERION` of DONE (default: the verifier passes)")
	f.StringVar(&t.Target, "target", "", "a `COMPARISON` for the number that the verifier prints, such as \"<=200\"")
	f.StringVar(&t.Metric, "metric", "", "the `LABEL` beside that number (default: the last number)")
	f.StringArrayVar(&t.Scope, "scope", nil, "a `PATH` that the work may change (default: the whole checkout)")
	f.StringVar(&t.Boundary, "boundary", "", "`TEXT` that says what the work must not do")
	f.StringVar(&t.Actuators, "actuators", "", "`TEXT` that says by what means the work is done")
	f.BoolVar(&t.Refactor, "refactor", false, "the work keeps behaviour, so prove the verifier on a broken copy")
	f.StringVar(&t.Break, "break", "", "the `CMD` that breaks that copy (default: destroy the code)")
	f.StringArrayVar(&t.Protect, "protect", nil, "a further `PATH` that belongs to the verifier")
	f.StringArrayVar(&t.Editable, "editable", nil, "a `PATH` that does not, though it looks so")
	f.StringVar(&t.Model, "model", "", "the `MODEL` of progress: convergence (default), information, maintenance or event_wait")
	f.StringVar(&t.MinDelta, "min-delta", "", "the least `GAIN` that is progress")
	f.StringArrayVar(&t.Questions, "question", nil, "a `QUESTION` that the model information is to settle")
	f.StringVar(&t.Window, "window", "", "how long a check is fresh under maintenance, as a `TIME` (default 1d)")
	f.StringVar(&t.Horizon, "horizon", "", "the `TIME` from the start at which a decision is due, such as 7d")
	f.StringVar(&t.Checks, "checks", "", "stop after `N` checks (default 20; 10 for a child)")
	f.StringVar(&t.Time, "time", "", "stop after this `TIME` of work, such as 2h")
	f.StringVar(&t.Cap, "cap", "", "end a strategy after `N` checks without progress (default 3)")
	f.StringVar(&t.Strategies, "strategies", "", "stop after `N` strategies (default 3)")
	f.StringArrayVar(&t.Fallbacks, "fallback", nil, "an `APPROACH` to take when one stalls")
	f.StringVar(&t.Variety, "variety", "", "the `LEVEL` of what can go wrong: low (default), medium, high or extreme")
	f.StringArrayVar(&t.Plan, "plan", nil, "a `PART` of the work")
	f.StringVar(&t.Workers, "workers", "", "`TEXT` that says whether to use child loops, and why")
	f.StringVar(&t.Owner, "owner", "", "the `NAME` of the approver who answers for it; for a child, of its worker")
	f.StringVar(&t.Affects, "affects", "", "`WHAT` others rely on and the work changes; the owner's verdict is then due")
	f.StringVar(&t.IfWrong, "if-wrong", "", "the `RESPONSE` if that turns out wrong")
	f.StringVar(&t.Judged.Criterion, "judge", "", "a `CRITERION` that only the owner can check")
	f.StringVar(&t.Judged.Rubric, "rubric", "", "the `RUBRIC` that it is judged by")
	f.StringVar(&t.Judged.Example, "example", "", "an `EXAMPLE` that meets it")
	f.StringVar(&t.Judged.Threshold, "threshold", "", "`TEXT` that says what is good enough")
	f.BoolVar(&t.NoFiles, "no-files", false, "write nothing to .kybernetes/")
}

func (sh *shell) loopStart() *cobra.Command {
	var in loop.Terms
	cmd := &cobra.Command{
		Use: "start GOAL --verify CMD", Short: "Open a loop, and show its contract", Args: takes(0, 1),
		Long: `Open a loop. The goal and --verify are all that small work needs.

The verifier runs at once, in the sandbox, since its pass counts only after it has
been seen to fail. Its scripts and the tests are pinned: editing them changes nothing.`,
		Example: `  steer loop start "make the parser accept dates" --verify "go test ./parser"
  steer loop start "halve the start-up" --verify ./bench.sh --target "ms<=200"
  steer loop start "split the lexer" --verify "go test ./..." --refactor`,
	}
	termFlags(cmd, &in)
	return onLoop(sh, cmd, app.LoopStart, &in, func(args []string) { in.Goal, in.Dir = optional(args), sh.folder() }, showContract)
}

func (sh *shell) loopAmend() *cobra.Command {
	var in helm.Amendment
	cmd := &cobra.Command{
		Use: "amend [ID]", Short: "Complete a contract, or ask the owner to change one", Args: takes(0, 1),
		Long:    "Complete a contract that is being designed. Once work has begun, a change waits for the\nowner's verdict, and the loop with it. A flag that can be repeated replaces its whole list.",
		Example: `  steer loop amend --checks 40 --reason "the fix spans two packages"`,
	}
	cmd.Flags().StringVar(&in.Reason, "reason", "", "the `REASON`, for the owner")
	cmd.Flags().BoolVar(&in.Repin, "repin", false, "let the verifier's files count as they are now")
	cmd.Flags().BoolVar(&in.Withdraw, "withdraw", false, "take back the change that waits")
	cmd.Flags().StringVar(&in.Terms.Goal, "goal", "", "the `OBJECTIVE`")
	termFlags(cmd, &in.Terms)
	return onLoop(sh, cmd, app.LoopAmend, &in, func(args []string) { in.ID, in.Terms.Dir = optional(args), sh.folder() }, showContract)
}

func (sh *shell) loopStatus() *cobra.Command {
	return &cobra.Command{
		Use: "status [ID]", Short: "Say where a loop stands, as it was last checked", Args: takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return call(sh, cmd, app.LoopStatus, app.ID{ID: optional(args)}, showLoop)
		},
	}
}

func (sh *shell) loopList() *cobra.Command {
	var in app.LoopListIn
	cmd := &cobra.Command{Use: "list", Short: "List the open loops, of goals and of tasks", Args: takes(0, 0)}
	cmd.Flags().BoolVar(&in.All, "all", false, "add the goals that ended last")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return call(sh, cmd, app.LoopList, in, func(p *page, out app.Loops) {
			rows := [][]string{{"LOOP", "STATE", "GAP", "MOVE", "GOAL"}}
			for _, l := range out.Loops {
				rows = append(rows, []string{l.ID, string(l.State), pair.Gaps(l.Loop), string(l.Move), l.Loop.Contract.Objective})
			}
			if len(out.Loops) == 0 {
				rows = [][]string{{"No loop is open."}}
			}
			p.table(rows)
		})
	}
	return cmd
}

func (sh *shell) loopCheck() *cobra.Command {
	var in app.LoopCheckIn
	cmd := &cobra.Command{
		Use: "check [ID]", Short: "Run the verifier, measure the gap, and answer stay, down, up, stack or stop", Args: takes(0, 1),
		Long: "Run the verifier in the sandbox, measure the gap, and answer stay, down, up, stack or stop.\nIt exits 0 on pass, 1 on fail or inconclusive, and 3 while the loop waits.",
	}
	cmd.Flags().IntVar(&in.Answers, "answers", 0, "the number `N` of the contract's question that this run settles")
	return onLoop(sh, cmd, app.LoopCheck, &in, func(args []string) { in.ID = optional(args) }, showLoop)
}

func (sh *shell) loopMove() *cobra.Command {
	var in helm.Steering
	cmd := &cobra.Command{
		Use: "move [ID] stay|down|up|stack|stop", Short: "Record the move that you take, or a new strategy", Args: takes(1, 2),
		Example: `  steer loop move up --strategy "lex first" --expect "the date tests get past the tokenizer"`,
	}
	cmd.Flags().StringVar(&in.Reason, "reason", "", "the `REASON`")
	cmd.Flags().StringVar(&in.Strategy, "strategy", "", "the `NAME` of another approach")
	cmd.Flags().StringVar(&in.Expect, "expect", "", "the new `OBSERVATION` that would bear it out; without one, the count carries over")
	return onLoop(sh, cmd, app.LoopMove, &in, func(args []string) { in.ID, in.Move = optional(args[:len(args)-1]), args[len(args)-1] }, showLoop)
}

func (sh *shell) loopWait() *cobra.Command {
	var in helm.Pause
	cmd := &cobra.Command{
		Use: "wait [ID]", Short: "Wait for a human, a time or an event, so that the turn may end", Args: takes(0, 1),
		Example: "  steer loop wait --human \"which region?\"\n  steer loop wait --for 10m\n  steer loop wait --event \"the mirror is up\" --probe \"curl -sf https://mirror.example.com\"",
	}
	f := cmd.Flags()
	f.StringVar(&in.Human, "human", "", "the `QUESTION` that the user must answer")
	f.StringVar(&in.For, "for", "", "how long, as a `TIME` such as 10m; for an event, its deadline (default 1d)")
	f.StringVar(&in.Until, "until", "", "the same as a `DATE`, such as \"2030-01-31 09:00\"")
	f.StringVar(&in.Event, "event", "", "the `NAME` of an event")
	f.StringVar(&in.Probe, "probe", "", "a `CMD` that passes, in the sandbox, once the event has come")
	f.StringVar(&in.Risk, "risk", "", "a new `FACT` that the boundary does not cover; work stops until the owner amends it")
	f.StringVar(&in.Then, "then", "", "the first `STEP` afterwards, or none")
	return onLoop(sh, cmd, app.LoopWait, &in, func(args []string) { in.ID, in.Probe = optional(args), loop.Terms{Dir: sh.folder()}.InDir(in.Probe) }, showLoop)
}

func (sh *shell) loopResume() *cobra.Command {
	var in helm.Resumption
	cmd := &cobra.Command{Use: "resume [ID]", Short: "End a wait, take a loop over, or renew a child's lease", Args: takes(0, 1)}
	f := cmd.Flags()
	f.StringVar(&in.Answer, "answer", "", "the user's `ANSWER`")
	f.StringVar(&in.Event, "event", "", "the `NAME` of the event that has come")
	f.BoolVar(&in.Block, "block", false, "return only when the wait is over")
	f.IntVar(&in.Revision, "revision", 0, "after a hand-off, the revision `N` that the brief names")
	f.StringVar(&in.Lease, "lease", "", "give a child a new lease for this `TIME`")
	return onLoop(sh, cmd, app.LoopResume, &in, func(args []string) { in.ID = optional(args) }, showLoop)
}

func closingFlags(cmd *cobra.Command, in *helm.Closing) {
	cmd.Flags().StringVar(&in.Mode, "mode", "", "the `MODE`: checkpoint, handoff, workstream (a child's default) or program (the default)")
	cmd.Flags().StringVar(&in.Next, "next", "", "the `STEP` with which the work goes on, or none")
}

func (sh *shell) loopClose() *cobra.Command {
	var in helm.Closing
	cmd := &cobra.Command{
		Use: "close [ID]", Short: "Complete a loop on fresh evidence, admit a child's report, or hand back", Args: takes(0, 1),
		Example: "  steer loop close\n  steer loop close --handback --reason \"the API has no such field\"\n  steer loop close --mode handoff --next \"port the writers\"",
	}
	closingFlags(cmd, &in)
	f := cmd.Flags()
	f.StringVar(&in.Summary, "summary", "", "`TEXT` on what was done and learned; it is remembered")
	f.BoolVar(&in.Handback, "handback", false, "give the goal up honestly")
	f.BoolVar(&in.Blocked, "blocked", false, "record that nothing can help: the budget is spent, and the owner has refused more")
	f.StringVar(&in.Reason, "reason", "", "the `REASON` for either")
	f.StringVar(&in.Ruling, "ruling", "", "`TEXT` on why a report in quarantine is admitted")
	return onLoop(sh, cmd, app.LoopClose, &in, func(args []string) { in.ID = optional(args) }, showLoop)
}

func (sh *shell) loopBrief() *cobra.Command {
	var id string
	var short bool
	cmd := &cobra.Command{Use: "brief [ID]", Short: "Print the trust pair, for an agent that takes the loop up", Args: takes(0, 1)}
	cmd.Flags().BoolVar(&short, "short", false, "print only a few lines that lead to it")
	return onLoop(sh, cmd, app.LoopBrief, &id, func(args []string) { id = optional(args) }, func(p *page, b helm.Brief) {
		if p.block(b.Launcher); !short {
			p.block("\n" + b.Control + "\n" + b.Verification)
		}
	})
}

func (sh *shell) loopSpawn() *cobra.Command {
	var in helm.Offspring
	cmd := &cobra.Command{
		Use: "spawn GOAL --verify CMD --scope PATH --owner NAME", Short: "Give a part of the work to a child loop", Args: takes(1, 1),
		Example: `  steer loop spawn "parse dates" --verify "go test ./parser" --scope parser --owner parser-worker`,
	}
	cmd.Flags().StringVar(&in.Parent, "parent", "", "the parent's `ID`, if several loops are open")
	cmd.Flags().StringVar(&in.Lease, "lease", "", "the `TIME` for which it may work (default 1h)")
	cmd.Flags().BoolVar(&in.Terms.Delegate, "delegate", false, "let it have children of its own")
	termFlags(cmd, &in.Terms)
	return onLoop(sh, cmd, app.LoopSpawn, &in, func(args []string) { in.Terms.Goal, in.Terms.Dir = args[0], sh.folder() }, showContract)
}

func (sh *shell) loopWork() *cobra.Command {
	cmd := &cobra.Command{
		Use: "work ID -- CMD [ARG...]", Short: "Run a child's worker, which can write only its scope and ends with its lease", Args: takes(2, math.MaxInt),
		Example: `  steer loop work parse-dates -- claude -p "Do what steer loop brief says."`,
	}
	return sh.hosting(cmd, func(ctx context.Context, s *app.Session, in app.AgentInput) (agent.Result, error) {
		work := app.WorkInput{AgentInput: in, ID: in.Args[0]}
		work.Args = in.Args[1:]
		return app.LoopWork.Call(ctx, s, work)
	})
}

func (sh *shell) loopReport() *cobra.Command {
	var in helm.Account
	cmd := &cobra.Command{Use: "report [ID] --summary TEXT", Short: "Return a child's work to its parent", Args: takes(0, 1)}
	cmd.Flags().StringVar(&in.Summary, "summary", "", "`TEXT` on what was done, or what is in the way")
	cmd.Flags().StringVar(&in.Conflicts, "conflicts", "", "`TEXT` on what clashes with others' work; the parent must rule on it")
	cmd.Flags().IntVar(&in.Lease, "lease", 0, "the number `N` of the lease that it is about (default: the present one)")
	return onLoop(sh, cmd, app.LoopReport, &in, func(args []string) { in.ID = optional(args) }, showLoop)
}

// packet writes named values, leaving out the empty ones.
func (p *page) packet(rows ...[]string) {
	var all [][]string
	for _, row := range rows {
		for _, value := range row[1:] {
			if value != "" {
				all = append(all, []string{row[0], value})
			}
		}
	}
	p.table(all)
}

func each[T any](name string, items []T, word func(T) string) []string {
	row := []string{name}
	for _, item := range items {
		row = append(row, word(item))
	}
	return row
}

func (sh *shell) loopArchitect() *cobra.Command {
	var in helm.Amendment
	cmd := &cobra.Command{Use: "architect [GOAL]", Short: "Weigh a contract before it starts or changes; changes nothing", Args: takes(0, 1)}
	cmd.Flags().StringVar(&in.ID, "loop", "", "start from the contract of the loop `ID`")
	termFlags(cmd, &in.Terms)
	return onLoop(sh, cmd, app.LoopArchitect, &in, func(args []string) { in.Terms.Goal, in.Terms.Dir = optional(args), sh.folder() }, func(p *page, a *helm.Architecture) {
		p.packet([]string{"status", a.Status}, []string{"trigger", a.Trigger}, []string{"pattern", a.Pattern},
			each("contract", a.Contract.Sheet(), func(term [2]string) string { return strings.ToLower(term[0]) + ": " + term[1] }),
			each("missing", a.Lacks, func(l loop.Lack) string { return l.Field + "; for example: " + l.Example }),
			each("lens", a.Lenses, func(l helm.Lens) string { return l.Question + " Reject it if " + l.Rejects + "." }),
			append([]string{"to verify"}, a.Needed...), append([]string{"to learn"}, a.Promote...), append([]string{"risk"}, a.Risks...))
	})
}

func (sh *shell) loopVerify() *cobra.Command {
	var id string
	cmd := &cobra.Command{Use: "verify [ID]", Short: "Verify the work independently, criterion by criterion; changes nothing", Args: takes(0, 1)}
	return onLoop(sh, cmd, app.LoopVerify, &id, func(args []string) { id = optional(args) }, func(p *page, v *helm.Verified) {
		p.packet([]string{"result", string(v.Result)},
			each("criterion", v.Criteria, func(c loop.Criterion) string { return fmt.Sprintf("%d %s: %s (%s)", c.ID, c.Result, c.Text, c.Type) }),
			append([]string{"gap"}, v.Gaps...), append([]string{"output"}, strings.Split(v.Output, "\n")...), []string{"provenance", v.Provenance},
			[]string{"checker", v.MakerChecker}, []string{"acceptance", v.Acceptance}, []string{"left to judge", v.Residual})
	})
}

func (sh *shell) loopCloseout() *cobra.Command {
	var in helm.Closing
	cmd := &cobra.Command{Use: "closeout [ID]", Short: "Say what closing would do, and what stands in its way; changes nothing", Args: takes(0, 1)}
	closingFlags(cmd, &in)
	return onLoop(sh, cmd, app.LoopCloseout, &in, func(args []string) { in.ID = optional(args) }, func(p *page, c *helm.Readiness) {
		p.packet([]string{"status", c.Status}, []string{"mode", string(c.Mode)}, []string{"verification", c.Verification}, []string{"acceptance", c.Acceptance},
			each("to retire", c.Inventory, func(r loop.Retired) string { return r.Object }), append([]string{"kept"}, c.Retained...),
			[]string{"transition", c.Transition}, []string{"next", c.Next})
	})
}
