// Package all has the one list of features.
package all

import (
	"patchbay.dev/patchbay/internal/feature"
	"patchbay.dev/patchbay/internal/feature/apps"
	"patchbay.dev/patchbay/internal/feature/clusterset"
	"patchbay.dev/patchbay/internal/feature/gateway"
	"patchbay.dev/patchbay/internal/feature/lattice"
	"patchbay.dev/patchbay/internal/feature/ports"
	"patchbay.dev/patchbay/internal/feature/virtual"
)

// Features are in the order in which status shows them.
var Features = []feature.Feature{
	clusterset.Feature,
	gateway.Feature,
	virtual.Feature,
	apps.Feature,
	ports.Feature,
	lattice.Feature,
}
