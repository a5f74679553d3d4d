// Package export derives what this cluster publishes about one Service.
package export

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/clusterset/derive"
	"patchbay.dev/patchbay/internal/feature/clusterset/wire"
	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/internal/model/policy"
)

// Shares are this cluster's own side of a Service in each mode.
type Shares struct{ Export, Global Share }

// Result is what is wanted in the outboxes.
type Result struct {
	Shares
	// Outboxes has what belongs in each federation's outbox.
	Outboxes map[string]wire.Outbox
	// Postponed are the federations that the Service is yet to leave.
	Postponed []Departure
}

// Own returns this cluster's side of a Service, without the work of encoding it. Reach and its problems are left out.
func Own(in derive.Inputs) Shares { return Shares{Export: shareExport(in), Global: shareGlobal(in)} }

// Derive returns what to publish about one namespace and name.
func Derive(in derive.Inputs) Result {
	result := Result{Shares: Own(in), Outboxes: map[string]wire.Outbox{}}
	publish(in, &result.Export, result.Outboxes)
	publish(in, &result.Global, result.Outboxes)
	return result
}

func publish(in derive.Inputs, share *Share, outboxes map[string]wire.Outbox) {
	share.Reach = make(map[string]v1alpha1.Reach, len(share.Federations))
	for _, name := range share.Federations {
		federation := in.Federation(name)
		reach, invalid := reachIn(in, share, federation)
		share.Reach[name] = reach
		published, outbox := wire.EncodeDefinition(name, share.Definition), outboxes[name]
		outbox.Definitions = append(outbox.Definitions, published)
		if share.Definition.Mode == v1alpha1.ModeExport || policy.HasGlobalEndpoints(federation) {
			share.Problems = model.AddOnce(share.Problems, invalid...)
			for _, slice := range slicesToDial(in, share, federation, reach) {
				outbox.Slices = append(outbox.Slices, wire.EncodeSlice(in.Cluster, name, slice))
				// A load balancer's family need not be its Service's.
				if reach != v1alpha1.ReachPods && !published.Spec.Headless && len(slice.Endpoints) > 0 {
					published.Spec.IPFamilies = model.AddOnce(slices.Clone(published.Spec.IPFamilies), corev1.IPFamily(slice.AddressType))
				}
			}
		}
		outboxes[name] = outbox
	}
}
