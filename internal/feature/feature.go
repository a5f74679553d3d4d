// Package feature defines the descriptor by which the manager and the CLI know a feature.
// Package all has the one list of descriptors.
package feature

import (
	"context"
	"slices"

	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/kube/settings"
)

// Feature describes one feature.
type Feature struct {
	// Name is the value of the feature label in metrics.
	Name string

	// Kinds are what the feature's Gather reads. The controller caches them, and the CLI's snapshots hold them.
	Kinds []kube.Kind
	// ControllerKinds, if set, returns more kinds for the controller to cache. A snapshot does not hold them by default.
	ControllerKinds func(settings.Settings) []kube.Kind

	// Register adds the feature's controllers to the manager.
	Register func(ctx context.Context, env Env) error
}

// CachedKinds are all that the feature's controllers may read from the cache.
func (f Feature) CachedKinds(s settings.Settings) []kube.Kind {
	if f.ControllerKinds == nil {
		return f.Kinds
	}
	return slices.Concat(f.Kinds, f.ControllerKinds(s))
}
