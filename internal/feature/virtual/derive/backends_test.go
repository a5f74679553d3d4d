package derive

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model"
)

func TestNoRangeAllowsASpecialAddress(t *testing.T) {
	web := loadBalancer("web")
	policy := policyWith(t, func(h *v1alpha1.ToHost) { h.AllowedCIDRs = list("0.0.0.0/0", "::/0") })
	slice := sliceOf(web, "127.0.0.1", "169.254.0.1", "0.0.0.0", "::ffff:10.0.0.1", "010.0.0.1", "example.com", "10.0.0.1")
	got := hosted(t, policy, web, ToHostInput{Slices: list(slice)})
	check(t, "addresses", addressesOf(got.Slices), list("10.0.0.1"))
	check(t, "problems", reasonsOf(got.Problems), list(v1alpha1.ReasonAddressNotAllowed))
}

func TestUntrustedEndpointFieldsAreDropped(t *testing.T) {
	web := loadBalancer("web")
	slice := sliceOf(web, "10.9.0.1", "10.2.0.2")
	draining := discoveryv1.EndpointConditions{Ready: new(false), Serving: new(true), Terminating: new(true)}
	slice.Endpoints[0] = discoveryv1.Endpoint{
		Addresses: list("10.9.0.1", "10.2.0.1"), Conditions: draining, Hostname: new("web-0"),
		NodeName: new("forged"), Zone: new("forged"),
		TargetRef: &corev1.ObjectReference{Name: "forged"}, Hints: &discoveryv1.EndpointHints{},
	}
	slice.Endpoints[1].Conditions.Ready = new(false)
	got := hosted(t, policyWith(t, nil), web, ToHostInput{Slices: list(slice)})
	check(t, "endpoints", got.Slices[0].Endpoints, list(discoveryv1.Endpoint{
		Addresses: list("10.9.0.1"), Conditions: draining, Hostname: new("web-0"),
	}))
	check(t, "problems", got.Problems, nil)
}

func TestLocalNeedsEveryEndpointOnAHostNode(t *testing.T) {
	web := loadBalancer("web")
	web.Spec.ExternalTrafficPolicy = corev1.ServiceExternalTrafficPolicyLocal
	web.Spec.InternalTrafficPolicy = new(corev1.ServiceInternalTrafficPolicyLocal)
	pods, rangesOnly := policyWith(t, nil), policyWith(t, func(h *v1alpha1.ToHost) { h.PodSelector = nil })
	for name, test := range map[string]struct {
		policy    *Policy
		addresses []string
		local     bool
	}{
		"Pods": {pods, list("10.1.0.1"), true}, "no Pod yet": {pods, nil, true},
		"mixed": {pods, list("10.1.0.1", "10.9.0.1"), false}, "never a Pod": {rangesOnly, nil, false},
	} {
		spec := hosted(t, test.policy, web, ToHostInput{
			Slices: list(sliceOf(web, test.addresses...)), HostPods: list(podAt("10.1.0.1")),
		}).Service.Spec
		check(t, name, list(spec.ExternalTrafficPolicy != "", spec.InternalTrafficPolicy != nil),
			list(test.local, test.local))
	}
}

func TestNodeBackends(t *testing.T) {
	node := func(name string, addresses ...corev1.NodeAddress) *corev1.Node {
		n := &corev1.Node{
			Status: corev1.NodeStatus{
				Addresses:  addresses,
				Conditions: list(corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionTrue}),
			},
		}
		n.Name = name
		return n
	}
	internal := func(a string) corev1.NodeAddress { return corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: a} }
	web := loadBalancer("web")
	slice := sliceOf(web, "172.16.0.1", "172.16.0.2")
	slice.Endpoints[0].NodeName, slice.Endpoints[1].NodeName = new("a"), new("b")
	slice.Endpoints[1].Conditions = discoveryv1.EndpointConditions{
		Ready: new(false), Serving: new(true), Terminating: new(true),
	}
	seen := ToHostInput{Slices: list(slice), Nodes: list(
		node("a", internal("10.9.0.1"), internal("fd09::1")),
		node("b", internal("192.168.0.2"), corev1.NodeAddress{Type: corev1.NodeExternalIP, Address: "10.9.0.2"}),
		node("c", internal("10.9.0.3")), node("outside", internal("192.168.0.4")),
	)}
	policy := policyWith(t, func(h *v1alpha1.ToHost) { h.Backends = v1alpha1.BackendsNodePorts })

	got := hosted(t, policy, web, seen)
	check(t, "Cluster", addressesOf(got.Slices), list("10.9.0.1", "10.9.0.2", "10.9.0.3"))
	check(t, "problems", reasonsOf(got.Problems), list(v1alpha1.ReasonAddressNotAllowed))

	web.Spec.ExternalTrafficPolicy = corev1.ServiceExternalTrafficPolicyLocal
	got = hosted(t, policy, web, seen)
	check(t, "Local", addressesOf(got.Slices), list("10.9.0.1", "10.9.0.2"))
	check(t, "ready", model.CountReady(got.Slices[0].Endpoints), 1)

	web.Spec.Ports[0].NodePort = 0
	got = hosted(t, policy, web, seen)
	check(t, "without a node port",
		append(addressesOf(got.Slices), reasonsOf(got.Problems)...), list(v1alpha1.ReasonMissingNodePort))
}

