package merge

import (
	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/clusterset/derive"
	"patchbay.dev/patchbay/internal/feature/clusterset/wire"
	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/internal/model/policy"
)

// Admission is what this cluster's policy makes of an offer. A greater value has passed more of the checks.
type Admission int

// The admissions.
const (
	// NoNamespace means that the namespace does not exist here, and may not be created.
	NoNamespace Admission = iota
	// NamespaceTerminating means that the namespace is being deleted.
	NamespaceTerminating
	// NotSelected means that the Federation's importInto leaves the namespace out.
	NotSelected
	// NoDelegates means that a global Service has no Service here, and the Federation has delegates: false.
	NoDelegates
	// Admitted means that the offer is used.
	Admitted
)

// Admit applies this cluster's policy to an offer that comes through one of its federations.
func Admit(in derive.Inputs, federationName string, mode v1alpha1.Mode) Admission {
	federation := in.Federation(federationName)
	selected := federation != nil && policy.Selects(federation.Spec.ImportInto, in.Key.Namespace, in.Namespace)
	_, isOutbox := wire.FederationOf(in.Key.Namespace)
	switch {
	case in.Namespace == nil && (!selected || !federation.Spec.CreateNamespaces || isOutbox):
		return NoNamespace
	case in.Namespace != nil && in.Namespace.DeletionTimestamp != nil:
		return NamespaceTerminating
	case !selected:
		return NotSelected
	case mode == v1alpha1.ModeGlobal && (in.Service == nil || derive.Delegate(in.Service)) && !policy.MakesDelegates(federation):
		return NoDelegates
	}
	return Admitted
}

// receivedOffers returns the peers' offers in one mode that may enter the namespace. Each gets a record, even if it gets no delegate.
func receivedOffers(in derive.Inputs, mode v1alpha1.Mode) []derive.Offer {
	return model.Filter(in.Offers, func(offer derive.Offer) bool {
		return offer.Mode == mode && offer.Cluster != in.Cluster && (offer.Definition != nil || offer.Restored) &&
			Admit(in, offer.Federation, mode) >= NoDelegates
	})
}
