package lattice

import (
	"context"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/lattice/derive"
	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/internal/setup/cleanup"
)

// gatedWorkloads names what has the readiness gate in its template, even if it has no Pods now, and the owners of any
// other Pods that have it.
func gatedWorkloads(ctx context.Context, c client.Reader) (cleanup.Section, error) {
	names := sets.New[string]()
	add := func(kind, namespace, name string, spec corev1.PodSpec) {
		if derive.Gated(&corev1.Pod{Spec: spec}) {
			names.Insert(fmt.Sprintf("%s %s/%s", kind, namespace, name))
		}
	}
	err := errors.Join(
		kube.EachOnServer(ctx, c, &appsv1.Deployment{}, func(w *appsv1.Deployment) error {
			add("Deployment", w.Namespace, w.Name, w.Spec.Template.Spec)
			return nil
		}),
		kube.EachOnServer(ctx, c, &appsv1.StatefulSet{}, func(w *appsv1.StatefulSet) error {
			add("StatefulSet", w.Namespace, w.Name, w.Spec.Template.Spec)
			return nil
		}),
		kube.EachOnServer(ctx, c, &appsv1.DaemonSet{}, func(w *appsv1.DaemonSet) error {
			add("DaemonSet", w.Namespace, w.Name, w.Spec.Template.Spec)
			return nil
		}),
		kube.EachOnServer(ctx, c, &corev1.Pod{}, func(pod *corev1.Pod) error {
			if model.PodFinished(pod) || pod.DeletionTimestamp != nil {
				return nil
			}
			kind, name := model.WorkloadOf(pod)
			add(kind, pod.Namespace, name, pod.Spec)
			return nil
		}))
	return cleanup.Section{
		Title: "New Pods of these would never be ready. Take the readiness gate " + string(v1alpha1.LatticeReadinessGate) + " out of them:",
		Items: sets.List(names),
	}, err
}
