package derive

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"patchbay.dev/patchbay/api/v1alpha1"
)

// Outbox is what one Service puts in one federation's outbox.
type Outbox struct {
	Definitions []*v1alpha1.PublishedService
	Slices      []*discoveryv1.EndpointSlice
}

// Names are the entries that the outbox's digest should have for the Service.
func (o Outbox) Names() []Name {
	names := make([]Name, 0, len(o.Definitions)+len(o.Slices))
	for _, definition := range o.Definitions {
		names = append(names, DefinitionName(definition.Name))
	}
	for _, slice := range o.Slices {
		names = append(names, SliceName(slice.Name))
	}
	return names
}

func publish(in Inputs, share *Share, outboxes map[string]Outbox) {
	for _, name := range share.Federations {
		federation, namespace := in.federation(name), v1alpha1.OutboxNamespace(name)
		published := &v1alpha1.PublishedService{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: PublishedName(in.Key, share.Definition.Mode)},
			Spec:       *share.Definition,
		}
		PublishedOwner(in.Key).Mark(published)
		outbox := outboxes[name]
		outbox.Definitions = append(outbox.Definitions, published)
		if share.Definition.Mode == v1alpha1.ModeExport || hasGlobalEndpoints(federation) {
			for _, slice := range reachable(in, share, federation) {
				outbox.Slices = append(outbox.Slices, outboxSlice(in, published, slice))
				// A load balancer's family need not be its Service's.
				if family := corev1.IPFamily(slice.AddressType); !published.Spec.Headless && len(slice.Endpoints) > 0 &&
					!slices.Contains(published.Spec.IPFamilies, family) && !slices.Contains(share.Slices, slice) {
					published.Spec.IPFamilies = append(slices.Clone(published.Spec.IPFamilies), family)
				}
			}
		}
		outboxes[name] = outbox
	}
}

func outboxSlice(in Inputs, published *v1alpha1.PublishedService, slice *Slice) *discoveryv1.EndpointSlice {
	object := &discoveryv1.EndpointSlice{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: published.Namespace, Name: slice.Origin,
			Labels: map[string]string{
				// The first keeps kube-proxy from watching the slice. Without the
				// second, CoreDNS would fail reverse lookups of its Pods.
				corev1.IsHeadlessService:     "",
				discoveryv1.LabelServiceName: published.Name,
				v1alpha1.LabelSourceCluster:  in.Cluster,
			},
			Annotations: map[string]string{
				v1alpha1.AnnotationSourceNamespace: in.Key.Namespace,
				v1alpha1.AnnotationSourceName:      in.Key.Name,
				v1alpha1.AnnotationMode:            string(slice.Mode),
				v1alpha1.AnnotationPortMap:         portMap(slice.Ports),
			},
		},
		AddressType: slice.AddressType,
		Endpoints:   portable(slice.Endpoints),
	}
	for _, port := range slice.Ports {
		object.Ports = append(object.Ports, discoveryv1.EndpointPort{Name: &port.Name, Protocol: &port.Protocol, Port: &port.Port})
	}
	PublishedOwner(in.Key).Mark(object)
	return object
}
