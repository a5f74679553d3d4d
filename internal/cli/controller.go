package cli

import "github.com/spf13/cobra"

func (a *app) controllerCommand() *cobra.Command { return &cobra.Command{Use: "controller"} }
