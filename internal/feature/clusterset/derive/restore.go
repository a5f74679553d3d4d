package derive

import (
	"slices"

	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/clusterset/wire"
)

// Accepted is what a cluster last accepted from one peer about one Service, in one mode.
type Accepted struct {
	Service types.NamespacedName
	Mode    v1alpha1.Mode
	// Definition and Federations are empty if the record was lost.
	Definition  *v1alpha1.Definition
	Federations []string
	Slices      []*wire.Slice
}

// Restore rebuilds, by peer, what a cluster last accepted, from its own records
// and imported slices. They get the same checks as what a peer sends. What it has deleted does not count, though a
// finalizer may still hold it.
func Restore(records []*v1alpha1.ReceivedService, imported []*discoveryv1.EndpointSlice) map[string][]Accepted {
	type id struct {
		peer    string
		service types.NamespacedName
		mode    v1alpha1.Mode
	}
	found := map[id]Accepted{}
	for _, record := range records {
		if record.DeletionTimestamp != nil {
			continue
		}
		key := id{record.Spec.Cluster, types.NamespacedName{Namespace: record.Namespace, Name: record.Spec.Name}, record.Spec.Mode}
		published := &v1alpha1.PublishedService{Spec: record.Spec.Definition}
		published.Name = wire.PublishedName(key.service, key.mode)
		if definition, err := wire.DecodeDefinition(key.peer, published); err == nil && ReceivedOwner(key.service.Name).Owns(record) {
			found[key] = Accepted{Definition: definition, Federations: record.Spec.Federations}
		}
	}
	for _, object := range imported {
		peer, slice, ok := wire.DecodeImportedSlice(object)
		if !ok || object.DeletionTimestamp != nil && len(object.Endpoints) == 0 {
			continue
		}
		key := id{peer, slice.Service, slice.Mode}
		// A slice has two copies while it is being withheld or put back.
		if accepted := found[key]; !slices.ContainsFunc(accepted.Slices, func(s *wire.Slice) bool { return s.Origin == slice.Origin }) {
			accepted.Slices = append(accepted.Slices, slice)
			found[key] = accepted
		}
	}
	byPeer := map[string][]Accepted{}
	for key, accepted := range found {
		accepted.Service, accepted.Mode = key.service, key.mode
		byPeer[key.peer] = append(byPeer[key.peer], accepted)
	}
	return byPeer
}
