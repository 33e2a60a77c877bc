package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"steersman/internal/app"
	"steersman/internal/chip"
)

const chipUsage = "use the chip in `DIR` alone, on your word"

// named reads the arguments [SKILL [PERK]], or SKILL/PERK.
func named(in *app.ChipInput, args []string) {
	in.Skill, in.Perk, _ = strings.Cut(strings.Join(args, "/"), "/")
}

func (sh *shell) catalog() *cobra.Command {
	var in app.ChipInput
	cmd := &cobra.Command{
		Use: "catalog [SKILL [PERK]]", Short: "List the perks that can be run, or explain their keys", Args: takes(0, 2),
		Example: "  steer catalog\n  steer catalog pg_ops select",
		RunE: func(cmd *cobra.Command, args []string) error {
			named(&in, args)
			if in.Skill != "" {
				return call(sh, cmd, app.Catalog, in, explainPerks)
			}
			return call(sh, cmd, app.Catalog, in, listPerks)
		},
	}
	cmd.Flags().StringVar(&in.Chip, "chip", "", chipUsage)
	return cmd
}

func summary(perk chip.CatalogPerk) string {
	if perk.Destructive {
		return perk.Summary + " (destructive)"
	}
	return perk.Summary
}

func listPerks(p *page, catalog chip.Catalog) {
	var rows, closed [][]string
	for _, s := range catalog.Skills {
		if !s.Verified {
			closed = append(closed, []string{s.Skill, strings.Join(s.Drift, ", ")})
			continue
		}
		for _, perk := range s.Perks {
			rows = append(rows, []string{s.Skill, perk.ID, summary(perk)})
		}
	}
	p.table(rows)
	p.section("Not verified, so these cannot run:", closed)
	p.block("\n`steer catalog SKILL PERK` explains a perk's keys.\n")
}

func explainPerks(p *page, catalog chip.Catalog) {
	s := catalog.Skills[0]
	p.line("%s, %s, hash %.12s", s.Skill, s.Origin, s.SHA)
	if !s.Verified {
		p.line("It is not verified, so it cannot run: %s", strings.Join(s.Drift, ", "))
	}
	for _, perk := range s.Perks {
		usage := []string{"steer run", s.Skill, perk.ID}
		var rows [][]string
		for _, key := range slices.Concat(perk.Vars.Required, perk.Vars.Optional) {
			in, traits := perk.Inputs[key], []string{"optional"}
			if in.Required {
				usage, traits = append(usage, key+"=…"), nil
			} else if in.Default != "" {
				traits[0] = "default " + string(in.Default)
			}
			if in.Grants != "" && in.Grants != chip.GrantNone {
				traits = append(traits, "grants "+string(in.Grants))
			}
			rows = append(rows, []string{"  " + key, in.Type, cmp.Or(in.Description, "-") + strings.TrimSuffix(" ("+strings.Join(traits, ", ")+")", " ()")})
		}
		p.block("\n")
		p.line("%s", strings.Join(usage, " "))
		p.line("  %s", strings.TrimSpace(summary(perk)+" "+perk.Limits))
		p.table(rows)
		if perk.Output != "" {
			p.line("  Its output is %s.", perk.Output)
		}
	}
}
