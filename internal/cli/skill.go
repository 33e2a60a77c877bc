package cli

import "github.com/spf13/cobra"

func (sh *shell) skills() []*cobra.Command { return nil }
