package controller

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature"
	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/kube/queue"
	"patchbay.dev/patchbay/internal/kube/report"
	"patchbay.dev/patchbay/internal/model"
)

// disabledPoll is how often objects are looked for while the feature is off.
const disabledPoll = 30 * time.Second

// disabledLoop is all that runs while the feature is off: it says so on each object, which might otherwise stay Ready.
// It watches nothing, and does not need the CRD.
func disabledLoop(env feature.Env) manager.RunnableFunc {
	return func(ctx context.Context) error {
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			ctx, cancel := context.WithTimeout(ctx, queue.PassTimeout)
			defer cancel()
			var outcome report.Outcome
			err := kube.EachOnServer(ctx, env.Uncached, &v1alpha1.LatticeTargetGroup{}, func(group *v1alpha1.LatticeTargetGroup) error {
				outcome.SetStatus(disabledStatus(group))
				return nil
			})
			if !apierrors.IsNotFound(err) {
				outcome.Err = err
			}
			if err := env.Reporter.Report(ctx, client.ObjectKey{}, outcome).Err; err != nil && ctx.Err() == nil {
				log.FromContext(ctx).Error(err, "could not tell LatticeTargetGroups that the feature is off")
			}
		}, disabledPoll)
		return nil
	}
}

func disabledStatus(group *v1alpha1.LatticeTargetGroup) report.Status {
	message := "the Lattice feature is off; set the chart value lattice.enabled=true"
	if group.DeletionTimestamp != nil && controllerutil.ContainsFinalizer(group, v1alpha1.Finalizer) {
		message += ", or, to let this object go as things stand in AWS, remove its finalizer " + v1alpha1.Finalizer
	}
	return report.NewStatus(group, func(next *v1alpha1.LatticeTargetGroup) {
		next.Status.ObservedGeneration = group.Generation
		report.Ready(&next.Status.Conditions, group.Generation, "", model.Stalled(v1alpha1.ReasonLatticeDisabled, "%s", message))
	})
}
