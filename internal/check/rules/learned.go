package rules

import (
	"fmt"
	"slices"

	"steersman/internal/constraint"
	"steersman/internal/evidence"
)

// Learned returns a refusal for each learned rule that the change breaks, given what else was found.
func (c Change) Learned(learned []constraint.Rule, found []evidence.Finding) (findings []evidence.Finding) {
	for _, r := range learned {
		if places := c.breaches(r, found); len(places) > 0 {
			findings = append(findings, finding("F21", evidence.Refuse, []any{r.Name, places}, listed(slices.Clone(places)),
				"the change breaks the learned rule %s: %s; instead: %s", r.Name, r.Claim, r.Instead))
		}
	}
	return findings
}

func (c Change) breaches(r constraint.Rule, found []evidence.Finding) (places []string) {
	for _, f := range found {
		if r.Form == constraint.Finding && f.ID == r.Match && f.Action == evidence.Flag {
			places = append(places, f.ID+": "+f.Message)
		}
	}
	var stops func(string) bool
	for _, f := range c {
		if r.StopsPath(f.Path) || r.StopsPath(f.From) {
			places = append(places, f.Path)
		}
		if !r.Reads(f.Path) {
			continue
		}
		if stops == nil {
			stops = r.Lines()
		}
		for _, l := range f.Added {
			if stops(l.Text) {
				places = append(places, fmt.Sprintf("%s:%d: %.200s", f.Path, l.Number, l.Text))
			}
		}
	}
	return places
}
