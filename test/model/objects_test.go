package model_test

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/test/harness"
)

// names are those that users give Services, by namespace. They are few, so that clusters and features collide.
var names = map[string][]string{
	shop: {"a", "b", "c"}, depot: {"a", "b"}, apps: {"cart", "pay-v1"}, ports: {"a", "b"},
	tenant: {"a", "b", "c"}, team: {"a", "b"}, data: {"b"},
}

const (
	// headless stands beside the real types of Service.
	headless corev1.ServiceType = "Headless"

	// A namespace with one of the first two labels does not export, or does not import.
	noExport, noImport = "no-export", "no-import"
	hostLabel          = "host"
	attachedPrefix     = "attached-"
)

// A port's name says its number. Clusters may call port 80 either of two things.
var httpPort, webPort, metricsPort = port("http", 80), port("web", 80), port("metrics", 9090)

func port(name string, number int32) corev1.ServicePort {
	return corev1.ServicePort{Name: name, Protocol: corev1.ProtocolTCP, Port: number, TargetPort: intstr.FromInt32(number)}
}

func service(namespace, name string, kind corev1.ServiceType) *corev1.Service {
	s := &corev1.Service{ObjectMeta: harness.Meta(namespace, name), Spec: corev1.ServiceSpec{Type: kind, Ports: []corev1.ServicePort{httpPort}}}
	switch kind {
	case headless:
		s.Spec.Type, s.Spec.ClusterIP = corev1.ServiceTypeClusterIP, corev1.ClusterIPNone
	case corev1.ServiceTypeExternalName:
		s.Spec.ExternalName = "example.invalid"
	}
	return s
}

// slice builds one with new addresses, and every port at a number that only its cluster uses.
func (w *world) slice(s *site, namespace, name, suffix string, ready, unready int) *discoveryv1.EndpointSlice {
	var addresses []string
	for range ready + unready {
		addresses = append(addresses, w.address())
	}
	backing := harness.Service(namespace, name)
	backing.Spec.Ports = []corev1.ServicePort{httpPort, webPort, metricsPort}
	slice := harness.Slice(backing, suffix, addresses...)
	for i := range unready {
		slice.Endpoints[i].Conditions.Ready = new(false)
	}
	for _, p := range slice.Ports {
		*p.Port += int32(1000 * (s.index + 1))
	}
	return slice
}

func (w *world) address() string {
	w.addresses++
	return fmt.Sprintf("10.%d.%d.%d", w.addresses>>16, w.addresses>>8&255, w.addresses&255)
}

func federation(drained bool) *v1alpha1.Federation {
	without := func(label string) *metav1.LabelSelector {
		return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: label, Operator: metav1.LabelSelectorOpDoesNotExist}}}
	}
	f := &v1alpha1.Federation{ObjectMeta: harness.Meta("", v1alpha1.DefaultFederation)}
	f.Spec.ExportFrom, f.Spec.ImportInto = without(noExport), without(noImport)
	f.Annotations[v1alpha1.AnnotationDrain] = fmt.Sprint(drained)
	return f
}

func virtualCluster(namespace string, kind corev1.ServiceType) *v1alpha1.VirtualCluster {
	return &v1alpha1.VirtualCluster{
		ObjectMeta: harness.Meta(namespace, "north"),
		Spec: v1alpha1.VirtualClusterSpec{
			KubeconfigSecretRef: v1alpha1.SecretKeyReference{Name: "north", Key: "kubeconfig"},
			ToHost: &v1alpha1.ToHost{
				Types: []corev1.ServiceType{kind}, AllowedCIDRs: []string{"10.0.0.0/8"},
				Selector: &metav1.LabelSelector{MatchLabels: map[string]string{hostLabel: "true"}},
			},
		},
	}
}
