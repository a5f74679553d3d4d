// Package merge derives what this cluster imports under one name, from its peers' offers and its own Service.
// It is deterministic, so clusters that see the same inputs agree without talking to each other.
package merge

import (
	"slices"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/clusterset/derive"
	"patchbay.dev/patchbay/internal/feature/clusterset/derive/export"
	"patchbay.dev/patchbay/internal/model"
)

// Result is what is wanted in the Service's namespace.
type Result struct {
	// CreateNamespace asks for the namespace, which must exist before anything is imported.
	CreateNamespace bool
	// Records are the peers' definitions to remember.
	Records  []*v1alpha1.ReceivedService
	Import   Import
	Attached Attached
	// Refusals have no object in the namespace to be reported on.
	Refusals []model.Problem
}

// Derive returns what to import under one namespace and name.
func Derive(in derive.Inputs, own export.Shares) Result {
	exported, global := receivedOffers(in, v1alpha1.ModeExport), receivedOffers(in, v1alpha1.ModeGlobal)
	if in.Namespace == nil {
		return Result{Refusals: refusals(in, global), CreateNamespace: slices.ContainsFunc(slices.Concat(exported, global), func(offer derive.Offer) bool {
			return definesService(offer.Definition) && Admit(in, offer.Federation, offer.Mode) == Admitted
		})}
	}
	return Result{
		Records:  append(records(in.Key, sourcesOf(exported)), records(in.Key, sourcesOf(global))...),
		Import:   deriveImport(in, own.Export, sourcesOf(exported)),
		Attached: deriveAttached(in, own.Global, global),
		Refusals: refusals(in, global),
	}
}

// ImportFindings returns the Findings of Derive's Import, without the work of routing its endpoints.
func ImportFindings(in derive.Inputs, own export.Share) Findings {
	if in.Namespace == nil {
		return Findings{}
	}
	return planImport(in, own, sourcesOf(receivedOffers(in, v1alpha1.ModeExport))).Findings
}
