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
	"strings"

	"steersman/internal/disk"
	"steersman/internal/evidence"
	"steersman/internal/fault"
	"steersman/internal/git"
	"steersman/internal/home"
	"steersman/internal/loop"
	"steersman/internal/sandbox"
	"steersman/internal/task"
)

// attemptDir is the folder of a task's attempts. It lies outside the user's
// checkout, so that no tool run there takes it for part of the project.
type attemptDir string

func (d *docket) attempt() attemptDir {
	repository := fmt.Sprintf("%.8x", sha256.Sum256([]byte(d.Repo.Common)))
	return attemptDir(filepath.Join(home.State(), "work", repository, d.id))
}

func (a attemptDir) checkout() string { return filepath.Join(string(a), "checkout") }
func (a attemptDir) review() string   { return filepath.Join(string(a), "review.md") }
func (a attemptDir) previous() string { return filepath.Join(string(a), "previous.patch") }
func (a attemptDir) base() string     { return filepath.Join(string(a), "base") }

// clear removes the checkout, even where the agent's tools left folders read-only.
func (a attemptDir) clear() error {
	_ = os.Remove(a.base()) // first, so that half a checkout is never taken for work
	if os.RemoveAll(a.checkout()) == nil {
		return nil
	}
	_ = filepath.WalkDir(a.checkout(), func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // RemoveAll reports what still resists
		}
		return nil
	})
	return os.RemoveAll(a.checkout())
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
func (d *docket) runAgent(ctx context.Context, command string) (*work, error) {
	b, err := d.prepare(ctx)
	if err != nil {
		return nil, err
	}
	if err := d.transact(ctx, func() error { return cmp.Or(d.do(loop.Event{Kind: loop.Attempt}), d.renewClaim()) }); err != nil {
		return nil, err
	}
	dir, budget := d.attempt(), d.loop.Contract.Budget
	d.remark("%s: attempt %d by the agent", d.id, d.loop.Attempts)
	result, err := sandbox.Run(ctx, sandbox.Command{
		Args: []string{"sh", "-c", command}, Dir: dir.checkout(), Timeout: budget.AttemptTime, Unconfined: true,
		Env: []string{"STEER_TASK=" + d.id, "STEER_REVIEW=" + dir.review(), "STEER_ACTOR=agent", "PWD=" + dir.checkout()}, Unset: git.Steering,
		Stdin: strings.NewReader(d.brief(b)), Stdout: d.Remarks, Stderr: d.Remarks,
	})
	if err != nil {
		return nil, err
	}
	if err := d.refresh(ctx); err != nil {
		return nil, err
	}
	if err := d.readTask(); err != nil {
		return nil, err
	}
	w, err := d.collect(ctx)
	switch {
	case err != nil:
		return nil, err
	case !d.holds():
		return nil, dir.clear()
	case w == nil:
		return nil, fault.Refuse("the agent's checkout is gone").Next("steer ship %s", d.id)
	case (result.Exit == 126 || result.Exit == 127) && len(w.Files) == 0:
		return nil, fault.Input("the agent's command could not be run (exit %d), and changed nothing", result.Exit).
			Next("mend --agent-cmd, which runs in the task's own checkout, and run `steer ship` again")
	case result.TimedOut:
		w.Notes = append(w.Notes, fmt.Sprintf("The agent was stopped after %s, perhaps before it had finished.", budget.AttemptTime))
	case result.Exit != 0:
		w.Notes = append(w.Notes, fmt.Sprintf("The agent ended with exit code %d, perhaps before it had finished.", result.Exit))
	}
	if w.Review, err = readReview(dir); err != nil {
		w.Notes = append(w.Notes, fmt.Sprintf("The agent's review could not be read: %v.", err))
	}
	return w, nil
}

func readReview(dir attemptDir) (string, error) {
	info, err := os.Lstat(dir.review())
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", nil
	case err != nil:
		return "", err
	case !info.Mode().IsRegular() || info.Size() > task.MaxSize:
		return "", errors.New("it is too large, or not a plain file")
	}
	data, err := os.ReadFile(dir.review())
	if err != nil {
		return "", err
	}
	return decodeReview(data)
}
