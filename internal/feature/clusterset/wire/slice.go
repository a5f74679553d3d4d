package derive

import (
	"cmp"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/internal/model/names"
)

// Slice is some of one cluster's endpoints for a Service. It can be placed
// without its Service's definition, since the two travel apart.
type Slice struct {
	Service types.NamespacedName
	Mode    v1alpha1.Mode
	// Origin is the slice's name in its cluster's outboxes.
	Origin      string
	AddressType discoveryv1.AddressType
	Ports       []Port
	// Endpoints may share memory with a cache.
	Endpoints []discoveryv1.Endpoint
}

// Port is one entry of the port-map annotation.
type Port struct {
	// Name, Protocol and ServicePort are those of the source Service's port.
	Name        string          `json:"name,omitempty"`
	Protocol    corev1.Protocol `json:"protocol"`
	ServicePort int32           `json:"servicePort"`
	// Port is the number to dial on the endpoints.
	Port int32 `json:"port"`
}

func newSlice(definition *v1alpha1.Definition, source string, addressType discoveryv1.AddressType) *Slice {
	key := types.NamespacedName{Namespace: definition.Namespace, Name: definition.Name}
	return &Slice{
		Service: key, Mode: definition.Mode, AddressType: addressType,
		Origin: names.Generate(key.Namespace+"-"+key.Name, "slice", key.Namespace, key.Name, string(definition.Mode), source, string(addressType)),
	}
}

func portTo(port v1alpha1.DefinitionPort, number int32) Port {
	return Port{Name: port.Name, Protocol: port.Protocol, ServicePort: port.Port, Port: number}
}

func portMap(ports []Port) string {
	if len(ports) == 0 {
		return "[]"
	}
	encoded, _ := json.Marshal(ports) // strings and numbers cannot fail
	return string(encoded)
}

func sortSlices(list []*Slice) {
	slices.SortFunc(list, func(a, b *Slice) int { return cmp.Compare(a.Origin, b.Origin) })
}

// portable strips what means nothing in another cluster: node names, target references and hints.
func portable(endpoints []discoveryv1.Endpoint) []discoveryv1.Endpoint {
	bound := func(e discoveryv1.Endpoint) bool {
		return e.NodeName != nil || e.TargetRef != nil || e.Hints != nil || e.DeprecatedTopology != nil
	}
	if !slices.ContainsFunc(endpoints, bound) {
		return endpoints
	}
	stripped := make([]discoveryv1.Endpoint, len(endpoints))
	for i, e := range endpoints {
		stripped[i] = discoveryv1.Endpoint{Addresses: e.Addresses, Conditions: e.Conditions, Hostname: e.Hostname, Zone: e.Zone}
	}
	return stripped
}

// validEndpoints keeps the addresses that are fit for a slice of the type and,
// if ranges is not empty, lie within them. It returns the first that it dropped.
// It copies only if it must.
func validEndpoints(endpoints []discoveryv1.Endpoint, addressType discoveryv1.AddressType, ranges model.Ranges) (kept []discoveryv1.Endpoint, dropped *string) {
	canonical := func(text string) (string, bool) {
		address, ok := model.ParseAddress(text)
		if !ok || model.AddressType(address) != addressType || len(ranges) > 0 && !ranges.Contain(address) {
			return "", false
		}
		if address.Is4() {
			return text, true
		}
		return address.String(), true
	}
	needsWork := func(e discoveryv1.Endpoint) bool {
		return len(e.Addresses) == 0 || slices.ContainsFunc(e.Addresses, func(text string) bool {
			address, ok := canonical(text)
			return !ok || address != text
		})
	}
	if !slices.ContainsFunc(endpoints, needsWork) {
		return endpoints, nil
	}
	for _, endpoint := range endpoints {
		var addresses []string
		for _, text := range endpoint.Addresses {
			if address, ok := canonical(text); ok {
				addresses = append(addresses, address)
			} else if dropped == nil {
				dropped = &text
			}
		}
		if endpoint.Addresses = addresses; len(addresses) > 0 {
			kept = append(kept, endpoint)
		}
	}
	return kept, dropped
}
