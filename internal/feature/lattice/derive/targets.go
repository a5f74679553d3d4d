// Package derive computes an Amazon VPC Lattice target group from a LatticeTargetGroup: its name, tags and health
// check, its desired targets, which targets to register and deregister, and which Pods may become ready.
package derive

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model"
)

// Target is an address and a port that Lattice sends traffic to.
type Target = netip.AddrPort

// Input holds the objects from which a group's targets are computed.
type Input struct {
	Spec v1alpha1.LatticeTargetGroupSpec
	// Service or Import is the object that the spec names. Nil means that there is none.
	Service *corev1.Service
	Import  *mcs.ServiceImport
	// Slices are those that UsesSlice accepts.
	Slices []*discoveryv1.EndpointSlice
	// Withheld are the slices that failover keeps out of the ServiceImport.
	Withheld []*discoveryv1.EndpointSlice
	// Pods are the Pods in the namespace. Only those with the readiness gate are used.
	Pods []*corev1.Pod
}

// Wanted holds the desired targets of a group.
type Wanted struct {
	Targets sets.Set[Target]
	// PortUnknown are ready addresses whose port is unknown. Their existing targets stay registered, so that renaming or
	// mistyping a port does not empty a group that is serving traffic.
	PortUnknown sets.Set[netip.Addr]
	// Waiting has the target of each Pod whose readiness gate is still closed.
	Waiting map[types.UID]Target
	// Withheld has the Pods with the readiness gate that failover keeps out.
	Withheld sets.Set[types.UID]
	Problems []model.Problem
}

// UsesSlice reports whether a slice in the LatticeTargetGroup's namespace belongs to its Service or ServiceImport.
func UsesSlice(spec v1alpha1.LatticeTargetGroupSpec, slice *discoveryv1.EndpointSlice) bool {
	if spec.ServiceKind == v1alpha1.LatticeKindServiceImport {
		return slice.Labels[mcs.LabelServiceName] == spec.ServiceName
	}
	return slice.Labels[discoveryv1.LabelServiceName] == spec.ServiceName
}

// Targets returns the targets: every ready endpoint, and every one that only
// waits for its readiness gate.
func Targets(in Input) Wanted {
	want := Wanted{Targets: sets.New[Target](), PortUnknown: sets.New[netip.Addr](), Waiting: map[types.UID]Target{}}
	source := cmp.Or(in.Spec.ServiceKind, v1alpha1.LatticeKindService) + " " + in.Spec.ServiceName
	ports, exists := in.ports()
	if !exists {
		want.Problems = append(want.Problems, model.Waiting(v1alpha1.ReasonLatticeServiceNotFound,
			"there is no %s, so the group has no targets; create it or change spec.serviceName", source))
		return want
	}
	port, found := choosePort(in.Spec, ports)
	if !found {
		want.Problems = append(want.Problems, portProblem(in.Spec, source, ports))
	}

	family := discoveryv1.AddressType(ipFamily(in.Spec))
	pods := indexGatedPods(in.Pods)
	want.Withheld = pods.in(in.Withheld)
	matchingSlices := 0
	for _, slice := range in.Slices {
		if slice.AddressType != family {
			continue
		}
		matchingSlices++
		var number uint16
		if found {
			number = targetPort(slice, port.name)
		}
		want.add(slice, number, pods)
	}
	if matchingSlices == 0 && len(in.Slices) > 0 {
		want.Problems = append(want.Problems, model.Stalled(v1alpha1.ReasonLatticeWrongFamily,
			"%s has no %s endpoints; give it that family, or make a LatticeTargetGroup with another spec.ipFamily",
			source, family))
	}
	return want
}

