// Package learn turns a failure that recurs into a rule. Failures are observed;
// those of one class in several tasks open a proposal; and a proposal that a
// human signs is a constraint, which the hook and the check enforce.
//
// A rule is in force by its verdict alone. The ledger and steer.rules.json both
// carry the verdicts: the file takes them to other clones, and the ledger keeps
// them in force when the file is edited.
package learn

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"steersman/internal/constraint"
	"steersman/internal/fault"
	"steersman/internal/matter"
	"steersman/internal/policy"
	"steersman/internal/text"
	"steersman/internal/verdict"
)

const bookSchema = "steersman.rules@1"

// Action is what a proposal asks of a rule.
type Action string

// The actions.
const (
	Adopt  Action = "adopt"
	Renew  Action = "renew" // its date has come. A no retires it
	Retire Action = "retire"
)

// Signed is a proposal with the verdict on it.
type Signed struct {
	Proposal Proposal        `json:"proposal"`
	Verdict  verdict.Verdict `json:"verdict"`
}

// Book is signed proposals, oldest first. None is ever taken out.
type Book []Signed

type bookFile struct {
	Schema string `json:"schema"`
	Rules  Book   `json:"rules"`
}

// ParseBook reads steer.rules.json. It checks no signature. No file is no rules.
func ParseBook(data []byte) (Book, error) {
	if data == nil {
		return nil, nil
	}
	source, err := text.Decode(data)
	var file bookFile
	if err == nil {
		err = json.Unmarshal([]byte(source), &file)
	}
	if err == nil && file.Schema != bookSchema {
		err = fmt.Errorf("its schema is not %s", bookSchema)
	}
	if err != nil {
		return nil, fault.Input("%s: %w", constraint.File, err).Next("git checkout -- %s", constraint.File)
	}
	return file.Rules, nil
}

// Marshal returns the content of steer.rules.json.
func (b Book) Marshal() []byte {
	data, _ := json.MarshalIndent(bookFile{bookSchema, b}, "", "  ") // only strings
	return append(data, '\n')
}

func (p Proposal) digest() string {
	return text.Digest(p)
}

// check reports whether an approver of one of the policy's versions from since on signed it for the proposal.
func (s Signed) check(chain policy.Chain, since int) bool {
	statement, err := chain.Check(s.Verdict, since)
	return err == nil && statement.Kind == matter.Rule && statement.Subject["proposal"] == s.Proposal.digest()
}

// Genuine returns each entry that an approver signed, once.
func (b Book) Genuine(chain policy.Chain) (genuine Book) {
	seen := map[string]bool{}
	for _, s := range b {
		if key := s.Verdict.Digest(); !seen[key] {
			if seen[key] = s.check(chain, 0); seen[key] {
				genuine = append(genuine, s)
			}
		}
	}
	return genuine
}

// InForce returns the entries of a genuine book that are approved, and that no
// other has ended. A removed approver's rules stay, but that key lifts none.
func (b Book) InForce(chain policy.Chain) (standing Book) {
	ended := map[string]bool{}
	for _, s := range b {
		statement, _ := s.Verdict.Read() // it is genuine
		approved, p := statement.Decision == verdict.Approved, s.Proposal
		if approved && p.Action != Retire {
			standing = append(standing, s)
		}
		if p.Ends != "" && (approved || p.Action == Renew) {
			ended[p.Ends] = ended[p.Ends] || s.check(chain, len(chain)-1)
		}
	}
	standing = slices.DeleteFunc(standing, func(s Signed) bool { return ended[s.Verdict.Digest()] })
	slices.SortStableFunc(standing, func(x, y Signed) int { return strings.Compare(x.Proposal.Name, y.Proposal.Name) })
	return standing
}

// Rules returns the constraints of the entries.
func (b Book) Rules() (rules []constraint.Rule) {
	for _, s := range b {
		rules = append(rules, s.Proposal.Rule)
	}
	return rules
}

// Throughout returns the rules that are in force at both ends of a range, by its
// two versions of steer.rules.json alone. It refuses a range that drops a verdict.
func Throughout(base, head []byte, chain policy.Chain) ([]constraint.Rule, error) {
	before, _ := ParseBook(base) // the range may be what mends it
	after, err := ParseBook(head)
	before, after = before.Genuine(chain), after.Genuine(chain)
	for _, s := range before {
		if err == nil && !slices.ContainsFunc(after, func(kept Signed) bool { return kept.Verdict.Digest() == s.Verdict.Digest() }) {
			err = fault.Refuse("it drops a verdict on the rule %s", s.Proposal.Name)
		}
	}
	standing := slices.Concat(before, after).Genuine(chain).InForce(chain)
	return slices.DeleteFunc(before.InForce(chain), func(s Signed) bool {
		now := standing.named(s.Proposal.Name)
		return now == nil || now.Proposal.Rule != s.Proposal.Rule
	}).Rules(), err
}
