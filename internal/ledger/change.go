package ledger

import (
	"encoding/json"
	"slices"
	"strings"

	"steersman/internal/fault"
)

// Effect is what a row does to the memory at one path.
type Effect byte

// The effects. Most rows have none.
const (
	Untouched Effect = iota
	Written          // the path now holds the row's body
	MovedAway
	Deleted // a tombstone: the body is still kept
	Purged
)

// Change is a row's effect on one stream.
type Change struct {
	Path   string
	Effect Effect
}

// Changes lists the streams that r belongs to: its own, then a move's target.
func (r Row) Changes() []Change {
	switch r.Op {
	case "put", "create", "str_replace", "insert":
		return []Change{{r.Path, Written}}
	case "move", "rename":
		var extra struct{ To any }
		_ = json.Unmarshal(r.Extra, &extra) // a move with no target moves nothing
		if to, _ := extra.To.(string); to != "" && to != r.Path {
			return []Change{{r.Path, MovedAway}, {to, Written}}
		}
	case "delete":
		var extra struct{ Mode any }
		if json.Unmarshal(r.Extra, &extra) == nil && extra.Mode == "purge" {
			return []Change{{r.Path, Purged}}
		}
		return []Change{{r.Path, Deleted}}
	}
	return []Change{{r.Path, Untouched}}
}

// Details reads r's extra as a T, over what into holds, or else leaves that as it was.
// Any writer may have made the row, so what cannot be written out again is no T:
// Go reads a time in the zone +24:00, and then fails on each list that has it.
func Details[T any](r Row, into *T) (ok bool) {
	read := *into
	if json.Unmarshal(r.Extra, &read) != nil {
		return false
	}
	if _, err := json.Marshal(&read); err != nil {
		return false
	}
	*into = read
	return true
}

// EffectOn returns what r does to the memory at path.
func (r Row) EffectOn(path string) Effect {
	for _, c := range r.Changes() {
		if c.Path == path {
			return c.Effect
		}
	}
	return Untouched
}

func (f *frame) changes() []Change {
	return Row{Op: string(f.op), Path: unquote(f.path), Extra: f.extra}.Changes()
}

func (d *Draft) checkChanges() error {
	for _, c := range d.Touches {
		if c.Effect == Untouched {
			continue
		}
		if err := CheckMemoryPath(c.Path); err != nil {
			return err
		}
		if c.Effect == Written && d.ContentSHA256 == "" {
			return fault.Input("a %s row for %s needs a body", d.Op, d.Path)
		}
	}
	return nil
}

func checkPath(path string) error {
	bad := func(why string) error {
		return fault.Input("%.80q is not a valid path: %s", path, why).Next("use a relative path such as memories/facts/cache-ttl.md")
	}
	if len(path) > MaxPath {
		return bad("it is longer than 1024 bytes")
	}
	for i, c := range []byte(path) {
		word := c == '_' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
		if !word && strings.IndexByte("./-", c) < 0 {
			return bad("only ASCII letters, digits and _ . / - are allowed")
		}
		if !word && i == 0 {
			return bad("it must start with a letter, a digit or _")
		}
	}
	for name := range strings.SplitSeq(path, "/") {
		if name == "" || name == "." || name == ".." {
			return bad(`one of its parts is empty, "." or ".."`)
		}
		if len(name) > MaxName {
			return bad("one of its parts is longer than 255 bytes")
		}
	}
	return nil
}

// CheckMemoryPath refuses a path at which a copy of a memory could be taken
// for one of the store's own files, on any file system.
func CheckMemoryPath(path string) error {
	if err := checkPath(path); err != nil {
		return err
	}
	names := strings.Split(strings.ToLower(path), "/")
	own := slices.Contains([]string{"head", "manifest.json", "audit", "exports", "index"}, names[0]) || slices.Contains(names, "store.yaml")
	if own {
		return fault.Input("%s cannot be a memory: the store keeps its own files there", path).Next("use a path under memories/")
	}
	if slices.ContainsFunc(names, func(name string) bool { return name[0] == '.' || name[len(name)-1] == '.' }) {
		return fault.Input("%s cannot be a memory: one of its parts starts or ends with a dot", path).Next("use a path such as memories/facts/cache-ttl.md")
	}
	return nil
}
