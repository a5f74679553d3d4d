// Package gateway joins clusters that have no route between their Pods, through one mutually authenticated port.
//
//   - proxy is the gateway's process, and tunnel its connections with other gateways.
//   - controller signs its certificates, and writes what it reports to the GatewayState.
//
// Sharing reads the GatewayState and writes GatewayPorts. Those, and remote.Pool's way to a peer, are all that the two
// features have in common. The gateway has no names of its own to list or explain: inspect shows its links beside the peers.
package gateway

import (
	"patchbay.dev/patchbay/internal/feature"
	"patchbay.dev/patchbay/internal/feature/gateway/controller"
	"patchbay.dev/patchbay/internal/feature/gateway/inputs"
)

// Feature is the feature's descriptor.
var Feature = feature.Feature{
	Name:            "gateway",
	ControllerKinds: inputs.ControllerKinds,
	Register:        controller.Register,
	Cleanup:         cleanupSteps,
}
