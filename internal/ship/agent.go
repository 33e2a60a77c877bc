package ship

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"steersman/internal/agent"
	"steersman/internal/disk"
	"steersman/internal/evidence"
	"steersman/internal/fault"
	"steersman/internal/git"
	"steersman/internal/home"
	"steersman/internal/install"
	"steersman/internal/sandbox"
	"steersman/internal/task"
	"steersman/internal/text"
)

// attemptDir is the folder of a task's attempts. It lies outside the user's
// checkout, so that no tool run there takes it for part of the project.
type attemptDir string

func (d *docket) attempt() attemptDir {
	repository := fmt.Sprintf("%.8x", sha256.Sum256([]byte(d.Repo.Common)))
	state, err := filepath.EvalSymlinks(home.State()) // the agent sees paths without links
	if err != nil {
		state = home.State()
	}
	return attemptDir(filepath.Join(state, "work", repository, d.id))
}

func (a attemptDir) checkout() string { return filepath.Join(string(a), "checkout") }
func (a attemptDir) outbox() string   { return filepath.Join(string(a), "out") }
func (a attemptDir) review() string   { return filepath.Join(a.outbox(), "review.md") }
func (a attemptDir) own() string      { return filepath.Join(string(a), "agent") }
func (a attemptDir) previous() string { return filepath.Join(string(a), "previous.patch") }
func (a attemptDir) base() string     { return filepath.Join(string(a), "base") }

// clear removes what the agent could write of its work.
func (a attemptDir) clear() error {
	_ = os.Remove(a.base()) // first, so that half a checkout is never taken for work
	return cmp.Or(git.RemoveAll(a.checkout()), git.RemoveAll(a.outbox()))
}

// collect hashes what the agent left, and keeps it as a patch for a later brief.
// It returns nil if there is no checkout.
func (d *docket) collect(ctx context.Context) (*work, error) {
	dir := d.attempt()
	commit, err := os.ReadFile(dir.base())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	w, err := d.measureShipped(ctx, dir.checkout(), string(commit))
	if err != nil || len(w.Files) == 0 {
		return w, err
	}
	o, err := d.Objects(ctx)
	if err != nil {
		return nil, err
	}
	patch, err := o.BinaryPatch(ctx, w.Base, w.Tree)
	if err != nil {
		return nil, err
	}
	return w, disk.Write(dir.previous(), patch, 0o600)
}

// prepare makes the checkout anew from hashed work, so that nothing else that
// an attempt left behind reaches the next.
func (d *docket) prepare(ctx context.Context) (briefing, error) {
	dir := d.attempt()
	b := briefing{shipped: true}
	// An attempt that was cut short is offered as a patch, and not taken on trust.
	cut, err := d.collect(ctx)
	if err != nil && fault.KindOf(err) != fault.Invalid {
		return b, err
	}
	w := &work{Commit: d.rec.flight.Base}
	w.Tree = w.Commit
	if d.rec.inFlight(d.rec.work) {
		if w, err = body[work](ctx, d.Ledger, d.rec.work); err != nil {
			return b, err
		}
	}
	if d.rec.inFlight(d.rec.evidence) {
		if b.last, err = body[evidence.Evidence](ctx, d.Ledger, d.rec.evidence); err != nil {
			return b, err
		}
	}
	if _, err := os.Stat(dir.previous()); err == nil && (b.last == nil || cut != nil && cut.Tree != w.Tree) {
		b.previous = dir.previous()
	}
	o, err := d.Objects(ctx)
	if err != nil {
		return b, err
	}
	given, err := d.givenTree(ctx, w.Commit, w.Tree)
	if err != nil {
		return b, err
	}
	for _, step := range []func() error{
		dir.clear,
		func() error { return disk.Write(dir.review(), []byte(w.Review), 0o600) },
		func() error { return o.Checkout(ctx, w.Commit, given, dir.checkout()) },
		func() error { return d.home.Lend(dir.checkout()) },
		func() error { return disk.Write(dir.base(), []byte(w.Commit), 0o600) },
	} {
		if err := step(); err != nil {
			return b, err
		}
	}
	return b, nil
}

