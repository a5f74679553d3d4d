package derive

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/internal/model/owned"
)

// Limits on what is taken from a peer.
const (
	MaxPorts             = 1000
	MaxEndpointsPerSlice = 1000
	MaxObjectsPerService = 2000
	MaxObjectsPerOutbox  = 100_000
	MaxMiBPerOutbox      = 256
	MaxMetadataBytes     = 64 << 10

	maxPreferenceBytes = 4096
	maxPortMapBytes    = 150 * MaxPorts
	maxAddresses       = 100
	maxAffinitySeconds = 86400
)

// ErrUnknownMode marks what a later release published and this one cannot use. It is no fault of the peer's.
var ErrUnknownMode = errors.New("unknown mode")

// AcceptDefinition checks a definition from a peer's outbox, and returns what may be used of it.
func AcceptDefinition(peer string, published *v1alpha1.PublishedService) (*v1alpha1.Definition, error) {
	d := published.Spec
	key := types.NamespacedName{Namespace: d.Namespace, Name: d.Name}
	if err := checkIdentity(peer, d.Cluster, key, d.Mode, published.Name); err != nil {
		return nil, err
	}
	if size(d.Labels, d.Annotations) > MaxMetadataBytes || size(d.Selector) > MaxMetadataBytes {
		return nil, fmt.Errorf("its labels, annotations or selector are over the limit of %d KiB", MaxMetadataBytes>>10)
	}
	for key, value := range d.Selector {
		if !validLabel(key, value) {
			return nil, errors.New("its selector is not valid")
		}
	}
	if err := errors.Join(checkPorts(&d), checkPolicies(&d)); err != nil {
		return nil, err
	}
	d.Labels, d.Annotations = safeLabels(d.Labels), safeAnnotations(d.Annotations)
	d.Prefer, d.MinReady = clip(d.Prefer), clip(d.MinReady)
	return &d, nil
}

func checkIdentity(peer, cluster string, key types.NamespacedName, mode v1alpha1.Mode, publishedName string) error {
	switch {
	case cluster != peer:
		return fmt.Errorf("it claims to come from cluster %.63q", cluster)
	case !validDNSLabel(key.Namespace) || !validDNSLabel(key.Name):
		return fmt.Errorf("%.130q is not a Service's namespace and name", key.String())
	case publishedName != PublishedName(key, mode):
		return fmt.Errorf("its name does not fit Service %s", key)
	case mode != v1alpha1.ModeExport && mode != v1alpha1.ModeGlobal:
		return ErrUnknownMode
	}
	return nil
}

func checkPorts(d *v1alpha1.Definition) error {
	if len(d.Ports) > MaxPorts {
		return fmt.Errorf("it has %d ports, over the limit of %d", len(d.Ports), MaxPorts)
	}
	if len(d.Ports) == 0 && !d.Headless {
		return errors.New("it has no ports")
	}
	for i, port := range d.Ports {
		switch target := port.TargetPort; {
		case !validPort(portTo(port, port.Port)), port.Name == "" && len(d.Ports) > 1,
			port.AppProtocol != nil && len(validation.IsQualifiedName(*port.AppProtocol)) > 0,
			target != nil && target.Type == intstr.Int && !validPortNumber(target.IntVal),
			target != nil && target.Type == intstr.String && len(validation.IsValidPortName(target.StrVal)) > 0:
			return fmt.Errorf("its port at index %d is not valid", i)
		case slices.ContainsFunc(d.Ports[:i], func(earlier v1alpha1.DefinitionPort) bool { return clash(earlier, port) }):
			return fmt.Errorf("its port at index %d repeats a name or a number", i)
		}
	}
	return nil
}

func checkPolicies(d *v1alpha1.Definition) error {
	known := intersect([]corev1.IPFamily{corev1.IPv4Protocol, corev1.IPv6Protocol}, d.IPFamilies)
	timeout := affinityTimeout(d)
	switch {
	case len(known) == 0 || len(known) != len(d.IPFamilies):
		return errors.New("its IP families are not valid")
	case !slices.Contains([]corev1.ServiceAffinity{"", corev1.ServiceAffinityNone, corev1.ServiceAffinityClientIP}, d.SessionAffinity),
		timeout < 1 || timeout > maxAffinitySeconds:
		return errors.New("its session affinity is not valid")
	case !slices.Contains([]corev1.ServiceInternalTrafficPolicy{"", corev1.ServiceInternalTrafficPolicyCluster, corev1.ServiceInternalTrafficPolicyLocal}, d.InternalTrafficPolicy):
		return errors.New("its internal traffic policy is not valid")
	}
	// It is only a hint, and a later Kubernetes may have values that this one refuses.
	if zone, _ := locality(d.TrafficDistribution); !zone {
		d.TrafficDistribution = ""
	}
	return nil
}

