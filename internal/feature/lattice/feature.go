// Package lattice keeps Amazon VPC Lattice target groups equal to Services' endpoints.
package lattice

import (
	"patchbay.dev/patchbay/internal/feature"
	"patchbay.dev/patchbay/internal/feature/lattice/controller"
	"patchbay.dev/patchbay/internal/feature/lattice/explain"
	"patchbay.dev/patchbay/internal/feature/lattice/inputs"
)

// Feature is the feature's descriptor.
var Feature = feature.Feature{
	Name:            "lattice",
	Kinds:           inputs.Kinds,
	ControllerKinds: inputs.ControllerKinds,
	Register:        controller.Register,
	Status:          explain.Lister,
	Explain:         explain.Explainer,
	Cleanup:         cleanupSteps,
}
