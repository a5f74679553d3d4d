package derive

import (
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/labels"

	"patchbay.dev/patchbay/internal/model"
)

// allowlist is the set of addresses to which a tenant may send the host's traffic.
type allowlist struct {
	pods   map[netip.Addr]*corev1.Pod
	ranges model.Ranges
}

func newAllowlist(policy *Policy, pods []*corev1.Pod) allowlist {
	a := allowlist{pods: map[netip.Addr]*corev1.Pod{}, ranges: policy.ranges}
	for _, pod := range pods {
		// Only running Pods count: a finished Pod still lists its address, which may have been reused.
		if policy.pods == nil || pod.Namespace != policy.cluster.Namespace || !policy.pods.Matches(labels.Set(pod.Labels)) ||
			pod.Spec.HostNetwork || pod.Status.Phase != corev1.PodRunning {
			continue
		}
		for _, ip := range pod.Status.PodIPs {
			if address, ok := model.ParseAddress(ip.IP); ok && (a.pods[address] == nil || newer(pod, a.pods[address])) {
				a.pods[address] = pod
			}
		}
	}
	return a
}

func newer(a, b *corev1.Pod) bool {
	order := a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
	return order > 0 || order == 0 && a.Name > b.Name
}

// endpoint returns the host endpoint for an address, and whether the address is allowed. The Pod reference and node
// name come from the host's Pod, because the tenant's are not trusted.
func (a allowlist) endpoint(text string) (discoveryv1.Endpoint, bool) {
	address, ok := model.ParseAddress(text)
	pod := a.pods[address]
	if !ok || pod == nil && !a.ranges.Contains(address) {
		return discoveryv1.Endpoint{}, false
	}
	endpoint := discoveryv1.Endpoint{Addresses: []string{address.String()}}
	if pod != nil {
		// Load balancers that send traffic straight to Pods follow this reference.
		endpoint.TargetRef = &corev1.ObjectReference{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID}
		if pod.Spec.NodeName != "" {
			endpoint.NodeName = new(pod.Spec.NodeName)
		}
	}
	return endpoint, true
}

// SlicesWhileUnreachable returns what the host's slices should be while the tenant is unreachable. It removes only the addresses
// that are no longer allowed or whose Pod is gone, since those may be reassigned to someone else.
func SlicesWhileUnreachable(policy *Policy, hostSlices []*discoveryv1.EndpointSlice, hostPods []*corev1.Pod) []*discoveryv1.EndpointSlice {
	allowed := newAllowlist(policy, hostPods)
	var retained []*discoveryv1.EndpointSlice
	for _, slice := range hostSlices {
		next := *slice
		next.Endpoints = nil
		for _, old := range slice.Endpoints {
			current, ok := allowed.endpoint(old.Addresses[0])
			podGone := old.TargetRef != nil && policy.pods != nil &&
				(current.TargetRef == nil || current.TargetRef.UID != old.TargetRef.UID)
			if ok && !podGone {
				next.Endpoints = append(next.Endpoints, old)
			}
		}
		retained = append(retained, &next)
	}
	return retained
}
