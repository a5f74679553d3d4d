package feature

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/kube/report"
	"patchbay.dev/patchbay/internal/model/owned"
)

// RecordTakeovers adds a controller that makes it last when a user takes over a Service with one of the roles. It
// follows the Services themselves, since one may have outlived what it was made for.
func (e Env) RecordTakeovers(name string, roles ...owned.Role) error {
	takenOver := func(service client.Object) bool {
		return slices.Contains(roles, owned.ClaimedRole(service)) && owned.TakenOver(service)
	}
	pass := func(ctx context.Context, key client.ObjectKey) report.Outcome {
		service, err := kube.Find[corev1.Service](ctx, e.Client, key)
		if service == nil {
			return report.Outcome{Err: err}
		}
		return report.Outcome{Writes: e.Writer.RecordTakeover(ctx, service)}
	}
	return e.Controller(name+"-takeovers", 1).
		For(&corev1.Service{}, builder.WithPredicates(predicate.NewPredicateFuncs(takenOver))).
		Complete(e.Health.Gate(e.Reporter.Reconciler(pass)))
}
