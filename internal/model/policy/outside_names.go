package policy

import (
	"strings"

	"golang.org/x/net/publicsuffix"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model/owned"
)

// OutsideName returns the name on the internet, or under .internal, that a Service shadows, or "". A Pod's resolver tries
// NAME.svc.cluster.local before NAME, so a Service example in a namespace com answers for example.com.
func OutsideName(service types.NamespacedName) string {
	name := service.Name + "." + service.Namespace
	if suffix, icann := publicsuffix.PublicSuffix(name); icann || strings.Contains(suffix, ".") || suffix == "internal" {
		return name
	}
	return ""
}

// MayShadow reports whether a new delegate may have a name that is an outside one too. Someone here must have chosen
// the namespace, by making it or by naming it in importInto. namespace is nil if there is none yet.
func MayShadow(federation *v1alpha1.Federation, name string, namespace *corev1.Namespace) bool {
	selector := federation.Spec.ImportInto
	return namespace != nil && !owned.MadeNamespace(namespace) || selector != nil && namesNamespace(selector, name)
}
