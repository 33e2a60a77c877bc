package govern

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"steersman/internal/chip"
	"steersman/internal/fault"
)

// ACL narrows what a principal may claim. A skill is named by its id, by its
// bare name or by NAMESPACE:*.
type ACL struct {
	Skills    []string            `json:"skills,omitempty"` // or just "*"
	Perks     map[string][]string `json:"perks,omitempty"`  // grants a skill, and only these perks of it
	MaxTier   string              `json:"max_tier,omitempty"`
	Secrets   bool                `json:"secrets,omitempty"` // perks that take credentials from the vault
	Params    bool                `json:"params,omitempty"`  // binds, and values on govd's socket
	Cargo     string              `json:"cargo,omitempty"`
	ExpiresAt int64               `json:"expires_at,omitempty"`
}

func checkTier(tier string) error {
	if !slices.Contains([]string{"", "core", "verified", "community"}, tier) {
		return fault.Input("%.40q is not a tier: use core, verified or community", tier)
	}
	return nil
}

func validCargo(cargo string) bool { return cargo == "" || cargo == "ro" || cargo == "rw" }

func (a *ACL) validate() error {
	switch {
	case a == nil:
		return nil
	case len(a.Skills) > 1 && slices.Contains(a.Skills, "*"):
		return fault.Input(`the skill "*" means all, so it must stand alone`)
	case !validCargo(a.Cargo):
		return fault.Input("%.40q is no kind of cargo: use ro or rw", a.Cargo)
	}
	return checkTier(a.MaxTier)
}

// Within refuses a name that grants nothing in a chip, as a mistyped one would.
func (a *ACL) Within(c *chip.Chip) error {
	unknown := func(name string) error {
		return fault.Input("the chip has no %.80q", name).Next("`steer catalog` lists the names; if the node serves another chip, name it with --chip")
	}
	for _, name := range a.Skills {
		if !slices.ContainsFunc(c.IDs(), (&ACL{Skills: []string{name}}).Covers) {
			return unknown(name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(a.Perks)) {
		for _, perk := range a.Perks[name] {
			if !slices.ContainsFunc(c.Skills(), func(s *chip.Skill) bool { return (s.ID == name || chip.Name(s.ID) == name) && s.Perk(perk) != nil }) {
				return unknown(name + "/" + perk)
			}
		}
	}
	return nil
}

// PerksOf returns the perks to which a skill is limited, if it is.
func (a *ACL) PerksOf(skill string) (perks []string, limited bool) {
	if perks, limited = a.Perks[skill]; !limited {
		perks, limited = a.Perks[chip.Name(skill)]
	}
	return perks, limited
}

// Covers reports whether any perk of a skill is granted.
func (a *ACL) Covers(skill string) bool {
	if a == nil {
		return true
	}
	_, limited := a.PerksOf(skill)
	return limited || slices.ContainsFunc(a.Skills, func(s string) bool {
		return s == "*" || s == skill || s == chip.Name(skill) || s == chip.Namespace(skill)+":*"
	})
}

// Standing says why a principal can claim nothing at all, or returns nil.
func (p *Principal) Standing(now time.Time) *Problem {
	switch a := p.ACL; {
	case a.validate() != nil:
		return &Problem{ID: "acl_malformed"}
	case p.Revoked:
		return &Problem{ID: "acl_revoked", Reason: "the token of " + p.Name + " was revoked"}
	case a != nil && a.ExpiresAt != 0 && now.Unix() >= a.ExpiresAt:
		return &Problem{ID: "acl_expired", Detail: a.ExpiresAt, Reason: "the token of " + p.Name + " has expired"}
	}
	return nil
}

// wish is what a claim or a step asks of an ACL.
type wish struct {
	perk   *chip.Perk
	cargo  string
	params bool
}

// permits returns the first rule of the principal's that a wish breaks, or nil.
// If strict, a principal must have an ACL.
func (p *Principal) permits(w wish, strict bool, now time.Time) *Problem {
	a := p.ACL
	denied := func(id, reason string) *Problem { return &Problem{ID: id, Detail: w.perk.Name(), Reason: reason} }
	if a == nil && strict {
		return &Problem{ID: "acl_unscoped", Reason: "this node serves only principals with an ACL"}
	}
	if problem := p.Standing(now); problem != nil {
		return problem
	}
	if !validCargo(w.cargo) {
		return &Problem{ID: "acl_cargo_malformed", Detail: w.cargo, Reason: "cargo is ro or rw"}
	}
	if a == nil {
		return nil
	}
	perks, limited := a.PerksOf(w.perk.Skill)
	switch named := slices.Contains(perks, w.perk.ID); {
	case !a.Covers(w.perk.Skill):
		return denied("acl_skill_denied", "the token is not granted this skill")
	case limited && !named:
		return denied("acl_perk_denied", "the token is granted other perks of this skill")
	case w.perk.Destructive && !named:
		return denied("acl_destructive_unlisted", "an ACL must name a destructive perk itself")
	case a.MaxTier != "" && !chip.TierWithin(w.perk.Tier, a.MaxTier):
		return &Problem{ID: "acl_tier_denied", Detail: map[string]string{"perk_tier": cmp.Or(w.perk.Tier, "community"), "max_tier": a.MaxTier}}
	case len(w.perk.Plan.Credentials) > 0 && !a.Secrets:
		return denied("acl_secret_denied", "the perk takes credentials from the vault")
	case w.params && !a.Params:
		return denied("acl_params_denied", "the token may not send binds or var_values")
	case w.cargo != "" && a.Cargo == "":
		return denied("acl_cargo_denied", "the token is granted no cargo")
	case w.cargo == "rw" && a.Cargo != "rw":
		return denied("acl_cargo_rw_denied", "the token may only read cargo")
	}
	return nil
}

// scope is what acl_sha covers, and what an attestation repeats.
func (p *Principal) scope() map[string]any {
	a := cmp.Or(p.ACL, &ACL{})
	scope := map[string]any{"pid": p.Name, "token_sha": p.TokenSHA, "skills": a.Skills, "perks": a.Perks}
	for key, value := range map[string]any{"max_tier": a.MaxTier, "secrets": a.Secrets, "params": a.Params, "cargo": a.Cargo} {
		if scope[key] = value; value == "" || value == false {
			scope[key] = nil
		}
	}
	return scope
}

// Mode says who runs the steps.
type Mode string

// The modes.
const (
	Delegated   Mode = "delegated"   // exod does, and signs the results
	Cooperative Mode = "cooperative" // the caller does, and reports them
)

// Check refuses an unknown mode; an empty one is the default.
func (m Mode) Check() error {
	if m != "" && m != Delegated && m != Cooperative {
		return fault.Input("%.40q is not a mode: use delegated or cooperative", m)
	}
	return nil
}
