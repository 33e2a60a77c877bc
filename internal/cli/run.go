package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"steersman/internal/app"
	"steersman/internal/govern"
	"steersman/internal/govern/client"
)

const taskLedger = "task-ledger.json"

func addressFlags(cmd *cobra.Command, a *app.NodeAddress, usage string) {
	cmd.Flags().StringVar(&a.URL, "url", "", usage)
	cmd.Flags().StringVar(&a.TokenFile, "token-file", "", "the `FILE` with your token ($GOVD_TOKEN_FILE; $GOVD_TOKEN comes first)")
	cmd.Flags().StringVar(&a.AuthKey, "auth-key", "", "sign in with the private Ed25519 key in `FILE`, in place of a token")
	cmd.Flags().StringVar(&a.CA, "ca", "", "also trust the certificates in `FILE`")
}

func (sh *shell) run() *cobra.Command {
	in := app.RunInput{AtCommandLine: true}
	var discover bool
	cmd := &cobra.Command{
		Use: "run SKILL PERK [KEY=VALUE...]", Short: "Claim a perk, run it confined, and print its output", Args: cobra.ArbitraryArgs,
		Long: `Claim a perk, run it confined, and print its output. It needs no server.

"steer catalog" lists the perks and their keys. With no SKILL, the claim is read
from ` + taskLedger + `. A destructive perk needs --approve, and then waits (exit
code 3) until an approver signs the run; the same command then carries it out.`,
		Example: "  steer run fs find_large SEARCH_DIR=. MIN_SIZE=10M\n" +
			"  steer run sqlite exec DB_FILE=app.db SQL_FILE=fix.sql --approve exec\n  steer run sys stat --url https://node.example.com:5773",
	}
	addressFlags(cmd, &in.NodeAddress, "claim on the node at `URL` ($GOVD_URL)")
	f := cmd.Flags()
	f.StringArrayVar(&in.Approve, "approve", nil, "confirm that you mean this destructive `PERK`")
	f.StringVar(&in.Task, "ledger", "", "read the claim and its values from this task-ledger `FILE`")
	f.StringVarP(&in.RecordStore, "out", "o", "", "put the outputs in `DIR` (default: a new folder of steer's)")
	f.StringVar(&in.Chip, "chip", "", "use the chip in `DIR`, and not the built-in one")
	f.StringVar(&in.Chip, "registry", "", "the same as --chip `DIR`")
	f.BoolVar(&in.Delegated, "delegated", false, "refuse to run a step here, if the node is cooperative")
	f.BoolVar(&in.FetchOnly, "fetch-only", false, "stop at the verdict")
	f.BoolVar(&discover, "discover", false, "compare your chip with the node's, and claim nothing")
	f.StringVar(&in.Attestation, "attestation", "", "send the ACL attestation in `FILE` with each step")
	f.StringVar(&in.ProofKey, "proof-key", "", "prove each step with the private key in `FILE`")
	f.StringVar(&in.Cargo, "cargo", "", "ask for the node's cargo folder, `ro` or rw")
	f.StringVar(&in.Traceparent, "traceparent", "", "the W3C `TRACE` that the run belongs to")
	f.BoolVar(&in.Unconfined, "unconfined", false, "run with no sandbox, and say so in the signed result")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if discover {
			return call(sh, cmd, app.Discover, in.RunMeans, showComparison)
		}
		if err := parseClaim(&in.Request, args); err != nil {
			return err
		}
		if in.Skill == "" && in.Task == "" {
			if _, err := os.Stat(sh.path(taskLedger)); err != nil {
				return fmt.Errorf("name a skill and a perk, since there is no %s here", taskLedger)
			}
			in.Task = taskLedger
		}
		return call(sh, cmd, app.Run, in, showReport)
	}
	cmd.AddCommand(sh.tenantFlags(sh.runShow()), sh.tenantFlags(sh.runVerify()))
	return sh.nodeStoreFlag(cmd)
}

