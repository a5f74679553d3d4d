package inputs

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/virtual/derive"
	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/model/owned"
)

// bySource indexes VirtualClusters by the host Services that they copy into their tenant.
var bySource = kube.NewIndex("patchbay.fromHost", func(cluster *v1alpha1.VirtualCluster) []string {
	var keys []string
	for _, entry := range cluster.Spec.FromHost {
		keys = append(keys, derive.Source(cluster.Namespace, entry).String())
	}
	return keys
})

// VirtualClusters is the feature's own kind.
var VirtualClusters = kube.Kind{Object: &v1alpha1.VirtualCluster{}, Indexes: []kube.Index{bySource}}

// Kinds are what the feature reads of the host, apart from a few Secrets and Pods.
var Kinds = []kube.Kind{kube.Services, kube.EndpointSlices, VirtualClusters}

// TenantAccess says what is read of a tenant besides its Services. Its credential need allow no more.
type TenantAccess struct{ Slices, Nodes bool }

// AccessFor returns what a VirtualCluster needs. It is nil for a tenant that k3k discovery found.
func AccessFor(cluster *v1alpha1.VirtualCluster) TenantAccess {
	if cluster == nil {
		return TenantAccess{}
	}
	toHost := cluster.Spec.ToHost
	return TenantAccess{Slices: true, Nodes: toHost != nil && toHost.Backends == v1alpha1.BackendsNodePorts}
}

// Kinds are what to read of the tenant.
func (a TenantAccess) Kinds() []kube.Kind {
	services := kube.Services
	services.Transform = slimTenantService
	kinds := []kube.Kind{services}
	if a.Slices {
		kinds = append(kinds, kube.EndpointSlices)
	}
	if a.Nodes {
		kinds = append(kinds, kube.Nodes)
	}
	return kinds
}

// SecretKind selects one Secret by name, which even a Role that lists resourceNames allows.
func SecretKind(name client.ObjectKey) kube.Kind {
	return kube.Kind{Object: &corev1.Secret{}, Namespace: name.Namespace, Field: fields.OneTermEqualSelector("metadata.name", name.Name)}
}

// PodKind selects the host's Pods that may be a tenant's backends.
func PodKind(namespace string, selector labels.Selector) kube.Kind {
	return kube.Kind{Object: &corev1.Pod{}, Namespace: namespace, Label: selector, Transform: slimPod}
}

// slimTenantService is a cache transform. Of the managed fields, it keeps the Apply entries,
// as for any Service, and the record of the status that Patchbay wrote.
func slimTenantService(object any) (any, error) {
	if service, ok := object.(*corev1.Service); ok && !owned.NeedsManagedFields(service) {
		service.ManagedFields = slices.Clone(slices.DeleteFunc(service.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
			return entry.Operation != metav1.ManagedFieldsOperationApply && !strings.HasPrefix(entry.Manager, v1alpha1.Manager+"/")
		}))
	}
	return object, nil
}

// slimPod is a cache transform. It keeps what says whether a Pod may be a backend.
func slimPod(object any) (any, error) {
	pod, ok := object.(*corev1.Pod)
	if !ok {
		return object, nil
	}
	slim := &corev1.Pod{
		ObjectMeta: pod.ObjectMeta,
		Spec:       corev1.PodSpec{NodeName: pod.Spec.NodeName, HostNetwork: pod.Spec.HostNetwork},
		Status:     corev1.PodStatus{Phase: pod.Status.Phase, PodIPs: pod.Status.PodIPs},
	}
	slim.ManagedFields, slim.Annotations, slim.OwnerReferences = nil, nil, nil
	return slim, nil
}
