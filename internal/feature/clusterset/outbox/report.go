package outbox

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/clusterset/derive"
	"patchbay.dev/patchbay/internal/feature/clusterset/derive/export"
	"patchbay.dev/patchbay/internal/feature/clusterset/derive/merge"
	"patchbay.dev/patchbay/internal/kube/apply"
	"patchbay.dev/patchbay/internal/kube/report"
	"patchbay.dev/patchbay/internal/model"
)

// reportExport sets all of an export's conditions. It derives the import's findings
// itself, so that the status is written once, and never waits for the importer.
// more are problems that only the controller can know.
func reportExport(outcome *report.Outcome, in derive.Inputs, share export.Share, more []model.Problem) {
	if in.Export == nil || in.Export.DeletionTimestamp != nil {
		return
	}
	valid := report.True(mcs.ServiceExportConditionValid, mcs.ServiceExportReasonValid, "the Service can be exported")
	ready := report.True(mcs.ServiceExportConditionReady, mcs.ServiceExportReasonExported,
		"published to "+strings.Join(share.Federations, ", "))
	failed := string(mcs.ServiceExportReasonFailed)
	var findings merge.Findings
	var degraded []model.Problem
	if share.Invalid != nil {
		report.Fail(&valid, *share.Invalid)
		report.Fail(&ready, model.Problem{Reason: failed, Message: share.Invalid.Message})
	} else {
		if err := outcome.Writes.Err(); err != nil {
			report.Fail(&ready, model.Waiting(failed, "writing the outbox: %v", err))
		}
		report.Fail(&ready, share.Blocked...)
		findings = merge.ImportFindings(in, share)
		degraded = slices.Concat(share.Problems, findings.Blocked, findings.Problems, more, report.Overrides(outcome.Writes))
	}
	if len(findings.Blocked) > 0 && outcome.LookAgain == 0 {
		outcome.LookAgain = report.BlockedRetry
	}
	outcome.Warn(in.Export, model.Filter(slices.Concat(share.Blocked, degraded), func(p model.Problem) bool { return p.Stalled })...)

	conditions := slices.Clone(in.Export.Status.Conditions)
	report.Set(&conditions, in.Export.Generation, valid, ready, conflictCondition(findings.Conflicts))
	report.While(&conditions, in.Export.Generation, v1alpha1.ConditionDegraded, degraded)
	status := report.NewStatus(in.Export, func(next *mcs.ServiceExport) { next.Status.Conditions = slices.Clone(conditions) })
	status.Unchanged = slices.Equal(conditions, in.Export.Status.Conditions)
	outcome.SetStatus(status)
}

func conflictCondition(conflicts []model.Problem) metav1.Condition {
	if len(conflicts) == 0 {
		return metav1.Condition{
			Type: string(mcs.ServiceExportConditionConflict), Status: metav1.ConditionFalse,
			Reason: string(mcs.ServiceExportReasonNoConflicts), Message: "no export that this cluster can see disagrees",
		}
	}
	var reasons, messages []string
	for _, conflict := range conflicts {
		reasons, messages = append(reasons, conflict.Reason), append(messages, conflict.Message)
	}
	return report.True(mcs.ServiceExportConditionConflict, strings.Join(reasons, ","), strings.Join(messages, "; "))
}

// reportGlobal uses events, since a user's Service is never edited.
func reportGlobal(outcome *report.Outcome, in derive.Inputs, share export.Share, unresolved []model.Problem) {
	if in.Service == nil {
		return
	}
	outcome.Warn(in.Service, slices.Concat(share.Blocked, share.Problems)...)
	if share.Invalid != nil {
		outcome.Warn(in.Service, *share.Invalid)
	}
	if share.Definition != nil {
		outcome.Warn(in.Service, unresolved...)
	}
}

// sharedBy returns the objects with which a user has shared a Service.
func sharedBy(in derive.Inputs) (objects []client.Object) {
	if in.Export != nil {
		objects = append(objects, in.Export)
	}
	// A Service that is no longer shared still shows what keeps it in an outbox.
	if in.Service != nil && (in.Export == nil || derive.UsesGlobalMode(in.Service)) {
		objects = append(objects, in.Service)
	}
	return objects
}

// postponedProblems says where a Service stays because its move is refused.
func postponedProblems(writes apply.Writes, postponed []export.Departure) (problems []model.Problem) {
	if !writes.Has(apply.Refused, apply.NameTaken) {
		return nil
	}
	for _, departure := range postponed {
		problems = model.AddOnce(problems, model.Waiting(v1alpha1.ReasonMovePending,
			"it is still published to %s, so that peers keep their imports until the other outboxes take it", departure.Federation))
	}
	slices.SortFunc(problems, func(a, b model.Problem) int { return strings.Compare(a.Message, b.Message) })
	return problems
}
