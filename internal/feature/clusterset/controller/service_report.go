package controller

import (
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"patchbay.dev/patchbay/api/v1alpha1"
	clusterset "patchbay.dev/patchbay/internal/feature/clusterset/derive"
	"patchbay.dev/patchbay/internal/kube/apply"
	"patchbay.dev/patchbay/internal/kube/report"
	"patchbay.dev/patchbay/internal/model"
)

func (r *serviceReconciler) reportExport(ctx context.Context, seen gathered, want clusterset.Result, publishErr error) {
	if seen.Import != nil && !clusterset.ImportOwner(seen.Key.Name).MayRepair(seen.Import) {
		r.events.Warn(ctx, seen.Import, want.Import.Blocked...)
	}
	if seen.Export == nil || seen.Export.DeletionTimestamp != nil {
		return
	}
	share := want.Export
	valid := holds(string(mcs.ServiceExportConditionValid), string(mcs.ServiceExportReasonValid), "the Service can be exported")
	ready := holds(string(mcs.ServiceExportConditionReady), string(mcs.ServiceExportReasonExported), "published to "+strings.Join(share.Federations, ", "))
	conflict := metav1.Condition{
		Type: string(mcs.ServiceExportConditionConflict), Status: metav1.ConditionFalse,
		Reason: string(mcs.ServiceExportReasonNoConflicts), Message: "no export that this cluster can see disagrees",
	}
	var degraded []model.Problem
	failed := string(mcs.ServiceExportReasonFailed)
	if share.Invalid != nil {
		fail(&valid, *share.Invalid)
		fail(&ready, model.Problem{Reason: failed, Message: share.Invalid.Message})
	} else {
		if err := apply.Failure(publishErr); err != nil {
			fail(&ready, model.Waiting(failed, "writing the outbox: %v", err))
		}
		fail(&ready, share.Blocked...)
		describeConflicts(&conflict, want.Import.Conflicts)
		degraded = slices.Concat(share.Problems, want.Import.Blocked, want.Import.Problems)
	}
	r.events.Warn(ctx, seen.Export, stalled(slices.Concat(share.Blocked, degraded))...)
	status := *seen.Export.Status.DeepCopy()
	report.Set(&status.Conditions, seen.Export.Generation, valid, ready, conflict)
	report.While(&status.Conditions, seen.Export.Generation, v1alpha1.ConditionDegraded, degraded)
	post(r.statuses, seen.Export, !slices.Equal(status.Conditions, seen.Export.Status.Conditions), func(next *mcs.ServiceExport) { next.Status = status })
}

func describeConflicts(condition *metav1.Condition, conflicts []model.Problem) {
	if len(conflicts) == 0 {
		return
	}
	var reasons, messages []string
	for _, conflict := range conflicts {
		reasons, messages = append(reasons, conflict.Reason), append(messages, conflict.Message)
	}
	condition.Status, condition.Reason, condition.Message = metav1.ConditionTrue, strings.Join(reasons, ","), strings.Join(messages, "; ")
}

func (r *serviceReconciler) reportImport(object *mcs.ServiceImport, want clusterset.Import, writeErr error) {
	ready := holds(string(mcs.ServiceImportConditionReady), string(mcs.ServiceImportReasonReady), "the Service is imported")
	if refused := report.Refused(writeErr); len(refused) > 0 {
		fail(&ready, model.Problem{Reason: string(mcs.ServiceImportReasonPending), Message: refused[0].Message})
	} else if writeErr != nil {
		return // the next pass will know
	}
	fail(&ready, want.Blocked...)
	have, status := object.Status, want.ServiceImport.Status
	status.Conditions = slices.Clone(have.Conditions)
	report.Set(&status.Conditions, object.Generation, ready)
	report.While(&status.Conditions, object.Generation, v1alpha1.ConditionDegraded, want.Problems)
	same := slices.Equal(status.Conditions, have.Conditions) && slices.Equal(status.Clusters, have.Clusters) && status.EndpointSliceObjects == have.EndpointSliceObjects
	post(r.statuses, object, !same, func(next *mcs.ServiceImport) { next.Status = status })
}

// reportGlobal uses events, since a user's Service is never edited. When a
// delegate is refused there is no Service, and its records stand in.
func (r *serviceReconciler) reportGlobal(ctx context.Context, seen gathered, want clusterset.Result, writeErr error) {
	if seen.Service == nil {
		for _, record := range seen.records {
			if record.Spec.Mode == v1alpha1.ModeGlobal {
				r.events.Warn(ctx, record, report.Refused(writeErr)...)
			}
		}
		return
	}
	problems := slices.Concat(want.Global.Blocked, want.Global.Problems, want.Attached.Problems)
	if want.Global.Invalid != nil {
		problems = append(problems, *want.Global.Invalid)
	}
	if want.Global.Definition != nil {
		problems = append(problems, report.Refused(writeErr)...)
	}
	r.events.Warn(ctx, seen.Service, problems...)
}

func holds(conditionType, reason, message string) metav1.Condition {
	return metav1.Condition{Type: conditionType, Status: metav1.ConditionTrue, Reason: reason, Message: message}
}

// fail makes a condition false with the first problem, if there is one.
func fail(condition *metav1.Condition, problems ...model.Problem) {
	if len(problems) > 0 {
		condition.Status, condition.Reason, condition.Message = metav1.ConditionFalse, problems[0].Reason, problems[0].Message
	}
}

func stalled(problems []model.Problem) []model.Problem {
	return slices.DeleteFunc(problems, func(problem model.Problem) bool { return !problem.Stalled })
}
