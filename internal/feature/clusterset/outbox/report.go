package outbox

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/clusterset/derive"
	"patchbay.dev/patchbay/internal/feature/clusterset/derive/export"
	"patchbay.dev/patchbay/internal/feature/clusterset/derive/merge"
	"patchbay.dev/patchbay/internal/kube/report"
	"patchbay.dev/patchbay/internal/model"
)

// reportExport sets all of an export's conditions. It derives the import's findings
// itself, so that the status is written once, and never waits for the importer.
func reportExport(outcome *report.Outcome, in derive.Inputs, share export.Share) {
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
		degraded = slices.Concat(share.Problems, findings.Blocked, findings.Problems)
	}
	if len(findings.Blocked) > 0 {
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
func reportGlobal(outcome *report.Outcome, in derive.Inputs, share export.Share) {
	if in.Service == nil {
		return
	}
	outcome.Warn(in.Service, slices.Concat(share.Blocked, share.Problems)...)
	if share.Invalid != nil {
		outcome.Warn(in.Service, *share.Invalid)
	}
	if share.Definition != nil {
		outcome.Warn(in.Service, report.Refusals(outcome.Writes)...)
	}
}
