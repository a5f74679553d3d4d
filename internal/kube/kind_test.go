package kube_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"patchbay.dev/patchbay/internal/kube"
)

func TestMergeKinds(t *testing.T) {
	extra := kube.LabelIndex("tier")
	merged, err := kube.MergeKinds([]kube.Kind{kube.Services, kube.Nodes, kube.Services.WithIndexes(extra)})
	if err != nil || len(merged) != 2 || len(merged[0].Indexes) != 2 || len(kube.Services.Indexes) != 1 {
		t.Errorf("got %v (%v), want Services with two indexes, and Nodes", merged, err)
	}
	for name, other := range map[string]kube.Kind{
		"namespace": kube.Services.InNamespace("shop"),
		"transform": {Object: &corev1.Service{}},
		"labels":    {Object: &corev1.Service{}, Transform: kube.Services.Transform, Label: labels.Set{"a": "b"}.AsSelector()},
	} {
		if _, err := kube.MergeKinds([]kube.Kind{kube.Services, other}); err == nil {
			t.Errorf("kinds that differ in their %s were merged", name)
		}
	}
}
