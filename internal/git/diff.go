package git

import (
	"context"
	"strconv"
	"strings"
)

// Change is what happened to one file between two trees.
type Change struct {
	Path string `json:"path"`
	From string `json:"from,omitempty"` // its earlier path, if it was renamed
	Old  Entry  `json:"old,omitzero"`
	New  Entry  `json:"new,omitzero"`
}

// Source returns the path that Old is at.
func (c Change) Source() string {
	if c.From != "" {
		return c.From
	}
	return c.Path
}

// Changes compares two trees or commits, and finds renames.
func (o *Objects) Changes(ctx context.Context, from, to string) ([]Change, error) {
	out, err := o.git.run(ctx, "diff-tree", "-r", "-z", "-M", "--end-of-options", from, to, "--")
	return parsed(parseChanges, out, err)
}

// Touched returns what each of the commits changed against each of its
// parents, with a rename as a removal and an addition.
func (o *Objects) Touched(ctx context.Context, commits []string) ([]Change, error) {
	if len(commits) == 0 {
		return nil, nil // git would print the empty line back
	}
	out, err := o.git.reading([]byte(strings.Join(commits, "\n")+"\n")).
		run(ctx, "diff-tree", "--stdin", "-r", "-z", "-m", "--no-renames", "--no-commit-id")
	return parsed(parseChanges, out, err)
}

// Patch returns the unified diff of two trees or commits, with that many lines of context.
func (o *Objects) Patch(ctx context.Context, from, to string, context int) (string, error) {
	out, err := o.git.run(ctx, "diff-tree", "-r", "-p", "-M", "--histogram", "-U"+strconv.Itoa(context), "--end-of-options", from, to, "--")
	return string(out), err
}

// BinaryPatch is Patch in the form that `git apply` can replay whole.
func (o *Objects) BinaryPatch(ctx context.Context, from, to string) ([]byte, error) {
	return o.git.run(ctx, "diff-tree", "-r", "--binary", "-M", "--end-of-options", from, to, "--")
}

// Hunk replaces the lines [OldStart, OldEnd) by [NewStart, NewEnd), counted from 0.
type Hunk struct{ OldStart, OldEnd, NewStart, NewEnd int }

// Hunks compares two blobs line by line.
func (o *Objects) Hunks(ctx context.Context, from, to string) ([]Hunk, error) {
	out, err := o.git.run(ctx, "diff", "--histogram", "-U0", "--end-of-options", from, to, "--")
	return parsed(parseHunks, out, err)
}
