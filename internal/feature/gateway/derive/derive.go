// Package derive has the gateway's pure parts: whom it trusts, which certificates it needs, what a peer may ask for, and the
// GatewayState. What a Service needs of the gateway is derived with the rest of its import, in feature/clusterset.
package derive

import "patchbay.dev/patchbay/internal/model/owned"

// Owner owns the GatewayState, and the Secrets with leaves.
var Owner = owned.Owner{Role: owned.Gateway, Name: "gateway"}
