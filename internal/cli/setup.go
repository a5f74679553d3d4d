package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"patchbay.dev/patchbay/internal/progress"
)

func (a *app) setupCommands() []*cobra.Command {
	return []*cobra.Command{a.installCommand(), a.joinCommand()}
}

func (a *app) progress() progress.Log { return progress.Log{Out: a.ErrOut} }

// printManifest writes objects as a YAML stream that kubectl can apply.
func printManifest[T any](out io.Writer, objects []T) error {
	for _, object := range objects {
		data, err := yaml.Marshal(object)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(out, "---\n%s", data); err != nil {
			return err
		}
	}
	return nil
}
