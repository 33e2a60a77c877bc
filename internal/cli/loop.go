package cli

import "github.com/spf13/cobra"

func (sh *shell) loops() []*cobra.Command { return nil }
