package controller

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/lattice/cloud"
	"patchbay.dev/patchbay/internal/kube/apply"
	"patchbay.dev/patchbay/internal/kube/report"
	"patchbay.dev/patchbay/internal/model"
)

// hold stores what clearing up will need, before AWS is changed: the finalizer,
// and the keys of the tags about to be set. An object that never got this far,
// for want of credentials say, can be deleted at once. It updates group.
func (r *groups) hold(ctx context.Context, group *v1alpha1.LatticeTargetGroup) error {
	held, err := apply.Finalizer(ctx, r.writer, group, true)
	if err != nil {
		return err
	}
	*group = *held
	return apply.Status(ctx, r.writer, group, func(next *v1alpha1.LatticeTargetGroup) {
		next.Status.TagKeys = sets.List(sets.KeySet(group.Spec.Tags).Insert(group.Status.TagKeys...))
	})
}

func (r *groups) report(ctx context.Context, group *v1alpha1.LatticeTargetGroup, outcome cloud.Outcome, derived []model.Problem) error {
	problems := slices.Concat(outcome.Problems, derived)
	if group.DeletionTimestamp != nil && slices.ContainsFunc(problems, func(p model.Problem) bool { return p.Stalled }) {
		problems = append(problems, model.Stalled(problems[0].Reason, "or, to let this object go as things stand in AWS, remove its finalizer %s", v1alpha1.Finalizer))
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
