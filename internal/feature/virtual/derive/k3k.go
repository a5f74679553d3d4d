package derive

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"patchbay.dev/patchbay/api/v1alpha1"
)

// The label and annotations that k3k sets on the host Services that it creates. Owner references are not used,
// because they differ between k3k releases.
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

// K3kServices returns the host Services that k3k created for a cluster, keyed by the tenant Service that each is a
// copy of. An empty cluster matches every k3k cluster.
func K3kServices(cluster string, hostServices []*corev1.Service) map[types.NamespacedName]*corev1.Service {
	bySource := map[types.NamespacedName]*corev1.Service{}
	for _, host := range hostServices {
		if name := K3kCluster(host); name == "" || cluster != "" && name != cluster {
			continue
		}
		key := types.NamespacedName{
			Namespace: host.Annotations[K3kNamespaceAnnotation], Name: host.Annotations[K3kNameAnnotation],
		}
		if other := bySource[key]; other == nil || preferK3kService(host, other) {
			bySource[key] = host
		}
	}
	return bySource
}

// preferK3kService reports whether to use a instead of b when both are copies of the same tenant Service. One that
// is not being deleted wins, then the lower name.
func preferK3kService(a, b *corev1.Service) bool {
	if deleting := b.DeletionTimestamp != nil; deleting != (a.DeletionTimestamp != nil) {
		return deleting
	}
	return a.Name < b.Name
}

// K3kClusterOfSecret returns the k3k cluster whose kubeconfig Secret has this name, or "".
func K3kClusterOfSecret(secret string) string {
	rest, prefixed := strings.CutPrefix(secret, "k3k-")
	if name, suffixed := strings.CutSuffix(rest, "-kubeconfig"); prefixed && suffixed {
		return name
	}
	return ""
}

// configuredK3kCluster returns the k3k cluster that a VirtualCluster's Secret or podSelector names, or "".
func configuredK3kCluster(cluster *v1alpha1.VirtualCluster) string {
	if pods := cluster.Spec.ToHost.PodSelector; pods != nil && pods.MatchLabels[K3kClusterLabel] != "" {
		return pods.MatchLabels[K3kClusterLabel]
	}
	return K3kClusterOfSecret(cluster.Spec.KubeconfigSecretRef.Name)
}
