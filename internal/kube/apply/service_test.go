package apply

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
)

func TestKeepNodePorts(t *testing.T) {
	tcp := func(name string, port, nodePort int32) corev1.ServicePort {
		return corev1.ServicePort{Name: name, Protocol: corev1.ProtocolTCP, Port: port, NodePort: nodePort}
	}
	udp := func(name string, port, nodePort int32) corev1.ServicePort {
		return corev1.ServicePort{Name: name, Protocol: corev1.ProtocolUDP, Port: port, NodePort: nodePort}
	}
	type ports = []corev1.ServicePort
	for name, test := range map[string]struct {
		have, next ports
		want       []int32
	}{
		"reordered":         {ports{tcp("a", 80, 1), tcp("b", 81, 2)}, ports{tcp("b", 81, 0), tcp("a", 80, 0)}, []int32{2, 1}},
		"renumbered":        {ports{tcp("a", 80, 1)}, ports{tcp("a", 8080, 0)}, []int32{1}},
		"renamed and added": {ports{tcp("", 80, 1)}, ports{tcp("new", 81, 0), tcp("a", 80, 0)}, []int32{0, 1}},
		"name beats number": {ports{tcp("a", 80, 1)}, ports{tcp("b", 80, 0), tcp("a", 81, 0)}, []int32{0, 1}},
		"asked for":         {ports{tcp("a", 80, 1)}, ports{tcp("a", 80, 7)}, []int32{7}},
		"asked by another":  {ports{tcp("a", 80, 1)}, ports{tcp("a", 80, 0), tcp("b", 81, 1)}, []int32{0, 1}},
		"shared":            {ports{tcp("t", 53, 1), udp("u", 53, 1)}, ports{tcp("t", 53, 0), udp("u", 53, 0)}, []int32{1, 1}},
		"no longer shared":  {ports{tcp("t", 53, 1), udp("u", 53, 1)}, ports{tcp("t", 53, 0), udp("u", 54, 0)}, []int32{1, 0}},
	} {
		keepNodePorts(test.next, test.have)
		var got []int32
		for _, port := range test.next {
			got = append(got, port.NodePort)
		}
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestKeepAddresses(t *testing.T) {
	const (
		single  = corev1.IPFamilyPolicySingleStack
		prefer  = corev1.IPFamilyPolicyPreferDualStack
		require = corev1.IPFamilyPolicyRequireDualStack
		v4, v6  = corev1.IPv4Protocol, corev1.IPv6Protocol
	)
	spec := func(policy corev1.IPFamilyPolicy, families []corev1.IPFamily, ips ...string) corev1.ServiceSpec {
		s := corev1.ServiceSpec{IPFamilies: families, ClusterIPs: ips}
		if policy != "" {
			s.IPFamilyPolicy = &policy
		}
		if len(ips) > 0 {
			s.ClusterIP = ips[0]
		}
		return s
	}
	four, both := []corev1.IPFamily{v4}, []corev1.IPFamily{v4, v6}
	one, two := spec(single, four, "10.0.0.1"), spec(require, both, "10.0.0.1", "fd00::1")
	for name, test := range map[string]struct{ have, next, want corev1.ServiceSpec }{
		"no wish":            {two, spec("", nil), two},
		"another IP":         {one, spec("", nil, "10.0.0.2"), one},
		"single by policy":   {two, spec(single, nil), one},
		"single by families": {two, spec("", four), one},
		"dual by policy":     {one, spec(prefer, nil), spec(prefer, four, "10.0.0.1")},
		"primary stays":      {one, spec(require, []corev1.IPFamily{v6, v4}), spec(require, both, "10.0.0.1")},
	} {
		keepAddresses(&test.next, &test.have)
		if diff := cmp.Diff(test.want, test.next); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
