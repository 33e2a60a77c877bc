package cli

import (
	"github.com/spf13/cobra"

	"steersman/internal/app"
	"steersman/internal/memory"
	"steersman/internal/text"
)

func (sh *shell) memoryIngest() *cobra.Command {
	var in app.MemoryIngestIn
	cmd := &cobra.Command{
		Use: "ingest FILE", Short: "Store one memory for each line of JSON in FILE (- for standard input), or none", Args: takes(1, 1),
		Long:    "Each line has path and text, and may have actor, time, channel, kind, subject and task.\nIf any line is bad, nothing is stored.",
		Example: `  echo '{"path": "memories/facts/cache.md", "text": "Prices are cached for 90 s."}' | steer memory ingest -`,
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if in.Lines, err = sh.readInput(args[0], memory.MaxIngestBytes); err != nil {
			return err
		}
		return call(sh, cmd, app.MemoryIngest, in, func(p *page, out memory.Ingested) {
			if out.Stored > 0 {
				p.line("stored %s, as rows %d to %d", text.Count(out.Stored, "line"), out.First, out.Last)
			}
			if out.Unchanged > 0 || out.Stored == 0 {
				p.line("the store already had %s", text.Count(out.Unchanged, "line"))
			}
		})
	}
	cmd.Flags().StringVar(&in.Kind, "kind", "", "the `KIND` of a line that gives none")
	cmd.Flags().StringVar(&in.Channel, "channel", "", "the `NAME` of the channel of a line that gives none")
	return actorFlag(cmd, &in.Actor)
}
