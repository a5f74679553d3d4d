// Package feature defines the descriptor by which the manager and the CLI know a feature.
// Package all has the one list of descriptors.
package feature

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/internal/inspect"
	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/kube/settings"
	"patchbay.dev/patchbay/internal/setup/cleanup"
)

// Feature describes one feature.
type Feature struct {
	// Name is the value of the feature label in metrics.
	Name string

	// Kinds are what the feature's Gather reads. The controller caches them, and the CLI's snapshots hold them.
	Kinds []kube.Kind
	// ControllerKinds, if set, returns what the controller caches in place of Kinds. A feature that is off returns none.
	ControllerKinds func(settings.Settings) []kube.Kind

	// Register adds the feature's controllers to the manager.
	Register func(ctx context.Context, env Env) error

	// Load, if set, reads more than Kinds into a snapshot.
	Load inspect.LoadFunc
	// Status is the feature's table in status, and its rows on the page. A feature that only serves another has none, and
	// no Kinds or Explain either.
	Status inspect.Lister
	// Explain is its part in explain, and in the shell's completion.
	Explain inspect.Explainer
	// Orphans, if set, finds its leftovers for check.
	Orphans inspect.OrphansFunc

	// Cleanup is its part in uninstall.
	Cleanup cleanup.Feature
}

// CachedKinds are all that the feature's controllers may read from the cache.
func (f Feature) CachedKinds(s settings.Settings) []kube.Kind {
	if f.ControllerKinds == nil {
		return f.Kinds
	}
	return f.ControllerKinds(s)
}

// ForInspection returns what status, explain, check and the page need of the features.
func ForInspection(features []Feature) (parts []inspect.Feature) {
	for _, f := range features {
		if f.Status.Rows != nil {
			parts = append(parts, inspect.Feature{Kinds: f.Kinds, Load: f.Load, Status: f.Status, Explain: f.Explain, Orphans: f.Orphans})
		}
	}
	return parts
}

// ForCleanup returns what uninstall needs of the features.
func ForCleanup(features []Feature) (parts []cleanup.Feature) {
	for _, f := range features {
		parts = append(parts, f.Cleanup)
	}
	return parts
}

// ExplainedKinds returns the kinds whose objects' names explain takes.
func ExplainedKinds(features []Feature) (kinds []client.Object) {
	for _, f := range features {
		kinds = kube.AddKinds(kinds, f.Explain.Kinds...)
	}
	return kinds
}
