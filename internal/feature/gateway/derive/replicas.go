package derive

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model"
)

// ReplicasService is the headless Service by which the controller and the replicas find each replica.
const ReplicasService = v1alpha1.GatewayName + "-replicas"

const localPortName = "local"

// Replica is one of the gateway's Pods. Its Listening is empty.
type Replica struct {
	v1alpha1.GatewayReplica
	// Local is where it answers its own cluster.
	Local netip.AddrPort
}

// Replicas returns those in the slices of ReplicasService, by name.
func Replicas(all []*discoveryv1.EndpointSlice) []Replica {
	found := map[string]Replica{}
	inOrder := func(a, b *discoveryv1.EndpointSlice) int {
		return cmp.Or(cmp.Compare(a.AddressType, b.AddressType), cmp.Compare(a.Name, b.Name))
	}
	for _, slice := range slices.SortedFunc(slices.Values(all), inOrder) {
		port, hasPort := model.TargetPort(slice, localPortName, corev1.ProtocolTCP)
		for _, e := range slice.Endpoints {
			if !hasPort || e.TargetRef == nil || len(e.Addresses) == 0 || model.IsImported(slice) {
				continue
			}
			address, ok := model.ParseAddress(e.Addresses[0])
			if !ok {
				continue
			}
			replica, seen := found[e.TargetRef.Name]
			if !seen {
				is := model.SpelledOut(e)
				replica = Replica{Local: netip.AddrPortFrom(address, uint16(port)), GatewayReplica: v1alpha1.GatewayReplica{
					Name: e.TargetRef.Name, Serving: *is.Serving, Terminating: *is.Terminating,
				}}
			}
			replica.Addresses = model.AddOnce(replica.Addresses, address.String())
			found[replica.Name] = replica
		}
	}
	return slices.SortedFunc(maps.Values(found), func(a, b Replica) int { return cmp.Compare(a.Name, b.Name) })
}

// LocalAddress is where to dial the replica.
func (r Replica) LocalAddress(podsOnLoopback bool) string {
	if podsOnLoopback {
		return netip.AddrPortFrom(model.OnLoopback(r.Local.Addr()), r.Local.Port()).String()
	}
	return r.Local.String()
}

// Ranges returns the fewest ranges that hold just these ports.
func Ranges(ports []int32) (ranges []v1alpha1.PortRange) {
	for _, port := range slices.Sorted(slices.Values(ports)) {
		if last := len(ranges) - 1; last >= 0 && port <= ranges[last].Last+1 {
			ranges[last].Last = port
		} else {
			ranges = append(ranges, v1alpha1.PortRange{First: port, Last: port})
		}
	}
	return ranges
}
