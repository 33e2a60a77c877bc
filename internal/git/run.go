package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"steersman/internal/fault"
)

// failure is a git command that ran and said no.
type failure struct {
	command string
	code    int
	stderr  string
}

func (f *failure) Error() string {
	return fmt.Sprintf("git %s: exit %d: %s", f.command, f.code, strings.TrimSpace(f.stderr))
}

// saidNo reports whether git ran and ended with 1, which is an answer and no error.
func saidNo(err error) bool {
	f, ok := errors.AsType[*failure](err)
	return ok && f.code == 1
}

// Steering names the variables that point git at another repository, index or
// history than the one in its folder.
var Steering = []string{
	"GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_NAMESPACE",
	"GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_CONFIG", "GIT_CONFIG_PARAMETERS", "GIT_CONFIG_COUNT", "GIT_PREFIX",
	"GIT_SHALLOW_FILE", "GIT_ATTR_SOURCE", "GIT_EXTERNAL_DIFF", "GIT_DIFF_OPTS", "GIT_GLOB_PATHSPECS", "GIT_ICASE_PATHSPECS",
}

// invocation is how and where git is started.
type invocation struct {
	dir    string
	env    []string
	config []string // key=value, above any file
	stdin  []byte

	fence              Fence // if set, git runs behind it
	readable, writable []string
}

// run returns git's output, also when it fails.
func (in invocation) run(ctx context.Context, args ...string) ([]byte, error) {
	flags := []string{"--no-replace-objects", "--literal-pathspecs"}
	for _, setting := range slices.Concat(in.config, []string{"core.hooksPath=" + os.DevNull, "core.fsmonitor=false"}) {
		flags = append(flags, "-c", setting)
	}
	if in.fence != nil {
		stdout, stderr, exit, err := in.fence(ctx, Fenced{
			Args: slices.Concat([]string{"git"}, flags, args), Env: append([]string{"LC_ALL=C"}, in.env...),
			Dir: in.dir, Readable: in.readable, Writable: in.writable, Stdin: in.stdin,
		})
		if err == nil && exit != 0 {
			err = &failure{args[0], exit, string(stderr)}
		}
		return stdout, err
	}
	cmd := exec.CommandContext(ctx, "git", append(flags, args...)...)
	cmd.Dir = in.dir
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool {
		name, _, _ := strings.Cut(v, "=")
		return slices.Contains(Steering, name)
	})
	cmd.Env = append(append(cmd.Env, "LC_ALL=C", "GIT_TERMINAL_PROMPT=0", "GIT_NO_LAZY_FETCH=1"), in.env...)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) } // so that git removes its lock files
	if in.stdin != nil {
		cmd.Stdin = bytes.NewReader(in.stdin)
	}
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = &failure{args[0], exit.ExitCode(), stderr.String()}
	} else if errors.Is(err, exec.ErrNotFound) {
		err = fault.Break("git is not on PATH").Next("install git 2.38 or later")
	}
	return stdout.Bytes(), err
}

// line is run for a command that prints one line.
func (in invocation) line(ctx context.Context, args ...string) (string, error) {
	out, err := in.run(ctx, args...)
	return strings.TrimSuffix(string(out), "\n"), err
}

func (in invocation) do(ctx context.Context, args ...string) error {
	_, err := in.run(ctx, args...)
	return err
}

func (in invocation) with(env ...string) invocation {
	in.env = slices.Concat(in.env, env)
	return in
}

func (in invocation) reading(stdin []byte) invocation {
	in.stdin = append([]byte{}, stdin...)
	return in
}

// fields splits output that git was asked to end with NULs.
func fields(out []byte) []string {
	if len(out) == 0 {
		return nil
	}
	return strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00")
}
