package derive

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"patchbay.dev/patchbay/api/v1alpha1"
)

// What k3k puts on the host Services that it makes. Their owner references differ between its releases.
const (
	K3kClusterLabel        = "k3k.io/clusterName"
	K3kNameAnnotation      = "k3k.io/name"
	K3kNamespaceAnnotation = "k3k.io/namespace"
)

// K3kSecret is where k3k keeps a cluster's kubeconfig.
func K3kSecret(cluster string) v1alpha1.SecretKeyReference {
	return v1alpha1.SecretKeyReference{Name: "k3k-" + cluster + "-kubeconfig", Key: "kubeconfig.yaml"}
}

// K3kCluster returns the k3k cluster for which k3k made a host Service, or "".
func K3kCluster(host *corev1.Service) string {
	if host.Annotations[K3kNameAnnotation] == "" || host.Annotations[K3kNamespaceAnnotation] == "" {
		return ""
	}
	return host.Labels[K3kClusterLabel]
}

// K3kServices returns the host Services that k3k made for a cluster, or for any
// if that is empty, by the tenant Service that each stands for.
func K3kServices(cluster string, hostServices []*corev1.Service) map[types.NamespacedName]*corev1.Service {
	made := map[types.NamespacedName]*corev1.Service{}
	for _, host := range hostServices {
		if name := K3kCluster(host); name == "" || cluster != "" && name != cluster {
			continue
		}
		key := types.NamespacedName{Namespace: host.Annotations[K3kNamespaceAnnotation], Name: host.Annotations[K3kNameAnnotation]}
		if other := made[key]; other == nil || outlasts(host, other) {
			made[key] = host
		}
	}
	return made
}

func outlasts(a, b *corev1.Service) bool {
	if going := b.DeletionTimestamp != nil; going != (a.DeletionTimestamp != nil) {
		return going
	}
	return a.Name < b.Name
}

// K3kClusterOf returns the k3k cluster whose own Secret this is, or "".
func K3kClusterOf(secret string) string {
	rest, prefixed := strings.CutPrefix(secret, "k3k-")
	if name, suffixed := strings.CutSuffix(rest, "-kubeconfig"); prefixed && suffixed {
		return name
	}
	return ""
}

// k3kNameOf returns the k3k cluster that a VirtualCluster's Secret or podSelector names, or "".
func k3kNameOf(cluster *v1alpha1.VirtualCluster) string {
	if pods := cluster.Spec.ToHost.PodSelector; pods != nil && pods.MatchLabels[K3kClusterLabel] != "" {
		return pods.MatchLabels[K3kClusterLabel]
	}
	return K3kClusterOf(cluster.Spec.KubeconfigSecretRef.Name)
}
