package controller

import (
	"context"
	"errors"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/lattice/cloud"
	"patchbay.dev/patchbay/internal/kube/apply"
	"patchbay.dev/patchbay/internal/kube/report"
	"patchbay.dev/patchbay/internal/model"
)

// errNotSaved stops a sync. The writes in the pass's outcome say why.
var errNotSaved = errors.New("the state that cleanup needs was not saved")

// saveCleanupState stores what cleanup will need, before AWS is changed: the finalizer,
// and the keys of the tags about to be set. An object that never got this far,
// for lack of credentials say, can be deleted at once. It updates group.
func (r *groupReconciler) saveCleanupState(ctx context.Context, group *v1alpha1.LatticeTargetGroup, outcome *report.Outcome) error {
	saved, writes := apply.Finalizer(ctx, r.writer, group, true)
	if writes.Succeeded() {
		*group = *saved
		writes = append(writes, apply.Status(ctx, r.writer, group, func(next *v1alpha1.LatticeTargetGroup) {
			next.Status.TagKeys = sets.List(sets.KeySet(group.Spec.Tags).Insert(group.Status.TagKeys...))
		})...)
	}
	outcome.Wrote(writes)
	if !writes.Succeeded() {
		return errNotSaved
	}
	return nil
}

func groupStatus(group *v1alpha1.LatticeTargetGroup, outcome cloud.Outcome, derived []model.Problem) report.Status {
	if group.DeletionTimestamp != nil && !outcome.InUse {
		derived = nil // the group is being emptied, whatever its Service has
	}
	problems := slices.Concat(outcome.Problems, derived)
	if group.DeletionTimestamp != nil && slices.ContainsFunc(problems, func(p model.Problem) bool { return p.Stalled }) {
		problems = append(problems, model.Stalled(problems[0].Reason,
			"or, to let this object go as things stand in AWS, remove its finalizer %s", v1alpha1.Finalizer))
	}
	return report.NewStatus(group, func(next *v1alpha1.LatticeTargetGroup) {
		status := &next.Status
		status.ObservedGeneration, status.ARN = group.Generation, outcome.ARN
		if outcome.Counts != nil || outcome.ARN == "" {
			status.Targets = outcome.Counts.DeepCopy()
		}
		if outcome.Tagged {
			status.TagKeys = slices.Sorted(maps.Keys(group.Spec.Tags))
		}
		message := "the group's targets are the endpoints of " + group.Spec.ServiceKind + " " + group.Spec.ServiceName
		report.Ready(&status.Conditions, group.Generation, message, problems...)
	})
}
