package derive

import (
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/labels"

	"patchbay.dev/patchbay/internal/model"
)

// allowance is the set of addresses to which a tenant may send the host's traffic.
type allowance struct {
	pods   map[netip.Addr]*corev1.Pod
	ranges model.Ranges
}

func newAllowance(policy *Policy, pods []*corev1.Pod) allowance {
	a := allowance{pods: map[netip.Addr]*corev1.Pod{}, ranges: policy.ranges}
	for _, pod := range pods {
		// A finished Pod still shows an address that another may have by now.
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

// endpoint returns the host's endpoint for an address, if it is allowed. Where it
// runs is taken from the host's Pod, never from the tenant.
func (a allowance) endpoint(text string) (discoveryv1.Endpoint, bool) {
	address, ok := model.ParseAddress(text)
	pod := a.pods[address]
	if !ok || pod == nil && !a.ranges.Contain(address) {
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

// Retain is what becomes of the host's slices while their tenant does not answer.
// They lose only the addresses that are no longer allowed and those of Pods that
// have gone, since someone else may be given those next.
func Retain(policy *Policy, hostSlices []*discoveryv1.EndpointSlice, hostPods []*corev1.Pod) []*discoveryv1.EndpointSlice {
	allowed := newAllowance(policy, hostPods)
	var retained []*discoveryv1.EndpointSlice
	for _, slice := range hostSlices {
		next := *slice
		next.Endpoints = nil
		for _, old := range slice.Endpoints {
			now, ok := allowed.endpoint(old.Addresses[0])
			podGone := old.TargetRef != nil && policy.pods != nil && (now.TargetRef == nil || now.TargetRef.UID != old.TargetRef.UID)
			if ok && !podGone {
				next.Endpoints = append(next.Endpoints, old)
			}
		}
		retained = append(retained, &next)
	}
	return retained
}
