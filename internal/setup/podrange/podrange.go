// Package podrange finds the addresses that a cluster gives its Pods, and
// where two clusters' addresses collide.
package podrange

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	pageSize = 500
	// maxPods bounds the sample taken where Nodes have no ranges.
	maxPods = 5000
)

// Ranges are a cluster's Pod ranges. None means that they could not be found.
type Ranges struct {
	Prefixes []netip.Prefix
	// Sampled means that Nodes name no ranges, so Prefixes are single addresses
	// of running Pods. Finding no overlap then proves little.
	Sampled bool
}

// Read returns the Nodes' ranges, or else the addresses of Pods.
func Read(ctx context.Context, c client.Reader) (Ranges, error) {
	var ranges Ranges
	for next, more := "", true; more; more = next != "" {
		var nodes corev1.NodeList
		if err := c.List(ctx, &nodes, client.Limit(pageSize), client.Continue(next)); err != nil {
			return Ranges{}, fmt.Errorf("listing Nodes: %w", err)
		}
		for _, node := range nodes.Items {
			for _, cidr := range node.Spec.PodCIDRs {
				if prefix, err := netip.ParsePrefix(cidr); err == nil {
					ranges.Prefixes = append(ranges.Prefixes, prefix.Masked())
				}
			}
		}
		next = nodes.Continue
	}
	if len(ranges.Prefixes) > 0 {
		return ranges, nil
	}
	return sample(ctx, c)
}

// sample does not widen addresses to subnets: clusters in one cloud network
// may draw from the same subnet and never collide.
func sample(ctx context.Context, c client.Reader) (Ranges, error) {
	ranges := Ranges{Sampled: true}
	for next, seen := "", 0; seen < maxPods; seen += pageSize {
		var pods corev1.PodList
		if err := c.List(ctx, &pods, client.Limit(pageSize), client.Continue(next)); err != nil {
			return Ranges{}, fmt.Errorf("listing Pods: %w", err)
		}
		for _, pod := range pods.Items {
			if pod.Spec.HostNetwork || pod.Status.Phase != corev1.PodRunning {
				continue
			}
			for _, ip := range pod.Status.PodIPs {
				if address, err := netip.ParseAddr(ip.IP); err == nil {
					ranges.Prefixes = append(ranges.Prefixes, netip.PrefixFrom(address, address.BitLen()))
				}
			}
		}
		if next = pods.Continue; next == "" {
			break
		}
	}
	return ranges, nil
}

// Overlap returns a prefix of r and a prefix of other that share an address.
func (r Ranges) Overlap(other Ranges) (ours, theirs netip.Prefix, found bool) {
	for _, prefix := range r.Prefixes {
		if i := slices.IndexFunc(other.Prefixes, prefix.Overlaps); i >= 0 {
			return prefix, other.Prefixes[i], true
		}
	}
	return netip.Prefix{}, netip.Prefix{}, false
}
