package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"patchbay.dev/patchbay/internal/version"
)

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print this program's version",
		Example: "  patchbay version",
		Args:    cobra.NoArgs,
		Run:     func(*cobra.Command, []string) { fmt.Fprintln(a.Out, "patchbay", version.String()) },
	}
}
