package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"steersman/internal/app"
	"steersman/internal/fault"
	"steersman/internal/ledger"
	"steersman/internal/memory"
	"steersman/internal/text"
)

func (sh *shell) memory() *cobra.Command {
	cmd := group("memory", "Keep memories, and read and prove the log that holds them",
		sh.memoryInit(), sh.memoryPut(), sh.memoryView(), sh.memoryMove(), sh.memoryDelete(), sh.memoryList(),
		sh.memoryHistory(), sh.memoryLog(), sh.memoryVerify(), sh.memoryProve(), sh.memoryVerifyProof(),
		sh.memoryConsistency(), sh.memoryPurge(), sh.memoryConsent(), sh.memoryGrant(),
		sh.memoryIngest(), sh.memoryExport(), sh.memoryImport(), sh.memoryCompact())
	sh.storeFlag(cmd.PersistentFlags())
	return cmd
}

func (sh *shell) storeFlag(flags *pflag.FlagSet) {
	flags.StringVar(&sh.store, "store", "", "use the store in `DIR` (default $CYBEROS_STORE, else the repository's)")
}

func actorFlag(cmd *cobra.Command, actor *string) *cobra.Command {
	cmd.Flags().StringVar(actor, "actor", "", "record the row under this `NAME` (default $STEER_ACTOR, else $USER)")
	return cmd
}

func salvageFlag(cmd *cobra.Command, in *app.MemoryReadIn) *cobra.Command {
	cmd.Flags().BoolVar(&in.Salvage, "salvage", false, "read what is still sound in a damaged store")
	return cmd
}

// readInput returns a file, or stdin for "-", cut off one byte past limit.
func (sh *shell) readInput(name string, limit int64) (data []byte, err error) {
	sh.running = true
	file := os.Stdin
	if name != "-" {
		if !filepath.IsAbs(name) {
			name = filepath.Join(sh.dir, name)
		}
		if file, err = os.Open(name); err == nil {
			defer file.Close()
		}
	}
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(file, limit+1))
	}
	if err != nil {
		return nil, fault.Input("%w", err).Next("name a file, or - for standard input")
	}
	return data, nil
}

func (sh *shell) memoryInit() *cobra.Command {
	var in app.MemoryInitIn
	cmd := &cobra.Command{Use: "init", Short: "Make a store, unless there is one", Args: takes(0, 0)}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return call(sh, cmd, app.MemoryInit, in, func(p *page, out app.MemoryStore) {
			if out.Created {
				p.line("made a store at %s", out.Store)
			} else {
				p.line("there is a store at %s, with %s", out.Store, text.Count(int(out.Size), "row"))
			}
		})
	}
	cmd.Flags().BoolVar(&in.Anew, "anew", false, "make one even where a store has gone missing, and record that in its first row")
	return cmd
}

func showSeq(p *page, row ledger.Row) { p.line("seq=%d", row.Seq) }

func (sh *shell) memoryPut() *cobra.Command {
	var in app.MemoryPutIn
	cmd := &cobra.Command{
		Use: "put PATH FILE", Short: "Store FILE (- for standard input) as the memory at PATH", Args: takes(2, 2),
		Example: "  echo 'Prices are cached for 90 s.' | steer memory put memories/facts/cache.md - --kind fact",
	}
	absent := cmd.Flags().Bool("if-absent", false, "write only if there is no live memory at PATH")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if in.Body, err = sh.readInput(args[1], memory.MaxSize); err != nil {
			return err
		}
		if in.Path = args[0]; *absent {
			in.If = memory.Absent
		} else if in.If == "" && cmd.Flags().Changed("if-match") {
			return fault.Input("--if-match was given no hash").Next("give one, or use --if-absent")
		}
		return call(sh, cmd, app.MemoryPut, in, showSeq)
	}
	flags := cmd.Flags()
	flags.StringVar(&in.Kind, "kind", "unknown", "file it as this `KIND`: "+strings.Join(memory.Kinds, ", "))
	flags.StringVar(&in.Subject, "subject", "", "the `PERSON` whom it is about, whose consent must be on record")
	flags.StringVar(&in.Channel, "channel", "", "the conversation or source that it belongs to, by `NAME`")
	flags.StringVar(&in.Task, "task", "", "the `ID` of the task that it belongs to")
	flags.StringVar(&in.Time, "time", "", "the `TIME` at which it happened (default now)")
	flags.StringVar(&in.If, "if-match", "", "write only if the memory's SHA-256 is now `HASH`")
	cmd.MarkFlagsMutuallyExclusive("if-match", "if-absent")
	return actorFlag(cmd, &in.Actor)
}

