package derive

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"patchbay.dev/patchbay/api/v1alpha1"
)

// gatedPod has ready containers, and waits for its gate.
func gatedPod(name, address string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name)},
		Spec:       corev1.PodSpec{ReadinessGates: []corev1.PodReadinessGate{{ConditionType: v1alpha1.LatticeReadinessGate}}},
		Status: corev1.PodStatus{PodIPs: []corev1.PodIP{{IP: address}}, Conditions: []corev1.PodCondition{
			{Type: corev1.PodReady, Status: corev1.ConditionFalse, LastTransitionTime: metav1.Unix(100, 0)},
			{Type: corev1.ContainersReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Unix(110, 0)},
		}},
	}
}

func TestWhichUnreadyEndpointsAreTargets(t *testing.T) {
	const target, waiting = "[10.1.0.1:8080]", "[10.1.0.1:8080] waiting map[pod:10.1.0.1:8080]"
	open := func(pod *corev1.Pod, at int64) {
		pod.Status.Conditions = append(pod.Status.Conditions,
			corev1.PodCondition{
				Type: v1alpha1.LatticeReadinessGate, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Unix(at, 0),
			})
	}
	for name, test := range map[string]struct {
		change func(*corev1.Pod, *discoveryv1.Endpoint)
		want   string
	}{
		"waits only for the gate":  {func(*corev1.Pod, *discoveryv1.Endpoint) {}, waiting},
		"imported, so found by IP": {func(_ *corev1.Pod, e *discoveryv1.Endpoint) { e.TargetRef = nil }, waiting},
		"has no gate":              {func(p *corev1.Pod, _ *discoveryv1.Endpoint) { p.Spec.ReadinessGates = nil }, "[]"},
		"containers are not ready": {func(p *corev1.Pod, _ *discoveryv1.Endpoint) {
			p.Status.Conditions[1].Status = "False"
		}, "[]"},
		"is being deleted":          {func(p *corev1.Pod, _ *discoveryv1.Endpoint) { p.DeletionTimestamp = &metav1.Time{} }, "[]"},
		"an earlier Pod's endpoint": {func(_ *corev1.Pod, e *discoveryv1.Endpoint) { e.TargetRef.UID = "earlier" }, "[]"},
		"the kubelet lags the gate": {func(p *corev1.Pod, _ *discoveryv1.Endpoint) { open(p, 120) }, target},
		"and our clock is behind":   {func(p *corev1.Pod, _ *discoveryv1.Endpoint) { open(p, 1) }, target},
		"the slice lags the kubelet": {func(p *corev1.Pod, _ *discoveryv1.Endpoint) {
			open(p, 120)
			p.Status.Conditions[0].Status, p.Status.Conditions[0].LastTransitionTime = "True", metav1.Unix(130, 0)
		}, target},
		"its node was lost": {func(p *corev1.Pod, _ *discoveryv1.Endpoint) {
			open(p, 120)
			p.Status.Conditions[0].LastTransitionTime = metav1.Unix(500, 0)
		}, "[]"},
	} {
		in := web()
		in.Pods = []*corev1.Pod{gatedPod("pod", "10.1.0.1")}
		endpoint := &in.Slices[0].Endpoints[0]
		endpoint.Conditions.Ready, endpoint.TargetRef = new(false), &corev1.ObjectReference{Kind: "Pod", Name: "pod", UID: "pod"}
		test.change(in.Pods[0], endpoint)
		if got := summary(Targets(in)); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestGateOpensOnlyIfEveryGroupAllowsIt(t *testing.T) {
	for want, verdicts := range map[string]map[string]Verdict{
		"False NoTargetGroup no LatticeTargetGroup": nil,
		"True Healthy":                         {"a": VerdictHealthy},
		"True NoListener":                      {"a": VerdictChecksOff, "b": VerdictUnused},
		"False Unhealthy LatticeTargetGroup a": {"a": VerdictUnhealthy, "b": VerdictHealthy},
		"False AwaitingHealthCheck":            {"a": VerdictHealthy, "b": VerdictInitial},
		"False NotRegistered":                  {"a": VerdictUnused, "b": VerdictNotRegistered},
	} {
		gate := Gate(verdicts)
		if got := fmt.Sprintf("%s %s %s", gate.Status, gate.Reason, gate.Message); !strings.HasPrefix(got, want) {
			t.Errorf("%v: got %q, want %q...", verdicts, got, want)
		}
	}
}