// AcceptSlice checks a slice from a peer's outbox. Within checks its addresses.
func AcceptSlice(peer string, object *discoveryv1.EndpointSlice) (*Slice, error) {
	key := types.NamespacedName{Namespace: object.Annotations[v1alpha1.AnnotationSourceNamespace], Name: object.Annotations[v1alpha1.AnnotationSourceName]}
	mode := v1alpha1.Mode(object.Annotations[v1alpha1.AnnotationMode])
	if err := checkIdentity(peer, object.Labels[v1alpha1.LabelSourceCluster], key, mode, object.Labels[discoveryv1.LabelServiceName]); err != nil {
		return nil, err
	}
	return readSlice(object, key, mode, object.Name)
}

// RecallSlice reads back a slice that this cluster imported, withheld or not,
// and says which cluster it came from.
func RecallSlice(object *discoveryv1.EndpointSlice) (cluster string, slice *Slice, ok bool) {
	owner, _ := owned.Of(object)
	mode, ok := map[owned.Role]v1alpha1.Mode{owned.Import: v1alpha1.ModeExport, owned.Global: v1alpha1.ModeGlobal}[owner.Role]
	if !ok {
		return "", nil, false
	}
	key := types.NamespacedName{Namespace: object.Namespace, Name: owner.Name}
	slice, err := readSlice(object, key, mode, object.Annotations[v1alpha1.AnnotationOrigin])
	return object.Labels[v1alpha1.LabelSourceCluster], slice, err == nil
}

func readSlice(object *discoveryv1.EndpointSlice, key types.NamespacedName, mode v1alpha1.Mode, origin string) (*Slice, error) {
	switch {
	case origin == "" || len(origin) > validation.DNS1123SubdomainMaxLength:
		return nil, errors.New("its name is not valid")
	case !slices.Contains(addressTypes, object.AddressType):
		return nil, fmt.Errorf("its address type %.20q is not IPv4 or IPv6", object.AddressType)
	case len(object.Endpoints) > MaxEndpointsPerSlice:
		return nil, fmt.Errorf("it has %d endpoints, over the limit of %d", len(object.Endpoints), MaxEndpointsPerSlice)
	}
	for i, e := range object.Endpoints {
		if len(e.Addresses) > maxAddresses || e.Hostname != nil && !validDNSLabel(*e.Hostname) || e.Zone != nil && len(*e.Zone) > validation.LabelValueMaxLength {
			return nil, fmt.Errorf("its endpoint at index %d has a hostname or a zone that is not valid, or too many addresses", i)
		}
	}
	ports, err := parsePortMap(object.Annotations[v1alpha1.AnnotationPortMap])
	if err != nil {
		return nil, err
	}
	return &Slice{Service: key, Mode: mode, Origin: origin, AddressType: object.AddressType, Ports: ports, Endpoints: portable(object.Endpoints)}, nil
}

func parsePortMap(text string) ([]Port, error) {
	var ports []Port
	if len(text) > maxPortMapBytes || json.Unmarshal([]byte(text), &ports) != nil || len(ports) > MaxPorts ||
		slices.ContainsFunc(ports, func(port Port) bool { return !validPort(port) }) {
		return nil, fmt.Errorf("its %s annotation is not valid", v1alpha1.AnnotationPortMap)
	}
	return ports, nil
}

// Within returns the slice less the addresses that no slice may hold and, if
// there are ranges, those outside them. The error names one that was dropped.
func (s *Slice) Within(ranges model.Ranges) (*Slice, error) {
	endpoints, dropped := validEndpoints(s.Endpoints, s.AddressType, ranges)
	kept := *s
	kept.Endpoints = endpoints
	if dropped == nil {
		return &kept, nil
	}
	if address, ok := model.ParseAddress(*dropped); ok && model.AddressType(address) == s.AddressType {
		return &kept, fmt.Errorf("address %s of Service %s is outside allowedCIDRs", address, s.Service)
	}
	return &kept, fmt.Errorf("address %.50q of Service %s is not valid", *dropped, s.Service)
}

func validPort(port Port) bool {
	return (port.Name == "" || validDNSLabel(port.Name)) && validPortNumber(port.Port) && validPortNumber(port.ServicePort) &&
		slices.Contains([]corev1.Protocol{corev1.ProtocolTCP, corev1.ProtocolUDP, corev1.ProtocolSCTP}, port.Protocol)
}

func validPortNumber(number int32) bool { return number >= 1 && number <= 65535 }

func validDNSLabel(text string) bool { return len(validation.IsDNS1123Label(text)) == 0 }

func validLabel(key, value string) bool {
	return len(validation.IsQualifiedName(key)) == 0 && len(validation.IsValidLabelValue(value)) == 0
}

func validAnnotation(key, _ string) bool {
	return len(validation.IsQualifiedName(strings.ToLower(key))) == 0
}

func size(all ...map[string]string) int {
	total := 0
	for _, values := range all {
		for key, value := range values {
			total += len(key) + len(value)
		}
	}
	return total
}
