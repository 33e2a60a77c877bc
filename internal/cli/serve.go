package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"steersman/internal/app"
	"steersman/internal/fault"
	"steersman/internal/govd"
)

func (sh *shell) nodeStoreFlag(cmd *cobra.Command) *cobra.Command {
	cmd.PersistentFlags().StringVar(&sh.store, "store", "", "keep principals and runs in the store in `DIR`")
	return cmd
}

// databaseChoice is what the flags of an operator's command say of a team's database.
type databaseChoice struct {
	offered     []*cobra.Command // the commands that have those flags
	url, tenant string
}

func (sh *shell) databaseFlag(cmd *cobra.Command) *cobra.Command {
	cmd.PersistentFlags().StringVar(&sh.database.url, "database", "", "use the team's PostgreSQL at `URL`, and no store (default: $STEER_DATABASE_URL)")
	sh.database.offered = append(sh.database.offered, cmd)
	return cmd
}

func (sh *shell) tenantFlags(cmd *cobra.Command) *cobra.Command {
	cmd.PersistentFlags().StringVar(&sh.database.tenant, "tenant", "", "the `NAME` of a tenant in that database (default: $STEER_TENANT)")
	return sh.databaseFlag(cmd)
}

// apply has a session use the database, if the command that runs has named one.
func (d databaseChoice) apply(s *app.Session) error {
	runs := func(cmd *cobra.Command) bool { return cmd.CalledAs() != "" }
	if !slices.ContainsFunc(d.offered, func(cmd *cobra.Command) bool { return runs(cmd) || slices.ContainsFunc(cmd.Commands(), runs) }) {
		return nil
	}
	switch url := cmp.Or(d.url, os.Getenv("STEER_DATABASE_URL")); {
	case d.url != "" && s.Store != "":
		return fault.Input("--database and --store each say where the records are").Next("leave one out")
	case url != "" && s.Store == "":
		s.UseDatabase(url, cmp.Or(d.tenant, os.Getenv("STEER_TENANT")))
	case d.tenant != "":
		return fault.Input("only a database has tenants").Next("add --database URL, or leave --tenant out")
	}
	return nil
}

