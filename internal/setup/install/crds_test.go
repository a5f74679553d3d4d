package install

import (
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

func TestWhichCRDIsNewer(t *testing.T) {
	crd := func(release string, fields ...string) *apiextensionsv1.CustomResourceDefinition {
		item := &apiextensionsv1.JSONSchemaProps{Properties: map[string]apiextensionsv1.JSONSchemaProps{}}
		for _, field := range fields {
			item.Properties[field] = apiextensionsv1.JSONSchemaProps{}
		}
		list := &apiextensionsv1.JSONSchemaProps{Items: &apiextensionsv1.JSONSchemaPropsOrArray{Schema: item}}
		crd := &apiextensionsv1.CustomResourceDefinition{Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: list}}},
		}}
		crd.Labels = map[string]string{labelVersion: release}
		return crd
	}
	ours := crd("v0.2.0", "a", "b")
	for name, test := range map[string]struct {
		live           *apiextensionsv1.CustomResourceDefinition
		newer, refused bool
	}{
		"the same":                      {live: crd("v0.2.0", "a", "b")},
		"no version":                    {live: crd("", "a", "b")},
		"one field less":                {live: crd("v0.2.0", "a")},
		"one field more":                {live: crd("v0.2.0", "a", "b", "c"), newer: true},
		"a later release":               {live: crd("v0.10.0", "a", "b"), newer: true},
		"each lacks one of the other's": {live: crd("v0.3.0", "a", "c"), refused: true},
	} {
		if newer, err := isNewer(test.live, ours); newer != test.newer || (err != nil) != test.refused {
			t.Errorf("%s: got %t, %v", name, newer, err)
		}
	}
}
