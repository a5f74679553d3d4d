package controller

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature"
	"patchbay.dev/patchbay/internal/feature/lattice/derive"
	"patchbay.dev/patchbay/internal/feature/lattice/inputs"
	"patchbay.dev/patchbay/internal/kube/apply"
	"patchbay.dev/patchbay/internal/kube/queue"
	"patchbay.dev/patchbay/internal/kube/report"
)

// gateReconciler opens readiness gates. A Pod can be in several groups, so it reconciles a namespace at a time, from
// what groupReconciler last saw. It never calls AWS.
type gateReconciler struct {
	cache  client.Reader
	syncs  *syncRecords
	writer *apply.Writer
}

func (r *gateReconciler) register(env feature.Env) error {
	enqueue := queue.EnqueueKeys(func(_ context.Context, object client.Object) []client.ObjectKey {
		return []client.ObjectKey{{Namespace: object.GetNamespace()}}
	})
	return env.Controller("lattice-gates", 2).
		Watches(&v1alpha1.LatticeTargetGroup{}, enqueue, ignoreGroupStatus).
		Watches(&corev1.Service{}, enqueue).
		Watches(&mcs.ServiceImport{}, enqueue).
		Watches(&discoveryv1.EndpointSlice{}, enqueue).
		Watches(&corev1.Pod{}, enqueue, builder.WithPredicates(isGatedPod)).
		WatchesRawSource(&r.syncs.namespaces).
		Complete(env.Reporter.Reconciler(r.pass))
}

func (r *gateReconciler) pass(ctx context.Context, key client.ObjectKey) (outcome report.Outcome) {
	pods, err := inputs.GatedPods(ctx, r.cache, key.Namespace)
	pods = slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return !derive.GateClosed(pod) || !derive.Started(pod) })
	if err != nil || len(pods) == 0 {
		return report.Outcome{Err: err}
	}
	all, err := inputs.Groups(ctx, r.cache, key.Namespace)
	if err != nil {
		return report.Outcome{Err: err}
	}
	all = slices.DeleteFunc(all, func(group *v1alpha1.LatticeTargetGroup) bool {
		last, _ := r.syncs.get(group)
		return group.DeletionTimestamp != nil && !last.outcome.InUse
	})
	wanted := make([]derive.Wanted, len(all))
	for i, group := range all {
		wanted[i], err = wantedTargets(ctx, r.cache, group, pods)
		if err != nil {
			return report.Outcome{Err: err}
		}
	}
	for _, pod := range pods {
		if verdicts, known := r.verdicts(pod, all, wanted); known {
			outcome.Wrote(r.setCondition(ctx, pod, derive.Gate(verdicts)))
		}
	}
	return outcome
}

// verdicts returns a Pod's state in each group that wants it. known is false until they have all been synced once.
func (r *gateReconciler) verdicts(
	pod *corev1.Pod, all []*v1alpha1.LatticeTargetGroup, wanted []derive.Wanted,
) (verdicts map[string]derive.Verdict, known bool) {
	verdicts = map[string]derive.Verdict{}
	for i, group := range all {
		target, member := wanted[i].Waiting[pod.UID]
		if !member {
			if wanted[i].Withheld.Has(pod.UID) {
				verdicts[group.Name] = derive.VerdictWithheld
			}
			continue
		}
		last, seen := r.syncs.get(group)
		if !seen {
			return nil, false
		}
		verdicts[group.Name] = derive.VerdictNotRegistered
		if last.inputs.want.Waiting[pod.UID] == target {
			verdicts[group.Name] = cmp.Or(last.outcome.Verdicts[pod.UID], derive.VerdictNotRegistered)
		}
	}
	return verdicts, true
}

// setCondition patches one condition unless the Pod has changed, so that a stale cache cannot close an open gate.
func (r *gateReconciler) setCondition(ctx context.Context, pod *corev1.Pod, want corev1.PodCondition) apply.Writes {
	have := derive.Condition(pod, want.Type)
	if have.Status == want.Status && have.Reason == want.Reason && have.Message == want.Message {
		return nil
	}
	want.LastTransitionTime = metav1.Now()
	if have.Status == want.Status {
		want.LastTransitionTime = have.LastTransitionTime
	}
	return r.writer.PodCondition(ctx, pod, want)
}
