package controller

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"patchbay.dev/patchbay/internal/feature"
	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/kube/report"
)

// legacyFinalizer is what older releases of AWS's Gateway API controller left on Services. The misspelling is theirs.
const legacyFinalizer = "service.ki8s.aws/resources"

func hangsOnLegacyFinalizer(service client.Object) bool {
	return service.GetDeletionTimestamp() != nil && controllerutil.ContainsFinalizer(service, legacyFinalizer)
}

// registerLegacyFinalizer adds a controller that lets such Services finish deleting. It does not call AWS.
func registerLegacyFinalizer(env feature.Env) error {
	pass := func(ctx context.Context, key client.ObjectKey) report.Outcome {
		service, err := kube.Find[corev1.Service](ctx, env.Client, key)
		if service == nil || !hangsOnLegacyFinalizer(service) {
			return report.Outcome{Err: err}
		}
		outcome := report.Outcome{Writes: env.Writer.RemoveFinalizer(ctx, service, legacyFinalizer)}
		if outcome.Writes.Succeeded() {
			log.FromContext(ctx).Info("removed a finalizer from a terminating Service", "finalizer", legacyFinalizer)
		}
		return outcome
	}
	return env.Controller("lattice-legacy-finalizer", 1).
		For(&corev1.Service{}, builder.WithPredicates(predicate.NewPredicateFuncs(hangsOnLegacyFinalizer))).
		Complete(env.Reporter.Reconciler(pass))
}
