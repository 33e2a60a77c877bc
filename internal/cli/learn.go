package cli

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"

	"steersman/internal/app"
	"steersman/internal/constraint"
	"steersman/internal/learn"
	"steersman/internal/text"
)

func (sh *shell) learn() *cobra.Command {
	show := &cobra.Command{
		Use: "show NAME", Short: "Show a rule or an observation, with its evidence and history", Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return call(sh, cmd, app.LearnShow, app.ID{ID: args[0]}, showLearning)
		},
	}
	cmd := group("learn", "Turn a failure that recurs into a signed rule", show, sh.observe(), sh.propose(),
		retire(sh, "Ask the approvers to lift a rule", app.LearnRetire, showAsked))
	cmd.Long = cmd.Short + `.

With no command, list what has been observed, proposed and adopted. Rejections
and refused checks are observed by themselves.`
	unknown := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 && args[0] != "list" {
			return unknown(cmd, args)
		}
		return call(sh, cmd, app.LearnList, app.None{}, showLearnings)
	}
	return cmd
}

func retire[Out any](sh *shell, short string, op *app.Op[app.RetireInput, Out], show func(*page, Out)) *cobra.Command {
	var in app.RetireInput
	cmd := &cobra.Command{Use: "retire NAME --reason R", Short: short, Args: takes(1, 1)}
	cmd.Flags().StringVar(&in.Reason, "reason", "", "why, in a `SENTENCE`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		in.Name = args[0]
		return call(sh, cmd, op, in, show)
	}
	return cmd
}

func (sh *shell) observe() *cobra.Command {
	var in app.ObserveInput
	cmd := &cobra.Command{
		Use: "observe NAME --in TASK --what TEXT", Short: "Record one failure; a second place opens a proposal", Args: takes(1, 1),
		Example: `  steer learn observe no-verify --in TASK-CALC-001 --what "committed with --no-verify, and the lint broke"`,
	}
	cmd.Flags().StringVar(&in.Where, "in", "", "the `TASK` or loop in which it happened")
	cmd.Flags().StringVar(&in.What, "what", "", "what went wrong, in a `SENTENCE`")
	cmd.Flags().BoolVar(&in.Severe, "severe", false, "it touched security, privacy or data, so once is enough")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		in.Name = args[0]
		return call(sh, cmd, app.LearnObserve, in, showLearning)
	}
	return cmd
}

func (sh *shell) propose() *cobra.Command {
	var in learn.Proposal
	cmd := &cobra.Command{
		Use: "propose NAME", Short: "Validate a rule, and put it to the approvers", Args: takes(1, 1),
		Example: `  steer learn propose no-verify --claim "commits skip the lint hook" \
    --command 'git commit --no-verify' --instead "fix what the hook reports" \
    --stops 'git commit -m x --no-verify' --allows 'git commit -m x' \
    --rollback "retire it if it stops a release commit" --review 2030-01-31`,
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVar(&in.Claim, "claim", "", "what goes wrong, in a `SENTENCE`")
	var forms []string
	for _, form := range []struct {
		constraint.Form
		usage string
	}{
		{constraint.Line, "refuse a new line that matches this `REGEXP`"},
		{constraint.Finding, "refuse a change that the check flags with this `ID`"},
		{constraint.Path, "refuse a change to files that match this `PATTERN`"},
		{constraint.Command, "refuse a shell command that has these `WORDS`"},
		{constraint.Prose, "enforce nothing, for this `REASON`, and only tell agents"},
	} {
		forms = append(forms, string(form.Form))
		f.Func(string(form.Form), form.usage, func(match string) error {
			in.Form, in.Match = form.Form, match
			return nil
		})
	}
	cmd.MarkFlagsMutuallyExclusive(forms...)
	f.StringVar(&in.In, "in", "", "with --line, the `PATTERN` of the files that it is about")
	f.StringVar(&in.Instead, "instead", "", "what to do instead, in a `SENTENCE`")
	f.StringArrayVar(&in.Stops, "stops", nil, "an `EXAMPLE` that it must stop; may be repeated")
	f.StringArrayVar(&in.Allows, "allows", nil, "an `EXAMPLE` that it must let pass; may be repeated")
	f.StringVar(&in.Rollback, "rollback", "", "when and how to undo it, in a `SENTENCE`")
	f.StringVar(&in.Review, "review", "", "the `DATE` on which it comes back to the approvers, as YYYY-MM-DD")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		in.Name = args[0]
		return call(sh, cmd, app.LearnPropose, in, showAsked)
	}
	return cmd
}

func showAsked(p *page, a app.Asked) { p.block(a.Page()) }

func showLearnings(p *page, all app.Learnings) {
	var rows [][]string
	for _, l := range all.Learnings {
		note := "seen in " + text.Count(len(l.Seen), "place")
		if l.Open != nil {
			note = string(l.Open.Action) + "? steer review " + l.Matter
		} else if l.Rule != nil {
			note = learn.Enforcement(l.Rule.Rule) + "; look again on " + l.Rule.Review
		}
		rows = append(rows, []string{l.Name, string(l.Status), note})
	}
	if p.table(rows); len(rows) == 0 {
		p.line("Nothing has been observed yet. `steer learn observe --help` says how to record a failure.")
	}
}

func showLearning(p *page, l *learn.Learning) {
	p.line("%s: %s", l.Name, l.Status)
	if shown := cmp.Or(l.Rule, l.Open); shown != nil {
		p.block("\n" + shown.Terms())
	} else {
		for _, o := range l.Seen {
			p.line("  %s: %s", o.Where, o.What)
		}
	}
	var history [][]string
	for _, d := range l.History {
		history = append(history, []string{"  " + d.Time.Format(time.DateOnly), string(d.Action), string(d.Decision) + " by " + d.Approver, d.Reason})
	}
	p.section("History", history)
	if l.Open != nil {
		p.block("\n")
		p.line("next: a human runs `steer review %s`", l.Matter)
		if l.Open.Form == constraint.Prose && l.Open.Action == learn.Adopt {
			p.line("Nothing would enforce this draft. If a line, path or command shows the failure, `steer learn propose %s` replaces it.", l.Name)
		}
	}
}
