package app

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"steersman/internal/fault"
	"steersman/internal/task"
	"steersman/internal/text"
)

// NewTask is a draft that has just been written.
type NewTask struct {
	task.Summary
	Unbacked bool `json:"unbacked"` // never so for a draft, but every task has the field
}

// TaskNew writes a draft and its backlog row.
var TaskNew = offer(byHand, define("task new", Anyone, func(_ context.Context, s *Session, in task.Outline) (NewTask, error) {
	folder, siblings, err := s.taskFiles()
	if err != nil {
		return NewTask{}, err
	}
	t, err := folder.New(in, siblings)
	if err != nil {
		return NewTask{}, err
	}
	return NewTask{Summary: t.Summary}, nil
}))

// TaskSyncInput asks, with Check, only what would change.
type TaskSyncInput struct {
	Check bool `json:"check"`
}

// TaskSyncOutput is what changed or, if Written is false, would change.
type TaskSyncOutput struct {
	*task.Synced
	Written bool `json:"written"`
}

// Outcome refuses if anything is still out of step.
func (o TaskSyncOutput) Outcome() error {
	switch {
	case len(o.Problems) > 0:
		return fault.Refuse("%s cannot be used", text.Count(len(o.Problems), "task file")).
			Next("correct %s, then run `steer task sync`", o.Problems[0].Path)
	case len(o.Changes) > 0 && !o.Written:
		return fault.Refuse("%s is not in step with the task files", task.BacklogPath).Next("steer task sync")
	}
	return nil
}

// TaskSync brings BACKLOG.md into step with the task files, and mends ids that clash.
var TaskSync = offer(byHand, define("task sync", Anyone, func(_ context.Context, s *Session, in TaskSyncInput) (TaskSyncOutput, error) {
	folder, siblings, err := s.taskFiles()
	if err != nil {
		return TaskSyncOutput{}, err
	}
	synced, err := folder.Sync(!in.Check, siblings)
	return TaskSyncOutput{synced, !in.Check}, err
}))

// taskFiles returns the caller's tasks, and the roots of the repository's other worktrees.
func (s *Session) taskFiles() (folder *task.Folder, siblings []string, err error) {
	repo, err := s.home()
	if err != nil {
		return nil, nil, err
	}
	if repo.Main() != repo.Root {
		siblings = append(siblings, repo.Main())
	}
	entries, _ := os.ReadDir(filepath.Join(repo.Common, "worktrees")) // absent until there is a second
	for _, entry := range entries {
		dir := filepath.Join(repo.Common, "worktrees", entry.Name())
		if link, err := os.ReadFile(filepath.Join(dir, "gitdir")); err == nil && dir != repo.Dir {
			root := filepath.Dir(strings.TrimSpace(string(link)))
			if !filepath.IsAbs(root) {
				root = filepath.Join(dir, root)
			}
			siblings = append(siblings, root)
		}
	}
	return task.Open(repo.Root, repo.Private("tasks.lock")), siblings, nil
}
