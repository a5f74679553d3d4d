package kube

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"patchbay.dev/patchbay/internal/model/owned"
)

// DropManagedFields is the default cache transform. It spares the few objects whose owner only those fields show.
func DropManagedFields(object any) (any, error) {
	if meta, ok := object.(metav1.Object); ok && meta.GetManagedFields() != nil && !owned.NeedsManagedFields(meta) {
		meta.SetManagedFields(nil)
	}
	return object, nil
}

// keepApplyEntries is a cache transform. Of an object's managed fields it keeps the
// Apply entries, which say who has taken a Service over and who attached a port.
func keepApplyEntries(object any) (any, error) {
	if meta, ok := object.(metav1.Object); ok && !owned.NeedsManagedFields(meta) {
		applies := slices.DeleteFunc(meta.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
			return entry.Operation != metav1.ManagedFieldsOperationApply
		})
		meta.SetManagedFields(append([]metav1.ManagedFieldsEntry(nil), applies...))
	}
	return object, nil
}

// slimNode is a cache transform. It keeps a Node's labels, addresses and readiness.
func slimNode(object any) (any, error) {
	node, ok := object.(*corev1.Node)
	if !ok {
		return object, nil
	}
	slim := &corev1.Node{ObjectMeta: node.ObjectMeta, Status: corev1.NodeStatus{Addresses: node.Status.Addresses}}
	slim.ManagedFields, slim.Annotations = nil, nil
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			slim.Status.Conditions = []corev1.NodeCondition{{Type: condition.Type, Status: condition.Status}}
		}
	}
	return slim, nil
}
