package podrange

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
)

func node(cidrs ...string) client.Object {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "node"}, Spec: corev1.NodeSpec{PodCIDRs: cidrs}}
}

func pod(address string, hostNetwork bool) client.Object {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web"},
		Spec:       corev1.PodSpec{HostNetwork: hostNetwork},
		Status:     corev1.PodStatus{Phase: corev1.PodRunning, PodIPs: []corev1.PodIP{{IP: address}}},
	}
}

func TestOverlap(t *testing.T) {
	read := func(object client.Object) Ranges {
		ranges, err := Read(t.Context(), fake.NewClientBuilder().WithObjects(object).Build())
		if err != nil {
			t.Fatal(err)
		}
		return ranges
	}
	for name, test := range map[string]struct {
		a, b client.Object
		want bool
	}{
		"one range inside another":   {node("10.0.0.0/16"), node("10.0.7.0/24"), true},
		"neighbours":                 {node("10.0.0.0/24"), node("10.0.1.0/24"), false},
		"the second family only":     {node("10.0.0.0/24", "fd00::/64"), node("10.0.1.0/24", "fd00::/64"), true},
		"a Pod in the other's range": {pod("10.0.0.5", false), node("10.0.0.0/24"), true},
		"Pods that share a subnet":   {pod("10.0.0.5", false), pod("10.0.0.6", false), false},
		"Pods on the host's network": {pod("10.0.0.5", true), pod("10.0.0.5", true), false},
		"nothing known":              {node(), node(), false},
	} {
		if ours, theirs, got := read(test.a).Overlap(read(test.b)); got != test.want {
			t.Errorf("%s: Overlap = %s, %s, %t", name, ours, theirs, got)
		}
	}
}