func (sh *shell) serve() *cobra.Command {
	var in app.NodeInput
	var c govd.Config
	cmd := &cobra.Command{
		Use: "serve", Short: "Govern claims, and run their steps, for callers on the network", Args: takes(0, 0),
		Long: `Govern claims, and run their steps, for callers on the network.

It listens on three ports: govd's, the fleet plane's and exod's, which alone sees
values and outputs. With no principal it is open to everyone on loopback. Once
there is one, every claim needs a token. Off loopback it needs principals and TLS.

With --database it is one of any number of nodes that serve a team's tenants from
PostgreSQL, and every call needs a token.`,
		Example: "  steer serve\n  steer serve --listen 10.0.0.7:5773 --tls-cert node.crt --tls-key node.key\n  steer serve --database postgres://steer@db.example.com/steer",
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVar(&c.Listen, "listen", "127.0.0.1:"+govd.Port, "govd's `ADDR`; port 0 lets the system pick")
	f.StringVar(&c.FleetListen, "fleet-listen", "", "the fleet plane's `ADDR` (default: port 8773 beside 5773, else any)")
	f.StringVar(&c.ExodListen, "exod-listen", "", "exod's `ADDR` (default: port 7773 beside 5773, else any)")
	f.StringVar(&c.CertFile, "tls-cert", "", "serve all three with the certificate in this PEM `FILE`")
	f.StringVar(&c.KeyFile, "tls-key", "", "the `FILE` with its private key")
	f.StringVar(&c.Advertise, "advertise", "", "the `URL` by which callers reach govd")
	f.StringVar(&c.ExodAdvertise, "exod-advertise", "", "the `URL` by which they reach exod, if a proxy stands between")
	f.StringVar(&in.Chip, "chip", "", "serve the chip in `DIR`, and not the built-in one")
	f.StringVar((*string)(&in.Settings.Mode), "mode", "delegated", "who runs steps: `delegated` (exod) or cooperative (the caller)")
	f.BoolVar(&in.Settings.AcceptVarValues, "accept-var-values", false, "take values on govd's own socket, as cyberware's client sends them")
	f.BoolVar(&in.Settings.StrictACL, "acl-strict", false, "reject a principal that has no ACL")
	f.BoolVar(&in.Settings.EnforceAccess, "access-enforce", false, "close each skill that has no access.json")
	f.BoolVar(&in.Settings.EnforceBudget, "budget-enforce", false, "reject a principal that has no credit account")
	f.StringArrayVar(&in.Prices, "price", nil, "`WHAT=CREDITS` for skill/perk, a skill, a namespace or _default; repeatable")
	f.StringVar(&in.IssuerFile, "acl-issuer", "", "verify attestations with the Ed25519 public key in `FILE`")
	f.BoolVar(&in.Settings.NeedAttestation, "require-attestation", false, "refuse a step that comes without one")
	f.StringVar(&in.VaultFile, "vault", "", "a private JSON `FILE` of the credentials that perks list")
	f.StringVar(&in.Cargo, "cargo", "", "the `DIR` that a claim with cargo finds at /cyberware_cargo")
	f.StringArrayVar(&in.Hide, "hide", nil, "close this `PATH` to every step; repeatable")
	f.StringVar(&in.Self.Name, "name", os.Getenv("GOVD_NODE_NAME"), "this node's `NAME` in the fleet (default: the host's)")
	f.StringVar((*string)(&in.Self.FleetTier), "fleet-tier", "mothership", "its `TIER` there: mothership, edge, subagent or a number")
	f.StringVar(&in.Self.Tier, "tier", "", "its `TIER` of trust: core, verified or community")
	f.StringVar(&in.Self.Role, "role", "", "its `ROLE`, for people to read")
	f.StringVar(&in.Roster, "roster", os.Getenv("FLEETD_FLEET"), "a JSON `FILE` of more peers")
	f.StringVar(&in.CA, "ca", "", "also trust the certificates in `FILE`, for peers")
	f.BoolVar(&in.Unconfined, "unconfined", false, "run steps with no sandbox, and say so in each signed result")
	f.StringArrayVar(&in.Checkouts, "checkout", nil, "with --database, run a tenant's automations in its checkout, as `TENANT=DIR`; repeatable")
	f.StringVar(&c.LogFormat, "log-format", "text", "log as `text` or json")
	f.DurationVar(&c.Drain, "drain", 0, "when told to stop, let runs go on for this `TIME` (default: 25s with --database, else none)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		s, err := sh.session()
		if err != nil {
			return err
		}
		for _, path := range []*string{&c.CertFile, &c.KeyFile} {
			if *path != "" {
				*path = sh.path(*path)
			}
		}
		if c.KeyFile != "" {
			in.Hide = append(in.Hide, c.KeyFile)
		}
		served, err := app.OpenNode.Call(cmd.Context(), s, in)
		if err == nil {
			c.MonitorToken, c.Log, c.Cluster = served.MonitorToken, s.Remarks, served.Cluster
			if c.Cluster != nil && !f.Changed("drain") {
				c.Drain = 25 * time.Second
			}
			ctx, stop := context.WithCancel(cmd.Context())
			var ticking sync.WaitGroup
			defer ticking.Wait()
			defer stop()
			if c.Cluster == nil { // a team's members each run `steer ui`
				pages, err := nodeConsole(ctx, s, served)
				if err != nil {
					return errors.Join(err, s.Close())
				}
				c.Console = pages.Beside
				ticking.Go(func() { <-ctx.Done(); pages.Wait() })
			}
			err = govd.Serve(ctx, served.Fleet, c, func(at govd.Addresses) error {
				if c.Cluster == nil {
					ticking.Go(func() { app.KeepTicking(ctx, s, app.TickInput{Confinement: in.Confinement}) })
				}
				return sh.print(at, func(p *page) { showAddresses(p, at, served) })
			})
		}
		return errors.Join(err, s.Close())
	}
	return sh.databaseFlag(sh.nodeStoreFlag(cmd))
}

func showAddresses(p *page, at govd.Addresses, served app.Served) {
	p.table([][]string{{"govd", at.URL, at.Mode + ", " + string(at.ExecMode)}, {"exod", at.ExodURL, "signs as " + at.ExodKeyID}, {"fleet", at.FleetURL}})
	if served.Cluster == nil {
		p.line("The console is at %s/ui/, and opens to the monitor's token.", strings.Replace(at.URL, "://127.0.0.1:", "://localhost:", 1))
	}
	if served.MonitorFile != "" {
		p.line("The monitor's token is in %s.", served.MonitorFile)
	}
	if at.Mode == "local" {
		p.line("Every user of this machine can claim here, until `steer principal add NAME`.")
	}
}
