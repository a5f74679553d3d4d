package membership

import (
	"context"
	"fmt"
	"slices"

	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/internal/model/owned"
)

// strandedServices lists the Services that would have no ready backend in this cluster if it left peer in the given
// federations. It skips Services that peer also shares through another federation.
func (c *Cluster) strandedServices(ctx context.Context, peer string, federations []string) ([]string, error) {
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
		definedElsewhere := slices.ContainsFunc(received.Items, func(other v1alpha1.ReceivedService) bool {
			return other.Namespace == record.Namespace && other.Spec.Name == record.Spec.Name &&
				other.Spec.Mode == record.Spec.Mode && other.Spec.Cluster != peer && !other.Spec.EndpointsOnly
		})
		if line := describeIfStranded(record.Spec.Definition, list.Items, definedElsewhere); line != "" {
			stranded = append(stranded, line)
		}
	}
	slices.Sort(stranded)
	return slices.Compact(stranded), nil
}

// describeIfStranded describes a Service if it has no ready backend outside the cluster that published this
// definition. Otherwise it returns "".
func describeIfStranded(service v1alpha1.Definition, all []discoveryv1.EndpointSlice, definedElsewhere bool) string {
	var caveat string
	for _, slice := range all {
		switch {
		case !isSliceOf(&slice, service) || slice.Labels[v1alpha1.LabelSourceCluster] == service.Cluster ||
			model.CountReady(slice.Endpoints) == 0:
		case slice.Labels[v1alpha1.LabelDelegate] == "true" && !definedElsewhere:
			// These Pods are selected by a delegate Service, which is deleted when no peer defines it any more.
		case slice.Annotations[v1alpha1.AnnotationWithheld] == "Preference":
			caveat = ", unless " + v1alpha1.AnnotationPrefer + " allows another cluster"
		default:
			return ""
		}
	}
	kind := "ServiceImport"
	if service.Mode == v1alpha1.ModeGlobal {
		kind = "global Service"
	}
	return fmt.Sprintf("%s/%s (%s)%s", service.Namespace, service.Name, kind, caveat)
}

func isSliceOf(slice *discoveryv1.EndpointSlice, service v1alpha1.Definition) bool {
	if service.Mode != v1alpha1.ModeGlobal {
		return owned.Owner{Role: owned.Import, Name: service.Name}.Owns(slice)
	}
	return slice.Labels[discoveryv1.LabelServiceName] == service.Name ||
		owned.Owner{Role: owned.Global, Name: service.Name}.Owns(slice)
}
