package team

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"steersman/internal/disk"
	"steersman/internal/fault"
	"steersman/internal/ledger"
	"steersman/internal/matter"
	"steersman/internal/memory"
)

// PurgeAside carries the team's purges into the store that the login set aside.
// It looks only after the caches were cleared, as each purge has them be.
func (p Place) PurgeAside(ctx context.Context, team ledger.Ledger) error {
	done := filepath.Join(ledger.CacheDir(team), "aside-purged")
	if _, err := os.Stat(done); err == nil {
		return nil
	}
	// A purge that comes meanwhile takes this file with the rest of the cache.
	begun := done + ".begun"
	noCache := disk.WriteCache(begun, nil)
	versions, err := askedVersions(ctx, team)
	if err != nil {
		return err
	}
	if len(versions) > 0 {
		if err := p.erase(ctx, team, versions); err != nil {
			return fault.Break("carrying the team's purges into %s: %w", p.path(asideDir), err).Next("try again; if that store is damaged, mend or delete it")
		}
	}
	if noCache == nil {
		_ = os.Rename(begun, done) // or the next command looks again
	}
	return nil
}

// version is one body at one path.
type version struct{ path, sha256 string }

// askedVersions returns a row for each version at a path whose purge was asked
// for, and at each path from which a memory was moved there.
func askedVersions(ctx context.Context, team ledger.Ledger) (map[version]ledger.Row, error) {
	var paths []string
	for row, err := range team.Scan(ctx, matter.Prefix+string(matter.Purge)+"-", 0) {
		if err != nil {
			return nil, err
		}
		var q matter.Question
		if json.Unmarshal(row.Extra, &q) == nil && q.About != "" {
			paths = append(paths, q.About)
		}
	}
	rows, seen := map[version]ledger.Row{}, map[string]bool{}
	for i := 0; i < len(paths); i++ {
		if seen[paths[i]] {
			continue
		}
		seen[paths[i]] = true
		for row, err := range team.Stream(ctx, paths[i], 0) {
			if err != nil {
				return nil, err
			}
			if row.EffectOn(paths[i]) == ledger.Written {
				rows[version{paths[i], row.ContentSHA256}], paths = row, append(paths, row.Path)
			}
		}
	}
	return rows, nil
}

// erase purges each memory of the store that has one of these versions, if the team has erased its body.
func (p Place) erase(ctx context.Context, team ledger.Ledger, versions map[version]ledger.Row) (err error) {
	store, err := ledger.Open(p.path(asideDir))
	if errors.Is(err, ledger.ErrNoStore) || errors.Is(err, ledger.ErrGone) {
		return nil
	} else if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close(), ledger.Forget(store.Dir())) }()
	var lives ledger.Lives
	for row, err := range store.Scan(ctx, "", 0) {
		if err != nil {
			return err
		}
		lives.Add(row)
	}
	for path, life := range lives.At {
		purged := false
		for _, step := range life.Steps {
			if row, ok := versions[version{step.Path, step.SHA256}]; ok && !purged {
				_, err := team.Body(ctx, row)
				if purged = errors.Is(err, ledger.ErrPurged); err != nil && fault.KindOf(err) != fault.Refused {
					return err
				}
			}
		}
		if !purged {
			continue
		}
		e, err := memory.PlanPurge(ctx, store, path)
		if err == nil {
			expect, entry := e.Entry("steer", "the team purged it", "")
			_, err = store.Append(ctx, expect, entry)
		}
		if err != nil && !errors.Is(err, ledger.ErrPurged) && !errors.Is(err, ledger.ErrConflict) { // by another command, just now
			return err
		}
	}
	return nil
}
