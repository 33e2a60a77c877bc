package cli

import (
	"github.com/spf13/cobra"

	"steersman/internal/app"
	"steersman/internal/ledger"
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
			if out.Unchanged > 0 {
				p.line("the store already had %s", text.Count(out.Unchanged, "line"))
			} else if out.Stored == 0 {
				p.line("the file is empty, so nothing was stored")
			}
		})
	}
	cmd.Flags().StringVar(&in.Kind, "kind", "", "the `KIND` of a line that gives none")
	cmd.Flags().StringVar(&in.Channel, "channel", "", "the `NAME` of the channel of a line that gives none")
	return actorFlag(cmd, &in.Actor)
}

func (sh *shell) memoryExport() *cobra.Command {
	cmd := &cobra.Command{Use: "export OUT", Short: "Write the whole store as a zip; the same store gives the same bytes", Args: takes(1, 1)}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return call(sh, cmd, app.MemoryExport, app.MemoryExportIn{Out: args[0]}, func(p *page, out app.Exported) {
			p.line("sha256=%s", out.SHA256)
		})
	}
	return cmd
}

func (sh *shell) memoryImport() *cobra.Command {
	var in app.MemoryImportIn
	cmd := &cobra.Command{
		Use: "import SRC", Short: "Verify another store or its export, and take every version of its memories", Args: takes(1, 1),
		Long: "SRC is a store's folder, a repository that has one, or a zip. If anything is refused, nothing is imported.\nImporting it again takes only what is new.",
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		in.Source = args[0]
		return call(sh, cmd, app.MemoryImport, in, func(p *page, out memory.Imported) { showImported(p, in, out) })
	}
	flags := cmd.Flags()
	flags.StringToStringVar(&in.Filter, "filter", nil, "only memories with this `KEY=VALUE`: kind, actor, sync_class or classification")
	flags.StringVar(&in.OnConflict, "on-conflict", "branch", "the `WAY` to settle a memory that differs here: branch (keep both), skip or overwrite")
	flags.StringToStringVar(&in.Actors, "map-actor", nil, "rename an author, as `THEIRS=OURS`")
	flags.Uint64Var(&in.Since, "since", 0, "only the source's rows after `SEQ`")
	flags.BoolVar(&in.SkipRefused, "skip-refused", false, "leave out, and name, each version that this store refuses")
	flags.BoolVar(&in.DryRun, "dry-run", false, "say what would be imported, and write nothing")
	flags.BoolVar(&in.Verbatim, "verbatim", false, "make an empty store the source's exact copy: every row of any kind, under the same root")
	for _, name := range []string{"filter", "on-conflict", "map-actor", "since", "skip-refused", "dry-run"} {
		cmd.MarkFlagsMutuallyExclusive("verbatim", name)
	}
	return actorFlag(cmd, &in.Actor)
}

func showImported(p *page, in app.MemoryImportIn, out memory.Imported) {
	switch {
	case in.Verbatim:
		p.line("copied %s", text.Count(out.Rows, "row"))
	case in.DryRun:
		p.line("would import %s, in %s", text.Count(out.Versions, "version"), text.Count(out.Rows, "row"))
	default:
		p.line("imported %s, in %s", text.Count(out.Versions, "version"), text.Count(out.Rows, "row"))
	}
	if out.Known > 0 {
		p.line("the store already had %s", text.Count(out.Known, "row"))
	}
	if out.NotKept > 0 {
		p.line("the source did not keep the text of %s", text.Count(out.NotKept, "version"))
	}
	if out.Purged > 0 {
		p.line("nothing is left of what the source erased in %s", text.Count(out.Purged, "purge"))
	}
	for _, remark := range out.Remarks {
		p.line("%s", remark)
	}
}

func (sh *shell) memoryCompact() *cobra.Command {
	var in app.MemoryCompactIn
	cmd := &cobra.Command{Use: "compact", Short: "Compress old months of the log; reads and proofs stay as they are", Args: takes(0, 0)}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return call(sh, cmd, app.MemoryCompact, in, func(p *page, out app.Compaction) {
			for _, m := range out.Months {
				p.line("%s: %d bytes, from %d", m.File, m.After, m.Before)
			}
			if len(out.Months) == 0 {
				p.line("no month that has been over for %s is left to compress", text.Count(int(in.Days), "day"))
			}
		})
	}
	cmd.Flags().Uint16Var(&in.Days, "days", uint16(ledger.ColdAfter.Hours()/24), "only months that have been over for `N` days")
	return cmd
}
