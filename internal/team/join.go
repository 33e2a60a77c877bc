package team

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"steersman/internal/disk"
	"steersman/internal/fault"
	"steersman/internal/ledger"
	"steersman/internal/ledger/remote"
	"steersman/internal/policy"
	"steersman/internal/ship"
)

// Joining is a clone that is to be pointed at a team.
type Joining struct {
	Login
	Root     string // the checkout
	SetAside bool   // go on though the team lacks rows of the clone's store
	// Confirm asks a person, and is nil only if they agree.
	Confirm func(question string) error
}

// Joined says how a login went.
type Joined struct {
	URL string `json:"url"`
	remote.Identity
	Rows  uint64 `json:"rows"`            // of the team's log
	Aside string `json:"aside,omitempty"` // where the clone's own store now lies
}

type joinedRow struct {
	Repository string `json:"repository"`
	Role       string `json:"role"`
}

// Join makes the place a team's, or renews its login. It changes nothing here
// unless the team's ledger is this repository's, and continues what the clone has seen.
func (p Place) Join(ctx context.Context, j Joining) (out Joined, err error) {
	was := p.Team()
	var own ledger.Ledger
	if was == "" {
		if store, err := ledger.Open(string(p)); err == nil {
			defer store.Close()
			own = store
		} else if !errors.Is(err, ledger.ErrNoStore) && !errors.Is(err, ledger.ErrGone) {
			return out, err
		}
		if err := disk.Remove(p.checkpoint()); err != nil { // it is of a team that this clone has left
			return out, err
		}
	}
	files, err := policy.Peek(ctx, j.Root, own)
	if err == nil {
		err = p.mayPoint(j, files)
	}
	if err != nil {
		return out, err
	}
	l, err := p.dial(ctx, j.Login, p.checkpoint(), remote.Patience)
	if errors.Is(err, remote.ErrRewritten) {
		return out, fault.Break("%w", err).Next("check that the token is of this clone's team, which `steer logout --leave` lets you change; if it is, %s", fault.HintOf(err))
	} else if err != nil {
		return out, err
	}
	defer func() { err = errors.Join(err, l.Close()) }()
	if err := sameRepository(ctx, l, files); err != nil {
		return out, err
	}
	var had ledger.Head
	if own != nil {
		if had, err = j.covered(ctx, own, l); err != nil {
			return out, err
		}
	}
	if _, err := l.Append(ctx, nil, ledger.Entry{Actor: l.You.Name, Op: "team.joined", Path: ship.Members, Extra: joinedRow{files.Repository, l.You.Role}}); err != nil {
		return out, err
	}
	j.You = l.You
	out = Joined{URL: l.URL, Identity: l.You, Rows: l.Seen().Size}
	if was == "" {
		if out.Aside, err = p.setAside(ctx, own, had, j.URL); err != nil {
			return out, err
		}
	}
	return out, errors.Join(p.keep(j.Login), p.dropCache()) // another token may see less
}

// mayPoint keeps a script from sending a clone to another node than its own.
func (p Place) mayPoint(j Joining, files *policy.InForce) error {
	if !files.Adopted {
		return fault.Input("steer is not set up in this checkout").Next("steer install")
	}
	if named := files.TeamURL(); named != "" && named != j.URL {
		return fault.Refuse("the policy puts this repository's ledger at %s", named).
			Next("`steer login %s`, or have an approver sign another `team:` in %s", named, policy.File)
	}
	was := p.Team()
	if l, err := p.Login(); err == nil && was != "" {
		was = l.URL
	}
	if was != "" && was != j.URL {
		return j.Confirm("This clone's ledger is at " + was + ". Point it at " + j.URL + " instead?")
	}
	return nil
}

