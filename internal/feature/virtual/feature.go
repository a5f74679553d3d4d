// Package virtual connects tenant clusters' Services to their host.
package virtual

import (
	"patchbay.dev/patchbay/internal/feature"
	"patchbay.dev/patchbay/internal/feature/virtual/controller"
	"patchbay.dev/patchbay/internal/feature/virtual/explain"
	"patchbay.dev/patchbay/internal/feature/virtual/inputs"
)

// Feature is the feature's descriptor.
var Feature = feature.Feature{
	Name:     "virtual",
	Kinds:    inputs.Kinds,
	Register: controller.Register,
	Status:   explain.Lister,
	Explain:  explain.Explainer,
	Orphans:  explain.Orphans,
	Cleanup:  cleanupSteps,
}
