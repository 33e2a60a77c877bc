package agent

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"steersman/internal/disk"
	"steersman/internal/git"
	"steersman/internal/sandbox"
)

// Fence is the git.Fence for an agent's files.
func Fence(ctx context.Context, f git.Fenced) (stdout, stderr []byte, exit int, err error) {
	var out, errs bytes.Buffer
	r, err := sandbox.Run(ctx, sandbox.Command{
		Args: f.Args, Env: f.Env, Dir: f.Dir, Readable: f.Readable, Writable: f.Writable,
		Stdin: bytes.NewReader(f.Stdin), Stdout: &out, Stderr: &errs, Timeout: 10 * time.Minute, // a pipe can stand where git expects a file
	})
	return out.Bytes(), errs.Bytes(), r.Exit, err
}

// arrangeCheckout does what the kind of checkout calls for.
func (r *run) arrangeCheckout(ctx context.Context) error {
	switch {
	case r.Checkout != r.Repo.Root:
		return r.lend()
	case r.Unconfined:
		return nil
	}
	r.box.Grants.Write = slices.DeleteFunc(r.box.Grants.Write, func(path string) bool { return filepath.Clean(path) == ".git" })
	r.guardSettings()
	return r.shadowGit(ctx)
}

// dependencies names the folders that installers fill, by a file that stands beside each.
var dependencies = map[string][]string{
	"package.json": {"node_modules"}, "go.mod": {"vendor"}, "composer.json": {"vendor"},
	"pyproject.toml": {".venv", "venv"}, "requirements.txt": {".venv", "venv"}, "setup.py": {".venv", "venv"},
}

// lend shows in a lent checkout what the user's has and git does not.
func (r *run) lend() error {
	root, err := os.OpenRoot(r.Checkout)
	if err != nil {
		return err
	}
	r.undo = append(r.undo, root.Close)
	names := append([]string{"node_modules", ".venv", "venv"}, r.Lend...)
	r.box.Grants.Read = slices.DeleteFunc(r.box.Grants.Read, func(path string) bool {
		relative := filepath.IsLocal(path) && path[0] != '~'
		if relative {
			names = append(names, path)
		}
		return relative
	})
	_ = filepath.WalkDir(r.Checkout, func(path string, entry os.DirEntry, err error) error {
		if err != nil || entry.IsDir() && entry.Name() == ".git" {
			return filepath.SkipDir // what cannot be listed gets no loan
		}
		for _, folder := range dependencies[entry.Name()] {
			names = append(names, filepath.Join(filepath.Dir(path[len(r.Checkout)+1:]), folder))
		}
		return nil
	})
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		from := filepath.Join(r.Repo.Root, name)
		if _, err := root.Lstat(name); !errors.Is(err, os.ErrNotExist) || !disk.Exists(from) {
			continue
		}
		r.box.Lent = append(r.box.Lent, sandbox.Loan{From: from, At: name, Scratch: true})
		// What stood in for the loan is no part of the work.
		r.undo = append(r.undo, func() error { _ = root.RemoveAll(name); return nil })
	}
	return nil
}

// guardSettings makes read-only what the user's clients and editor would later
// run outside the sandbox. A folder that is absent is made, so that none can be.
func (r *run) guardSettings() {
	for _, name := range []string{".claude", ".codex", ".gemini", ".cursor", ".grok", ".agents", ".vscode", ".mcp.json", ".github/hooks"} {
		path := filepath.Join(r.Checkout, name)
		if name != ".mcp.json" && name != ".github/hooks" && os.Mkdir(path, 0o777) == nil {
			r.undo = append(r.undo, func() error { _ = os.Remove(path); return nil }) // unless the user has filled it
		}
		if actual, _ := filepath.EvalSymlinks(path); actual == path { // a link would open what it leads to
			r.box.Readable = append(r.box.Readable, path)
		}
	}
}

// shadowGit covers the user's git directory with one of the agent's own, and keeps the two in step.
func (r *run) shadowGit(ctx context.Context) error {
	if support, err := sandbox.Probe(ctx); err != nil {
		return err
	} else if support.Level != sandbox.Full {
		r.remark("at the sandbox level %s the agent can read git's history but not commit; commit from another terminal", support.Level)
		return nil
	}
	o, err := r.Repo.Objects(ctx)
	if err != nil {
		return err
	}
	r.undo = append(r.undo, o.Close)
	var said []string // not while the client has the screen
	shadow, err := o.Shadow(ctx, r.Folder, Fence, func(format string, args ...any) { said = append(said, fmt.Sprintf(format, args...)) })
	if err != nil {
		return err
	}
	if err := r.cover(shadow); err != nil {
		return err
	}

	var mu sync.Mutex
	stamp := shadow.Stamp()
	catchUp := func() {
		mu.Lock()
		defer mu.Unlock()
		if now := shadow.Stamp(); now != stamp && shadow.Sync(context.WithoutCancel(ctx)) == nil { // the last one reports
			stamp = now
		}
	}
	stop, handle := every(ctx, time.Second/2, catchUp), r.Handler
	r.Handler = func(ctx context.Context, request Request, remarks io.Writer) (Answer, error) {
		catchUp()
		return handle(ctx, request, remarks)
	}
	r.undo = append(r.undo, func() error {
		stop()
		err := shadow.Close(context.WithoutCancel(ctx))
		for _, line := range said {
			r.remark("%s", line)
		}
		if err != nil {
			return fmt.Errorf("the agent's commits stay in %s, since bringing them over failed: %w", shadow.Dir, err)
		}
		return nil
	})
	return nil
}

func (r *run) cover(shadow *git.Shadow) error {
	at, inside := filepath.Join(r.Checkout, ".git"), shadow.Dir
	if r.Repo.Dir == at {
		inside = at
		r.box.Mounts = []sandbox.Mount{
			{From: shadow.Dir, At: at, Writable: true},
			{From: filepath.Join(r.Repo.Common, "objects"), At: filepath.Join(at, git.ShadowObjects)},
		}
	} else { // in a worktree, .git is a file that names the directory
		pointer := filepath.Join(r.Folder, "gitdir")
		if err := disk.WriteCache(pointer, []byte("gitdir: "+shadow.Dir+"\n")); err != nil {
			return err
		}
		r.box.Mounts = []sandbox.Mount{{From: pointer, At: at}, {From: shadow.Dir, At: shadow.Dir, Writable: true}}
	}
	if hooks := filepath.Join(r.Repo.Common, "hooks"); disk.Exists(hooks) {
		r.box.Mounts = append(r.box.Mounts, sandbox.Mount{From: hooks, At: filepath.Join(inside, "hooks")})
	}
	return nil
}