// sameRepository refuses a team whose ledger is another repository's, or trusts other approvers.
func sameRepository(ctx context.Context, l ledger.Ledger, files *policy.InForce) error {
	theirs, err := policy.Pinned(ctx, l)
	if err != nil {
		return err
	}
	last, err := l.Last(ctx, ship.Members, ledger.Latest)
	if err != nil {
		return err
	}
	joined := joinedRow{Repository: theirs.Repository}
	if len(theirs.Chain) == 0 {
		_ = json.Unmarshal(last.Extra, &joined) // with no row, the ledger is nobody's yet
	}
	switch {
	case joined.Repository != "" && joined.Repository != files.Repository:
		return fault.Refuse("that token opens the ledger of another repository").Next("each repository has a tenant or a node of its own: ask the operator for one")
	case len(theirs.Chain) > 0 && len(files.Chain) > 0 && theirs.Chain.Shared(files.Chain) == 0:
		return fault.Refuse("the team's ledger trusts another first approver than this clone does").Next("pull the team's %s, or ask its owner", policy.SignedFile)
	}
	return nil
}

// covered returns the head of the clone's store, if leaving it behind loses nothing unasked.
func (j Joining) covered(ctx context.Context, own, team ledger.Ledger) (ledger.Head, error) {
	had, err := own.Head(ctx, ledger.Latest)
	if err != nil {
		return had, err
	}
	if theirs, err := team.Head(ctx, had.Size); err == nil && theirs == had || err != nil && !errors.Is(err, ledger.ErrNoRow) {
		return had, err
	}
	for row, err := range own.Scan(ctx, "", 0) {
		switch {
		case err != nil:
			return had, err
		case row.Path == policy.Stream: // the files have that too
		case !j.SetAside:
			return had, fault.Refuse("this clone's store has rows that the team's ledger lacks").
				Next("to start the team from them, the operator runs `steer team move-in`; else add --set-aside, and `steer memory import` brings its memories over")
		default:
			return had, j.Confirm("The team will not see this clone's memories, nor its tasks in flight. Set its store aside?")
		}
	}
	return had, nil
}

// setAside moves the store one folder down, beside the mark. It returns where, if it has any rows.
func (p Place) setAside(ctx context.Context, own ledger.Ledger, had ledger.Head, address string) (aside string, err error) {
	if own == nil { // a new store brings the guard that keeps `git clean` from the place
		if own, err = ledger.CreateAnew(string(p), "steer"); err != nil {
			return "", err
		}
	} else if now, err := own.Head(ctx, ledger.Latest); err != nil || now != had {
		return "", errors.Join(err, fault.Refuse("this clone's store was written to just now").Next("stop what uses it; a node cannot log in to itself"))
	}
	next := p + ".next"
	// No purge would reach the store's cache any more.
	if err := errors.Join(own.Close(), os.RemoveAll(ledger.CacheDir(own)), next.mark(address)); err != nil {
		return "", err
	}
	if err := os.Rename(string(p), next.path(asideDir)); err != nil {
		return "", err
	}
	if had.Size > 0 {
		aside = p.path(asideDir)
	}
	return aside, os.Rename(string(next), string(p))
}

// Leave logs out, and gives the clone back the store that it had before.
func (p Place) Leave() error { return p.become(p.path(asideDir)) }

// become puts the store in dir, which lies in the place, in the place's stead.
func (p Place) become(dir string) error {
	if err := p.Logout(); err != nil {
		return err
	}
	// What else lies there may be the only copy of something.
	entries, err := os.ReadDir(string(p))
	if err != nil {
		return err
	}
	for _, e := range entries {
		if name := p.path(e.Name()); name != dir && e.Name() != markFile {
			kept := string(p) + "." + strings.TrimPrefix(e.Name(), ".") + time.Now().UTC().Format("-20060102T150405")
			if err := os.Rename(name, kept); err != nil {
				return err
			}
		}
	}
	moving := string(p) + ".moving"
	if err := os.Rename(dir, moving); errors.Is(err, fs.ErrNotExist) {
		return os.RemoveAll(string(p))
	} else if err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(string(p)), os.Rename(moving, string(p)))
}

