package sandbox

import (
	"context"

	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ReadyAddresses returns, sorted, the addresses to which kube-proxy would send a Service's traffic.
func (c *Cluster) ReadyAddresses(ctx context.Context, namespace, service string) ([]string, error) {
	var slices discoveryv1.EndpointSliceList
	err := c.List(ctx, &slices, client.InNamespace(namespace), client.MatchingLabels{discoveryv1.LabelServiceName: service})
	if err != nil {
		return nil, err
	}
	addresses := sets.New[string]()
	for _, slice := range slices.Items {
		for _, endpoint := range slice.Endpoints {
			if ptr.Deref(endpoint.Conditions.Ready, true) {
				addresses.Insert(endpoint.Addresses[0])
			}
		}
	}
	return sets.List(addresses), nil
}
