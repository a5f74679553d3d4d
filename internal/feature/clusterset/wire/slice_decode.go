package wire

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model/owned"
)

// DecodeSlice checks a slice from a peer's outbox. Within checks its addresses.
func DecodeSlice(peer string, object *discoveryv1.EndpointSlice) (*Slice, error) {
	key := types.NamespacedName{
		Namespace: object.Annotations[v1alpha1.AnnotationSourceNamespace], Name: object.Annotations[v1alpha1.AnnotationSourceName],
	}
	cluster, definition := object.Labels[v1alpha1.LabelSourceCluster], object.Labels[discoveryv1.LabelServiceName]
	if err := checkIdentity(peer, cluster, key, ModeOf(object), definition); err != nil {
		return nil, err
	}
	return readSlice(object, key, ModeOf(object), object.Name)
}

// DecodeImportedSlice reads back a slice that this cluster imported, withheld or not, and says which cluster it came from.
func DecodeImportedSlice(object *discoveryv1.EndpointSlice) (cluster string, slice *Slice, ok bool) {
	owner, _ := owned.Of(object)
	mode, ok := map[owned.Role]v1alpha1.Mode{owned.Import: v1alpha1.ModeExport, owned.Global: v1alpha1.ModeGlobal}[owner.Role]
	object, err := withStoredEndpoints(object)
	if !ok || err != nil {
		return "", nil, false
	}
	key := types.NamespacedName{Namespace: object.Namespace, Name: owner.Name}
	slice, err = readSlice(object, key, mode, object.Annotations[v1alpha1.AnnotationOrigin])
	return object.Labels[v1alpha1.LabelSourceCluster], slice, err == nil
}

func readSlice(object *discoveryv1.EndpointSlice, key types.NamespacedName, mode v1alpha1.Mode, origin string) (*Slice, error) {
	switch {
	case origin == "" || len(origin) > validation.DNS1123SubdomainMaxLength:
		return nil, errors.New("its name is not valid")
	case !slices.Contains(AddressTypes, object.AddressType):
		return nil, fmt.Errorf("its address type %.20q is not IPv4 or IPv6", object.AddressType)
	case len(object.Endpoints) > MaxEndpointsPerSlice:
		return nil, fmt.Errorf("it has %d endpoints, over the limit of %d", len(object.Endpoints), MaxEndpointsPerSlice)
	}
	for i, e := range object.Endpoints {
		if len(e.Addresses) > maxAddresses || e.Hostname != nil && !validDNSLabel(*e.Hostname) ||
			e.Zone != nil && len(*e.Zone) > validation.LabelValueMaxLength {
			return nil, fmt.Errorf("its endpoint at index %d has a hostname or a zone that is not valid, or too many addresses", i)
		}
	}
	ports, err := parsePortMap(object.Annotations[v1alpha1.AnnotationPortMap])
	if err != nil {
		return nil, err
	}
	return &Slice{
		Service: key, Mode: mode, Origin: origin, AddressType: object.AddressType,
		Ports: ports, Endpoints: stripLocalFields(object.Endpoints),
	}, nil
}

func parsePortMap(text string) ([]Port, error) {
	var ports []Port
	if len(text) > maxPortMapBytes || json.Unmarshal([]byte(text), &ports) != nil || len(ports) > MaxPorts ||
		slices.ContainsFunc(ports, func(port Port) bool { return !validPort(port) }) {
		return nil, fmt.Errorf("its %s annotation is not valid", v1alpha1.AnnotationPortMap)
	}
	return ports, nil
}

func validPort(port Port) bool {
	return (port.Name == "" || validDNSLabel(port.Name)) && validPortNumber(port.Port) && validPortNumber(port.ServicePort) &&
		slices.Contains([]corev1.Protocol{corev1.ProtocolTCP, corev1.ProtocolUDP, corev1.ProtocolSCTP}, port.Protocol)
}

func validPortNumber(number int32) bool { return len(validation.IsValidPortNum(int(number))) == 0 }
