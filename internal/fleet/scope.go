package fleet

import (
	"cmp"
	"slices"
	"strings"

	"steersman/internal/chip"
	"steersman/internal/fault"
	"steersman/internal/govern"
)

// refusal is a "no" of cws-fleet, under the name that cyberware gives it.
func refusal(id, format string, args ...any) error { return fault.Refuse(id+": "+format, args...) }

func words(list string) []string { return strings.Fields(strings.ReplaceAll(list, ",", " ")) }

// checkTiers goes by the parent's own tier, whatever the caller says that is.
func checkTiers(parent, child Tier) error {
	switch {
	case parent.Rank() == 0 || child.Rank() == 0:
		return refusal("fleet_tier_unknown", "a fleet tier is mothership, edge, subagent or a number from 1")
	case child.Rank() <= parent.Rank():
		return refusal("fleet_tier_not_strictly_lower", "this node is %s, so its child cannot be %s", parent, child)
	}
	return nil
}

// childChip returns the skills that the values ask for, all of them the parent's.
func childChip(parent *chip.Chip, values map[string]string) (*chip.Chip, error) {
	ids := words(cmp.Or(values["SKILLS"], values["ACL_SKILLS"]))
	switch values["MODE"] {
	case "", "compose":
	case "mount":
		if values["SKILL_DIR"] == "" {
			return nil, refusal("skill_dir_required_for_mount", "SKILL_DIR must name a chip")
		}
		mounted, err := chip.Open(values["SKILL_DIR"])
		if err != nil {
			return nil, refusal("mount_unauthentic", "%v", err)
		}
		if beyond := mounted.Beyond(parent); beyond != nil {
			return nil, refusal("chip_not_subset", "this node has no such copy of %s", strings.Join(beyond, ", "))
		}
		ids = mounted.IDs() // the parent's own bytes are copied, so a later edit of the folder changes nothing
	default:
		return nil, refusal("bad_mode", "MODE is compose or mount")
	}
	if len(ids) == 0 {
		return nil, refusal("skills_required_for_compose", "name at least one skill")
	}
	part, err := parent.Subset(ids)
	if err != nil {
		return nil, refusal("chip_not_subset", "%v", err)
	}
	return part, nil
}

// childPrincipal returns the one principal of a child with a chip. It can do
// nothing that the caller cannot, and nothing destructive, since a child has no approver.
func childPrincipal(s govern.Settings, caller *govern.Principal, c *chip.Chip, values map[string]string) (*govern.Principal, error) {
	theirs := cmp.Or(caller.ACL, &govern.ACL{Skills: []string{"*"}})
	for _, skill := range c.Skills() {
		if !theirs.Covers(skill.ID) || s.Admit(caller, skill) != nil {
			return nil, refusal("acl_not_subset", "the caller's token is not granted %s", skill.ID)
		}
	}
	acl := &govern.ACL{Perks: map[string][]string{}, MaxTier: cmp.Or(values["MAX_TIER"], theirs.MaxTier), ExpiresAt: theirs.ExpiresAt}
	if theirs.MaxTier != "" && !chip.TierWithin(acl.MaxTier, theirs.MaxTier) {
		return nil, refusal("acl_not_subset", "the caller's token stops at the tier %s", theirs.MaxTier)
	}
	for _, id := range words(values["ACL_SKILLS"]) {
		skill, problem := c.Find(id)
		if problem != nil {
			return nil, refusal("acl_exceeds_chip", "%s", problem)
		}
		granted, limited := theirs.PerksOf(skill.ID)
		acl.Perks[skill.ID] = []string{}
		for _, perk := range skill.Perks {
			if !perk.Destructive && (!limited || slices.Contains(granted, perk.ID)) {
				acl.Perks[skill.ID] = append(acl.Perks[skill.ID], perk.ID)
			}
		}
	}
	if len(acl.Perks) == 0 {
		return nil, refusal("acl_exceeds_chip", "ACL_SKILLS names no skill")
	}
	return &govern.Principal{
		Name: cmp.Or(values["PRINCIPAL_ID"], "child-1"), Rate: caller.Rate, Burst: caller.Burst, Tier: caller.Tier, ACL: acl,
		ExecMode: cmp.Or(caller.ExecMode, s.Mode), Metered: caller.Metered || values["CREDITS"] != "",
		LocalDev: true, // access.json has just been applied to the caller, and knows no child by name
	}, nil
}
