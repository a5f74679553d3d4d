package controller

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"patchbay.dev/patchbay/internal/feature"
	"patchbay.dev/patchbay/internal/kube/apply"
	"patchbay.dev/patchbay/internal/kube/report"
)

// legacyFinalizer is what older releases of AWS's Gateway API controller left on Services. The misspelling is theirs.
const legacyFinalizer = "service.ki8s.aws/resources"

func hangsOnLegacyFinalizer(service client.Object) bool {
	return service.GetDeletionTimestamp() != nil && controllerutil.ContainsFinalizer(service, legacyFinalizer)
}

// registerLegacy adds a controller that lets such Services finish deleting. It has no use for AWS.
func registerLegacy(env feature.Env) error {
	c := env.Client
	release := func(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
		service := &corev1.Service{}
		if err := c.Get(ctx, req.NamespacedName, service); err != nil || !hangsOnLegacyFinalizer(service) {
			return reconcile.Result{}, client.IgnoreNotFound(err)
		}
		// The patch replaces the whole list, so it must hold only if the Service has not changed.
		patch := client.MergeFromWithOptions(service.DeepCopy(), client.MergeFromWithOptimisticLock{})
		controllerutil.RemoveFinalizer(service, legacyFinalizer)
		err := c.Patch(ctx, service, patch)
		if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
			return feature.Result(apply.ErrStale)
		}
		if err == nil {
			log.FromContext(ctx).Info("removed a finalizer from a terminating Service", "finalizer", legacyFinalizer)
		}
		env.Events.Warn(ctx, service, report.Refused(err)...)
		return feature.Result(err)
	}
	return env.Controller("lattice-legacy-finalizer", 1).
		For(&corev1.Service{}, builder.WithPredicates(predicate.NewPredicateFuncs(hangsOnLegacyFinalizer))).
		Complete(reconcile.Func(release))
}
