package controller

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature"
	"patchbay.dev/patchbay/internal/feature/lattice/cloud"
	"patchbay.dev/patchbay/internal/feature/lattice/derive"
	"patchbay.dev/patchbay/internal/feature/lattice/inputs"
	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/kube/apply"
	"patchbay.dev/patchbay/internal/kube/queue"
	"patchbay.dev/patchbay/internal/kube/report"
	"patchbay.dev/patchbay/internal/model"
)

const groupSlots = 4

// groupReconciler reconciles LatticeTargetGroups.
type groupReconciler struct {
	cache  client.Reader
	syncs  *syncRecords
	writer *apply.Writer
	aws    *cloud.Client
	resync time.Duration
}

func (r *groupReconciler) register(env feature.Env) error {
	options := queue.Options(groupSlots)
	// A thousand targets take 32 calls, under a rate limit that the workers share.
	options.ReconciliationTimeout = 5 * time.Minute
	enqueue := handler.EnqueueRequestsFromMapFunc(r.affectedBy)
	return env.Controller("lattice", groupSlots).WithOptions(options).
		For(&v1alpha1.LatticeTargetGroup{}).
		Watches(&v1alpha1.LatticeTargetGroup{}, enqueue, ignoreGroupStatus).
		Watches(&corev1.Service{}, enqueue).
		Watches(&mcs.ServiceImport{}, enqueue).
		Watches(&discoveryv1.EndpointSlice{}, enqueue).
		Watches(&corev1.Pod{}, enqueue, builder.WithPredicates(isGatedPod)).
		Complete(env.Health.Gate(env.Reporter.Reconciler(r.pass)))
}

// affectedBy returns the groups whose targets may depend on an object.
func (r *groupReconciler) affectedBy(ctx context.Context, object client.Object) []reconcile.Request {
	all, err := inputs.Groups(ctx, r.cache, object.GetNamespace())
	if err != nil {
		log.FromContext(ctx).Error(err, "could not list LatticeTargetGroups")
	}
	var requests []reconcile.Request
	for _, group := range all {
		affected := object.GetName() == group.Spec.ServiceName
		switch object := object.(type) {
		case *discoveryv1.EndpointSlice:
			affected = derive.UsesSlice(group.Spec, object)
		case *v1alpha1.LatticeTargetGroup:
			affected = object.Spec.ARN != "" && object.Spec.ARN == group.Spec.ARN
		case *corev1.Pod:
			affected = true
		}
		if affected {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(group)})
		}
	}
	return requests
}

func (r *groupReconciler) pass(ctx context.Context, key client.ObjectKey) (outcome report.Outcome) {
	group, err := kube.Find[v1alpha1.LatticeTargetGroup](ctx, r.cache, key)
	if err != nil {
		return report.Outcome{Err: err}
	}
	if group == nil || group.DeletionTimestamp != nil && !controllerutil.ContainsFinalizer(group, v1alpha1.Finalizer) {
		r.syncs.forget(key)
		return outcome
	}
	request, err := r.gather(ctx, group.DeepCopy())
	if err != nil {
		return report.Outcome{Err: err}
	}
	last, done := r.syncIfDue(ctx, request, &outcome)
	switch {
	case !done:
	case last.outcome.CleanedUp:
		_, writes := apply.Finalizer(ctx, r.writer, request.Object, false)
		outcome.Wrote(writes)
	default:
		outcome.SetStatus(groupStatus(request.Object, last.outcome, request.Want.Problems))
		outcome.LookAgain, outcome.Poll = max(time.Until(last.due), time.Millisecond), true
	}
	return outcome
}

func (r *groupReconciler) gather(ctx context.Context, group *v1alpha1.LatticeTargetGroup) (cloud.Request, error) {
	request := cloud.Request{Object: group}
	others, err := inputs.Groups(ctx, r.cache, group.Namespace)
	if err != nil {
		return request, err
	}
	request.Conflicting = derive.ConflictingObject(group, others)
	pods, err := inputs.GatedPods(ctx, r.cache, group.Namespace)
	if err != nil {
		return request, err
	}
	request.Want, err = wantedTargets(ctx, r.cache, group, pods)
	return request, err
}

// syncIfDue syncs the group with AWS, unless the result of the last time is still good. If it is not done, outcome says why.
func (r *groupReconciler) syncIfDue(ctx context.Context, request cloud.Request, outcome *report.Outcome) (last syncRecord, done bool) {
	group := request.Object
	current := syncInputs{uid: group.UID, generation: group.Generation, spec: group.Spec, want: request.Want}
	if request.Conflicting != nil {
		current.conflicting = request.Conflicting.UID
	}
	last, known := r.syncs.get(group)
	switch {
	case !known:
		last = syncRecord{history: derive.History{}, outcome: cloud.Outcome{ARN: group.Status.ARN}}
	case !last.inputs.equal(current):
		last.busySince = time.Time{}
	case time.Now().Before(last.due):
		return last, true
	}

	request.ARN, request.History = last.outcome.ARN, last.history
	before := last.outcome.Problems
	var err error
	if group.DeletionTimestamp != nil {
		last.outcome = r.aws.Remove(ctx, request)
	} else {
		last.outcome, err = r.aws.Sync(ctx, request, func() error { return r.saveCleanupState(ctx, group, outcome) })
	}
	if errors.Is(err, errNotSaved) {
		return syncRecord{}, false
	}
	outcome.Err = cmp.Or(err, ctx.Err())
	if outcome.Err != nil {
		return syncRecord{}, false
	}
	logNewProblems(ctx, before, last.outcome.Problems)
	last.inputs = current
	last.schedule(time.Now(), r.resync)
	r.syncs.record(client.ObjectKeyFromObject(group), last)
	return last, true
}

func logNewProblems(ctx context.Context, before, now []model.Problem) {
	for _, problem := range now {
		if !slices.Contains(before, problem) {
			log.FromContext(ctx).Info("a target group is not ready", "reason", problem.Reason, "message", problem.Message)
		}
	}
}
