package export

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/clusterset/derive"
	"patchbay.dev/patchbay/internal/feature/clusterset/wire"
	"patchbay.dev/patchbay/internal/model/policy"
)

// Departure is a federation that a Service is to leave in one mode, while it is still shared with others.
type Departure struct {
	Federation string
	Mode       v1alpha1.Mode
	// Permitted is false if the federation's exportFrom no longer selects the namespace.
	Permitted bool
}

func (r *Result) share(mode v1alpha1.Mode) Share {
	if mode == v1alpha1.ModeGlobal {
		return r.Global
	}
	return r.Export
}

// Departures are the federations whose outboxes still hold the Service. One that has been deleted does not count.
func (r *Result) Departures(in derive.Inputs) (departures []Departure) {
	for _, published := range in.Published {
		name, _ := wire.FederationOf(published.Namespace)
		federation, wanted := in.Federation(name), r.share(published.Spec.Mode).Federations
		if federation != nil && published.DeletionTimestamp == nil && len(wanted) > 0 && !slices.Contains(wanted, name) {
			permitted := policy.Selects(federation.Spec.ExportFrom, in.Key.Namespace, in.Namespace)
			departures = append(departures, Departure{Federation: name, Mode: published.Spec.Mode, Permitted: permitted})
		}
	}
	return departures
}

// IsPublished reports whether the outboxes hold every object that is wanted, up to date or not.
func (r *Result) IsPublished(in derive.Inputs) bool {
	definitions, endpoints := liveKeys(in.Published), liveKeys(in.OutboxSlices)
	for _, outbox := range r.Outboxes {
		if !definitions.IsSuperset(liveKeys(outbox.Definitions)) || !endpoints.IsSuperset(liveKeys(outbox.Slices)) {
			return false
		}
	}
	return true
}

func liveKeys[P metav1.Object](objects []P) sets.Set[string] {
	keys := sets.New[string]()
	for _, object := range objects {
		if object.GetDeletionTimestamp() == nil {
			keys.Insert(object.GetNamespace() + "/" + object.GetName())
		}
	}
	return keys
}

// Postpone keeps the Service, up to date, in a federation that it is to leave.
func (r *Result) Postpone(in derive.Inputs, departure Departure) {
	share := r.share(departure.Mode)
	share.Federations, share.Blocked, share.Problems = []string{departure.Federation}, nil, nil
	publish(in, &share, r.Outboxes)
	r.Postponed = append(r.Postponed, departure)
}
