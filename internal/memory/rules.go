package memory

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"steersman/internal/fault"
	"steersman/internal/ledger"
	"steersman/internal/text"
)

const rulesFile = "STORE.yaml"

// ruleSet is one STORE.yaml. It governs its folder and all below, down to the next.
type ruleSet struct {
	ID      string `yaml:"store_id"`
	Default string `yaml:"default_mode"`
	ACL     []struct{ Actor, Mode string }

	name   string
	broken error // then it allows nothing
}

func parseRules(data []byte) (set ruleSet, err error) {
	var file struct {
		Rules ruleSet        `yaml:",inline"`
		Other map[string]any `yaml:",inline"`
	}
	saved, err := text.Decode(data)
	if err == nil {
		err = text.YAML(saved, &file)
	}
	if set = file.Rules; err != nil {
		return set, err
	}
	// A misspelt key would leave the folder open.
	for key := range file.Other {
		if folded := strings.ReplaceAll(strings.ToLower(key), "-", "_"); strings.HasPrefix(folded, "acl") || strings.HasPrefix(folded, "default") {
			return set, fmt.Errorf("the key %q must be spelt acl or default_mode", key)
		}
	}
	const letters = "abcdefghijklmnopqrstuvwxyz"
	if set.ID == "" || len(set.ID) > 64 || !strings.Contains(letters, set.ID[:1]) || strings.Trim(set.ID, letters+"0123456789_-") != "" {
		return set, errors.New("store_id must be a small letter, then at most 63 small letters, digits, _ or -")
	}
	var keys map[string]any
	_ = text.YAML(saved, &keys) // it has just been read
	// A mode that is left empty is refused below, since it too would leave the folder open.
	if _, given := keys["default_mode"]; !given {
		set.Default = "read-write"
	}
	modes := []*string{&set.Default}
	for i, rule := range set.ACL {
		if _, err := path.Match(rule.Actor, ""); err != nil || rule.Actor == "" {
			return set, fmt.Errorf("entry %d of acl needs an actor: a name or a pattern such as agent-*", i+1)
		}
		modes = append(modes, &set.ACL[i].Mode)
	}
	for _, mode := range modes {
		if *mode = strings.ToLower(*mode); !slices.Contains([]string{"read", "read-write", "deny"}, *mode) {
			return set, fmt.Errorf("a mode is read, read-write or deny, and %q is not", *mode)
		}
	}
	return set, nil
}

func (set *ruleSet) mode(actor string) string {
	// In CyberOS's patterns, * also matches a slash, and [!a] is a negation.
	plain := strings.NewReplacer("/", "\x00", "[!", "[^")
	for _, rule := range set.ACL {
		if ok, _ := path.Match(plain.Replace(Name(rule.Actor)), strings.ReplaceAll(Name(actor), "/", "\x00")); ok {
			return rule.Mode
		}
	}
	return set.Default
}

// rules finds the STORE.yaml that governs a path. Only a ledger in a folder has any.
type rules struct {
	dir     string
	folders map[string]*ruleSet // nil where none governs
}

func rulesOf(l ledger.Ledger) rules {
	if store, ok := l.(interface{ Dir() string }); ok {
		return rules{store.Dir(), map[string]*ruleSet{}}
	}
	return rules{}
}

// ungoverned holds the folders that were just found to be under no STORE.yaml, so
// that writers who wait for the same commit need not each look. It is believed for
// no longer than they then wait, during which a new file would be missed anyway.
var ungoverned struct {
	sync.Mutex
	since   time.Time
	folders map[[2]string]bool
}

// justUngoverned looks a folder up, after adding it if a search that began at found came up empty.
func (r rules) justUngoverned(folder string, found time.Time) bool {
	ungoverned.Lock()
	defer ungoverned.Unlock()
	if time.Since(ungoverned.since) > time.Millisecond {
		ungoverned.since, ungoverned.folders = time.Now(), map[[2]string]bool{}
	}
	key := [2]string{r.dir, folder}
	if !found.Before(ungoverned.since) {
		ungoverned.folders[key] = true
	}
	return ungoverned.folders[key]
}

func (r rules) governing(folder string, write bool) *ruleSet {
	set, known := r.folders[folder]
	if known || r.dir == "" || write && r.justUngoverned(folder, time.Time{}) {
		return set
	}
	began := time.Now()
	if set = r.read(path.Join(folder, rulesFile)); set == nil && folder != "." {
		set = r.governing(path.Dir(folder), write)
	}
	if r.folders[folder] = set; set == nil && write {
		r.justUngoverned(folder, began)
	}
	return set
}

func (r rules) read(name string) *ruleSet {
	f, err := os.Open(filepath.Join(r.dir, name))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	const limit = 1 << 20
	var set ruleSet
	var data []byte
	if err == nil {
		defer f.Close()
		data, err = io.ReadAll(io.LimitReader(f, limit+1))
	}
	if len(data) > limit {
		err = errors.New("it is larger than 1 MiB")
	} else if err == nil {
		set, err = parseRules(data)
	}
	set.name, set.broken = name, err
	return &set
}

func (r rules) allow(actor, at string, write bool) error {
	if !fs.ValidPath(at) { // CyberOS's rows may name any path
		at = "."
	}
	set := r.governing(path.Dir(at), write)
	if set == nil {
		return nil
	}
	if set.broken != nil {
		return fault.Refuse("%s is not valid, so nothing under it can be read or written: %w", set.name, set.broken).Next("mend %s", filepath.Join(r.dir, set.name))
	}
	switch mode := set.mode(actor); {
	case mode == "deny":
		return fault.Refuse("%s denies %s access to %s", set.name, actor, at).Next("ask the store's owner")
	case mode == "read" && write:
		return fault.Refuse("%s lets %s read %s, but not write it", set.name, actor, at).Next("use another path, or ask the store's owner")
	}
	return nil
}
