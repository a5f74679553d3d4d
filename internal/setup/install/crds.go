package install

import (
	"context"
	"fmt"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/controller-runtime/pkg/client"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"
)

const labelVersion = "app.kubernetes.io/version"

// IsMCSCRD reports whether an object is the CRD of ServiceExport or ServiceImport.
func IsMCSCRD(object client.Object) bool {
	return object.GetObjectKind().GroupVersionKind().Kind == kindCRD && strings.HasSuffix(object.GetName(), "."+mcs.GroupName)
}

func readCRD(ctx context.Context, c client.Reader, name string) (*apiextensionsv1.CustomResourceDefinition, error) {
	var crd apiextensionsv1.CustomResourceDefinition
	if err := c.Get(ctx, client.ObjectKey{Name: name}, &crd); err != nil {
		return nil, fmt.Errorf("reading CRD %s: %w", name, err)
	}
	return &crd, nil
}

func requireV1beta1(ctx context.Context, c client.Reader, name string) error {
	crd, err := readCRD(ctx, c, name)
	if err != nil {
		return err
	}
	for _, served := range crd.Spec.Versions {
		if served.Name == mcs.GroupVersion.Version && served.Served {
			return nil
		}
	}
	return fmt.Errorf("something else installed CRD %s, and it does not serve v1beta1: upgrade it to mcs-api v0.5.2 or later", name)
}

// hasNewerCRD reports whether the cluster's CRD is newer than the chart's, which would prune stored objects' fields.
func hasNewerCRD(ctx context.Context, c client.Reader, object *unstructured.Unstructured) (bool, error) {
	live, err := readCRD(ctx, c, object.GetName())
	if err != nil {
		return false, err
	}
	var ours apiextensionsv1.CustomResourceDefinition
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &ours); err != nil {
		return false, err
	}
	return isNewer(live, &ours)
}

// isNewer goes by what two CRDs can store, since a release only ever adds to that, and builds between releases share a
// version. The version decides between two that store the same.
func isNewer(live, ours *apiextensionsv1.CustomResourceDefinition) (bool, error) {
	liveFields, ourFields := storable(live), storable(ours)
	lost, gained := sets.List(liveFields.Difference(ourFields)), sets.List(ourFields.Difference(liveFields))
	switch {
	case len(lost) > 0 && len(gained) > 0:
		return false, fmt.Errorf("CRD %s has %s, which this release would drop, and lacks %s, which it needs: "+
			"install a release that has both", live.Name, lost[0], gained[0])
	case len(lost)+len(gained) > 0:
		return len(lost) > 0, nil
	}
	liveVersion, liveErr := version.ParseSemantic(live.Labels[labelVersion])
	ourVersion, ourErr := version.ParseSemantic(ours.Labels[labelVersion])
	return liveErr == nil && ourErr == nil && liveVersion.GreaterThan(ourVersion), nil
}

// storable lists a CRD's versions, fields and enumerated values, as in v1alpha1.spec.reach="Pods".
func storable(crd *apiextensionsv1.CustomResourceDefinition) sets.Set[string] {
	paths := sets.New[string]()
	var add func(path string, schema *apiextensionsv1.JSONSchemaProps)
	add = func(path string, schema *apiextensionsv1.JSONSchemaProps) {
		if schema == nil {
			return
		}
		paths.Insert(path)
		for _, value := range schema.Enum {
			paths.Insert(path + "=" + string(value.Raw))
		}
		for name, field := range schema.Properties {
			add(path+"."+name, &field)
		}
		if schema.Items != nil {
			add(path+"[]", schema.Items.Schema)
		}
		if schema.AdditionalProperties != nil {
			add(path+".*", schema.AdditionalProperties.Schema)
		}
	}
	for _, served := range crd.Spec.Versions {
		if served.Schema != nil {
			add(served.Name, served.Schema.OpenAPIV3Schema)
		}
	}
	return paths
}