// parseClaim reads [SKILL PERK | SKILL/PERK] [KEY=VALUE...].
func parseClaim(q *client.Request, args []string) error {
	var names []string
	q.Values = map[string]string{}
	for _, arg := range args {
		key, value, pair := strings.Cut(arg, "=")
		if _, twice := q.Values[key]; pair && twice {
			return fmt.Errorf("%s is given twice", key)
		} else if pair {
			q.Values[key] = value
		} else {
			names = append(names, arg)
		}
	}
	if len(names) == 1 {
		names = strings.Split(names[0], "/")
	}
	if len(names) == 2 {
		q.Skill, q.Perk = names[0], names[1]
	} else if len(names) > 0 {
		return errors.New("name one skill and one perk, and give each value as KEY=VALUE")
	}
	return nil
}

// showReport prints the run's main output or, where that is not text, what its steps printed.
func showReport(p *page, r *client.Report) {
	remarks := escaping{os.Stderr}
	if r.Plan != nil {
		p.line("run %s is allowed, as %s: %s", r.Run, r.Mode, strings.Join(r.Plan.Sequence, ", "))
		return
	}
	for _, step := range r.Results {
		if fmt.Fprint(remarks, step.Stderr); r.Output == nil {
			p.block(step.Stdout)
		} else if step.Status != "ok" || *r.Output == "" {
			fmt.Fprint(remarks, step.Stdout)
		}
	}
	if r.Output != nil {
		p.block(strings.ReplaceAll(*r.Output, "\r\n", "\n"))
	}
	if len(r.Results) == 0 || r.Results[0].Exit == nil {
		return
	}
	last := r.Results[len(r.Results)-1]
	said := fmt.Sprintf("steer: run %s: %s, signed by exod", r.Run, last.Status)
	if r.RunMode == govern.Cooperative {
		said = fmt.Sprintf("steer: run %s: %s, self-reported", r.Run, last.Status)
	}
	if last.Sandbox == "unconfined" {
		said += ", unconfined"
	}
	if len(r.Files) > 0 {
		said += fmt.Sprintf("; %s in %s", strings.Join(r.Files[:min(len(r.Files), 5)], ", "), r.RecordStore)
	}
	fmt.Fprintln(remarks, said)
}

func showComparison(p *page, c *client.Comparison) {
	var rows [][]string
	for _, s := range c.Skills {
		rows = append(rows, []string{s.Skill, s.Status})
	}
	for _, id := range c.MissingLocal {
		rows = append(rows, []string{id, "only on the node"})
	}
	p.table(rows)
}

func (sh *shell) runShow() *cobra.Command {
	cmd := &cobra.Command{Use: "show RUN", Short: "Show a run's record; with --json, the form that verify reads", Args: takes(1, 1)}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return call(sh, cmd, app.RunShow, app.ID{ID: args[0]}, func(p *page, r *govern.Run) {
			p.line("%s  %s claimed %s/%s with %s: %s", r.Time, r.Principal, r.Skill, r.Perk, cmp.Or(strings.Join(r.Keys, ", "), "no keys"), r.Decision)
			for _, problem := range r.Problems {
				p.line("  %s", problem)
			}
			for _, e := range r.Events {
				if e.Verdict != nil {
					s, _ := e.Verdict.Read() // `run verify` judges it
					e.Status, e.Authority = string(s.Decision), s.Approver
				}
				if e.Step != "" {
					e.Step = "step " + e.Step
				}
				p.line("%s  %s", e.Time, strings.Join(strings.Fields(strings.Join([]string{e.Step, e.Type, e.Status, e.Authority, e.Reason}, " ")), " "))
			}
			for _, step := range r.Progress().Steps {
				if step.State == govern.Granted {
					p.line("Step %d has no result: it is still running, or nobody knows how it ended.", step.N)
				}
			}
		})
	}
	return cmd
}

func (sh *shell) runVerify() *cobra.Command {
	var in app.RunVerifyInput
	cmd := &cobra.Command{Use: "verify RUN|FILE", Short: "Check a run's signatures, with no node", Args: takes(1, 1)}
	cmd.Flags().StringVar(&in.KeyID, "key", "", "trust the exod key with this `ID`, and not this machine's")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		in.ID = args[0]
		return call(sh, cmd, app.RunVerify, in, func(p *page, v app.RunVerified) {
			for _, line := range v.Found {
				p.line("%s", line)
			}
			p.line("Run %s is verified.", v.Run)
		})
	}
	return cmd
}
