package wire

import (
	"fmt"
	"net/netip"
	"slices"

	discoveryv1 "k8s.io/api/discovery/v1"

	"patchbay.dev/patchbay/internal/model"
)

// AddressTypes are those that a shared slice can have.
var AddressTypes = []discoveryv1.AddressType{discoveryv1.AddressTypeIPv4, discoveryv1.AddressTypeIPv6}

// Within returns the slice without its invalid addresses and, if ranges is not empty, without those outside the ranges.
// The error names one address that was dropped.
func (s *Slice) Within(ranges model.Ranges) (*Slice, error) {
	endpoints, dropped := ValidEndpoints(s.Endpoints, s.AddressType, ranges)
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

// HasAddress reports whether any of the slice's addresses matches.
func (s *Slice) HasAddress(matches func(netip.Addr) bool) bool {
	return slices.ContainsFunc(s.Endpoints, func(e discoveryv1.Endpoint) bool { return matchingAddress(e, matches) != "" })
}

// WithoutOwn returns the slice without the endpoints whose addresses are this cluster's own. The error names one.
func (s *Slice) WithoutOwn(isOwn func(netip.Addr) bool) (*Slice, error) {
	own := func(e discoveryv1.Endpoint) bool { return matchingAddress(e, isOwn) != "" }
	first := slices.IndexFunc(s.Endpoints, own)
	if first < 0 {
		return s, nil
	}
	kept := *s
	kept.Endpoints = slices.DeleteFunc(slices.Clone(s.Endpoints), own)
	return &kept, fmt.Errorf("address %s of Service %s is withheld, since a Pod, node or Service here has it too: "+
		"use another reach, or cover it with allowedCIDRs if it is meant", matchingAddress(s.Endpoints[first], isOwn), s.Service)
}

func matchingAddress(endpoint discoveryv1.Endpoint, matches func(netip.Addr) bool) string {
	for _, text := range endpoint.Addresses {
		if address, ok := model.ParseAddress(text); ok && matches(address) {
			return text
		}
	}
	return ""
}

// ValidEndpoints keeps the addresses that are fit for a slice of the type and,
// if ranges is not empty, lie within them. It returns the first that it dropped.
// It copies only if it must.
func ValidEndpoints(
	endpoints []discoveryv1.Endpoint, addressType discoveryv1.AddressType, ranges model.Ranges,
) (kept []discoveryv1.Endpoint, dropped *string) {
	canonical := func(text string) (string, bool) {
		address, ok := model.ParseAddress(text)
		if !ok || model.AddressType(address) != addressType || len(ranges) > 0 && !ranges.Contains(address) {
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
		if len(addresses) > 0 {
			endpoint.Addresses = addresses
			kept = append(kept, endpoint)
		}
	}
	return kept, dropped
}
