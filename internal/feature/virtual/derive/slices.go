package derive

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/internal/model/names"
	"patchbay.dev/patchbay/internal/model/owned"
)

// Limits on one Service's copy.
const (
	MaxSlices    = 32
	MaxEndpoints = 10000
	// sliceSize is the API's own limit.
	sliceSize = 1000
)

// backendSet packs endpoints into as few slices as their ports allow, so that
// how a tenant splits or repeats its own does not multiply objects on the host.
type backendSet struct {
	groups   map[string]*backendGroup
	refused  map[string]bool
	problems []model.Problem
}

// backendGroup is the endpoints of one family and one set of ports, by address.
type backendGroup struct {
	kind      discoveryv1.AddressType
	ports     []discoveryv1.EndpointPort
	endpoints map[string]discoveryv1.Endpoint
}

func (s *backendSet) group(kind discoveryv1.AddressType, ports []discoveryv1.EndpointPort) *backendGroup {
	ports = slices.SortedFunc(slices.Values(ports), func(a, b discoveryv1.EndpointPort) int {
		return cmp.Compare(ptr.Deref(a.Name, ""), ptr.Deref(b.Name, ""))
	})
	identity := []byte(kind)
	for _, port := range ports {
		identity = fmt.Appendf(identity, " %q/%d/%s/%q", ptr.Deref(port.Name, ""), ptr.Deref(port.Port, 0), ptr.Deref(port.Protocol, ""), ptr.Deref(port.AppProtocol, ""))
	}
	key := string(identity)
	if s.groups == nil {
		s.groups = map[string]*backendGroup{}
	}
	if s.groups[key] == nil {
		s.groups[key] = &backendGroup{kind: kind, ports: ports, endpoints: map[string]discoveryv1.Endpoint{}}
	}
	return s.groups[key]
}

// add keeps the healthiest of an address's entries, whatever their order.
func (g *backendGroup) add(endpoint discoveryv1.Endpoint) {
	if old, ok := g.endpoints[endpoint.Addresses[0]]; !ok || rank(endpoint) > rank(old) {
		g.endpoints[endpoint.Addresses[0]] = endpoint
	}
}

func rank(endpoint discoveryv1.Endpoint) string {
	c := endpoint.Conditions
	return fmt.Sprint(model.Ready(endpoint), ptr.Deref(c.Serving, true), !ptr.Deref(c.Terminating, false),
		c.Ready != nil, c.Serving != nil, c.Terminating != nil, ptr.Deref(endpoint.Hostname, ""))
}

func (s *backendSet) refuse(address string) {
	if s.refused == nil {
		s.refused = map[string]bool{}
	}
	s.refused[address] = true
}

// allOnNodes reports whether every endpoint has a node name.
func (s *backendSet) allOnNodes() bool {
	for _, group := range s.groups {
		for _, endpoint := range group.endpoints {
			if endpoint.NodeName == nil {
				return false
			}
		}
	}
	return true
}

// slices returns a Service's slices, and what was left out of them.
func (s *backendSet) slices(owner owned.Owner, service *corev1.Service) ([]*discoveryv1.EndpointSlice, []model.Problem) {
	problems := s.problems
	if len(s.refused) > 0 {
		problems = append(problems, model.Waiting(v1alpha1.ReasonAddressNotAllowed,
			"the host sends no traffic to %d of its addresses, such as %s: each must be one of this cluster's running Pods on the host (podSelector) or lie in allowedCIDRs",
			len(s.refused), slices.Min(slices.Collect(maps.Keys(s.refused)))))
	}
	var packed []*discoveryv1.EndpointSlice
	room := MaxEndpoints
	for _, key := range slices.Sorted(maps.Keys(s.groups)) {
		group := s.groups[key]
		addresses := slices.Sorted(maps.Keys(group.endpoints))
		for part := 0; len(addresses) > 0; part++ {
			if room == 0 || len(packed) == MaxSlices {
				return packed, append(problems, model.Waiting(v1alpha1.ReasonTooManyBackends,
					"it is over the limit of %d endpoints in %d slices, and the rest get no traffic", MaxEndpoints, MaxSlices))
			}
			slice := newSlice(owner, service, names.Generate(service.Name, owner.String(), service.Name, key, strconv.Itoa(part)))
			slice.AddressType, slice.Ports = group.kind, group.ports
			size := min(len(addresses), sliceSize, room)
			for _, address := range addresses[:size] {
				slice.Endpoints = append(slice.Endpoints, group.endpoints[address])
			}
			packed, addresses, room = append(packed, slice), addresses[size:], room-size
		}
	}
	return packed, problems
}

func newSlice(owner owned.Owner, service *corev1.Service, name string) *discoveryv1.EndpointSlice {
	slice := &discoveryv1.EndpointSlice{ObjectMeta: metav1.ObjectMeta{
		Namespace: service.Namespace, Name: name, Labels: map[string]string{discoveryv1.LabelServiceName: service.Name},
	}}
	if cluster, ok := service.Labels[v1alpha1.LabelVirtualCluster]; ok {
		slice.Labels[v1alpha1.LabelVirtualCluster] = cluster
	}
	if model.Headless(service) {
		slice.Labels[corev1.IsHeadlessService] = ""
	}
	owner.Mark(slice)
	return slice
}
