package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"patchbay.dev/patchbay/internal/inspect"
	"patchbay.dev/patchbay/internal/inspect/check"
	"patchbay.dev/patchbay/internal/inspect/text"
)

func (a *app) checkCommand() *cobra.Command {
	var (
		contexts contextFlags
		skip     []string
	)
	ids := inspect.Each(check.IDs, func(id check.ID) string { return string(id) })
	command := &cobra.Command{
		Use:   "check",
		Short: "Test the installation and the way to each peer",
		Long: `Check tests the CRDs, the controller and its permissions, each peer's address,
certificate and credential, joins, cluster names, Pod ranges and CoreDNS, and looks
for leftovers. Each failure comes with its fix. It changes nothing. Name several
contexts to check what must hold between clusters.

The exit code is 0 if no check failed, whatever the warnings, and 1 otherwise.`,
		Example: `  patchbay check

  # Both ends of a join
  patchbay check --contexts east,west

  # A join that is meant to go one way
  patchbay check --skip one-way`,
		SuggestFor:        []string{"doctor", "verify", "test", "health"},
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	output := addOutputFlag(command, "wide", "json", "yaml")
	a.addContextFlags(command, &contexts)
	command.Flags().StringSliceVar(&skip, "skip", nil, "Leave these checks out of the report and the exit code")
	completeFlag(command, "skip", cobra.FixedCompletions(ids, cobra.ShellCompDirectiveNoFileComp))
	command.RunE = func(command *cobra.Command, _ []string) error {
		var skipped []check.ID
		for _, name := range listFlag(skip) {
			i := slices.Index(ids, strings.ToLower(name))
			if i < 0 {
				return fmt.Errorf("--skip: there is no check %q; the checks are %s", name, strings.Join(ids, ", "))
			}
			skipped = append(skipped, check.IDs[i])
		}
		clusters, _, err := a.connect(contexts)
		if err != nil {
			return err
		}
		if text.Terminal(a.ErrOut) {
			fmt.Fprintf(a.ErrOut, "Checking %s and every peer...\n", inspect.Count(len(clusters), "cluster"))
		}
		report := check.Run(command.Context(), inspect.LoadAll(command.Context(), clusters, ""), skipped)
		if err := command.Context().Err(); err != nil {
			return err
		}
		if err := writeReport(a.Out, output, report, text.Printer.Checks); err != nil {
			return err
		}
		if report.Health == inspect.HealthFailed {
			return exitCode(1)
		}
		return nil
	}
	return command
}
