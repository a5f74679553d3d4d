package inputs

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/internal/feature/lattice/derive"
	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/kube/settings"
)

var byGate = kube.NewIndex("patchbay.lattice.gate", func(pod *corev1.Pod) []string {
	if derive.Gated(pod) {
		return []string{"true"}
	}
	return nil
})

// ControllerKinds adds Pods while the feature is on. While it is off, it needs at most Services.
func ControllerKinds(installed settings.Settings) []kube.Kind {
	// Register reports settings that do not decode.
	switch own, _ := ReadSettings(installed); {
	case own.Enabled:
		return slices.Concat(Kinds, []kube.Kind{kube.Pods.WithIndexes(byGate)})
	case own.RemoveLegacyFinalizer:
		return []kube.Kind{kube.Services}
	}
	return nil
}

// GatedPods returns the Pods of a namespace that declare the readiness gate.
func GatedPods(ctx context.Context, reader client.Reader, namespace string) ([]*corev1.Pod, error) {
	return kube.List[corev1.Pod](ctx, reader, client.InNamespace(namespace), byGate.Is("true"))
}
