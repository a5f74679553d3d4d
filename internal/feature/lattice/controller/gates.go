package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature"
	"patchbay.dev/patchbay/internal/feature/lattice/derive"
	"patchbay.dev/patchbay/internal/feature/lattice/inputs"
	"patchbay.dev/patchbay/internal/kube/apply"
)

// gates opens readiness gates. A Pod can be in several groups, so it works on a
// namespace at a time, from what the groups' controller last saw. It never calls AWS.
type gates struct {
	cache  client.Reader
	passes *passes
	client client.Client
}

func namespaceRequest(namespace string) reconcile.Request {
	return reconcile.Request{NamespacedName: client.ObjectKey{Namespace: namespace}}
}

func (r *gates) register(env feature.Env) error {
	namespace := func(_ context.Context, object client.Object) []reconcile.Request {
		return []reconcile.Request{namespaceRequest(object.GetNamespace())}
	}
	enqueue := handler.EnqueueRequestsFromMapFunc(namespace)
	return env.Controller("lattice-gates", 2).
		Watches(&v1alpha1.LatticeTargetGroup{}, enqueue, builder.WithPredicates(specChanged)).
		Watches(&corev1.Service{}, enqueue).
		Watches(&mcs.ServiceImport{}, enqueue).
		Watches(&discoveryv1.EndpointSlice{}, enqueue).
		Watches(&corev1.Pod{}, enqueue, builder.WithPredicates(isGatedPod)).
		WatchesRawSource(r.passes.source()).
		Complete(r)
}

func (r *gates) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	pods, err := inputs.GatedPods(ctx, r.cache, req.Namespace)
	pods = slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return !derive.GateClosed(pod) || !derive.Started(pod) })
	if err != nil || len(pods) == 0 {
		return reconcile.Result{}, err
	}
	all, err := inputs.Groups(ctx, r.cache, req.Namespace)
	if err != nil {
		return reconcile.Result{}, err
	}
	all = slices.DeleteFunc(all, func(group *v1alpha1.LatticeTargetGroup) bool { return group.DeletionTimestamp != nil })
	wanted := make([]derive.Wanted, len(all))
	for i, group := range all {
		if wanted[i], err = wantedTargets(ctx, r.cache, group, pods); err != nil {
			return reconcile.Result{}, err
		}
	}
	var errs []error
	for _, pod := range pods {
		if verdicts, known := r.verdicts(pod, all, wanted); known {
			errs = append(errs, r.write(ctx, pod, derive.Gate(verdicts)))
		}
	}
	return feature.Result(errors.Join(errs...))
}

// verdicts asks each group that wants a Pod. They are not known until all have been seen in AWS once.
func (r *gates) verdicts(pod *corev1.Pod, all []*v1alpha1.LatticeTargetGroup, wanted []derive.Wanted) (verdicts map[string]derive.Verdict, known bool) {
	verdicts = map[string]derive.Verdict{}
	for i, group := range all {
		target, member := wanted[i].Waiting[pod.UID]
		if !member {
			continue
		}
		last, seen := r.passes.of(group)
		if !seen {
			return nil, false
		}
		verdicts[group.Name] = derive.VerdictNotRegistered
		if last.question.want.Waiting[pod.UID] == target {
			verdicts[group.Name] = cmp.Or(last.outcome.Verdicts[pod.UID], derive.VerdictNotRegistered)
		}
	}
	return verdicts, true
}

// write patches one condition, on a Pod that has not changed: a stale cache must not shut an open gate.
func (r *gates) write(ctx context.Context, pod *corev1.Pod, want corev1.PodCondition) error {
	have := derive.Condition(pod, want.Type)
	if have.Status == want.Status && have.Reason == want.Reason && have.Message == want.Message {
		return nil
	}
	want.LastTransitionTime = metav1.Now()
	if have.Status == want.Status {
		want.LastTransitionTime = have.LastTransitionTime
	}
	// Conditions merge by type, so a patch made from nothing leaves the others alone.
	before := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, ResourceVersion: pod.ResourceVersion}}
	next := before.DeepCopy()
	next.Status.Conditions = []corev1.PodCondition{want}
	err := r.client.Status().Patch(ctx, next, client.StrategicMergeFrom(before, client.MergeFromWithOptimisticLock{}))
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return apply.ErrStale
	} else if err != nil {
		return fmt.Errorf("setting the readiness gate of Pod %s: %w", pod.Name, err)
	}
	return nil
}
