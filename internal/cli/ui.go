package cli

import "github.com/spf13/cobra"

func (sh *shell) consoles() []*cobra.Command { return nil }
