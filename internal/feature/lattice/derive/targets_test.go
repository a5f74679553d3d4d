package derive

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"patchbay.dev/patchbay/api/v1alpha1"
)

func slice(port int32, addresses ...string) *discoveryv1.EndpointSlice {
	s := &discoveryv1.EndpointSlice{
		AddressType: discoveryv1.AddressTypeIPv4, Ports: []discoveryv1.EndpointPort{{Name: new("http"), Port: &port}},
	}
	for _, address := range addresses {
		s.Endpoints = append(s.Endpoints, discoveryv1.Endpoint{Addresses: []string{address}})
		if strings.Contains(address, ":") {
			s.AddressType = discoveryv1.AddressTypeIPv6
		}
	}
	return s
}

// web has the port http: 80, and one endpoint.
func web() Input {
	return Input{
		Spec:    v1alpha1.LatticeTargetGroupSpec{ServiceName: "web", Port: new(intstr.FromString("http"))},
		Service: &corev1.Service{Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Name: "http", Port: 80}}}},
		Slices:  []*discoveryv1.EndpointSlice{slice(8080, "10.1.0.1")},
	}
}

func summary(want Wanted) string {
	parts := []string{fmt.Sprint(Sorted(want.Targets))}
	if want.PortUnknown.Len() > 0 {
		parts = append(parts, fmt.Sprint("holds ", want.PortUnknown.UnsortedList()))
	}
	if len(want.Waiting) > 0 {
		parts = append(parts, fmt.Sprint("waiting ", want.Waiting))
	}
	for _, problem := range want.Problems {
		parts = append(parts, problem.Reason)
	}
	return strings.Join(parts, " ")
}

func TestDerive(t *testing.T) {
	const one, held = "[10.1.0.1:8080]", "[] holds [10.1.0.1]"
	addPort := func(in *Input, protocol corev1.Protocol) {
		in.Service.Spec.Ports = append([]corev1.ServicePort{{Name: "other", Port: 80, Protocol: protocol}},
			in.Service.Spec.Ports...)
	}
	for name, test := range map[string]struct {
		change func(*Input)
		want   string
	}{
		"port by name":          {func(*Input) {}, one},
		"port by number":        {func(in *Input) { in.Spec.Port = new(intstr.FromInt32(80)) }, one},
		"port by quoted number": {func(in *Input) { in.Spec.Port = new(intstr.FromString(" 80")) }, one},
		"the only TCP port":     {func(in *Input) { in.Spec.Port = nil; addPort(in, corev1.ProtocolUDP) }, one},
		"a UDP port of that number": {func(in *Input) {
			in.Spec.Port = new(intstr.FromInt32(80))
			addPort(in, corev1.ProtocolUDP)
		}, one},
		"an unnamed port": {func(in *Input) {
			in.Spec.Port, in.Service.Spec.Ports[0].Name, in.Slices[0].Ports[0].Name = nil, "", nil
		}, one},
		"several ports":                {func(in *Input) { in.Spec.Port = nil; addPort(in, corev1.ProtocolTCP) }, held + " PortNotFound"},
		"a mistyped port":              {func(in *Input) { in.Spec.Port = new(intstr.FromString("htp")) }, held + " PortNotFound"},
		"a slice that lags a renaming": {func(in *Input) { in.Slices[0].Ports[0].Name = new("old") }, held},
		"a port for each slice": {func(in *Input) {
			in.Slices = append(in.Slices, slice(9090, "10.1.0.2"))
		}, "[10.1.0.1:8080 10.1.0.2:9090]"},
		"an address in two slices": {func(in *Input) { in.Slices = append(in.Slices, slice(8080, "10.1.0.1")) }, one},
		"no slices":                {func(in *Input) { in.Slices = nil }, "[]"},
		"not ready":                {func(in *Input) { in.Slices[0].Endpoints[0].Conditions.Ready = new(false) }, "[]"},
		"ready but terminating":    {func(in *Input) { in.Slices[0].Endpoints[0].Conditions.Terminating = new(true) }, "[]"},
		"unusable addresses":       {func(in *Input) { in.Slices[0] = slice(80, "127.0.0.1", "0.0.0.0", "web") }, "[]"},
		"no Service":               {func(in *Input) { in.Service = nil }, "[] ServiceNotFound"},
		"a terminating Service":    {func(in *Input) { in.Service.DeletionTimestamp = &metav1.Time{} }, "[] ServiceNotFound"},
		"the wrong family":         {func(in *Input) { in.Spec.IPFamily = corev1.IPv6Protocol }, "[] WrongIPFamily"},
		"IPv6 of two families": {func(in *Input) {
			in.Spec.IPFamily, in.Slices = corev1.IPv6Protocol, append(in.Slices, slice(8080, "FD00:0::1"))
		}, "[[fd00::1]:8080]"},
		"a Service is no import": {func(in *Input) { in.Spec.ServiceKind = "ServiceImport" }, "[] ServiceNotFound"},
		"an import": {func(in *Input) {
			in.Spec.ServiceKind, in.Service = "ServiceImport", nil
			in.Import = &mcs.ServiceImport{Spec: mcs.ServiceImportSpec{Ports: []mcs.ServicePort{{Name: "http", Port: 80}}}}
		}, one},
	} {
		in := web()
		test.change(&in)
		if got := summary(Targets(in)); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestOrderOfInputsIsIrrelevant(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		in := web()
		for i := range 8 {
			s := slice(8080+random.Int32N(2), fmt.Sprint("10.1.0.", 1+random.IntN(4)))
			s.Endpoints[0].Conditions.Ready = new(random.IntN(2) == 0)
			in.Slices = append(in.Slices, s)
			in.Pods = append(in.Pods, gatedPod(fmt.Sprint("pod", i), fmt.Sprint("10.1.0.", 1+random.IntN(8))))
		}
		first := summary(Targets(in))
		random.Shuffle(8, func(i, j int) {
			in.Slices[i], in.Slices[j], in.Pods[i], in.Pods[j] = in.Slices[j], in.Slices[i], in.Pods[j], in.Pods[i]
		})
		if second := summary(Targets(in)); first != second {
			t.Fatalf("got %s, and in another order %s", first, second)
		}
	}
}
