package lattice

import (
	"context"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/apply"
	"patchbay.dev/patchbay/internal/derive"
	"patchbay.dev/patchbay/internal/lattice"
	"patchbay.dev/patchbay/internal/report"
)

// hold stores what clearing up will need, before AWS is changed: the finalizer,
// and the keys of the tags about to be set. An object that never got this far,
// for want of credentials say, can be deleted at once.
func (r *groups) hold(ctx context.Context, group *v1alpha1.LatticeTargetGroup) error {
	if err := setFinalizer(ctx, r.client, group, v1alpha1.Finalizer, controllerutil.AddFinalizer); err != nil {
		return err
	}
	return apply.Status(ctx, r.writer, group, func(next *v1alpha1.LatticeTargetGroup) {
		next.Status.TagKeys = sets.List(sets.KeySet(group.Spec.Tags).Insert(group.Status.TagKeys...))
	})
}

func (r *groups) report(ctx context.Context, group *v1alpha1.LatticeTargetGroup, outcome lattice.Outcome, derived []derive.Problem) error {
	problems := slices.Concat(outcome.Problems, derived)
	if group.DeletionTimestamp != nil && slices.ContainsFunc(problems, func(p derive.Problem) bool { return p.Stalled }) {
		problems = append(problems, derive.Stalled(problems[0].Reason, "or, to let this object go as things stand in AWS, remove its finalizer %s", v1alpha1.Finalizer))
	}
	return apply.Status(ctx, r.writer, group, func(next *v1alpha1.LatticeTargetGroup) {
		status := &next.Status
		status.ObservedGeneration, status.ARN = group.Generation, outcome.ARN
		if outcome.Counts != nil || outcome.ARN == "" {
			status.Targets = outcome.Counts.DeepCopy()
		}
		if outcome.Tagged {
			status.TagKeys = slices.Sorted(maps.Keys(group.Spec.Tags))
		}
		report.Ready(&status.Conditions, group.Generation, "the group's targets are the endpoints of "+group.Spec.ServiceKind+" "+group.Spec.ServiceName, problems...)
	})
}

// setFinalizer adds or removes one finalizer, and updates object. The patch
// replaces the whole list, so it holds only if the object has not changed.
func setFinalizer(ctx context.Context, c client.Client, object client.Object, finalizer string, change func(client.Object, string) bool) error {
	before, _ := object.DeepCopyObject().(client.Object)
	if !change(object, finalizer) {
		return nil
	}
	err := c.Patch(ctx, object, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return apply.ErrStale
	} else if err != nil {
		return fmt.Errorf("changing the finalizer %s: %w", finalizer, err)
	}
	return nil
}
