package apply

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model/owned"
)

// CreateNamespace makes a namespace for users. It gets no owner's marks, so Patchbay never deletes it.
func (w *Writer) CreateNamespace(ctx context.Context, name string) Writes {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	metav1.SetMetaDataAnnotation(&namespace.ObjectMeta, v1alpha1.AnnotationCreatedBy, v1alpha1.Manager)
	return w.send("create", namespace, fingerprintOf(namespace), func() error { return w.client.Create(ctx, namespace) })
}

// RecordTakeover annotates a Service that a user has taken over, unless that is done. It also takes Patchbay's kinds out of
// its owner references, or the garbage collector would delete it with them. It changes nothing else.
func (w *Writer) RecordTakeover(ctx context.Context, service *corev1.Service) Writes {
	record, owners := owned.TakeoverRecord(service), slices.DeleteFunc(slices.Clone(service.OwnerReferences), owned.IsOurKind)
	done := record == service.Annotations[v1alpha1.AnnotationTakenOver] && len(owners) == len(service.OwnerReferences)
	if _, ours := owned.Of(service); ours || done || service.DeletionTimestamp != nil {
		return nil
	}
	if w.recent.supersedes(service) {
		return StaleCache()
	}
	next := service.DeepCopy()
	// The cache keeps only some managed fields; sending none leaves them all as they are.
	next.OwnerReferences, next.ManagedFields = owners, nil
	if record != "" {
		next.Annotations[v1alpha1.AnnotationTakenOver] = record
	}
	return w.send("update", next, fingerprintOf(next), func() error {
		return w.client.Update(ctx, next, client.FieldOwner(v1alpha1.Manager))
	}).For(service)
}

// PodCondition sets one condition of a Pod that has not changed since it was read.
func (w *Writer) PodCondition(ctx context.Context, pod *corev1.Pod, condition corev1.PodCondition) Writes {
	// Conditions merge by type, so a patch made from nothing leaves the others alone.
	before := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, ResourceVersion: pod.ResourceVersion}}
	next := before.DeepCopy()
	next.Status.Conditions = []corev1.PodCondition{condition}
	patch := client.StrategicMergeFrom(before, client.MergeFromWithOptimisticLock{})
	return w.send("status", next, 0, func() error { return w.client.Status().Patch(ctx, next, patch) }).For(pod)
}
