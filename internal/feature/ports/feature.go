// Package ports keeps the ports of PortAttachments on Services that others own.
package ports

import (
	"patchbay.dev/patchbay/internal/feature"
	"patchbay.dev/patchbay/internal/feature/ports/controller"
	"patchbay.dev/patchbay/internal/feature/ports/explain"
	"patchbay.dev/patchbay/internal/feature/ports/inputs"
)

// Feature is the feature's descriptor.
var Feature = feature.Feature{
	Name:     "ports",
	Kinds:    inputs.Kinds,
	Register: controller.Register,
	Status:   explain.Lister,
	Explain:  explain.Explainer,
	Cleanup:  cleanupSteps,
}
