package pipeline

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"steersman/internal/chip"
	"steersman/internal/govern/client"
)

// ReadTask reads a task-ledger.json, and makes its record_store a full path. A
// relative one starts from dir, and an absent one is named after the task.
func ReadTask(path, dir string) (client.Request, error) {
	t, err := client.ReadTask(path)
	if err != nil {
		return t, err
	}
	if t.RecordStore == "" {
		name := chip.Name(t.Skill) + "__" + t.Perk + "__" + chip.Digest(t.Values)[:8]
		t.RecordStore = filepath.Join(cmp.Or(os.Getenv("CYBERWARE_RUN_LOGS"), "~/cyberware_run_logs"), filepath.Base(name))
	}
	if rest, ok := strings.CutPrefix(t.RecordStore, "~/"); ok {
		dir, err = os.UserHomeDir()
		t.RecordStore = rest
	}
	if !filepath.IsAbs(t.RecordStore) {
		t.RecordStore = filepath.Join(dir, t.RecordStore)
	}
	return t, err
}
