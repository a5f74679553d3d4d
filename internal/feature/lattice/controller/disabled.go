package controller

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature"
	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/kube/report"
	"patchbay.dev/patchbay/internal/model"
)

// registerDisabled adds all that runs while the feature is off: a controller that says so.
func registerDisabled(env feature.Env) error {
	pass := func(ctx context.Context, key client.ObjectKey) report.Outcome {
		group, err := kube.Find[v1alpha1.LatticeTargetGroup](ctx, env.Client, key)
		if group == nil {
			return report.Outcome{Err: err}
		}
		message := "the Lattice feature is off; set the chart value lattice.enabled=true"
		if group.DeletionTimestamp != nil && controllerutil.ContainsFinalizer(group, v1alpha1.Finalizer) {
			message += ", or, to let this object go as things stand in AWS, remove its finalizer " + v1alpha1.Finalizer
		}
		return report.Outcome{Statuses: []report.Status{report.NewStatus(group, func(next *v1alpha1.LatticeTargetGroup) {
			next.Status.ObservedGeneration = group.Generation
			report.Ready(&next.Status.Conditions, group.Generation, "", model.Stalled(v1alpha1.ReasonLatticeDisabled, "%s", message))
		})}}
	}
	return env.Controller("lattice", 1).For(&v1alpha1.LatticeTargetGroup{}).Complete(env.Reporter.Reconciler(pass))
}
