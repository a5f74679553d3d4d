package membership

import (
	"testing"

	discoveryv1 "k8s.io/api/discovery/v1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model/owned"
)

func TestDescribeIfStranded(t *testing.T) {
	imported := func(cluster, withheld string, ready bool) discoveryv1.EndpointSlice {
		slice := discoveryv1.EndpointSlice{
			Endpoints: []discoveryv1.Endpoint{{Conditions: discoveryv1.EndpointConditions{Ready: &ready}}},
		}
		if cluster != "portless" {
			slice.Ports = []discoveryv1.EndpointPort{{}}
		}
		owned.Owner{Role: owned.Import, Name: "web"}.Mark(&slice)
		slice.Labels[v1alpha1.LabelSourceCluster], slice.Annotations[v1alpha1.AnnotationWithheld] = cluster, withheld
		return slice
	}
	local := func(delegate string) discoveryv1.EndpointSlice {
		slice := discoveryv1.EndpointSlice{Endpoints: []discoveryv1.Endpoint{{}}, Ports: []discoveryv1.EndpointPort{{}}}
		slice.Labels = map[string]string{discoveryv1.LabelServiceName: "web", v1alpha1.LabelDelegate: delegate}
		return slice
	}
	lastResort := func(cluster string) string {
		return "shop/web (ServiceImport), only those of " + cluster + ", which is drained, silent or out of date"
	}
	rest := remaining{notLive: map[string]bool{"south": true}}
	for name, test := range map[string]struct {
		mode  v1alpha1.Mode
		other discoveryv1.EndpointSlice
		want  string
	}{
		"another exporter":            {v1alpha1.ModeExport, imported("north", "", true), ""},
		"a drained one":               {v1alpha1.ModeExport, imported("north", "Drained", true), lastResort("north")},
		"a silent one":                {v1alpha1.ModeExport, imported("north", "Silent", true), lastResort("north")},
		"a silent one that is in use": {v1alpha1.ModeExport, imported("south", "", true), lastResort("south")},
		"one with none of the ports":  {v1alpha1.ModeExport, imported("portless", "", true), "shop/web (ServiceImport)"},
		"one with nothing ready":      {v1alpha1.ModeExport, imported("north", "", false), "shop/web (ServiceImport)"},
		"one held back": {
			v1alpha1.ModeExport, imported("north", "Preference", true),
			"shop/web (ServiceImport), unless patchbay.dev/prefer allows another cluster",
		},
		"a local Service, not exported":    {v1alpha1.ModeExport, local(""), "shop/web (ServiceImport)"},
		"a global Service's own Pods":      {v1alpha1.ModeGlobal, local(""), ""},
		"Pods behind a delegate that goes": {v1alpha1.ModeGlobal, local("true"), "shop/web (global Service)"},
	} {
		service := v1alpha1.Definition{Cluster: "west", Namespace: "shop", Name: "web", Mode: test.mode}
		got := describeIfStranded(service, []discoveryv1.EndpointSlice{imported("west", "", true), test.other}, rest)
		if got != test.want {
			t.Errorf("%s: %q, want %q", name, got, test.want)
		}
	}
}
