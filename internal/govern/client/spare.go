package client

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"steersman/internal/chip"
	"steersman/internal/disk"
	"steersman/internal/exod"
	"steersman/internal/govern"
)

// A claim is paid for before exod sees its values. So that a mistyped value
// costs nothing, a run whose values were refused is kept as a spare, and the
// next command that would make the same claim takes it instead.

func (c *Client) sparePath(claim govern.Claim) string {
	return filepath.Join(c.Dir, "tickets", "spare-"+chip.Digest([]any{c.Scope, claim}))
}

// mendable reports whether other values would let the same run go on.
func mendable(err error) bool {
	return exod.Tag(err) == "values:invalid" || exod.Tag(err) == "limits:exceeded"
}

// takeSpare hands the values to a spare run, if there is one that is still of use.
func (r *run) takeSpare(ctx context.Context, path string) (taken bool, err error) {
	info, err := os.Stat(path)
	if err != nil || r.FetchOnly {
		return false, nil
	}
	data, _ := os.ReadFile(path)
	// Of two commands at once, only one can remove it.
	if os.Remove(path) != nil || time.Since(info.ModTime()) > govern.Lifetime/2 ||
		json.Unmarshal(data, &r.ticket) != nil || r.Verdict == nil || judge(r.Verdict) != nil {
		return false, nil
	}
	if err := r.begin(ctx); mendable(err) {
		return false, r.keepSpare(path, err)
	} else if err != nil {
		return false, nil // a new claim says what is wrong
	}
	return true, nil
}

// keepSpare returns why the run did not begin, and keeps it if that can be mended.
func (r *run) keepSpare(path string, why error) error {
	if _, remote := r.Link.(*Remote); remote && mendable(why) { // a caller in the same process pays nothing
		_ = r.save(path) // at worst the next command claims again
	}
	return why
}

func (t ticket) save(path string) error {
	data, err := json.Marshal(t)
	if err != nil {
		return err
	}
	return disk.Write(path, data, 0o600)
}
