package model

import "patchbay.dev/patchbay/api/v1alpha1"

// GatewaySettings mirror the chart's values under gateway.
type GatewaySettings struct {
	Enabled bool   `json:"enabled"`
	Address string `json:"address"`
	Service struct {
		Type string `json:"type"`
	} `json:"service"`
}

// DialsOnly reports whether the gateway accepts no peer.
func (s GatewaySettings) DialsOnly() bool { return s.Service.Type == "None" }

// GatewayOff is the problem of a peer that needs the gateway, in a cluster that has none.
func GatewayOff(peer string) Problem {
	return Stalled(v1alpha1.ReasonGatewayOff, "%s is reached through the gateway, which is off here; set gateway.enabled=true", peer)
}

// LinkProblem says why this cluster cannot use a peer's Services through the gateway, or is nil if it can. state may be nil.
func LinkProblem(state *v1alpha1.GatewayState, peer string) *Problem {
	switch link, known := state.Link(peer, v1alpha1.LinkImport); {
	case state == nil:
		return new(GatewayOff(peer))
	case !known:
		return new(Waiting(v1alpha1.ReasonConnecting, "waiting for the gateway's link with %s", peer))
	case !link.Up:
		return new(Waiting(link.Reason, "%s", link.Message))
	}
	return nil
}
