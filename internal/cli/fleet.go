package cli

import (
	"os"

	"github.com/spf13/cobra"

	"steersman/internal/app"
	"steersman/internal/fleet"
	"steersman/internal/text"
)

func (sh *shell) fleet() *cobra.Command {
	var in app.FleetInput
	nodes := &cobra.Command{Use: "nodes", Aliases: []string{"status"}, Short: "List the nodes and their health", Args: takes(0, 0)}
	nodes.RunE = func(cmd *cobra.Command, _ []string) error { return call(sh, cmd, app.Fleet, in, showNodes) }

	find := &cobra.Command{Use: "find SKILL", Short: "Print the address of a healthy node that has a skill", Args: takes(1, 1)}
	find.Flags().StringVar(&in.Query.Tier, "tier", "", "only a node of at least this `TIER` of trust")
	find.Flags().StringVar((*string)(&in.Query.FleetTier), "fleet-tier", "", "only a node of this fleet `TIER`")
	find.Flags().BoolVar(&in.Query.All, "all", false, "print every such node")
	find.RunE = func(cmd *cobra.Command, args []string) error {
		in.Query.Skill = args[0]
		return call(sh, cmd, app.Fleet, in, func(p *page, found app.FleetNodes) {
			for _, node := range found.Nodes {
				p.line("%s", node.URL)
			}
		})
	}
	for _, cmd := range []*cobra.Command{nodes, find} {
		addressFlags(cmd, &in.NodeAddress, "ask the fleet plane at `URL` ($FLEETD_URL), and not this store's roster")
		cmd.Flags().StringVar(&in.Roster, "roster", os.Getenv("FLEETD_FLEET"), "a JSON `FILE` of more peers")
	}

	var peer fleet.Peer
	add := &cobra.Command{Use: "add NAME URL", Short: "Put a node, by govd's address, on the roster", Args: takes(2, 2)}
	add.Flags().StringVar(&peer.Tier, "tier", "", "its `TIER` of trust: core, verified or community")
	add.Flags().StringVar((*string)(&peer.FleetTier), "fleet-tier", "", "its fleet `TIER` (default: what it says)")
	add.Flags().StringVar(&peer.Role, "role", "", "its `ROLE`, for people to read")
	add.RunE = func(cmd *cobra.Command, args []string) error {
		peer.Name, peer.URL = args[0], args[1]
		return call(sh, cmd, app.FleetAdd, peer, func(p *page, peer fleet.Peer) { p.line("%s is on the roster.", peer.Name) })
	}

	remove := &cobra.Command{Use: "remove NAME", Short: "Take a node off the roster; a child is stopped", Args: takes(1, 1)}
	remove.RunE = func(cmd *cobra.Command, args []string) error {
		return call(sh, cmd, app.FleetRemove, app.ID{ID: args[0]}, func(p *page, name app.ID) { p.line("%s is off the roster.", name.ID) })
	}
	return sh.nodeStoreFlag(group("fleet", "Find the node to use", nodes, find, sh.tenantFlags(add), sh.tenantFlags(remove)))
}

func showNodes(p *page, found app.FleetNodes) {
	var rows [][]string
	for _, n := range found.Nodes {
		state := "down"
		if n.Healthy {
			state = "up, " + string(n.ExecMode) + ", " + text.Count(len(n.Skills), "skill")
		}
		rows = append(rows, []string{n.Name, n.URL, string(n.FleetTier), state})
	}
	if p.table(rows); len(rows) == 0 {
		p.line("The roster is empty. `steer fleet add NAME URL` adds a node, and --url asks a running one.")
	}
}
