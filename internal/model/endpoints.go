package model

import (
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/utils/ptr"
)

// Ready reports whether an endpoint takes new traffic. Unset means ready.
func Ready(endpoint discoveryv1.Endpoint) bool { return ptr.Deref(endpoint.Conditions.Ready, true) }

// CountReady counts the endpoints that take new traffic.
func CountReady(endpoints []discoveryv1.Endpoint) int {
	count := 0
	for i := range endpoints {
		if Ready(endpoints[i]) {
			count++
		}
	}
	return count
}

// SameEndpoints compares two lists of endpoints, many times faster than reflection does.
func SameEndpoints(a, b []discoveryv1.Endpoint) bool {
	return slices.EqualFunc(a, b, func(a, b discoveryv1.Endpoint) bool {
		sameHints := a.Hints == b.Hints || a.Hints != nil && b.Hints != nil &&
			slices.Equal(a.Hints.ForZones, b.Hints.ForZones) && slices.Equal(a.Hints.ForNodes, b.Hints.ForNodes)
		return sameHints && slices.Equal(a.Addresses, b.Addresses) &&
			ptr.Equal(a.Conditions.Ready, b.Conditions.Ready) && ptr.Equal(a.Conditions.Serving, b.Conditions.Serving) &&
			ptr.Equal(a.Conditions.Terminating, b.Conditions.Terminating) && ptr.Equal(a.Hostname, b.Hostname) &&
			ptr.Equal(a.NodeName, b.NodeName) && ptr.Equal(a.Zone, b.Zone) && ptr.Equal(a.TargetRef, b.TargetRef)
	})
}

// Headless reports whether a Service has no cluster IP by its own choice.
func Headless(service *corev1.Service) bool { return service.Spec.ClusterIP == corev1.ClusterIPNone }

// AddressType is the kind of slice that holds an address.
func AddressType(address netip.Addr) discoveryv1.AddressType {
	if address.Is4() {
		return discoveryv1.AddressTypeIPv4
	}
	return discoveryv1.AddressTypeIPv6
}

// ParseAddress reads an address that may stand in an EndpointSlice. It refuses
// what the API server does, loopback and link-local addresses among them, so
// that another cluster cannot aim traffic at a node or its metadata service.
func ParseAddress(text string) (netip.Addr, bool) {
	address, err := netip.ParseAddr(text)
	return address, err == nil && address.IsGlobalUnicast() && !address.Is4In6() && address.Zone() == ""
}

// Ranges is a set of address ranges.
type Ranges []netip.Prefix

// ParseRanges reads CIDRs that a schema has checked. One that does not parse
// stays as a range that holds nothing, so that it never widens a limit.
func ParseRanges(cidrs []string) Ranges {
	var ranges Ranges
	for _, cidr := range cidrs {
		prefix, _ := netip.ParsePrefix(Trim(cidr))
		ranges = append(ranges, prefix)
	}
	return ranges
}

// Contain reports whether any of the ranges holds an address.
func (r Ranges) Contain(address netip.Addr) bool {
	return slices.ContainsFunc(r, func(prefix netip.Prefix) bool { return prefix.Contains(address) })
}

// NodeAddresses returns where a node's node ports can be dialled: one address
// of each family, internal before external. A node that is not ready, is going,
// or is excluded from load balancers has none.
func NodeAddresses(node *corev1.Node) []netip.Addr {
	_, excluded := node.Labels[corev1.LabelNodeExcludeBalancers]
	ready := slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
	if !ready || excluded || node.DeletionTimestamp != nil {
		return nil
	}
	var addresses []netip.Addr
	for _, kind := range []corev1.NodeAddressType{corev1.NodeInternalIP, corev1.NodeExternalIP} {
		for _, listed := range node.Status.Addresses {
			address, ok := ParseAddress(listed.Address)
			sameFamily := func(a netip.Addr) bool { return a.Is4() == address.Is4() }
			if ok && listed.Type == kind && !slices.ContainsFunc(addresses, sameFamily) {
				addresses = append(addresses, address)
			}
		}
	}
	return addresses
}
