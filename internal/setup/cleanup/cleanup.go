// Package cleanup is how a feature tells uninstall what to remove, with the helpers for doing so.
package cleanup

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/internal/kube/settings"
	"patchbay.dev/patchbay/internal/setup/progress"
)

// Options say how much to remove.
type Options struct {
	// Purge removes all that Patchbay made, and not only the controller.
	Purge bool
	// Exports has a purge delete users' ServiceExports.
	Exports bool
	// MCSCRDs has a purge delete the MCS CRDs, and so every export and import.
	MCSCRDs bool
}

// Cluster is the one that is being cleaned.
type Cluster struct {
	Options
	Client client.Client
	Log    progress.Log
}

// Feature is one feature's part in an uninstall, in the order in which a purge runs. Every field is optional.
// Objects of Patchbay's own kinds need no mention: a purge finds those through the CRDs.
type Feature struct {
	// Stopped removes what would do harm without the Pods that have just been stopped. It runs without a purge too.
	Stopped Step
	// Elsewhere cleans other clusters, once the controller has stopped and while the credentials are still there.
	Elsewhere Step
	// Undo reverts what the controller wrote on objects that stay.
	Undo Finder
	// Generated are the kinds of which the controller makes objects, in the order in which to delete them.
	Generated []client.Object
	// UsersObjects deletes what users made, if the options ask for it.
	UsersObjects Step
	// Warnings are the consequences that the list of steps does not show. They are asked for without a purge too.
	Warnings func(context.Context, Cluster) ([]Section, error)
	// Blockers are the workloads that would break without the feature. An uninstall is refused for them, and so is an
	// install after which Enabled would turn false.
	Blockers func(context.Context, client.Reader) (Section, error)
	Enabled  func(settings.Settings) bool
}

// Blockers returns those of the features that have any.
func Blockers(ctx context.Context, c client.Reader, features []Feature) (sections []Section, err error) {
	for _, f := range features {
		if f.Blockers == nil {
			continue
		}
		section, err := f.Blockers(ctx, c)
		if err != nil {
			return nil, err
		}
		if len(section.Items) > 0 {
			sections = append(sections, section)
		}
	}
	return sections, nil
}

// Finder returns the actions that are needed now. It writes nothing. It is called for the plan and again
// for the run, since the controller goes on working until the step that stops it.
type Finder func(context.Context, Cluster) ([]Action, error)

// Step is some actions under a heading.
type Step struct {
	Title string
	Find  Finder
	// Then, if set, runs after the actions, even if there were none.
	Then func(context.Context, Cluster) error
}

// Action is one change, and its description in the plan.
type Action struct {
	Description string
	Do          func(context.Context) error
}

// Section is a heading and the things that it speaks of.
type Section struct {
	Title string
	Items []string
}

// Perform stops at the first action that fails.
func Perform(ctx context.Context, actions []Action) error {
	for _, action := range actions {
		if err := action.Do(ctx); err != nil {
			return fmt.Errorf("%s: %w", action.Description, err)
		}
	}
	return nil
}
