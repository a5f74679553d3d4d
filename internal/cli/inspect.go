package cli

import "github.com/spf13/cobra"

func (a *app) inspectCommands() []*cobra.Command { return nil }
