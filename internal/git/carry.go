package git

import (
	"context"
	"crypto/rand"
	"os"
	"strings"

	"steersman/internal/home"
)

// CloneID tells this clone, with its worktrees, from every other. It is made at first use.
func (r *Repo) CloneID() (string, error) {
	id, err := home.Secret(r.Private("clone"), func() (string, error) { return strings.ToLower(rand.Text()), nil })
	return string(id), err
}

// IsClone reports whether id is this clone's, and writes nothing.
func (r *Repo) IsClone(id string) bool {
	own, err := os.ReadFile(r.Private("clone"))
	return err == nil && string(own) == id
}

// Pack returns all that it takes to compare two trees in any clone, and no
// more: both versions of each file and folder that differs.
func (o *Objects) Pack(ctx context.Context, from, to string) ([]byte, error) {
	out, err := o.git.run(ctx, "diff-tree", "-r", "-t", "-z", "--no-renames", "--end-of-options", from, to, "--")
	changes, err := parsed(parseChanges, out, err)
	if err != nil {
		return nil, err
	}
	ids := []string{from, to}
	for _, c := range changes {
		for _, e := range []Entry{c.Old, c.New} {
			if !e.Absent() && e.Mode != ModeModule {
				ids = append(ids, e.ID)
			}
		}
	}
	return o.git.reading([]byte(strings.Join(ids, "\n")+"\n")).run(ctx, "pack-objects", "--stdout", "--quiet")
}

// Unpack takes in what Pack returned. Git hashes each object itself, so a pack
// can hold nothing under another's id.
func (o *Objects) Unpack(ctx context.Context, pack []byte) error {
	return o.git.reading(pack).do(ctx, "unpack-objects", "-q")
}
