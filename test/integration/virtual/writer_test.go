package virtual_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/internal/kube/apply"
	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/internal/model/owned"
	"patchbay.dev/patchbay/test/harness"
)

// The writer copies the API server's defaults and rules, so only a server can say whether it has them right.
func TestTheWriterTurnsAnyServiceIntoAnyOther(t *testing.T) {
	t.Parallel()
	ns := env.Namespace(t)
	local, v4, v6 := corev1.ServiceExternalTrafficPolicyLocal, corev1.IPv4Protocol, corev1.IPv6Protocol
	single := new(corev1.IPFamilyPolicySingleStack)
	shapes := []corev1.ServiceSpec{
		{Type: corev1.ServiceTypeClusterIP, IPFamilyPolicy: single, SessionAffinity: corev1.ServiceAffinityClientIP},
		{Type: corev1.ServiceTypeClusterIP, IPFamilyPolicy: new(corev1.IPFamilyPolicyRequireDualStack), IPFamilies: []corev1.IPFamily{v6, v4}},
		{Type: corev1.ServiceTypeClusterIP, ClusterIP: corev1.ClusterIPNone},
		{Type: corev1.ServiceTypeExternalName, ExternalName: "example.com"},
		{Type: corev1.ServiceTypeNodePort, ExternalTrafficPolicy: local, IPFamilyPolicy: new(corev1.IPFamilyPolicyPreferDualStack)},
		{Type: corev1.ServiceTypeLoadBalancer, ExternalTrafficPolicy: local, LoadBalancerSourceRanges: []string{"192.0.2.0/24"}},
		{Type: corev1.ServiceTypeLoadBalancer, LoadBalancerClass: new(manual), AllocateLoadBalancerNodePorts: new(false)},
	}
	writer := apply.New(tenant)
	write := func(name string, shape corev1.ServiceSpec) *corev1.Service {
		t.Helper()
		want := harness.Service(ns, name)
		shape.Ports = want.Spec.Ports
		want.Spec = shape
		owned.Owner{Role: owned.Tenant, Name: ns}.Mark(want)
		got, writes := writer.Service(t.Context(), want)
		if writes.Has(apply.Stale) {
			got, writes = writer.Service(t.Context(), want)
		}
		if !writes.Succeeded() {
			t.Fatalf("%s: %v", name, writes)
		}
		again, writes := apply.New(noUpdateClient{tenant}).Service(t.Context(), want)
		if len(writes) > 0 || again.ResourceVersion != got.ResourceVersion {
			t.Errorf("%s: a second pass wrote: %v", name, writes)
		}
		return got
	}
	for i, from := range shapes {
		for j, to := range shapes {
			if i == j {
				continue
			}
			name := fmt.Sprintf("from-%d-to-%d", i, j)
			before, after := write(name, from), write(name, to)
			a, b := before.Spec, after.Spec
			externalName := a.Type == corev1.ServiceTypeExternalName || b.Type == corev1.ServiceTypeExternalName
			replaced := !externalName && model.Headless(before) != model.Headless(after) || a.Type == b.Type && to.LoadBalancerClass != nil
			switch {
			case b.Type != to.Type || model.Headless(after) != (to.ClusterIP == corev1.ClusterIPNone):
				t.Errorf("%s: got %+v", name, b)
			case replaced != (before.UID != after.UID):
				t.Errorf("%s: replaced is %t, want %t", name, !replaced, replaced)
			case to.IPFamilyPolicy != nil && (*to.IPFamilyPolicy == *single) != (len(b.ClusterIPs) == 1):
				t.Errorf("%s: a %s Service has the IPs %v", name, *to.IPFamilyPolicy, b.ClusterIPs)
			case !replaced && !externalName && a.ClusterIP != b.ClusterIP:
				t.Errorf("%s: the cluster IP changed from %s to %s", name, a.ClusterIP, b.ClusterIP)
			case !replaced && a.Ports[0].NodePort != 0 && b.ExternalTrafficPolicy != "" && a.Ports[0].NodePort != b.Ports[0].NodePort:
				t.Errorf("%s: the node port changed from %d to %d", name, a.Ports[0].NodePort, b.Ports[0].NodePort)
			}
		}
	}
}

// noUpdateClient fails every update, to reveal one that the API server would have accepted as a no-op.
type noUpdateClient struct{ client.Client }

func (noUpdateClient) Update(context.Context, client.Object, ...client.UpdateOption) error {
	return errors.New("an update was sent")
}
