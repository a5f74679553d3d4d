package derive_test

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/clusterset/derive"
	"patchbay.dev/patchbay/internal/feature/clusterset/derive/export"
	"patchbay.dev/patchbay/internal/feature/clusterset/derive/merge"
	"patchbay.dev/patchbay/internal/feature/clusterset/wire"
	"patchbay.dev/patchbay/internal/model"
)

var (
	web   = types.NamespacedName{Namespace: "shop", Name: "web"}
	epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
)

// result is what the outbox and the importer together want for a name.
type result struct {
	published
	imported
}

type (
	published = export.Result
	imported  = merge.Result
)

func deriveAll(in derive.Inputs) result {
	return result{export.Derive(in), merge.Derive(in, export.Own(in))}
}

// cluster is an IPv4 cluster in the default federation that has the namespace and nothing else.
func cluster(name string) derive.Inputs {
	return derive.Inputs{
		Key: web, Cluster: name, Families: []corev1.IPFamily{corev1.IPv4Protocol},
		Federations: []*v1alpha1.Federation{{ObjectMeta: metav1.ObjectMeta{Name: "default"}}},
		Namespace:   &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: web.Namespace}},
	}
}

func tcp(name string, number int32) corev1.ServicePort {
	return corev1.ServicePort{Name: name, Protocol: corev1.ProtocolTCP, Port: number, TargetPort: intstr.FromInt32(8000 + number)}
}

// exporter is a cluster whose export is the given number of seconds younger than the epoch.
func exporter(name string, age int, addresses []string, ports ...corev1.ServicePort) derive.Inputs {
	if len(ports) == 0 {
		ports = []corev1.ServicePort{tcp("http", 80)}
	}
	in := cluster(name)
	meta := metav1.ObjectMeta{
		Namespace: web.Namespace, Name: web.Name, Annotations: map[string]string{},
		CreationTimestamp: metav1.NewTime(epoch.Add(time.Duration(age) * time.Second)),
	}
	in.Service = &corev1.Service{
		ObjectMeta: *meta.DeepCopy(), Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeClusterIP, Ports: ports, IPFamilies: in.Families},
	}
	in.Export = &mcs.ServiceExport{ObjectMeta: meta}
	slice := &discoveryv1.EndpointSlice{ObjectMeta: metav1.ObjectMeta{Name: "web-1"}, AddressType: discoveryv1.AddressTypeIPv4}
	for _, port := range ports {
		slice.Ports = append(slice.Ports, discoveryv1.EndpointPort{
			Name: &port.Name, Protocol: &port.Protocol, Port: &port.TargetPort.IntVal,
		})
	}
	for _, address := range addresses {
		slice.Endpoints = append(slice.Endpoints, discoveryv1.Endpoint{Addresses: []string{address}})
	}
	in.Slices = []*discoveryv1.EndpointSlice{slice}
	return in
}

// offersOf carries a cluster's outboxes across the wire.
func offersOf(in derive.Inputs, state v1alpha1.PeerState) ([]derive.Offer, error) {
	var offers []derive.Offer
	for federation, outbox := range deriveAll(in).Outboxes {
		for _, object := range outbox.Definitions {
			definition, err := wire.DecodeDefinition(in.Cluster, object)
			if err != nil {
				return nil, err
			}
			offer := derive.Offer{Cluster: in.Cluster, Federation: federation, Mode: definition.Mode, State: state, Definition: definition}
			for _, object := range outbox.Slices {
				slice, err := wire.DecodeSlice(in.Cluster, object)
				if err != nil {
					return nil, err
				}
				if slice.Mode == offer.Mode {
					offer.Slices = append(offer.Slices, slice)
				}
			}
			offers = append(offers, offer)
		}
	}
	return offers, nil
}

type testingT interface {
	Helper()
	Fatal(args ...any)
}

// receive adds a peer's offers to a cluster's inputs.
func receive(t testingT, in *derive.Inputs, peer derive.Inputs, state v1alpha1.PeerState) {
	t.Helper()
	offers, err := offersOf(peer, state)
	if err != nil {
		t.Fatal(err)
	}
	in.Offers = append(in.Offers, offers...)
}

// traffic lists where slices lead, as ADDRESS:NAME.
func traffic(list []*discoveryv1.EndpointSlice) []string {
	var found []string
	for _, slice := range list {
		for _, endpoint := range slice.Endpoints {
			for _, port := range slice.Ports {
				if model.Ready(endpoint) {
					found = append(found, fmt.Sprintf("%s:%s", endpoint.Addresses[0], *port.Name))
				}
			}
		}
	}
	slices.Sort(found)
	return found
}

func reasons(problems ...[]model.Problem) []string {
	var found []string
	for _, p := range slices.Concat(problems...) {
		found = append(found, p.Reason)
	}
	return found
}
