package cli

import "github.com/spf13/cobra"

func (sh *shell) routines() []*cobra.Command { return []*cobra.Command{sh.learn()} }
