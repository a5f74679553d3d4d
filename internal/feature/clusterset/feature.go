// Package clusterset shares Services between clusters, as exports and as global Services.
package clusterset

import (
	"patchbay.dev/patchbay/internal/feature"
	"patchbay.dev/patchbay/internal/feature/clusterset/controller"
	"patchbay.dev/patchbay/internal/feature/clusterset/inputs"
)

// Feature is the feature's descriptor.
var Feature = feature.Feature{
	Name:            "clusterset",
	Kinds:           inputs.Kinds,
	ControllerKinds: inputs.ControllerKinds,
	Register:        controller.Register,
}
