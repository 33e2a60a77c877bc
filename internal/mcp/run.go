package mcp

import (
	"cmp"
	"strings"

	"steersman/internal/app"
	"steersman/internal/fault"
	"steersman/internal/govern/client"
)

type runInput struct {
	Skill   string   `json:"skill,omitempty" jsonschema:"leave out to list the perks"`
	Perk    string   `json:"perk,omitempty"`
	Vars    []string `json:"vars,omitempty" jsonschema:"each as KEY=VALUE; never a secret, only the path of its file"`
	Approve bool     `json:"approve,omitempty" jsonschema:"put a destructive perk before a human; once they have signed, call again"`
}

func runPerk(c *call, in runInput) error {
	if in.Skill == "" || in.Perk == "" {
		return listPerks(c)
	}
	q := client.Request{Skill: in.Skill, Perk: in.Perk, Values: map[string]string{}}
	for _, pair := range in.Vars {
		key, value, ok := strings.Cut(pair, "=")
		if !ok {
			return fault.Input("give each of vars as KEY=VALUE")
		}
		q.Values[key] = value
	}
	if in.Approve {
		q.Approve = []string{in.Perk}
	}
	return use(c, app.Run, app.RunInput{Request: q}, func(c *call, r *client.Report) {
		for _, step := range r.Results {
			if step.Exit != nil {
				c.block(step.Stdout + step.Stderr)
			}
		}
		if r.Output != nil {
			c.block(cmp.Or(*r.Output, "(the output is empty)"))
		}
		if len(r.Files) > 0 {
			c.Line("The outputs of run %s are in %s.", r.Run, r.RecordStore)
		}
	})
}

func listPerks(c *call) error {
	own, err := c.session.Chip(c.ctx, "")
	if err != nil {
		return err
	}
	for _, s := range own.Catalog().Skills {
		for _, p := range s.Perks {
			keys := p.Vars.Required
			for _, key := range p.Vars.Optional {
				keys = append(keys, "["+key+"]")
			}
			if p.Destructive {
				keys = append(keys, "(destructive)")
			}
			if s.Verified {
				c.Line("%s %s %s: %s", s.Skill, p.ID, strings.Join(keys, " "), p.Summary)
			}
		}
	}
	return nil
}