// add adds a slice's endpoints. Port 0 means that the port is unknown.
func (w Wanted) add(slice *discoveryv1.EndpointSlice, port uint16, pods gatedPods) {
	for _, endpoint := range slice.Endpoints {
		// With publishNotReadyAddresses, a terminating endpoint is still marked as ready.
		if len(endpoint.Addresses) == 0 || ptr.Deref(endpoint.Conditions.Terminating, false) {
			continue
		}
		address, ok := model.ParseAddress(endpoint.Addresses[0])
		if !ok || model.AddressType(address) != slice.AddressType {
			continue
		}
		pod := pods.podFor(endpoint, address)
		if !model.Ready(endpoint) && (pod == nil || !onlyWaitsForGates(pod)) {
			continue
		}
		if port == 0 {
			w.PortUnknown.Insert(address)
			continue
		}
		target := netip.AddrPortFrom(address, port)
		w.Targets.Insert(target)
		if pod != nil && GateClosed(pod) {
			// A Pod can be in two slices while its port changes. Pick the lower target, so that the order of the
			// slices does not matter.
			if other, ok := w.Waiting[pod.UID]; !ok || target.Compare(other) < 0 {
				w.Waiting[pod.UID] = target
			}
		}
	}
}

// Sorted lists targets in order.
func Sorted(targets sets.Set[Target]) []Target {
	list := targets.UnsortedList()
	slices.SortFunc(list, Target.Compare)
	return list
}

func ipFamily(spec v1alpha1.LatticeTargetGroupSpec) corev1.IPFamily {
	return cmp.Or(spec.IPFamily, corev1.IPv4Protocol)
}

type servicePort struct {
	name   string
	number int32
}

// ports returns the TCP ports of the Service or ServiceImport. One that is being deleted counts as missing.
func (in Input) ports() (ports []servicePort, exists bool) {
	add := func(name string, number int32, protocol corev1.Protocol) {
		if cmp.Or(protocol, corev1.ProtocolTCP) == corev1.ProtocolTCP {
			ports = append(ports, servicePort{name, number})
		}
	}
	if in.Spec.ServiceKind == v1alpha1.LatticeKindServiceImport {
		if in.Import == nil || in.Import.DeletionTimestamp != nil {
			return nil, false
		}
		for _, port := range in.Import.Spec.Ports {
			add(port.Name, port.Port, port.Protocol)
		}
		return ports, true
	}
	if in.Service == nil || in.Service.DeletionTimestamp != nil {
		return nil, false
	}
	for _, port := range in.Service.Spec.Ports {
		add(port.Name, port.Port, port.Protocol)
	}
	return ports, true
}

func choosePort(spec v1alpha1.LatticeTargetGroupSpec, ports []servicePort) (servicePort, bool) {
	if spec.Port == nil {
		if len(ports) != 1 {
			return servicePort{}, false
		}
		return ports[0], true
	}
	// Compare as text, so that a quoted number such as "80" works too.
	text := model.Trim(spec.Port.String())
	i := slices.IndexFunc(ports, func(p servicePort) bool { return strconv.Itoa(int(p.number)) == text })
	if i < 0 && text != "" {
		i = slices.IndexFunc(ports, func(p servicePort) bool { return p.name == text })
	}
	if i < 0 {
		return servicePort{}, false
	}
	return ports[i], true
}

func portProblem(spec v1alpha1.LatticeTargetGroupSpec, source string, ports []servicePort) model.Problem {
	if len(ports) == 0 {
		return model.Stalled(v1alpha1.ReasonLatticePortNotFound, "%s has no TCP port; add one", source)
	}
	var choices []string
	for _, port := range ports {
		choices = append(choices, cmp.Or(port.name, strconv.Itoa(int(port.number))))
	}
	cause := "has several TCP ports"
	if spec.Port != nil {
		cause = "has no TCP port " + strconv.Quote(spec.Port.String())
	}
	return model.Stalled(v1alpha1.ReasonLatticePortNotFound,
		"%s %s, so no target is added; set spec.port to one of: %s", source, cause, strings.Join(choices, ", "))
}

// targetPort returns the port number that a slice has for the named Service port, or 0.
func targetPort(slice *discoveryv1.EndpointSlice, name string) uint16 {
	for _, port := range slice.Ports {
		number := ptr.Deref(port.Port, 0)
		tcp := ptr.Deref(port.Protocol, corev1.ProtocolTCP) == corev1.ProtocolTCP
		if tcp && ptr.Deref(port.Name, "") == name && number > 0 && number <= 65535 {
			return uint16(number)
		}
	}
	return 0
}
