package ledger

import (
	"slices"

	"steersman/internal/fault"
)

// Level says how bad a finding is, and so what it takes to go on.
type Level int

// The levels, mildest first.
const (
	Note     Level = iota // nothing is wrong
	Stale                 // a file made from the log is wrong; writes go on, and Repair makes it again
	Unheld                // a live memory has no body; only a put or delete of such a memory is taken
	Mendable              // writes are frozen, but nothing is lost: Repair mends it
	Lost                  // writes are frozen until the files are restored or the loss is accepted
)

// The checks that findings belong to.
const (
	checkRows       = "rows"
	checkTree       = "tree"
	checkHead       = "head"
	checkCheckpoint = "checkpoint"
	checkRollback   = "rollback"
	checkBodies     = "bodies"
	checkCopies     = "copies"
	checkManifest   = "manifest"
)

// Finding is one thing that a check of a store has to say. Its message names
// the row or file.
type Finding struct {
	Check   string
	Level   Level
	Message string
}

// Next says what to do about f.
func (f Finding) Next() string {
	switch f.Level {
	case Stale, Mendable:
		return "steer doctor --repair"
	case Unheld:
		return "put the file back as it was; or keep what is there now with `steer memory put`, or drop it with `steer memory delete`"
	case Lost:
		return "restore the store from a backup if you have a better one; then, if rows or bodies are still missing, `steer doctor --accept-restore`"
	}
	return ""
}

// worst returns the first of the gravest findings; a zero Finding if there is none.
func worst(found []Finding) Finding {
	if len(found) == 0 {
		return Finding{}
	}
	return slices.MaxFunc(found, func(a, b Finding) int { return int(a.Level - b.Level) })
}

// damage returns the error for the worst finding, if it is at least that bad.
func damage(found []Finding, least Level) error {
	if f := worst(found); f.Level >= least {
		return fault.Break("%s", f.Message).Next("%s", f.Next())
	}
	return nil
}
