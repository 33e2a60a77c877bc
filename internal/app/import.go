package app

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"steersman/internal/disk"
	"steersman/internal/fault"
	"steersman/internal/policy"
	"steersman/internal/ship"
	"steersman/internal/task"
	"steersman/internal/text"
	"steersman/internal/tracker"
)

// ImportInput names another tracker's files.
type ImportInput struct {
	Path   string `json:"path"`   // the top of the checkout if empty
	Module string `json:"module"` // the tracker's name if empty
	DryRun bool   `json:"dry_run"`
}

// ImportOutput is what was imported or, in a dry run, would be.
type ImportOutput struct {
	*tracker.Source
	*task.Imported
	DryRun bool `json:"dry_run"`
	// PolicyEdited says that the history in steer.yaml changed, and Unsigned
	// which tasks are unbacked until an approver signs it.
	PolicyEdited bool     `json:"policy_edited"`
	Unsigned     []string `json:"unsigned"`
}

// Outcome waits while the tracker's "done" has yet to be taken as history.
func (o *ImportOutput) Outcome() error {
	if len(o.Unsigned) == 0 || o.DryRun {
		return nil
	}
	return fault.Wait("the history in %s needs a signature; until then the import leaves %s unbacked", policy.File, text.Count(len(o.Unsigned), "done task")).
		Next("an approver runs `steer approve policy`")
}

// TaskImport makes tasks of another tracker's items. What was done there is
// listed as history, which is an edit of the policy like any other.
var TaskImport = define("task import", Anyone, func(ctx context.Context, s *Session, in ImportInput) (*ImportOutput, error) {
	p, err := s.project(ctx)
	if err != nil {
		return nil, err
	}
	if p.Caller.Root != p.Repo.Root {
		return nil, fault.Refuse("a shipped agent works on the one task in its brief")
	}
	folder, siblings, err := s.taskFiles()
	if err != nil {
		return nil, err
	}
	out := &ImportOutput{DryRun: in.DryRun, Unsigned: []string{}}
	if out.Source, err = tracker.Read(s.Path(cmp.Or(in.Path, p.Repo.Root))); err != nil {
		return nil, err
	}
	if inside, err := filepath.Rel(p.Repo.Root, out.Path); err == nil && filepath.IsLocal(inside) {
		out.Path = inside
	}
	var amended []byte
	request := task.Import{
		Tracker: out.Tracker, Items: out.Items, Module: cmp.Or(in.Module, out.Tracker), Write: !in.DryRun, Siblings: siblings,
		Busy: func() (map[string]bool, error) { return busyTasks(ctx, p) },
		Vet: func(result *task.Imported) (err error) {
			amended, err = out.history(p, result)
			return err
		},
		// The history comes last, so that it never lists an id that no task has.
		Finish: func() error { return writePolicy(p, amended) },
	}
	if len(p.Policy.Chain) > 0 { // or a new task could take over what was signed for a deleted one
		request.Reserved = p.Policy.History
	}
	if out.Imported, err = folder.Import(request); err != nil {
		return nil, err
	}
	for _, item := range out.Deleted {
		out.Skip("deleted", item.ID)
	}
	return out, nil
})

// busyTasks returns the tasks of which the ledger knows more than their files do.
func busyTasks(ctx context.Context, p *ship.Project) (map[string]bool, error) {
	board, err := p.Board(ctx)
	if err != nil {
		return nil, err
	}
	busy := map[string]bool{}
	for _, c := range board.Tasks {
		busy[c.ID] = c.Status.InFlight() || c.RoutedBackCount > 0 || c.Note != "" && !c.Unbacked
	}
	return busy, nil
}

// history returns steer.yaml with the import's history, or nil if it needs no
// change. A repository that has none yet lists its history when steer is installed.
func (o *ImportOutput) history(p *ship.Project, result *task.Imported) ([]byte, error) {
	if len(p.Policy.Chain) > 0 {
		o.Unsigned = append(o.Unsigned, p.Policy.NotInHistory(result.History)...)
	}
	files, err := policy.ReadFiles(p.Repo.Root)
	if err != nil || !p.Policy.Adopted {
		return nil, err
	}
	if files.Policy == nil {
		return nil, fault.Input("this checkout has no %s", policy.File).Next("steer install")
	}
	amended, err := policy.WithHistory(files.Policy, result.History, result.NotHistory)
	o.PolicyEdited = amended != nil
	return amended, err
}

func writePolicy(p *ship.Project, amended []byte) error {
	if amended == nil {
		return nil
	}
	root, err := os.OpenRoot(p.Repo.Root)
	if err != nil {
		return err
	}
	defer root.Close()
	return disk.WriteIn(root, policy.File, amended, 0o666)
}
