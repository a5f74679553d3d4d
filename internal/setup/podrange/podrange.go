// Package podrange finds a cluster's Pod address ranges, and checks whether two clusters' ranges overlap.
package podrange

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/internal/kube"
)

// maxPods is the most Pods that are sampled in a cluster whose Nodes have no podCIDR.
const maxPods = 5000

// errSampleFull stops the listing of Pods early.
var errSampleFull = errors.New("the sample is full")

// Ranges are a cluster's Pod ranges. Prefixes is empty if they could not be found.
type Ranges struct {
	Prefixes []netip.Prefix
	// Sampled is true if the Nodes have no podCIDR, so Prefixes are the individual addresses of running Pods. The
	// real ranges may then overlap even if no overlap is found.
	Sampled bool
}

// Read returns the Nodes' ranges, or else the addresses of Pods.
func Read(ctx context.Context, c client.Reader) (Ranges, error) {
	var ranges Ranges
	err := kube.EachOnServer(ctx, c, &corev1.Node{}, func(node *corev1.Node) error {
		for _, cidr := range node.Spec.PodCIDRs {
			if prefix, err := netip.ParsePrefix(cidr); err == nil {
				ranges.Prefixes = append(ranges.Prefixes, prefix.Masked())
			}
		}
		return nil
	})
	if err != nil {
		return Ranges{}, fmt.Errorf("listing Nodes: %w", err)
	}
	if len(ranges.Prefixes) > 0 {
		return ranges, nil
	}
	return samplePodAddresses(ctx, c)
}

// samplePodAddresses returns the addresses of running Pods. It does not widen them to subnets, because clusters in
// one cloud network can share a subnet without ever getting the same address.
func samplePodAddresses(ctx context.Context, c client.Reader) (Ranges, error) {
	ranges := Ranges{Sampled: true}
	seen := 0
	err := kube.EachOnServer(ctx, c, &corev1.Pod{}, func(pod *corev1.Pod) error {
		if !pod.Spec.HostNetwork && pod.Status.Phase == corev1.PodRunning {
			for _, ip := range pod.Status.PodIPs {
				if address, err := netip.ParseAddr(ip.IP); err == nil {
					ranges.Prefixes = append(ranges.Prefixes, netip.PrefixFrom(address, address.BitLen()))
				}
			}
		}
		seen++
		if seen == maxPods {
			return errSampleFull
		}
		return nil
	})
	if err != nil && !errors.Is(err, errSampleFull) {
		return Ranges{}, fmt.Errorf("listing Pods: %w", err)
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
