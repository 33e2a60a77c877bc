package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"steersman/internal/app"
	"steersman/internal/exod"
	"steersman/internal/govern"
)

func (sh *shell) principal() *cobra.Command {
	list := &cobra.Command{Use: "list", Short: "List the principals and their credits", Args: takes(0, 0)}
	list.RunE = func(cmd *cobra.Command, _ []string) error {
		return call(sh, cmd, app.PrincipalList, app.None{}, showPrincipals)
	}

	var topUp govern.TopUp
	more := &cobra.Command{Use: "topup NAME CREDITS", Aliases: []string{"top-up"}, Short: "Add credits", Args: takes(2, 2)}
	more.Flags().StringVar(&topUp.Ref, "ref", "", "add nothing if a top-up with this `REF` was made before")
	more.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if topUp.Credits, err = govern.ParseAmount(args[1]); err != nil {
			return err
		}
		topUp.Principal = args[0]
		return call(sh, cmd, app.PrincipalTopUp, topUp, func(p *page, t app.ToppedUp) {
			if !t.Added {
				p.line("That ref was used before, so nothing is added.")
			}
			p.line("%s has %s credits.", t.Name, t.Balance)
		})
	}

	revoke := &cobra.Command{Use: "revoke NAME", Short: "End a token, its open runs and its child nodes", Args: takes(1, 1)}
	revoke.RunE = func(cmd *cobra.Command, args []string) error {
		return call(sh, cmd, app.PrincipalRevoke, app.ID{ID: args[0]}, func(p *page, name app.ID) { p.line("%s is revoked.", name.ID) })
	}

	var in app.AttestInput
	attest := &cobra.Command{Use: "attest NAME --issuer-key FILE", Short: "Print an issuer's signed word on a principal's ACL", Args: takes(1, 1)}
	attest.Flags().StringVar(&in.IssuerFile, "issuer-key", "", "the `FILE` with the issuer's private Ed25519 key")
	_ = attest.MarkFlagRequired("issuer-key") // the flag exists
	attest.Flags().StringVar(&in.ProofFile, "proof-pub", "", "demand a proof at each step, by the public key in `FILE`")
	attest.Flags().DurationVar(&in.Lasts, "for", 24*time.Hour, "how long it lasts")
	attest.RunE = func(cmd *cobra.Command, args []string) error {
		in.Name = args[0]
		return call(sh, cmd, app.PrincipalAttest, in, func(p *page, e *exod.Envelope) {
			data, _ := json.Marshal(e) // it holds only text and bytes
			p.line("%s", data)
		})
	}
	return sh.tenantFlags(sh.nodeStoreFlag(group("principal", "Say who may claim on this node, with effect at once", sh.principalAdd(), list, more, revoke, attest)))
}

func (sh *shell) principalAdd() *cobra.Command {
	var in app.PrincipalInput
	cmd := &cobra.Command{
		Use: "add NAME", Short: "Make a principal, and print its token this once", Args: takes(1, 1),
		Long: `Make a principal, and print its token this once.

With no ACL flag it may claim every perk. With none of --read, --write,
--secret-file, --host and --service, its values may open the node's checkout and
what the signed policy grants to the sandbox; with any, only what they name.`,
		Example: "  steer principal add ci --skill fs --perk sqlite/exec --write /srv/data --credits 100 > ci.token",
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.Float64Var(&in.Principal.Rate, "rate", 50, "claims a second; 0 is no limit")
	f.IntVar(&in.Principal.Burst, "burst", 0, "claims at once (default: twice the rate)")
	f.StringVar(&in.Credits, "credits", "", "meter it, starting with `N` credits")
	f.StringVar(&in.Principal.Team, "team", "", "let it log in to the team, with the `ROLE` member or owner")
	f.StringVar(&in.KeyFile, "key", "", "give it no token: it signs in with the private half of the Ed25519 key in `FILE`")
	f.StringVar(&in.Principal.Tier, "tier", "", "its `TIER`, for access.json: core, verified or community")
	f.BoolVar(&in.Principal.LocalDev, "local-dev", false, "exempt it from access.json")
	f.StringVar((*string)(&in.Principal.ExecMode), "mode", "", "its `MODE`, delegated or cooperative, whatever the node's is")
	f.StringSliceVar(&in.ACL.Skills, "skill", nil, "ACL: grant this `SKILL`, NAMESPACE:* or *, but for destructive perks")
	f.StringSliceVar(&in.Perks, "perk", nil, "ACL: grant `SKILL/PERK`, and no perk of that skill that is not so named")
	f.StringVar(&in.Chip, "chip", "", "look those names up in the chip in `DIR`, if the node serves that")
	f.StringVar(&in.ACL.MaxTier, "max-tier", "", "ACL: only perks of at least this `TIER`")
	f.DurationVar(&in.Expires, "expires", 0, "ACL: end the token after this `TIME`, such as 12h")
	f.BoolVar(&in.ACL.Secrets, "vault", false, "ACL: grant perks that take credentials from the vault")
	f.BoolVar(&in.ACL.Params, "params", false, "ACL: let it send var_values, where the node takes them")
	f.StringVar(&in.ACL.Cargo, "cargo", "", "ACL: grant the node's cargo folder, `ro` or rw")
	f.StringArrayVar(&in.Limits.Read, "read", nil, "limit: a `PATH` that its perks may read")
	f.StringArrayVar(&in.Limits.Write, "write", nil, "limit: a `PATH` that they may write")
	f.StringArrayVar(&in.Limits.Secrets, "secret-file", nil, "limit: a secret `FILE`, or a folder of them")
	f.StringSliceVar(&in.Limits.Hosts, "host", nil, "limit: a `HOST`, *.DOMAIN or HOST:PORT that they may reach")
	f.StringSliceVar(&in.Limits.Services, "service", nil, "limit: a `PORT` on the node's loopback, or a Unix socket")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		in.Principal.Name = args[0]
		return call(sh, cmd, app.PrincipalAdd, in, func(p *page, added app.NewPrincipal) {
			if added.Subject != "" {
				p.line("%s signs in as %s, with --auth-key.", added.Name, added.Subject)
				return
			}
			fmt.Fprintf(os.Stderr, "The token of %s is shown this once. Its holder sets GOVD_TOKEN, or passes --token-file.\n", added.Name)
			p.line("%s", added.Token)
		})
	}
	return cmd
}

func showPrincipals(p *page, list app.Principals) {
	if len(list.Principals) == 0 {
		p.line("No principal yet. `steer principal add NAME` makes one.")
		return
	}
	rows := [][]string{{"NAME", "STATE", "TIER", "RATE", "CREDITS", "MAY CLAIM"}}
	for _, one := range list.Principals {
		state, rate, credits, grants := "active", "-", "-", []string{"everything"}
		if problem := one.Standing(time.Now()); problem != nil {
			state = strings.TrimPrefix(problem.ID, "acl_")
		}
		if one.Rate > 0 {
			rate = fmt.Sprintf("%g/s", one.Rate)
		}
		if one.Balance != nil {
			credits = one.Balance.String()
		}
		if one.ACL != nil {
			grants = slices.Clone(one.ACL.Skills)
			for _, skill := range slices.Sorted(maps.Keys(one.ACL.Perks)) {
				grants = append(grants, skill+"/"+strings.Join(one.ACL.Perks[skill], ","))
			}
		}
		rows = append(rows, []string{one.Name, state, cmp.Or(one.Tier, "community"), rate, credits, strings.Join(grants, " ")})
	}
	p.table(rows)
}
