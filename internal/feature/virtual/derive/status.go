package derive

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model/names"
)

// StatusManager is the field manager of the status that a VirtualCluster writes in its
// tenant. The tenant's managed fields then record what is Patchbay's to clear,
// across restarts, with no finalizer or annotation on the tenant's Service.
func StatusManager(cluster types.NamespacedName) string {
	return v1alpha1.Manager + "/virtual-cluster-" + names.Hash(cluster.Namespace, cluster.Name)
}

// K3kManager is StatusManager for a k3k cluster that discovery found.
func K3kManager(cluster types.NamespacedName) string {
	return v1alpha1.Manager + "/k3k-" + names.Hash(cluster.Namespace, cluster.Name)
}

// StatusChange is the status that a tenant's Service should have and does not.
type StatusChange struct {
	Service *corev1.Service
	Status  corev1.ServiceStatus
}

// Statuses derives the changes to the tenant's Services from a VirtualCluster's host
// Services. With none of those, it clears all that the VirtualCluster wrote.
func Statuses(cluster types.NamespacedName, services, hostServices []*corev1.Service) []StatusChange {
	bySource := map[types.NamespacedName]*corev1.Service{}
	for _, host := range hostServices {
		key := types.NamespacedName{Namespace: host.Annotations[v1alpha1.AnnotationSourceNamespace], Name: host.Annotations[v1alpha1.AnnotationSourceName]}
		if HostOwner(cluster.Name).MayRepair(host) && host.Name == HostName(cluster.Name, key) && host.DeletionTimestamp == nil {
			bySource[key] = host
		}
	}
	var changes []StatusChange
	manager := StatusManager(cluster)
	for _, service := range services {
		host := bySource[keyOf(service)]
		if host != nil && !standsFor(host, service) {
			host = nil
		}
		changes = appendChange(changes, service, host, manager)
	}
	return changes
}

// K3kStatuses is Statuses for the host Services that k3k made for one of its clusters.
func K3kStatuses(cluster types.NamespacedName, services, hostServices []*corev1.Service) []StatusChange {
	made, manager := K3kServices(cluster.Name, hostServices), K3kManager(cluster)
	var changes []StatusChange
	for _, service := range services {
		if host := made[keyOf(service)]; host == nil || host.DeletionTimestamp == nil {
			changes = appendChange(changes, service, host, manager)
		}
	}
	return changes
}

// appendChange mirrors the host's status, or with no host takes back what manager wrote.
// Conditions that others set in the tenant stay.
func appendChange(changes []StatusChange, service, host *corev1.Service, manager string) []StatusChange {
	wrote := writtenBy(service, manager)
	want := service.Status
	var conditions []metav1.Condition
	if host != nil && host.Spec.Type == corev1.ServiceTypeLoadBalancer && service.Spec.Type == corev1.ServiceTypeLoadBalancer {
		want.LoadBalancer, conditions = host.Status.LoadBalancer, slices.Clone(host.Status.Conditions)
	} else if wrote.LoadBalancer.Ingress != nil {
		want.LoadBalancer = corev1.LoadBalancerStatus{}
	}
	want.Conditions = nil
	for _, old := range service.Status.Conditions {
		if i := slices.IndexFunc(conditions, func(c metav1.Condition) bool { return c.Type == old.Type }); i >= 0 {
			want.Conditions = append(want.Conditions, conditions[i])
			conditions = slices.Delete(conditions, i, i+1)
		} else if _, ours := wrote.Conditions[`k:{"type":"`+old.Type+`"}`]; !ours {
			want.Conditions = append(want.Conditions, old)
		}
	}
	want.Conditions = append(want.Conditions, conditions...)
	if sameStatus(service.Status, want) {
		return changes
	}
	return append(changes, StatusChange{Service: service, Status: *want.DeepCopy()})
}

// sameStatus allows for a tenant too old to store ipMode, which would else be written for ever.
func sameStatus(have, want corev1.ServiceStatus) bool {
	want.LoadBalancer.Ingress = slices.Clone(want.LoadBalancer.Ingress)
	for i, ingress := range have.LoadBalancer.Ingress {
		if i < len(want.LoadBalancer.Ingress) && ingress.IPMode == nil {
			want.LoadBalancer.Ingress[i].IPMode = nil
		}
	}
	return equality.Semantic.DeepEqual(have, want)
}

// statusFields is the part of a managed fields entry that covers a Service's status.
type statusFields struct {
	LoadBalancer struct {
		Ingress *struct{} `json:"f:ingress"`
	} `json:"f:loadBalancer"`
	Conditions map[string]struct{} `json:"f:conditions"`
}

func writtenBy(service *corev1.Service, manager string) statusFields {
	for _, entry := range service.ManagedFields {
		if entry.Manager != manager || entry.FieldsV1 == nil {
			continue
		}
		var fields struct {
			Status statusFields `json:"f:status"`
		}
		if json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) == nil {
			return fields.Status
		}
	}
	return statusFields{}
}