func TestBackendsAreBounded(t *testing.T) {
	web := loadBalancer("web")
	var manyAddresses, manyPorts ToHostInput
	for i := range MaxEndpoints + 1 {
		manyAddresses.Slices = append(manyAddresses.Slices, sliceOf(web, fmt.Sprintf("10.9.%d.%d", i/250, i%250+1)))
	}
	for i := range MaxSlices + 1 {
		manyPorts.Slices = append(manyPorts.Slices, sliceOf(web, "10.9.0.1"))
		manyPorts.Slices[i].Ports[0].Port = new(int32(i + 1))
	}
	for want, seen := range map[[2]int]ToHostInput{
		{MaxEndpoints / maxEndpointsPerSlice, MaxEndpoints}: manyAddresses,
		{MaxSlices, MaxSlices}:                              manyPorts,
	} {
		got := hosted(t, policyWith(t, nil), web, seen)
		check(t, "slices and endpoints", [2]int{len(got.Slices), len(addressesOf(got.Slices))}, want)
		check(t, "problems", reasonsOf(got.Problems), list(v1alpha1.ReasonTooManyBackends))
	}
}

func TestRetain(t *testing.T) {
	web := loadBalancer("web")
	policy := policyWith(t, nil)
	pods := list(podAt("10.1.0.1"), podAt("10.1.0.2"), podAt("10.1.0.3"), podAt("10.9.0.4"))
	have := hosted(t, policy, web, ToHostInput{
		Slices: list(sliceOf(web, "10.1.0.1", "10.1.0.2", "10.1.0.3", "10.9.0.4", "10.9.0.5")), HostPods: pods,
	}).Slices
	check(t, "at rest", SlicesWhileUnreachable(policy, have, pods), have)
	replacement := podAt("10.1.0.3")
	replacement.UID = "heir"
	check(t, "after Pods went", addressesOf(SlicesWhileUnreachable(policy, have, list(pods[0], replacement))), list("10.1.0.1", "10.9.0.5"))
}

func TestPlansAreStableAndLeaveInputsUnchanged(t *testing.T) {
	policy := policyWith(t, func(h *v1alpha1.ToHost) { h.MaxServices = new(int32(3)) })
	generate := func(seed uint64) (seen ToHostInput) {
		random := rand.New(rand.NewPCG(seed, 0))
		address := func() string { return fmt.Sprintf("10.%d.0.%d", list(1, 9)[random.IntN(2)], 1+random.IntN(4)) }
		for i := range random.IntN(6) {
			service := loadBalancer(fmt.Sprint("s", i))
			seen.Services, seen.HostPods = append(seen.Services, service), append(seen.HostPods, podAt(address()))
			for range random.IntN(4) {
				slice := sliceOf(service, address(), address())
				slice.Endpoints[0].Conditions.Ready = new(random.IntN(2) == 0)
				slice.Ports[0].Port = new(8080 + random.Int32N(2))
				seen.Slices = append(seen.Slices, slice)
			}
		}
		return seen
	}
	for seed := range uint64(200) {
		seen, reversed := generate(seed), generate(seed)
		plan := ToHost(policy, seen)
		check(t, fmt.Sprint("input ", seed), seen, reversed)

		slices.Reverse(reversed.Services)
		slices.Reverse(reversed.Slices)
		slices.Reverse(reversed.HostPods)
		check(t, fmt.Sprint("reversed ", seed), ToHost(policy, reversed), plan)

		for _, h := range plan.Hosted {
			seen.HostServices = append(seen.HostServices, h.Service)
			check(t, fmt.Sprint("allowed ", seed), SlicesWhileUnreachable(policy, h.Slices, seen.HostPods), h.Slices)
		}
		check(t, fmt.Sprint("second pass ", seed), summarize(ToHost(policy, seen)), summarize(plan))
	}
}
