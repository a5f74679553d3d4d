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

// SameEndpoints reports whether two lists of endpoints are equal. It is many times faster than reflect.DeepEqual.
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

// Headless reports whether a Service has clusterIP: None.
func Headless(service *corev1.Service) bool { return service.Spec.ClusterIP == corev1.ClusterIPNone }

// AddressType returns the EndpointSlice address type for an address.
func AddressType(address netip.Addr) discoveryv1.AddressType {
	if address.Is4() {
		return discoveryv1.AddressTypeIPv4
	}
	return discoveryv1.AddressTypeIPv6
}

// ParseAddress parses an endpoint's address. Like the API server, it rejects special addresses such as loopback and
// link-local ones, so that another cluster cannot direct traffic to a node or its metadata service.
func ParseAddress(text string) (netip.Addr, bool) {
	address, err := netip.ParseAddr(text)
	return address, err == nil && address.IsGlobalUnicast() && !address.Is4In6() && address.Zone() == ""
}

// Ranges is a set of address ranges.
type Ranges []netip.Prefix

// ParseRanges parses CIDRs that a CRD schema has already validated. An invalid CIDR becomes a range that contains
// no address. Dropping it could leave an empty list, which a caller may read as "no limit".
func ParseRanges(cidrs []string) Ranges {
	var ranges Ranges
	for _, cidr := range cidrs {
		prefix, _ := netip.ParsePrefix(Trim(cidr))
		ranges = append(ranges, prefix)
	}
	return ranges
}

// Contains reports whether any of the ranges contains an address.
func (r Ranges) Contains(address netip.Addr) bool {
	return slices.ContainsFunc(r, func(prefix netip.Prefix) bool { return prefix.Contains(address) })
}

// NodeAddresses returns the addresses at which a node serves node ports: one for each IP family, preferring
// internal to external. It returns none for a node that is not ready, is being deleted, or is excluded from load
// balancers.
func NodeAddresses(node *corev1.Node) []netip.Addr {
	_, excluded := node.Labels[corev1.LabelNodeExcludeBalancers]
	ready := slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
	if !ready || excluded || node.DeletionTimestamp != nil {
		return nil
	}
	var addresses []netip.Addr
	for _, addressType := range []corev1.NodeAddressType{corev1.NodeInternalIP, corev1.NodeExternalIP} {
		for _, listed := range node.Status.Addresses {
			address, ok := ParseAddress(listed.Address)
			sameFamily := func(a netip.Addr) bool { return a.Is4() == address.Is4() }
			if ok && listed.Type == addressType && !slices.ContainsFunc(addresses, sameFamily) {
				addresses = append(addresses, address)
			}
		}
	}
	return addresses
}