// MoveOut copies the team's ledger, row for row, into a store of the clone's own, and logs out.
func (p Place) MoveOut(ctx context.Context) (ledger.Head, error) {
	from, err := p.Open(ctx, remote.Patience)
	if err != nil {
		return ledger.Head{}, err
	}
	defer from.Close()
	dir := p.path("moving-out") // a copy that was cut short goes on there
	to, err := ledger.Create(dir)
	if err != nil {
		return ledger.Head{}, err
	}
	head, err := MoveIn(ctx, to, from)
	if err == nil {
		err = grewInto(ctx, from.Seen(), from, head)
	}
	if err := errors.Join(err, to.Close()); err != nil {
		return head, err
	}
	if err := p.become(dir); err != nil {
		return head, err
	}
	return head, ledger.Moved(dir, string(p))
}

// grewInto refuses a copy that is not the log whose checkpoint this machine has.
func grewInto(ctx context.Context, seen remote.Checkpoint, l ledger.Ledger, head ledger.Head) error {
	ends := [2]remote.Checkpoint{seen, {Size: head.Size, Root: head.Root}}
	if head.Size < seen.Size {
		ends[0], ends[1] = ends[1], ends[0]
	}
	c, err := l.ProveConsistency(ctx, ends[0].Size, ends[1].Size)
	if err == nil && (c.OldRoot != ends[0].Root || c.Root != ends[1].Root) {
		return fault.Break("%w: the rows that the node sent are not those that it has vouched for", remote.ErrRewritten)
	}
	return err
}

// MoveIn copies a ledger into another that is empty, or is its start, and returns where the copy stands.
func MoveIn(ctx context.Context, to ledger.Mirror, from ledger.Ledger) (ledger.Head, error) {
	if _, err := ledger.Copy(ctx, to, from); err != nil {
		return ledger.Head{}, err
	}
	return to.Head(ctx, ledger.Latest)
}

// Movable refuses a store that is damaged, or whose folder holds rules that its rows would leave behind.
func Movable(ctx context.Context, s *ledger.Store) error {
	report, err := s.Check(ctx)
	if err := errors.Join(err, report.Err()); err != nil {
		return err
	}
	return filepath.WalkDir(s.Dir(), func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.Name() == "STORE.yaml" {
			return fault.Refuse("%s is no row, so in a team it would guard nothing", path).
				Next("delete it, once what it guards is purged or has a --subject, which takes a grant to read")
		}
		return err
	})
}

// AcceptRestore has a person agree to go on with a log that has lost or changed
// rows which this machine had seen, and records that in it.
func (p Place) AcceptRestore(ctx context.Context, reason string, confirm func(had, has remote.Checkpoint) error) (row ledger.Row, err error) {
	if l, err := p.Open(ctx, remote.Patience); err == nil {
		return row, errors.Join(l.Close(), fault.Refuse("the team's log has all that this machine has seen of it"))
	} else if !errors.Is(err, remote.ErrRewritten) {
		return row, err
	}
	login, loginErr := p.Login()
	had, err := remote.Recall(p.checkpoint())
	anew := p.checkpoint() + ".anew"
	if err := errors.Join(loginErr, err, disk.Remove(anew)); err != nil {
		return row, err
	}
	l, err := p.dial(ctx, login, anew, remote.Patience)
	if err != nil {
		return row, err
	}
	defer l.Close()
	has := l.Seen()
	if err := confirm(had, has); err != nil {
		return row, err
	}
	rows, err := l.Append(ctx, nil, ledger.Entry{Actor: l.You.Name, Op: "team.loss_accepted", Path: "meta/steer/team-losses", Extra: map[string]any{
		"had_rows": had.Size, "had_root": had.Root, "keeps_rows": has.Size, "keeps_root": has.Root, "reason": reason,
	}})
	if err != nil {
		return row, err
	}
	return rows[0], errors.Join(l.Close(), os.Rename(anew, p.checkpoint()))
}
