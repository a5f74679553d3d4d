package inputs

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"patchbay.dev/patchbay/api/v1alpha1"
)

func TestSlimPod(t *testing.T) {
	identity := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web", UID: "uid", ResourceVersion: "7"}}
	gated := identity.DeepCopy()
	gated.DeletionTimestamp = new(metav1.Now())
	gated.Spec.ReadinessGates = []corev1.PodReadinessGate{{ConditionType: v1alpha1.LatticeReadinessGate}}
	gated.Status.PodIPs = []corev1.PodIP{{IP: "10.1.0.1"}}
	gated.Status.Conditions = []corev1.PodCondition{
		{Type: corev1.PodReady}, {Type: corev1.ContainersReady}, {Type: v1alpha1.LatticeReadinessGate},
	}

	full := gated.DeepCopy()
	full.Labels, full.Spec.Containers = map[string]string{"app": "web"}, []corev1.Container{{Name: "main"}}
	full.Status.Conditions = append(full.Status.Conditions, corev1.PodCondition{Type: corev1.PodScheduled})
	ungated := full.DeepCopy()
	ungated.Spec.ReadinessGates = nil

	for pod, want := range map[*corev1.Pod]*corev1.Pod{full: gated, ungated: identity} {
		got, err := slimPod(pod)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("error %v (-want +got):\n%s", err, diff)
		}
	}
}