func (sh *shell) memoryView() *cobra.Command {
	var in app.MemoryViewIn
	cmd := &cobra.Command{Use: "view PATH", Short: "Print a memory, now or as it was", Args: takes(1, 1)}
	at := cmd.Flags().Uint64("at", 0, "as it was once row `SEQ` was written")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if in.Path = args[0]; cmd.Flags().Changed("at") {
			in.At = at
		}
		return call(sh, cmd, app.MemoryView, in, func(p *page, m app.Memory) {
			if !term.IsTerminal(int(os.Stdout.Fd())) {
				p.buf.Write(m.Body)
			} else if len(m.Body) > 0 {
				p.block(strings.TrimSuffix(strings.ReplaceAll(string(m.Body), "\r\n", "\n"), "\n") + "\n")
			}
		})
	}
	return salvageFlag(cmd, &in.MemoryReadIn)
}

func (sh *shell) memoryMove() *cobra.Command {
	var in app.MemoryMoveIn
	cmd := &cobra.Command{Use: "move FROM TO", Short: "Give a memory another path", Args: takes(2, 2)}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		in.From, in.To = args[0], args[1]
		return call(sh, cmd, app.MemoryMove, in, showSeq)
	}
	return actorFlag(cmd, &in.Actor)
}

func (sh *shell) memoryDelete() *cobra.Command {
	var in app.MemoryDeleteIn
	cmd := &cobra.Command{Use: "delete PATH", Short: "Mark a memory as deleted; its versions stay in the store", Args: takes(1, 1)}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		in.Path = args[0]
		return call(sh, cmd, app.MemoryDelete, in, showSeq)
	}
	cmd.Flags().StringVar(&in.Reason, "reason", "", "record this `TEXT` with the deletion")
	return actorFlag(cmd, &in.Actor)
}

func (sh *shell) memoryList() *cobra.Command {
	var in app.MemoryReadIn
	cmd := &cobra.Command{Use: "list [PREFIX]", Short: "List the live memories", Args: takes(0, 1)}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		in.Path = optional(args)
		return call(sh, cmd, app.MemoryList, in, func(p *page, out app.Memories) {
			for _, m := range out.Memories {
				p.line("%s", m.Path)
			}
		})
	}
	return salvageFlag(cmd, &in)
}

func (sh *shell) memoryHistory() *cobra.Command {
	var in app.MemoryReadIn
	cmd := &cobra.Command{Use: "history PATH", Short: "List the rows of one memory, through its moves", Args: takes(1, 1)}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		in.Path = args[0]
		return call(sh, cmd, app.MemoryHistory, in, showLogRows)
	}
	return salvageFlag(cmd, &in)
}

func (sh *shell) memoryLog() *cobra.Command {
	var in app.MemoryLogIn
	cmd := &cobra.Command{Use: "log [PREFIX]", Short: "List the latest rows of the log, of memories and of work alike", Args: takes(0, 1)}
	after := cmd.Flags().Uint64("after", 0, "start after row `SEQ` instead")
	cmd.Flags().Uint64Var(&in.Limit, "limit", 1000, "list at most `N` rows; 0 for all")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if in.Path = optional(args); cmd.Flags().Changed("after") {
			in.After = after
		}
		return call(sh, cmd, app.MemoryLog, in, showLogRows)
	}
	return salvageFlag(cmd, &in.MemoryReadIn)
}

func showLogRows(p *page, out app.LogRows) {
	var rows [][]string
	for _, r := range out.Rows {
		rows = append(rows, logCells(r))
	}
	p.table(rows)
	if out.More {
		fmt.Fprintln(os.Stderr, "there are more rows: see --limit and --after")
	}
}

