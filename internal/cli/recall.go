package cli

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"steersman/internal/app"
	"steersman/internal/recall"
	"steersman/internal/text"
)

func (sh *shell) recall() *cobra.Command {
	in := recall.Request{Limit: new(int)}
	cmd := &cobra.Command{
		Use: "recall [QUERY]", Short: "Find what this repository has learned, by its words or its meaning",
		Long: "Searches memories, verdict reasons, route-backs, closeouts and learned rules.\n" +
			"Every hit is checked against the chain before it is shown. With filters and no query, it lists the newest.",
		Example: "  steer recall why are prices kept in cents\n" +
			"  steer recall parseHeader --kind route-back --since 30d\n" +
			"  steer recall --summary week",
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		in.Query = strings.Join(args, " ")
		return call(sh, cmd, app.Recall, in, showRecalled)
	}
	flags := cmd.Flags()
	flags.IntVar(in.Limit, "limit", recall.UsualLimit, "show at most `N`, up to 100")
	flags.StringArrayVar(&in.Actors, "actor", nil, "only what was written by this `NAME`; each filter may be repeated")
	flags.StringArrayVar(&in.Channels, "channel", nil, "only the channel of this `NAME`")
	flags.StringSliceVar(&in.Kinds, "kind", nil, "only this `KIND`: "+strings.Join(recall.Kinds, ", "))
	flags.StringArrayVar(&in.Subjects, "subject", nil, "only what is about this `PERSON`")
	flags.StringSliceVar(&in.Tasks, "task", nil, "only the task with this `ID`")
	flags.StringVar((*string)(&in.Since), "since", "", "only from this `TIME` on: a date, a time, or an age such as 7d")
	flags.StringVar((*string)(&in.Until), "until", "", "only up to this `TIME`, which is included")
	flags.StringVar(&in.Tier, "tier", "", "only this `TIER`: hot, warm or cold")
	flags.StringVar(&in.Summary, "summary", "", "summarise by task, subject, channel or week, or one `SCOPE` such as week:2026-W26")
	flags.IntVar(&in.Version, "version", 0, "show version `N` of that scope's summary")
	flags.BoolVar(&in.Prove, "prove", false, "give each hit a proof for steer memory verify-proof")
	flags.BoolVar(&in.Explain, "explain", false, "show what makes up each score")
	sh.storeFlag(flags)
	return cmd
}

func showRecalled(p *page, a recall.Answer) {
	if e := a.Explain; e != nil {
		p.line("searched %d with vectors: %s; terms: %s", e.Searched, e.Vectors, strings.Join(e.Terms, " "))
	}
	for i, hit := range a.Items {
		if i > 0 || a.Explain != nil {
			p.block("\n")
		}
		if hit.Summary == nil {
			showHit(p, "", hit)
			continue
		}
		heading, _, _ := strings.Cut(hit.Snippet, "\n")
		p.line("%s", heading)
		for _, extract := range hit.Summary.Extracts {
			showHit(p, "  ", extract)
		}
	}
	if len(a.Items) == 0 {
		a.Notes = append(a.Notes, "nothing was found")
	}
	for _, note := range a.Notes {
		fmt.Fprintln(os.Stderr, text.Line(note))
	}
}

func showHit(p *page, indent string, hit recall.Hit) {
	p.line("%s%s (%s)", indent, hit.Heading(), hit.Tier)
	p.line("%s  %s", indent, hit.Snippet)
	if hit.Why != nil {
		var shares []string
		for _, name := range slices.Sorted(maps.Keys(hit.Why)) {
			shares = append(shares, fmt.Sprintf("%s %+.2f", name, hit.Why[name]))
		}
		p.line("%s  score %.2f: %s", indent, hit.Score, strings.Join(shares, ", "))
	}
	if hit.Proof != nil {
		proof, _ := json.Marshal(hit.Proof) // plain values cannot fail
		p.line("%s  %s", indent, proof)
	}
}
