package cli

import "github.com/spf13/cobra"

func (sh *shell) recalls() []*cobra.Command { return nil }