func logCells(r ledger.Row) []string {
	what := r.Path
	var extra struct{ Reason string }
	switch changes := r.Changes(); {
	case len(changes) > 1:
		what += " -> " + changes[1].Path
	case changes[0].Effect == ledger.Purged:
		what += " (purged)"
	}
	if json.Unmarshal(r.Extra, &extra) == nil && extra.Reason != "" {
		what += fmt.Sprintf(": %.200s", extra.Reason)
	}
	return []string{strconv.FormatUint(r.Seq, 10), time.Unix(0, r.Time).UTC().Format(time.RFC3339), r.Actor, r.Op, what}
}

func (sh *shell) memoryVerify() *cobra.Command {
	cmd := &cobra.Command{Use: "verify", Short: "Check every row, the chain, the tree and the checkpoints", Args: takes(0, 0)}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return call(sh, cmd, app.MemoryVerify, app.None{}, func(p *page, v app.VerifiedLog) {
			if v.OK {
				p.line("ok: %s", text.Count(int(v.Size), "row"))
				p.table([][]string{{"chain tip", v.Chain}, {"root", v.Root}})
			}
			p.diagnoses(v.Findings)
		})
	}
	return cmd
}

func (sh *shell) memoryProve() *cobra.Command {
	cmd := &cobra.Command{Use: "prove SEQ", Short: "Print a proof that a row is in the log", Args: takes(1, 1)}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		seq, err := rowNumber(args[0])
		if err != nil {
			return err
		}
		return call(sh, cmd, app.MemoryProve, app.MemoryProveIn{Seq: seq}, showProof)
	}
	return cmd
}

func rowNumber(arg string) (uint64, error) {
	seq, err := strconv.ParseUint(arg, 10, 63)
	if err != nil {
		return 0, fmt.Errorf("%q is not the number of a row", arg)
	}
	return seq, nil
}

func showProof[Proof any](p *page, proof Proof) {
	document, _ := json.MarshalIndent(proof, "", "  ") // plain values cannot fail
	p.block(string(document) + "\n")
}

func (sh *shell) memoryConsistency() *cobra.Command {
	cmd := &cobra.Command{Use: "consistency OLD [NEW]", Short: "Print a proof that the log, now or at row NEW, only added to its first OLD rows", Args: takes(1, 2)}
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		var in app.MemoryConsistencyIn
		if in.Old, err = rowNumber(args[0]); err == nil && len(args) > 1 {
			in.Size = new(uint64)
			*in.Size, err = rowNumber(args[1])
		}
		if err != nil {
			return err
		}
		return call(sh, cmd, app.MemoryConsistency, in, showProof)
	}
	return cmd
}

func (sh *shell) memoryVerifyProof() *cobra.Command {
	var in app.MemoryVerifyProofIn
	cmd := &cobra.Command{Use: "verify-proof FILE", Short: "Check a proof (- for standard input); no store is needed", Args: takes(1, 1)}
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		const limit = 16 << 20
		if in.Proof, err = sh.readInput(args[0], limit); err != nil {
			return err
		}
		if len(in.Proof) > limit {
			return fault.Input("%s is not a proof: it is larger than 16 MiB", args[0])
		}
		return call(sh, cmd, app.MemoryVerifyProof, in, func(p *page, out app.ProvenRow) {
			if out.OldRoot != "" {
				p.line("ok: the %s under root %s", text.Count(int(out.Size), "row"), out.Root)
				p.line("start with the %s under root %s", text.Count(int(out.OldSize), "row"), out.OldRoot)
			} else {
				p.line("ok: this row is among the %s under root %s", text.Count(int(out.Size), "row"), out.Root)
				p.table([][]string{logCells(out.Row)})
			}
			switch out.Against {
			case "store":
				p.line("That root is this store's.")
			case "nothing":
				p.line("Nothing here vouches for that root: give one that you trust with --root.")
			}
		})
	}
	cmd.Flags().StringVar(&in.Root, "root", "", "the `HASH` that the proof must lead to, or that a consistency proof starts from (default: a root of the store, if there is one)")
	return cmd
}
