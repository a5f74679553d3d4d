package controller

import (
	"context"
	"errors"
	"slices"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/ports/derive"
	"patchbay.dev/patchbay/internal/feature/ports/inputs"
	"patchbay.dev/patchbay/internal/kube/apply"
	"patchbay.dev/patchbay/internal/kube/report"
	"patchbay.dev/patchbay/internal/model"
)

// finishAttachment sets an attachment's status or, once it is deleted and its ports are gone, removes its finalizer.
// pending is true if it has a change that is yet to be made, and writeProblems say what holds that up.
func (r *reconciler) finishAttachment(
	ctx context.Context, outcome *report.Outcome, result derive.Outcome, pending bool, writeProblems []model.Problem,
) {
	attachment := result.Attachment
	former, err := inputs.FormerServices(ctx, r.cache, attachment)
	if err != nil {
		outcome.Err = errors.Join(outcome.Err, err)
		return
	}
	deleted := attachment.DeletionTimestamp != nil
	if deleted && result.Service == nil && len(former) == 0 {
		_, writes := apply.Finalizer(ctx, r.writer, attachment, false)
		outcome.Wrote(writes)
		return
	}
	if pending && len(writeProblems) == 0 {
		outcome.Wrote(apply.StaleCache()) // A change is neither made nor held up, so there is nothing to say yet.
		return
	}
	if !deleted {
		// Ports that came back with a restored Service needed no write, so their attachment may lack the finalizer.
		var writes apply.Writes
		attachment, writes = apply.Finalizer(ctx, r.writer, attachment, true)
		outcome.Wrote(writes)
		if !writes.Succeeded() {
			return
		}
	}
	problems := slices.Concat(writeProblems, result.Problems)
	for _, name := range former {
		problems = append(problems, model.Waiting(v1alpha1.ReasonDetaching,
			"the ports are still to be removed from Service %s; if they are its only ports, give it another or delete it", name))
	}
	outcome.SetStatus(report.NewStatus(attachment, func(next *v1alpha1.PortAttachment) {
		next.Status.ObservedGeneration, next.Status.Service = next.Generation, result.Service
		report.Ready(&next.Status.Conditions, next.Generation, "the ports are attached to Service "+next.Spec.ServiceName, problems...)
	}))
}
