package wire

import (
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model/names"
	"patchbay.dev/patchbay/internal/model/owned"
)

// Name identifies an object in an outbox, as KIND/NAME.
type Name string

// DefinitionName is the Name of a PublishedService.
func DefinitionName(name string) Name { return Name("PublishedService/" + name) }

// SliceName is the Name of an EndpointSlice.
func SliceName(name string) Name { return Name("EndpointSlice/" + name) }

// PublishedName is the name of a Service's definition in an outbox.
func PublishedName(key types.NamespacedName, mode v1alpha1.Mode) string {
	return names.Generate(key.Namespace+"-"+key.Name, "published", key.Namespace, key.Name, string(mode))
}

// PublishedOwner owns a Service's objects in every outbox.
func PublishedOwner(key types.NamespacedName) owned.Owner {
	return owned.Owner{Role: owned.Published, Name: key.String()}
}

// OutboxOwner owns an outbox's namespace, its RoleBinding and its heartbeat.
func OutboxOwner(federation string) owned.Owner {
	return owned.Owner{Role: owned.Outbox, Name: federation}
}

// ServiceOfOwner is the inverse of PublishedOwner. It reports false for any other kind of owner.
func ServiceOfOwner(owner owned.Owner) (types.NamespacedName, bool) {
	namespace, name, ok := strings.Cut(owner.Name, "/")
	if !ok || owner.Role != owned.Published {
		return types.NamespacedName{}, false
	}
	return types.NamespacedName{Namespace: namespace, Name: name}, true
}

// FederationOf returns the federation whose outbox a namespace is, if it is one.
func FederationOf(namespace string) (string, bool) {
	return strings.CutPrefix(namespace, v1alpha1.OutboxPrefix)
}

// ServiceOf returns the Service that a definition describes.
func ServiceOf(definition *v1alpha1.Definition) types.NamespacedName {
	return types.NamespacedName{Namespace: definition.Namespace, Name: definition.Name}
}
