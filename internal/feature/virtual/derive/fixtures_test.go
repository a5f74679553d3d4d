package derive

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model"
)

var (
	clusterKey = types.NamespacedName{Namespace: "team-a", Name: "tenant"}
	podLabels  = map[string]string{"cluster": "tenant"}
)

func clusterWith(change func(*v1alpha1.ToHost)) *v1alpha1.VirtualCluster {
	toHost := &v1alpha1.ToHost{
		PodSelector: &metav1.LabelSelector{MatchLabels: podLabels}, AllowedCIDRs: []string{"10.9.0.0/16", "fd09::/64"},
	}
	if change != nil {
		change(toHost)
	}
	return &v1alpha1.VirtualCluster{
		ObjectMeta: metav1.ObjectMeta{Namespace: clusterKey.Namespace, Name: clusterKey.Name},
		Spec:       v1alpha1.VirtualClusterSpec{ToHost: toHost},
	}
}

func policyWith(t *testing.T, change func(*v1alpha1.ToHost)) *Policy {
	t.Helper()
	policy, problem := NewPolicy(clusterWith(change))
	if problem != nil {
		t.Fatal(problem.Message)
	}
	return policy
}

func loadBalancer(name string) *corev1.Service {
	return &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, UID: types.UID("uid-" + name)},
		Spec: corev1.ServiceSpec{
			Type: corev1.ServiceTypeLoadBalancer, ClusterIP: "10.43.0.1", IPFamilies: []corev1.IPFamily{corev1.IPv4Protocol},
			Ports: []corev1.ServicePort{{Name: "http", Protocol: corev1.ProtocolTCP, Port: 80, NodePort: 30080}},
		},
	}
}

func sliceOf(service *corev1.Service, addresses ...string) *discoveryv1.EndpointSlice {
	slice := &discoveryv1.EndpointSlice{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: service.Namespace, Labels: map[string]string{discoveryv1.LabelServiceName: service.Name},
		},
		AddressType: discoveryv1.AddressTypeIPv4,
		Ports:       []discoveryv1.EndpointPort{{Name: new("http"), Port: new(int32(8080))}},
	}
	for _, address := range addresses {
		slice.Endpoints = append(slice.Endpoints, discoveryv1.Endpoint{Addresses: []string{address}})
	}
	return slice
}

func podAt(address string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: clusterKey.Namespace, Name: address, UID: types.UID(address), Labels: podLabels,
		},
		Spec:   corev1.PodSpec{NodeName: "host-node"},
		Status: corev1.PodStatus{Phase: corev1.PodRunning, PodIPs: []corev1.PodIP{{IP: address}}},
	}
}

func list[T any](items ...T) []T { return items }

// hosted returns the host Service and slices for one tenant Service.
func hosted(t *testing.T, policy *Policy, service *corev1.Service, seen ToHostInput) Hosted {
	t.Helper()
	seen.Services = list(service)
	plan := ToHost(policy, seen)
	if len(plan.Hosted) != 1 {
		t.Fatalf("want one host Service, got %+v", plan)
	}
	return plan.Hosted[0]
}

func addressesOf(slices []*discoveryv1.EndpointSlice) (addresses []string) {
	for _, slice := range slices {
		for _, endpoint := range slice.Endpoints {
			addresses = append(addresses, endpoint.Addresses...)
		}
	}
	return addresses
}

func reasonsOf(problems []model.Problem) (reasons []string) {
	for _, problem := range problems {
		reasons = append(reasons, problem.Reason)
	}
	return reasons
}

func check[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
