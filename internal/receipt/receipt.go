// Package receipt is the proof that travels with the repository: a task's
// verdicts, and the change that they cover. It needs no store to be checked.
package receipt

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"steersman/internal/git"
	"steersman/internal/task"
	"steersman/internal/text"
	"steersman/internal/verdict"
)

const schema = "steersman.receipt@1"

// WaiverDir holds the receipts of waivers that belong to no task.
const WaiverDir = task.Dir + "/_waivers"

// Receipt is the file beside a task. It only grows.
type Receipt struct {
	Schema   string            `json:"schema"`
	Task     string            `json:"task"`
	Verdicts []verdict.Verdict `json:"verdicts"`
	// Changes lists the files of each approved change, under the digest by
	// which verdicts name it.
	Changes map[string][]git.Change `json:"changes"`
}

// IsFile reports whether a receipt could stand at this path of the repository.
func IsFile(file string) bool {
	name := path.Base(file)
	return strings.HasPrefix(file, task.Dir+"/") && (name == "receipt.json" || strings.HasSuffix(name, ".receipt.json"))
}

// Parse reads a receipt, and refuses anything more or less. No file is an empty receipt.
func Parse(data []byte) (*Receipt, error) {
	r := &Receipt{}
	if data == nil {
		return r, nil
	}
	source, err := text.Decode(data)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(strings.NewReader(source))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(r); err != nil {
		return nil, fmt.Errorf("the receipt is not readable: %w", err)
	}
	if r.Schema != schema || strings.TrimSpace(source[decoder.InputOffset():]) != "" {
		return nil, errors.New("the receipt is not of the form " + schema)
	}
	for _, v := range r.Verdicts {
		if _, err := v.Read(); err != nil {
			return nil, fmt.Errorf("a verdict in the receipt: %w", err)
		}
	}
	for digest, files := range r.Changes {
		if (Change{Files: files}).Digest() != digest {
			return nil, errors.New("a list of files in the receipt has been altered")
		}
	}
	return r, nil
}

// Add puts in the verdicts and changes that r lacks.
func (r *Receipt) Add(verdicts []verdict.Verdict, changes ...Change) {
	for _, v := range verdicts {
		if !slices.Contains(r.Verdicts, v) {
			r.Verdicts = append(r.Verdicts, v)
		}
	}
	if r.Changes == nil {
		r.Changes = map[string][]git.Change{}
	}
	for _, c := range changes {
		r.Changes[c.Digest()] = append([]git.Change{}, c.Files...)
	}
}

// Extend returns the receipt in data with more added. What cannot be read as
// this task's receipt proves nothing, and is left behind.
func Extend(data []byte, id string, verdicts []verdict.Verdict, changes ...Change) []byte {
	r, err := Parse(data)
	if err != nil || r.Task != id {
		r = &Receipt{}
	}
	r.Schema, r.Task = schema, id
	r.Add(verdicts, changes...)
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(r) // holds only strings
	return out.Bytes()
}

// Change returns the change that a statement names, if r lists its files.
func (r *Receipt) Change(s *verdict.Statement) (Change, bool) {
	files, ok := r.Changes[s.Subject[KeyChange]]
	return Change{Base: s.Subject[KeyBase], Tree: s.Subject[KeyTree], Files: files, Renews: s.Kind == verdict.Renewal}, ok
}
