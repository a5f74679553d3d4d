package importer

import (
	"slices"

	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/clusterset/derive"
	"patchbay.dev/patchbay/internal/feature/clusterset/derive/export"
	"patchbay.dev/patchbay/internal/feature/clusterset/derive/merge"
	"patchbay.dev/patchbay/internal/kube/apply"
	"patchbay.dev/patchbay/internal/kube/report"
	"patchbay.dev/patchbay/internal/model"
)

// reportImport sets the status of an import whose Service and slices had the given writes.
func reportImport(outcome *report.Outcome, object *mcs.ServiceImport, want merge.Import, writes apply.Writes) {
	ready := report.True(mcs.ServiceImportConditionReady, mcs.ServiceImportReasonReady, "the Service is imported")
	if refused := report.Refusals(writes); len(refused) > 0 {
		report.Fail(&ready, model.Problem{Reason: string(mcs.ServiceImportReasonPending), Message: refused[0].Message})
	} else if !writes.Succeeded() {
		return // the next pass will know
	}
	report.Fail(&ready, want.Blocked...)
	have, wanted := object.Status, want.ServiceImport.Status
	wanted.Conditions = slices.Clone(have.Conditions)
	report.Set(&wanted.Conditions, object.Generation, ready)
	report.While(&wanted.Conditions, object.Generation, v1alpha1.ConditionDegraded, want.Problems)
	status := report.NewStatus(object, func(next *mcs.ServiceImport) { next.Status = *wanted.DeepCopy() })
	status.Unchanged = slices.Equal(wanted.Conditions, have.Conditions) && slices.Equal(wanted.Clusters, have.Clusters) &&
		wanted.EndpointSliceObjects == have.EndpointSliceObjects
	outcome.SetStatus(status)
}

// reportBlocked uses events on someone else's ServiceImport, whose status is not Patchbay's to write.
func reportBlocked(outcome *report.Outcome, in derive.Inputs, want merge.Import) {
	if len(want.Blocked) == 0 {
		return
	}
	// Nothing queues this Service when someone else's gives up a generated name.
	outcome.LookAgain = report.BlockedRetry
	if in.Import != nil && !derive.ImportOwner(in.Key.Name).MayRepair(in.Import) {
		outcome.Warn(in.Import, want.Blocked...)
	}
}

// reportGlobal uses events, since a user's Service is never edited.
// When a delegate is refused there is no Service, so its ReceivedServices get them.
func reportGlobal(outcome *report.Outcome, in derive.Inputs, own export.Share, want merge.Attached, writes apply.Writes) {
	if in.Service == nil {
		for _, record := range in.Records {
			if record.Spec.Mode == v1alpha1.ModeGlobal {
				outcome.Warn(record, report.Refusals(writes)...)
			}
		}
		return
	}
	outcome.Warn(in.Service, want.Problems...)
	if own.Definition != nil {
		outcome.Warn(in.Service, report.Refusals(writes)...)
	}
}
