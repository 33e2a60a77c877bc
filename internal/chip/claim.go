package chip

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"steersman/internal/fault"
)

// Problem is a reason to reject a claim, as the protocol sends it.
type Problem struct {
	ID     string `json:"id"`
	Detail any    `json:"detail,omitempty"`
	Reason string `json:"reason,omitempty"`
}

func (p Problem) String() string {
	line := p.ID
	if list, ok := p.Detail.([]string); ok {
		line += " (" + strings.Join(list, ", ") + ")"
	} else if fields, ok := p.Detail.(map[string]any); ok {
		var parts []string
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			parts = append(parts, fmt.Sprint(name, " ", fields[name]))
		}
		line += " (" + strings.Join(parts, ", ") + ")"
	} else if p.Detail != nil {
		line += fmt.Sprintf(" (%v)", p.Detail)
	}
	return strings.TrimSuffix(line+": "+p.Reason, ": ")
}

// Err words the problem for someone at the command line.
func (p Problem) Err() error {
	switch p.ID {
	case "registry_drift", "registry_error", "structural", "deadlock_tlc", "plan_error":
		return fault.Refuse("%s", p).Next("steer chip verify")
	}
	return fault.Input("%s", p).Next("steer catalog")
}

// Resolve finds the perk that a claim names. Its problem is a terminal one.
func (c *Chip) Resolve(skill, perk string) (*Skill, *Perk, *Problem) {
	both := skill + "/" + perk
	switch {
	case skill == "" || perk == "":
		return nil, nil, &Problem{ID: "missing_skill_or_perk"}
	case wellFormed(skill) && !segment(perk):
		return nil, nil, &Problem{"noncanonical_name", both, "a perk's id is one plain name"}
	}
	s, problem := c.Find(skill)
	if problem != nil {
		if problem.ID == "unknown_skill_perk" {
			problem.Detail = both
		}
		return nil, nil, problem
	}
	p := s.Perk(perk)
	switch _, unlisted := s.files["perks/"+perk+"/"+manifestoFile]; {
	case s.Err != nil:
		return nil, nil, &Problem{ID: "registry_error", Detail: s.Err.Error()}
	case p == nil && unlisted:
		return nil, nil, &Problem{"noncanonical_name", both, perksFile + " does not list it"}
	case p == nil:
		var ids []string
		for _, p := range s.Perks {
			ids = append(ids, p.ID)
		}
		return nil, nil, &Problem{"unknown_skill_perk", both, "its perks are " + strings.Join(ids, ", ")}
	case p.Err != nil:
		return nil, nil, &Problem{ID: "registry_error", Detail: p.Err.Error()}
	}
	return s, p, nil
}

// Check returns the problems of a claim with these keys, in the protocol's
// order, up to where the principal's rights come in. A key outside the
// contract is an unknown_var_key.
func (s *Skill) Check(p *Perk, keys []string) (problems []Problem) {
	var bad, secret, unknown []string
	keys = slices.Clone(keys)
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		_, declared := p.Contract.Inputs[key]
		switch {
		case !ValidKey(key):
			bad = append(bad, key)
		case SecretKey(key):
			secret = append(secret, key)
		case !declared:
			unknown = append(unknown, key)
		}
	}
	required, optional := p.required, p.optional
	if bad != nil {
		problems = append(problems, Problem{"bad_var_key", bad, "a key is made of letters, digits and _, and starts with no digit"})
	}
	if secret != nil {
		problems = append(problems, Problem{"plaintext_secret_key", secret, "pass a secret as the path of a private file, under a key that ends in _FILE"})
	}
	if unknown != nil {
		problems = append(problems, Problem{"unknown_var_key", unknown, "the perk takes " + cmp.Or(strings.Join(slices.Concat(required, optional), ", "), "no key")})
	}
	if !s.Verified() {
		problems = append(problems, s.drifted())
	}
	for _, key := range required {
		if !slices.Contains(keys, key) {
			problems = append(problems, Problem{"missing_input", key, p.Contract.Inputs[key].Description})
		}
	}
	for _, finding := range s.structural {
		problems = append(problems, Problem{ID: "structural", Detail: finding})
	}
	if len(s.structural) > 0 {
		if path := s.Blueprint.Deadlock(); path != nil {
			problems = append(problems, Problem{ID: "deadlock_tlc", Detail: "a run can get stuck: " + strings.Join(path, " -> ")})
		}
	}
	if p.PlanErr != nil {
		problems = append(problems, Problem{ID: "plan_error", Detail: p.PlanErr.Error()})
	}
	return problems
}

func (s *Skill) drifted() Problem {
	if slices.Contains(s.Drift, Unsigned) {
		return Problem{"registry_drift", s.Drift, "an approver must run `steer chip trust " + s.ID + "`"}
	}
	return Problem{"registry_drift", s.Drift, "the files of " + s.ID + " differ from its index"}
}

// ValidKey reports whether key can name a variable.
func ValidKey(key string) bool {
	for i, c := range []byte(key) {
		if letter := c == '_' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'; !letter && (i == 0 || c < '0' || c > '9') {
			return false
		}
	}
	return key != ""
}

// SecretKey reports whether key is named as a secret itself, and not as a path to one.
func SecretKey(key string) bool {
	return secretWord(key) && !strings.HasSuffix(key, "_FILE") && !strings.HasSuffix(key, "_DIR") && !strings.HasSuffix(key, "_PATH")
}

func secretWord(key string) bool {
	key = strings.ToLower(key)
	has := func(word string) bool { return strings.Contains(key, word) }
	pair := func(a, b string) bool { return has(a) && (has(a+b) || has(a+"_"+b) || has(a+"-"+b)) }
	return slices.ContainsFunc([]string{"password", "passwd", "passphrase", "secret", "token", "credential", "mnemonic", "bearer"}, has) ||
		pair("seed", "phrase") ||
		has("key") && slices.ContainsFunc([]string{"api", "access", "private", "priv", "ssh", "gpg", "signing"}, func(a string) bool { return pair(a, "key") })
}

// Access is a skill's access.json.
type Access struct {
	Remote     bool     `json:"remote"`
	Principals []string `json:"principals"` // nil for all
	MinTier    string   `json:"min_tier"`
}

// TierWithin reports whether tier is at least as trusted as limit. An unknown
// tier counts as community, and an unknown limit as core.
func TierWithin(tier, limit string) bool {
	tiers := []string{"community", "verified", "core"}
	need := slices.Index(tiers, limit)
	if need < 0 {
		need = len(tiers) - 1
	}
	return max(0, slices.Index(tiers, tier)) >= need
}

// Admit applies access.json to a principal of a node in remote mode. With
// enforce, a skill that has no such file is closed.
func (s *Skill) Admit(principal, tier string, enforce bool) *Problem {
	switch a := s.Access; {
	case a == nil && !enforce:
	case a == nil || !a.Remote:
		return &Problem{ID: "skill_remote_closed", Detail: s.ID + " is not open to remote callers"}
	case a.Principals != nil && !slices.Contains(a.Principals, principal):
		return &Problem{ID: "skill_principal_denied", Detail: principal}
	case a.MinTier != "" && !TierWithin(tier, a.MinTier):
		return &Problem{ID: "skill_tier_below_floor", Detail: map[string]string{"have": cmp.Or(tier, "community"), "need": a.MinTier}}
	}
	return nil
}
