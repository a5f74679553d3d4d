package controller

import (
	"context"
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
	"patchbay.dev/patchbay/internal/kube/apply"
	"patchbay.dev/patchbay/internal/kube/queue"
	"patchbay.dev/patchbay/internal/model"
)

// groups reconciles LatticeTargetGroups.
type groups struct {
	cache  client.Reader
	passes *passes
	writer *apply.Writer
	aws    *cloud.Client
	resync time.Duration
}

func (r *groups) register(env feature.Env) error {
	options := queue.Options(4)
	// A thousand targets take 32 calls, under a rate limit that the workers share.
	options.ReconciliationTimeout = 5 * time.Minute
	enqueue := handler.EnqueueRequestsFromMapFunc(r.affectedBy)
	return builder.ControllerManagedBy(env.Manager).Named("lattice").WithOptions(options).
		For(&v1alpha1.LatticeTargetGroup{}).
		Watches(&v1alpha1.LatticeTargetGroup{}, enqueue, builder.WithPredicates(specChanged)).
		Watches(&corev1.Service{}, enqueue).
		Watches(&mcs.ServiceImport{}, enqueue).
		Watches(&discoveryv1.EndpointSlice{}, enqueue).
		Watches(&corev1.Pod{}, enqueue, builder.WithPredicates(isGatedPod)).
		Complete(env.Health.Gate(r))
}

// affectedBy returns the groups whose targets may depend on an object.
func (r *groups) affectedBy(ctx context.Context, object client.Object) []reconcile.Request {
	all, err := inputs.Groups(ctx, r.cache, object.GetNamespace())
	if err != nil {
		log.FromContext(ctx).Error(err, "could not list LatticeTargetGroups")
	}
	var requests []reconcile.Request
	for _, group := range all {
		affected := object.GetName() == group.Spec.ServiceName
		switch object := object.(type) {
		case *discoveryv1.EndpointSlice:
			affected = derive.Follows(group.Spec, object)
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

func (r *groups) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	group := &v1alpha1.LatticeTargetGroup{}
	if err := r.cache.Get(ctx, req.NamespacedName, group); client.IgnoreNotFound(err) != nil {
		return reconcile.Result{}, err
	} else if err != nil || group.DeletionTimestamp != nil && !controllerutil.ContainsFinalizer(group, v1alpha1.Finalizer) {
		r.passes.forget(req.NamespacedName)
		return reconcile.Result{}, nil
	}
	request, err := r.gather(ctx, group)
	if err != nil {
		return reconcile.Result{}, err
	}
	last, err := r.visit(ctx, request)
	if err != nil {
		return feature.Result(err)
	}
	if last.outcome.Released {
		_, err := apply.Finalizer(ctx, r.writer, group, false)
		return feature.Result(err)
	}
	if err := r.report(ctx, group, last.outcome, request.Want.Problems); err != nil {
		return feature.Result(err)
	}
	// Polls give way to groups whose endpoints have changed.
	return reconcile.Result{RequeueAfter: max(time.Until(last.due), time.Millisecond), Priority: new(handler.LowPriority)}, nil
}

func (r *groups) gather(ctx context.Context, group *v1alpha1.LatticeTargetGroup) (cloud.Request, error) {
	request := cloud.Request{Object: group}
	others, err := inputs.Groups(ctx, r.cache, group.Namespace)
	if err != nil {
		return request, err
	}
	request.Rival = derive.Rival(group, others)
	if group.DeletionTimestamp != nil {
		return request, nil
	}
	pods, err := inputs.GatedPods(ctx, r.cache, group.Namespace)
	if err != nil {
		return request, err
	}
	request.Want, err = wantedTargets(ctx, r.cache, group, pods)
	return request, err
}

// visit makes a pass over the group in AWS, unless the last one still stands.
func (r *groups) visit(ctx context.Context, request cloud.Request) (pass, error) {
	group := request.Object
	asked := question{uid: group.UID, generation: group.Generation, want: request.Want}
	if request.Rival != nil {
		asked.rival = request.Rival.UID
	}
	last, known := r.passes.of(group)
	switch {
	case !known:
		last = pass{history: derive.History{}, outcome: cloud.Outcome{ARN: group.Status.ARN}}
	case !last.question.equal(asked):
		last.busySince = time.Time{}
	case time.Now().Before(last.due):
		return last, nil
	}

	request.ARN, request.History = last.outcome.ARN, last.history
	before := last.outcome.Problems
	var err error
	if group.DeletionTimestamp != nil {
		last.outcome = r.aws.Remove(ctx, request)
	} else if last.outcome, err = r.aws.Sync(ctx, request, func() error { return r.hold(ctx, group) }); err != nil {
		return pass{}, err
	}
	if err := ctx.Err(); err != nil {
		return pass{}, err
	}
	logChange(ctx, before, last.outcome.Problems)
	last.question = asked
	last.schedule(time.Now(), r.resync)
	r.passes.record(client.ObjectKeyFromObject(group), last)
	return last, nil
}

func logChange(ctx context.Context, before, now []model.Problem) {
	for _, problem := range now {
		if !slices.Contains(before, problem) {
			log.FromContext(ctx).Info("a target group is not ready", "reason", problem.Reason, "message", problem.Message)
		}
	}
}
