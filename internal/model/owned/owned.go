// Package owned records which objects Patchbay created, and what it created each one for.
//
// Such an object has two marks: a managed-by label, and an annotation that names its Owner. Patchbay deletes an
// object only if it has both. If an object has a name that Patchbay wants, one mark is enough to repair it,
// provided that the other is missing and does not name someone else.
package owned

import (
	"bytes"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"patchbay.dev/patchbay/api/v1alpha1"
)

// Role says what an object is used for.
type Role string

// The roles. Their values are stored in clusters.
const (
	// Outbox is a federation's outbox namespace, heartbeat or role binding. Owner.Name is the federation's name.
	Outbox Role = "outbox"
	// Published is a Service definition or an EndpointSlice in an outbox. Owner.Name is the Service's
	// NAMESPACE/NAME.
	Published Role = "published"
	// Received is a ReceivedService: the local copy of a definition that a peer published.
	Received Role = "received"
	// Import is a ServiceImport, its derived Service or one of its slices.
	Import Role = "import"
	// Global is a delegate (the Service created for a global Service that exists only in other clusters), or a
	// slice that adds other clusters' endpoints to a global Service.
	Global Role = "global"
	// Host is the host cluster's copy of a tenant's Service, or one of that copy's slices.
	Host Role = "host"
	// Tenant is a tenant cluster's copy of a host Service, or one of that copy's slices.
	Tenant Role = "tenant"
	// App is the Service of an app or of one of its versions.
	App Role = "app"
)

// Owner identifies what an object was created for. Each feature chooses its own Name, which only has to be unique
// within the object's namespace.
type Owner struct {
	Role Role
	Name string
}

// String is the value of the owner annotation.
func (o Owner) String() string { return string(o.Role) + "/" + o.Name }

// Mark sets the managed-by label and the owner annotation on an object.
func (o Owner) Mark(object metav1.Object) {
	object.SetLabels(setKey(object.GetLabels(), managedByLabel(object), v1alpha1.Manager))
	object.SetAnnotations(setKey(object.GetAnnotations(), v1alpha1.AnnotationOwner, o.String()))
}

// Owns reports whether an object was created for o and has not been taken over since.
func (o Owner) Owns(object metav1.Object) bool {
	owner, ok := Of(object)
	return ok && owner == o
}

// MayRepair reports whether o may update an existing object that has a name that o wants. Unlike Owns, it allows
// one of the two marks to be missing.
func (o Owner) MayRepair(object metav1.Object) bool {
	manager, owner := object.GetLabels()[managedByLabel(object)], object.GetAnnotations()[v1alpha1.AnnotationOwner]
	managerMatches, ownerMatches := manager == v1alpha1.Manager, owner == o.String()
	namesSomeoneElse := manager != "" && !managerMatches || owner != "" && !ownerMatches
	return (managerMatches || ownerMatches) && !namesSomeoneElse && !TakenOver(object)
}

// Of returns an object's owner, if the object is Patchbay's.
func Of(object metav1.Object) (Owner, bool) {
	if object.GetLabels()[managedByLabel(object)] != v1alpha1.Manager {
		return Owner{}, false
	}
	role, name, ok := strings.Cut(object.GetAnnotations()[v1alpha1.AnnotationOwner], "/")
	if !ok || TakenOver(object) {
		return Owner{}, false
	}
	return Owner{Role: Role(role), Name: name}, true
}

// TakenOver reports whether someone has applied their own manifest to a Service. Patchbay's marks survive such an
// apply, so the marks alone do not show that the Service is still Patchbay's.
func TakenOver(object metav1.Object) bool {
	service, ok := object.(*corev1.Service)
	if !ok {
		return false
	}
	// Helm 3 and Argo CD can adopt an object without leaving a last-applied annotation or an Apply entry in its
	// managed fields, so look for their own annotations too.
	for _, key := range []string{
		corev1.LastAppliedConfigAnnotation, "meta.helm.sh/release-name", "argocd.argoproj.io/tracking-id",
	} {
		if _, ok := service.Annotations[key]; ok {
			return true
		}
	}
	for _, entry := range service.ManagedFields {
		// A tool that applies only a label or a status has not taken the Service over.
		if appliedByOtherTool(entry, "spec") {
			return true
		}
	}
	return false
}

// AnnotationAppliedByOther reports whether an annotation comes from a manifest that someone else applied to the Service.
func AnnotationAppliedByOther(service *corev1.Service, annotation string) bool {
	for _, entry := range service.ManagedFields {
		if appliedByOtherTool(entry, annotation) {
			return true
		}
	}
	return strings.Contains(service.Annotations[corev1.LastAppliedConfigAnnotation], `"`+annotation+`"`)
}

func appliedByOtherTool(entry metav1.ManagedFieldsEntry, field string) bool {
	return entry.Operation == metav1.ManagedFieldsOperationApply && entry.Subresource == "" &&
		!strings.HasPrefix(entry.Manager, v1alpha1.Manager) &&
		entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:`+field+`"`))
}

// managedByLabel returns the key of an object's managed-by label. EndpointSlices use a different key, because
// Kubernetes copies a Service's labels to the slices that it creates, and those are not Patchbay's.
func managedByLabel(object metav1.Object) string {
	if _, ok := object.(*discoveryv1.EndpointSlice); ok {
		return discoveryv1.LabelManagedBy
	}
	return v1alpha1.LabelManagedBy
}

func setKey(values map[string]string, key, value string) map[string]string {
	if values == nil {
		values = map[string]string{}
	}
	values[key] = value
	return values
}
