package derive

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/internal/model/names"
	"patchbay.dev/patchbay/internal/model/owned"
)

// elsewhere is the hint of an endpoint in no known zone or node. It matches no
// client, but one endpoint without a hint would turn topology off for the Service.
const elsewhere = "elsewhere.patchbay.dev"

// target is the Service behind which shared endpoints are placed.
type target struct {
	owner owned.Owner
	// service is as it is wanted. For a headless import it is never created.
	service *corev1.Service
	// live is the generated Service as it stands, if it does.
	live *corev1.Service
	// global tells a global Service from an import's; generated tells Patchbay's from a user's.
	global, generated bool
}

func (t target) headless() bool { return model.Headless(t.service) }

func (t target) nodeLocal() bool {
	return !t.headless() && ptr.Deref(t.service.Spec.InternalTrafficPolicy, "") == corev1.ServiceInternalTrafficPolicyLocal
}

func (t target) problems() []model.Problem {
	if !t.nodeLocal() {
		return nil
	}
	return problem(model.Stalled(v1alpha1.ReasonLocalTrafficPolicy,
		"with internalTrafficPolicy: Local, clients reach only Pods on their own node and never another cluster's; set it to Cluster"))
}

// accepts reports whether the Service has a slice's IP family. A headless one keeps every endpoint.
func (t target) accepts(slice *Slice) bool {
	return t.headless() || slices.Contains(t.service.Spec.IPFamilies, corev1.IPFamily(slice.AddressType))
}

// dial returns the number at which a slice serves one of the Service's ports.
// Ports match by protocol and number. A global Service's also match by name
// where the numbers do not, as they do in Cilium.
func (t target) dial(port corev1.ServicePort, slice *Slice) (int32, bool) {
	byNumber := func(own corev1.ServicePort, p Port) bool {
		return p.Protocol == own.Protocol && p.ServicePort == own.Port
	}
	for _, p := range slice.Ports {
		if byNumber(port, p) {
			return p.Port, true
		}
	}
	for _, p := range slice.Ports {
		if t.global && p.Protocol == port.Protocol && p.Name == port.Name &&
			!slices.ContainsFunc(t.service.Spec.Ports, func(own corev1.ServicePort) bool { return byNumber(own, p) }) {
			return p.Port, true
		}
	}
	return 0, false
}

// endpointPorts names a slice's port after the Service's, since kube-proxy joins
// them by name. While the live Service still has an older name, it gets both.
func (t target) endpointPorts(port corev1.ServicePort, number int32) []discoveryv1.EndpointPort {
	ports := []discoveryv1.EndpointPort{{Name: &port.Name, Protocol: &port.Protocol, AppProtocol: port.AppProtocol, Port: &number}}
	if t.live == nil {
		return ports
	}
	for _, old := range t.live.Spec.Ports {
		if old.Port == port.Port && old.Protocol == port.Protocol &&
			!slices.ContainsFunc(t.service.Spec.Ports, func(p corev1.ServicePort) bool { return p.Name == old.Name }) {
			ports = append(ports, discoveryv1.EndpointPort{Name: &old.Name, Protocol: &port.Protocol, AppProtocol: port.AppProtocol, Port: &number})
		}
	}
	return ports
}

// slice returns the local copy of a shared slice. A withheld copy belongs to no
// Service, and only keeps the endpoints for after a restart. It has a name of
// its own, because proxies do not expect a slice to move between Services.
func (t target) slice(s source, slice *Slice, ports []discoveryv1.EndpointPort, withheld string, zoned bool) *discoveryv1.EndpointSlice {
	name, service := t.owner.Name, t.service.Name
	if withheld != "" {
		service = names.Generate(name+"-withheld", "withheld", name)
	}
	object := &discoveryv1.EndpointSlice{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: t.service.Namespace,
			Name:      names.Generate(name+"-"+s.cluster, t.owner.String(), service, s.cluster, slice.Origin, string(slice.AddressType)),
			Labels:    map[string]string{discoveryv1.LabelServiceName: service, v1alpha1.LabelSourceCluster: s.cluster},
			Annotations: map[string]string{
				v1alpha1.AnnotationOrigin:  slice.Origin,
				v1alpha1.AnnotationPortMap: portMap(slice.Ports),
			},
		},
		AddressType: slice.AddressType,
		Ports:       ports,
		Endpoints:   t.hinted(slice.Endpoints, zoned && withheld == ""),
	}
	if withheld != "" || t.headless() {
		object.Labels[corev1.IsHeadlessService] = ""
	}
	if withheld != "" {
		object.Annotations[v1alpha1.AnnotationWithheld] = withheld
	} else if !t.global {
		object.Labels[mcs.LabelServiceName], object.Labels[mcs.LabelSourceCluster] = name, s.cluster
	}
	t.owner.Mark(object)
	return object
}

// locality says which hints a trafficDistribution calls for.
func locality(distribution string) (zone, node bool) {
	node = distribution == corev1.ServiceTrafficDistributionPreferSameNode
	return node || distribution == corev1.ServiceTrafficDistributionPreferSameZone || distribution == "PreferClose", node
}

func (t target) hintsZones() bool {
	zone, _ := locality(ptr.Deref(t.service.Spec.TrafficDistribution, ""))
	return !t.headless() && (zone || strings.EqualFold(t.service.Annotations[corev1.AnnotationTopologyMode], "auto"))
}

// hinted gives endpoints the hints that this Service's policy calls for, and no others.
func (t target) hinted(endpoints []discoveryv1.Endpoint, zones bool) []discoveryv1.Endpoint {
	_, nodes := locality(ptr.Deref(t.service.Spec.TrafficDistribution, ""))
	nodes = nodes && !t.headless()
	if !zones && !nodes && !slices.ContainsFunc(endpoints, func(e discoveryv1.Endpoint) bool { return e.Hints != nil }) {
		return endpoints
	}
	endpoints = slices.Clone(endpoints)
	for i := range endpoints {
		e := &endpoints[i]
		if e.Hints = nil; zones || nodes {
			e.Hints = &discoveryv1.EndpointHints{}
		}
		if zones {
			zone := ptr.Deref(e.Zone, "")
			if zone == "" || len(validation.IsValidLabelValue(zone)) > 0 {
				zone = elsewhere
			}
			e.Hints.ForZones = []discoveryv1.ForZone{{Name: zone}}
		}
		if nodes {
			e.Hints.ForNodes = []discoveryv1.ForNode{{Name: ptr.Deref(e.NodeName, elsewhere)}}
		}
	}
	return endpoints
}
