package membership

import (
	"context"
	"fmt"
	"slices"

	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/derive/owned"
)

// stranded lists the Services that have no ready backend here but a peer's,
// among those that come from that peer through the given federations alone.
func (c *Cluster) stranded(ctx context.Context, peer string, federations []string) ([]string, error) {
	var received v1alpha1.ReceivedServiceList
	if err := c.List(ctx, &received); err != nil {
		return nil, fmt.Errorf("listing what was received from %s: %w", peer, err)
	}
	var stranded []string
	byNamespace := map[string]*discoveryv1.EndpointSliceList{}
	for _, record := range received.Items {
		if record.Spec.Cluster != peer || len(without(record.Spec.Federations, federations)) > 0 {
			continue
		}
		list := byNamespace[record.Namespace]
		if list == nil {
			list = &discoveryv1.EndpointSliceList{}
			if err := c.List(ctx, list, client.InNamespace(record.Namespace)); err != nil {
				return nil, fmt.Errorf("listing EndpointSlices: %w", err)
			}
			byNamespace[record.Namespace] = list
		}
		survives := func(slice discoveryv1.EndpointSlice) bool {
			return backs(&slice, record.Spec.Definition) && slice.Labels[v1alpha1.LabelSourceCluster] != peer && hasReady(&slice)
		}
		if slices.ContainsFunc(list.Items, survives) {
			continue
		}
		kind := "ServiceImport"
		if record.Spec.Mode == v1alpha1.ModeGlobal {
			kind = "global Service"
		}
		stranded = append(stranded, fmt.Sprintf("%s/%s (%s)", record.Namespace, record.Spec.Name, kind))
	}
	slices.Sort(stranded)
	return slices.Compact(stranded), nil
}

func backs(slice *discoveryv1.EndpointSlice, service v1alpha1.Definition) bool {
	if service.Mode != v1alpha1.ModeGlobal {
		return owned.Owner{Role: owned.Import, Name: service.Name}.Owns(slice)
	}
	return slice.Labels[discoveryv1.LabelServiceName] == service.Name || owned.Owner{Role: owned.Global, Name: service.Name}.Owns(slice)
}

func hasReady(slice *discoveryv1.EndpointSlice) bool {
	return slices.ContainsFunc(slice.Endpoints, func(endpoint discoveryv1.Endpoint) bool { return ptr.Deref(endpoint.Conditions.Ready, true) })
}
