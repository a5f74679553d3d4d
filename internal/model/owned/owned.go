// Package owned says which objects are Patchbay's, and what each was made for.
//
// An object carries two marks: a managed-by label, and an annotation that names
// its Owner. Deleting takes both. One is enough to repair an object that has a
// wanted name, as long as the other does not name someone else.
package owned

import (
	"bytes"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"patchbay.dev/patchbay/api/v1alpha1"
)

// Role is the job that an object does.
type Role string

// The roles. Their values are stored in clusters.
const (
	// Outbox is a federation's namespace, heartbeat or binding; its name is the federation's.
	Outbox Role = "outbox"
	// Published is a definition or a slice in an outbox; its name is the Service's NAMESPACE/NAME.
	Published Role = "published"
	// Received is the record of a peer's definition.
	Received Role = "received"
	// Import is a ServiceImport, its derived Service or one of its slices.
	Import Role = "import"
	// Global is a delegate, or a slice of other clusters' endpoints on a global Service.
	Global Role = "global"
	// Host is a tenant's Service, or one of its slices, on the host.
	Host Role = "host"
	// Tenant is a host's Service, or one of its slices, in a tenant.
	Tenant Role = "tenant"
	// App is the Service of an app or of one of its versions.
	App Role = "app"
)

// Owner is what an object was made for. Name is the feature's own key for that
// thing, within the object's namespace.
type Owner struct {
	Role Role
	Name string
}

// String is the value of the owner annotation.
func (o Owner) String() string { return string(o.Role) + "/" + o.Name }

// Mark puts both marks on an object.
func (o Owner) Mark(object metav1.Object) {
	object.SetLabels(with(object.GetLabels(), managedByLabel(object), v1alpha1.Manager))
	object.SetAnnotations(with(object.GetAnnotations(), v1alpha1.AnnotationOwner, o.String()))
}

// Owns reports whether an object was made for o and is still Patchbay's.
func (o Owner) Owns(object metav1.Object) bool {
	owner, ok := Of(object)
	return ok && owner == o
}

// MayRepair reports whether an object that has a name that o wants is o's to update.
func (o Owner) MayRepair(object metav1.Object) bool {
	manager, owner := object.GetLabels()[managedByLabel(object)], object.GetAnnotations()[v1alpha1.AnnotationOwner]
	managerFits, ownerFits := manager == v1alpha1.Manager, owner == o.String()
	return (managerFits || ownerFits) && (managerFits || manager == "") && (ownerFits || owner == "") && !TakenOver(object)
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

// TakenOver reports whether someone has applied a manifest of their own to a
// Service. Patchbay's marks survive such an apply, so they prove nothing then.
func TakenOver(object metav1.Object) bool {
	service, ok := object.(*corev1.Service)
	if !ok {
		return false
	}
	// Helm 3 and Argo CD can adopt an object with neither last-applied nor an Apply entry.
	for _, key := range []string{corev1.LastAppliedConfigAnnotation, "meta.helm.sh/release-name", "argocd.argoproj.io/tracking-id"} {
		if _, ok := service.Annotations[key]; ok {
			return true
		}
	}
	for _, entry := range service.ManagedFields {
		// A tool that applies only a label or a status has not claimed the Service.
		if appliedByOther(entry, "spec") {
			return true
		}
	}
	return false
}

// Applied reports whether a manifest that someone applied to a Service sets an annotation.
func Applied(service *corev1.Service, annotation string) bool {
	for _, entry := range service.ManagedFields {
		if appliedByOther(entry, annotation) {
			return true
		}
	}
	return strings.Contains(service.Annotations[corev1.LastAppliedConfigAnnotation], `"`+annotation+`"`)
}

func appliedByOther(entry metav1.ManagedFieldsEntry, field string) bool {
	return entry.Operation == metav1.ManagedFieldsOperationApply && entry.Subresource == "" &&
		!strings.HasPrefix(entry.Manager, v1alpha1.Manager) &&
		entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:`+field+`"`))
}

// managedByLabel differs for slices, since Kubernetes copies a Service's labels to its own.
func managedByLabel(object metav1.Object) string {
	if _, ok := object.(*discoveryv1.EndpointSlice); ok {
		return discoveryv1.LabelManagedBy
	}
	return v1alpha1.LabelManagedBy
}

func with(values map[string]string, key, value string) map[string]string {
	if values == nil {
		values = map[string]string{}
	}
	values[key] = value
	return values
}
