package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"patchbay.dev/patchbay/internal/demo"
	"patchbay.dev/patchbay/internal/demo/sandbox"
)

// exitInterrupted is the exit code that shells report for a command ended by Ctrl-C.
const exitInterrupted = exitCode(130)

func (a *app) demoCommand() *cobra.Command {
	options := demo.Options{Out: a.Out, Progress: a.ErrOut}
	command := &cobra.Command{
		Use:   "demo",
		Short: "Tour the features on throwaway local clusters",
		Long: `Demo starts real Kubernetes control planes on loopback, installs Patchbay, joins
the clusters and shows each feature but VPC Lattice. It then prints a kubeconfig
to explore with, and runs until Ctrl-C. It needs no root and no Docker, and never
uses your own clusters. The clusters run no Pods.

It looks for etcd (3.6 or later), kube-apiserver and kube-controller-manager in
the directory that ` + sandbox.EnvPrograms + ` names, on PATH, and under
patchbay/programs in your cache directory. What is missing it fetches into that
cache: from conda-forge if micromamba is present (seconds), else by building it
with Go (minutes). It always builds etcd. The cache is all that it leaves behind.`,
		Example: `  patchbay demo

  # Exit after the tour
  patchbay demo --once`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			options.Binary, err = os.Executable()
			if err != nil {
				return fmt.Errorf("finding this program, to run its controller: %w", err)
			}
			err = demo.Run(command.Context(), options)
			if err != nil && command.Context().Err() != nil {
				return exitInterrupted
			}
			return err
		},
	}
	command.Flags().BoolVar(&options.Once, "once", false, "Exit after the tour")
	return command
}
