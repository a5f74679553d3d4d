// Package apps keeps a Service for each app, and one for each of its versions.
package apps

import (
	"patchbay.dev/patchbay/internal/feature"
	"patchbay.dev/patchbay/internal/feature/apps/controller"
	"patchbay.dev/patchbay/internal/feature/apps/explain"
	"patchbay.dev/patchbay/internal/feature/apps/inputs"
)

// Feature is the feature's descriptor.
var Feature = feature.Feature{
	Name:            "apps",
	Kinds:           inputs.Kinds,
	ControllerKinds: inputs.ControllerKinds,
	Register:        controller.Register,
	Status:          explain.Lister,
	Explain:         explain.Explainer,
	Orphans:         explain.Orphans,
	Cleanup:         cleanupSteps,
}