// runAgent gives the agent one attempt, and returns its work. That is nil if
// the flight ended meanwhile, as it does when the agent hands the task back.
func (d *docket) runAgent(ctx context.Context, opts Options) (*work, error) {
	if !d.Unconfined { // so that a machine with no sandbox spends no attempt
		if _, err := sandbox.Probe(ctx); err != nil {
			return nil, err
		}
	}
	b, err := d.prepare(ctx)
	if err != nil {
		return nil, err
	}
	launch, err := d.launchOf(ctx, opts)
	if err != nil {
		return nil, err
	}
	b.recalled = d.recalled(ctx, true)
	result, err := d.persevere(ctx, launch, d.brief(ctx, b))
	if err != nil {
		return nil, err
	}
	if err := d.readTask(ctx); err != nil {
		return nil, err
	}
	dir := d.attempt()
	w, err := d.collect(ctx)
	switch {
	case err != nil:
		return nil, err
	case !d.holds():
		return nil, dir.clear()
	case w == nil:
		return nil, fault.Refuse("the agent's checkout is gone").Next("steer ship %s", d.id)
	case len(w.Files) > 0 || result.Exit == 0 || result.Limit != "":
	case len(result.Denials) > 0:
		return nil, fault.Input("the agent failed (exit %d) after the sandbox refused it something, and changed nothing", result.Exit).
			Next("grant what it needs, as shown above, and run `steer ship` again")
	case result.Exit == 126 || result.Exit == 127:
		return nil, fault.Input("the agent's command could not be run (exit %d), and changed nothing", result.Exit).
			Next("mend the command, which runs in the task's own checkout, and run `steer ship` again")
	case opts.Agent != "" && result.Turns == 0:
		return nil, fault.Input("%s failed (exit %d) before its first turn", opts.Agent, result.Exit).Next("mend what it says above, and run `steer ship` again")
	}
	w.Notes = append(w.Notes, agentNotes(result, launch)...)
	if w.Review, err = readReview(dir); err != nil {
		w.Notes = append(w.Notes, fmt.Sprintf("The agent's review could not be read: %v.", err))
	}
	return w, nil
}

// launchOf describes the run of an agent in the checkout that prepare has made.
func (d *docket) launchOf(ctx context.Context, opts Options) (agent.Launch, error) {
	dir := d.attempt()
	commit, err := os.ReadFile(dir.base())
	if err != nil {
		return agent.Launch{}, err
	}
	rules, err := d.bind(ctx, &work{Commit: string(commit)})
	if err != nil {
		return agent.Launch{}, err
	}
	l := agent.Launch{
		Client: opts.Agent, Command: opts.AgentCmd, Repo: d.home, Checkout: dir.checkout(), From: cmp.Or(opts.From, d.Repo.Root), Folder: dir.own(),
		Lend: rules.Checks.Lend, Time: d.loop.Contract.Budget.AttemptTime, Unconfined: d.Unconfined,
		Env:      []string{"STEER_TASK=" + d.id, "STEER_REVIEW=" + dir.review()},
		Readable: []string{dir.previous()}, Writable: []string{dir.outbox()}, Hidden: []string{d.Store},
		Stdout: d.Remarks, Stderr: d.Remarks, Remarks: d.Remarks, Handler: d.Supervise(d.home, dir.checkout()),
	}
	l.Furnish, l.Customs = install.IntoHome, d.Customs(rules.Sandbox.Hosts)
	l.Rules, err = agent.WithSettings(rules.ForAgent())
	return l, err
}

// confinedNote is the usual note on an agent, and no cause for a look.
const confinedNote = "The agent ran confined (sandbox: " + string(sandbox.Full) + ")."

// agentNotes tells the reviewer how the agent ran, and how it ended.
func agentNotes(r agent.Result, l agent.Launch) []string {
	notes := []string{fmt.Sprintf("The agent ran confined (sandbox: %s).", r.Level)}
	if l.Unconfined {
		notes[0] = "The agent ran unconfined: it could read and write all that you can."
	}
	const cut = ", perhaps before it had finished."
	switch {
	case r.OutOfTurns:
		return append(notes, "The agent was stopped after "+text.Count(l.Rules.MostTurns(), "turn")+cut)
	case r.TimedOut:
		return append(notes, "The agent was stopped after "+l.Time.String()+cut)
	case r.Limit != "":
		return append(notes, "The agent was stopped at its limit on "+string(r.Limit)+cut)
	case r.Exit != 0:
		return append(notes, fmt.Sprintf("The agent ended with exit code %d%s", r.Exit, cut))
	}
	return notes
}

func readReview(dir attemptDir) (string, error) {
	root, err := os.OpenRoot(dir.outbox())
	if err != nil {
		return "", err
	}
	defer root.Close()
	data, err := disk.ReadPlain(root, filepath.Base(dir.review()), task.MaxSize)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	return decodeReview(data)
}

// Owns refuses a task that is not for the caller to act on: for a shipped agent
// any but its own, and for one in the user's checkout, any that is in flight elsewhere.
func (p *Project) Owns(ctx context.Context, id string) error {
	d, err := p.open(ctx, id)
	switch {
	case err != nil:
		return err
	case p.lent() && filepath.Base(filepath.Dir(p.Caller.Root)) != d.id:
		return fault.Refuse("a shipped agent works on the one task in its brief, and that is not %s", d.id)
	case !p.lent() && d.rec.Flying && (d.rec.flight.Shipped || !d.inThisCheckout()):
		return fault.Refuse("%s is being worked on elsewhere", d.id).Next("steer task next")
	}
	return nil
}
