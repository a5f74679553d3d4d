package frozen

import (
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/yaml"

	apps "patchbay.dev/patchbay/internal/feature/apps/derive"
	clusterset "patchbay.dev/patchbay/internal/feature/clusterset/derive"
	"patchbay.dev/patchbay/internal/model/owned"
	"patchbay.dev/patchbay/test/harness"
)

func TestTheMarksAndSlicesOfFormat3AreReadAndNotRewritten(t *testing.T) {
	text, err := os.ReadFile("objects/v3.yaml")
	harness.Must(t, err)
	var frozen struct {
		Namespace      *corev1.Namespace
		TakenOver, App *corev1.Service
		AppSlice       *discoveryv1.EndpointSlice
	}
	harness.Must(t, yaml.UnmarshalStrict(text, &frozen))
	if !owned.MadeNamespace(frozen.Namespace) {
		t.Error("the namespace is taken for a user's")
	}
	if service := frozen.TakenOver; clusterset.Delegate(service) || !clusterset.AppliedDelegate(service) ||
		owned.TakeoverRecord(service) != service.Annotations["patchbay.dev/taken-over"] {
		t.Error("the takeover is not read as it was recorded")
	}

	pod := harness.Pod(shop, "web-1", frozen.App.Spec.Selector, "10.1.0.1")
	source := harness.Slice(frozen.App, "abcde")
	source.Labels[discoveryv1.LabelManagedBy] = "endpointslice-controller.k8s.io"
	source.Ports, source.Endpoints = nil, frozen.AppSlice.Endpoints
	got := apps.Services(apps.Input{
		Namespace: shop, App: "web", Services: []*corev1.Service{frozen.App}, Pods: []*corev1.Pod{pod},
		Slices: []*discoveryv1.EndpointSlice{source, frozen.AppSlice},
	})
	if diff := cmp.Diff([]*discoveryv1.EndpointSlice{frozen.AppSlice}, got.Slices); diff != "" {
		t.Errorf("(-frozen +derived again):\n%s", diff)
	}
}
