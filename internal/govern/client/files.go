package client

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"slices"
	"strings"

	"steersman/internal/chip"
	"steersman/internal/fault"
	"steersman/internal/text"
)

// maxFile is far above any task-ledger, token, attestation or record.
const maxFile = 4 << 20

// ReadText returns a small file that a person may have saved.
func ReadText(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", fault.Input("%w", err)
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFile+1))
	if err != nil {
		return "", fault.Input("%w", err)
	} else if len(data) > maxFile {
		return "", fault.Input("%s is larger than %d MiB", path, maxFile>>20)
	}
	return text.Decode(data)
}

// ReadJSON is ReadText for a JSON document.
func ReadJSON(path string, into any) error {
	source, err := ReadText(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal([]byte(source), into); err != nil {
		return fault.Input("%s: %w", path, err)
	}
	return nil
}

// ReadToken returns the token that a file holds.
func ReadToken(path string) (string, error) {
	source, err := ReadText(path)
	words := strings.Fields(source)
	if err == nil && len(words) != 1 {
		err = fault.Input("%s must hold a token and nothing else", path)
	}
	if err != nil {
		return "", err
	}
	return words[0], nil
}

// Comparison is how the caller's chip stands to a node's.
type Comparison struct {
	GovernedBy   string         `json:"governed_by"`
	Registry     string         `json:"registry"`
	Skills       []Compared     `json:"skills"`
	MissingLocal []string       `json:"missing_local"`
	Summary      map[string]int `json:"summary"`
}

// Compared is one skill of the caller's.
type Compared struct {
	Skill       string             `json:"skill"`
	Status      string             `json:"status"` // verified, drift, unverified or server_drift
	SHA         string             `json:"skill_sha"`
	GovernedSHA string             `json:"governed_sha"`
	Perks       []chip.CatalogPerk `json:"perks"`
}

// Discover compares a chip with the node's.
func (r *Remote) Discover(ctx context.Context, own *chip.Chip) (*Comparison, error) {
	var theirs chip.Catalog
	if err := r.Get(ctx, "/catalog", &theirs); err != nil {
		return nil, err
	}
	c := &Comparison{GovernedBy: r.URL, Registry: own.Dir, Skills: []Compared{}, MissingLocal: []string{}, Summary: map[string]int{}}
	for _, s := range own.Catalog().Skills {
		compared := Compared{Skill: s.Skill, Status: "unverified", SHA: s.SHA, Perks: s.Perks}
		if i := slices.IndexFunc(theirs.Skills, func(t chip.CatalogSkill) bool { return t.Skill == s.Skill }); i >= 0 {
			governed := theirs.Skills[i]
			switch compared.GovernedSHA = governed.SHA; {
			case !governed.Verified:
				compared.Status = "server_drift"
			case !s.Verified || s.SHA != governed.SHA:
				compared.Status = "drift"
			default:
				compared.Status = "verified"
			}
		}
		c.Skills = append(c.Skills, compared)
		c.Summary[compared.Status]++
	}
	for _, s := range theirs.Skills {
		if !slices.Contains(own.IDs(), s.Skill) {
			c.MissingLocal = append(c.MissingLocal, s.Skill)
		}
	}
	return c, nil
}

// ReadTask reads a task-ledger.json. A record_store that is still a template's
// placeholder counts as none.
func ReadTask(path string) (Request, error) {
	var task struct {
		Skill, Perk, Cargo, Traceparent string
		RecordStore                     string `json:"record_store"`
		Vars                            map[string]json.RawMessage
	}
	if err := ReadJSON(path, &task); err != nil {
		return Request{}, err
	}
	q := Request{Skill: task.Skill, Perk: task.Perk, Cargo: task.Cargo, Traceparent: task.Traceparent, Values: map[string]string{}}
	if q.Skill == "" || q.Perk == "" {
		return q, fault.Input(`%s must name a "skill" and a "perk"`, path)
	}
	if !strings.HasPrefix(task.RecordStore, "<") && !strings.HasPrefix(task.RecordStore, "${") {
		q.RecordStore = task.RecordStore
	}
	for key, raw := range task.Vars {
		value := string(raw)
		if raw[0] == '{' || raw[0] == '[' {
			return q, fault.Input("%s: the value of %s must be text, a number, true or false", path, key)
		}
		_ = json.Unmarshal(raw, &value) // a number or a truth value stays as it is written
		if value == "${"+key+"}" {
			return q, fault.Input("%s: %s is still a placeholder", path, key).Next("give it a value, or take it out")
		} else if raw[0] != 'n' {
			q.Values[key] = value
		}
	}
	return q, nil
}
