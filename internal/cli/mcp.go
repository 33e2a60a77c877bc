package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"steersman/internal/fault"
	"steersman/internal/mcp"
)

func (sh *shell) mcp() *cobra.Command {
	return &cobra.Command{
		Use: "mcp", Short: "Offer an agent's operations as MCP tools, on stdin and stdout", Args: takes(0, 0),
		Long: `Offer an agent's operations as tools of the Model Context Protocol, on stdin and
stdout. An agent client starts this; "steer install" tells it how. No tool signs.`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			sh.json = false // stdout is the protocol's
			s, err := sh.session()
			if err != nil {
				return err
			}
			return mcp.Serve(cmd.Context(), mcp.Caller{Dir: s.Dir, Actor: s.Actor})
		},
	}
}

// toolInstead returns the hint for a command that was not allowed to write, if
// a tool does the same. Clients start MCP servers outside their own sandbox.
func toolInstead(cmd *cobra.Command, err error) string {
	denied := errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS)
	// Of git and of helper processes, only the words arrive.
	for _, errno := range []syscall.Errno{syscall.EROFS, syscall.EACCES, syscall.EPERM} {
		denied = denied || strings.Contains(strings.ToLower(err.Error()), errno.Error())
	}
	tool := mcp.ToolFor(strings.TrimPrefix(cmd.CommandPath(), cmd.Root().Name()+" "))
	if !denied || tool == "" || fault.KindOf(err) != fault.Broken {
		return ""
	}
	return fmt.Sprintf("if an agent client's sandbox forbids this, call the tool %q of the MCP server %q, which does the same from outside it", tool, mcp.Name)
}
