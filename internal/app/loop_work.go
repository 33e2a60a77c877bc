package app

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"steersman/internal/agent"
	"steersman/internal/fault"
	"steersman/internal/helm"
	"steersman/internal/loop"
	"steersman/internal/policy"
)

// WorkInput is a command that is to work on a child loop.
type WorkInput struct {
	AgentInput
	ID string `json:"id"`
}

// LoopWork runs it as Agent does, but it can write only the child's scope, and ends with the lease.
var LoopWork = define("loop work", Anyone, func(ctx context.Context, s *Session, in WorkInput) (r agent.Result, err error) {
	p, err := s.project(ctx)
	if err != nil {
		return r, err
	}
	post, err := helmOf(p).Post(ctx, in.ID)
	if err != nil {
		return r, err
	}
	if len(p.Policy.Chain) == 0 && (loop.Covers(post.Scope, policy.File) || loop.Covers(post.Scope, policy.SignedFile)) {
		return r, errNoApprover()
	}
	scope, err := clearGround(p.Repo.Root, post.Scope)
	if err != nil {
		return r, err
	}
	return launch(ctx, s, p, in.AgentInput, func(l *agent.Launch) {
		l.Scope, l.Time, l.Env, l.Handler = scope, time.Until(post.Expires), []string{workerVariable + "=" + post.ID}, forWorker(post, l.Handler)
	})
})

// clearGround makes the parts of a scope that do not exist yet, and returns them all as absolute paths.
func clearGround(top string, scope []string) (paths []string, err error) {
	root, err := os.OpenRoot(top)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	for _, name := range scope {
		if _, err = root.Lstat(name); errors.Is(err, fs.ErrNotExist) && filepath.Ext(name) == "" {
			err = root.MkdirAll(name, 0o777)
		} else if errors.Is(err, fs.ErrNotExist) {
			err = errors.Join(root.MkdirAll(filepath.Dir(name), 0o777), root.WriteFile(name, nil, 0o666))
		}
		path := filepath.Join(top, name)
		if actual, _ := filepath.EvalSymlinks(path); err != nil || actual != path {
			return nil, fault.Refuse("the scope %s is no plain file or folder of the checkout", name).Next("hand the child back, and spawn it with a path that has no link in it")
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// forWorker answers as the child's worker, and offers nothing that could write beyond its scope.
func forWorker(post *helm.Posting, answer agent.Handler) agent.Handler {
	return func(ctx context.Context, r agent.Request, remarks io.Writer) (agent.Answer, error) {
		reads := []string{"status", "check", "check log", "recall", "memory view", "memory list", "task list", "task show"}
		if !strings.HasPrefix(r.Op, "loop ") && !strings.HasPrefix(r.Op, "hook ") && !slices.Contains(reads, r.Op) {
			return agent.Answer{}, fault.Refuse("`steer %s` is not for the worker of a child loop", r.Op).Next(`steer loop report --summary "what the parent should know"`)
		}
		return answer(context.WithValue(ctx, workerKey{}, post.ID), r, remarks)
	}
}
