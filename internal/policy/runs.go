package policy

import (
	"fmt"
	"slices"
	"strings"
)

// Preapproval lets one principal run one destructive perk with no verdict on each run.
type Preapproval struct {
	Principal string `yaml:"principal"`
	Skill     string `yaml:"skill"` // as the catalog names it
	Perk      string `yaml:"perk"`
	PlanSHA   string `yaml:"plan_sha"` // if set, only this version of the perk
}

func checkPreapprovals(all []Preapproval) error {
	for i, p := range all {
		if p.Principal == "" || p.Skill == "" || p.Perk == "" || strings.Contains(p.Principal+p.Skill+p.Perk, "*") {
			return fmt.Errorf("entry %d of preapproved must name one principal, one skill and one perk, without patterns", i+1)
		}
	}
	return nil
}

// Preapproves reports whether an approver signed a policy that covers a run.
// An unsigned policy approves nothing, even where it is the one in force.
func (f *InForce) Preapproves(run Preapproval) bool {
	return len(f.Chain) > 0 && slices.ContainsFunc(f.Preapproved, func(p Preapproval) bool {
		return p.Principal == run.Principal && p.Perk == run.Perk && (p.PlanSHA == "" || p.PlanSHA == run.PlanSHA) &&
			(p.Skill == run.Skill || "general:"+p.Skill == run.Skill)
	})
}
