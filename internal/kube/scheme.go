// Package kube holds the scheme and the client set-up that the controller, the
// CLI and the tests share.
package kube

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"patchbay.dev/patchbay/api/v1alpha1"
)

// Scheme knows the built-in kinds, CRDs, the MCS kinds and Patchbay's.
var Scheme = runtime.NewScheme()

func init() {
	builder := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, apiextensionsv1.AddToScheme, mcs.Install, v1alpha1.AddToScheme)
	utilruntime.Must(builder.AddToScheme(Scheme))
}

// NewClient returns an uncached, unthrottled client that writes as Patchbay's field manager.
func NewClient(config *rest.Config) (client.WithWatch, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1
	return client.NewWithWatch(config, client.Options{Scheme: Scheme, FieldOwner: v1alpha1.Manager})
}

// InSystem is the key of an object in Patchbay's own namespace.
func InSystem(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: v1alpha1.SystemNamespace, Name: name}
}
