package pipeline

import (
	"cmp"
	"crypto/sha1"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"steersman/internal/chip"
	"steersman/internal/fault"
)

// Task is a task-ledger.json.
type Task struct {
	Skill, Perk        string
	Record             string // absolute
	Values             map[string]string
	Cargo, Traceparent string
}

// ReadTask reads a task-ledger.json. A relative record_store starts from dir;
// one that is empty or a placeholder is named after the task, as cyberware does.
func ReadTask(path, dir string) (Task, error) {
	source, err := readText(path)
	if err != nil {
		return Task{}, err
	}
	var file struct {
		Skill, Perk, Cargo, Traceparent string
		Record                          string `json:"record_store"`
		Vars                            map[string]chip.Text
	}
	if err := json.Unmarshal([]byte(source), &file); err != nil {
		return Task{}, fault.Input("%s: %w", path, err)
	}
	t := Task{file.Skill, file.Perk, file.Record, map[string]string{}, file.Cargo, file.Traceparent}
	for key, value := range file.Vars {
		t.Values[key] = string(value)
	}
	if t.Record == "" || strings.HasPrefix(t.Record, "<") || strings.HasPrefix(t.Record, "${") {
		name := fmt.Sprintf("%s__%s__%.4x", chip.Name(t.Skill), t.Perk, sha1.Sum(indented(t.Values)))
		t.Record = filepath.Join(cmp.Or(os.Getenv("CYBERWARE_RUN_LOGS"), "~/cyberware_run_logs"), filepath.Base(name))
	}
	if rest, ok := strings.CutPrefix(t.Record, "~/"); ok {
		dir, err = os.UserHomeDir()
		t.Record = rest
	}
	if !filepath.IsAbs(t.Record) {
		t.Record = filepath.Join(dir, t.Record)
	}
	return t, err
}
