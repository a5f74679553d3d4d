// Package setup tests installing, upgrading and removing Patchbay, by the CLI
// and by Helm. Each test changes a whole cluster, so each starts its own.
package setup

import (
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/test/harness"
)

const (
	systemNamespace = v1alpha1.SystemNamespace
	image           = "registry.example/patchbay:v1"
)

func expectPresent(t *testing.T, c *harness.Cluster, objects ...client.Object) {
	t.Helper()
	for _, object := range objects {
		harness.Must(t, c.Has(object)())
		if object.GetDeletionTimestamp() != nil {
			t.Errorf("%T %s is being deleted", object, object.GetName())
		}
	}
}

func expectAbsent(t *testing.T, c *harness.Cluster, objects ...client.Object) {
	t.Helper()
	for _, object := range objects {
		harness.Must(t, c.Lacks(object)())
	}
}

func crd(name string) *apiextensionsv1.CustomResourceDefinition {
	return &apiextensionsv1.CustomResourceDefinition{ObjectMeta: harness.Meta("", name)}
}
