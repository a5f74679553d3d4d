package derive

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"patchbay.dev/patchbay/internal/model"
)

// Backends are the local Pods behind one port of a Service.
type Backends struct {
	// Usable are the ready ones or, as with kube-proxy, if there are none, those that serve while they terminate.
	Usable []netip.AddrPort
	// ByHostname has every Pod with a hostname, ready or not, since a client that names one has no other choice.
	ByHostname map[string][]netip.AddrPort
}

// BackendsOf reads a Service's own slices, and not the outbox, which goes stale while the controller is down.
func BackendsOf(own []*discoveryv1.EndpointSlice, portName string, protocol corev1.Protocol) Backends {
	backends := Backends{ByHostname: map[string][]netip.AddrPort{}}
	var terminating []netip.AddrPort
	for _, slice := range own {
		port, hasPort := model.TargetPort(slice, portName, protocol)
		if !hasPort || model.IsImported(slice) {
			continue
		}
		for _, e := range slice.Endpoints {
			if len(e.Addresses) == 0 {
				continue
			}
			address, ok := model.ParseAddress(e.Addresses[0])
			if !ok {
				continue
			}
			backend := netip.AddrPortFrom(address, uint16(port))
			if e.Hostname != nil {
				backends.ByHostname[*e.Hostname] = append(backends.ByHostname[*e.Hostname], backend)
			}
			if model.Ready(e) {
				backends.Usable = append(backends.Usable, backend)
			} else if model.Finishing(e) {
				terminating = append(terminating, backend)
			}
		}
	}
	if len(backends.Usable) == 0 {
		backends.Usable = terminating
	}
	return backends
}

// For returns those that a flow may reach, with or without a hostname.
func (b Backends) For(hostname string) []netip.AddrPort {
	if hostname != "" {
		return b.ByHostname[hostname]
	}
	return b.Usable
}

// ByAffinity returns choices in the order in which a client should try them. Every replica finds the same order, and
// a choice that comes or goes moves only the clients that it gains or had.
func ByAffinity[T any](client string, choices []T, name func(T) string) []T {
	type scored struct {
		choice T
		score  uint64
	}
	ranking := make([]scored, len(choices))
	for i, choice := range choices {
		sum := sha256.Sum256([]byte(client + " " + name(choice)))
		ranking[i] = scored{choice, binary.BigEndian.Uint64(sum[:])}
	}
	slices.SortFunc(ranking, func(a, b scored) int { return cmp.Compare(a.score, b.score) })
	ordered := make([]T, len(choices))
	for i := range ranking {
		ordered[i] = ranking[i].choice
	}
	return ordered
}
