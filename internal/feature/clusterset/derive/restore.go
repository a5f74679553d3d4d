package derive

import (
	"slices"

	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"

	"patchbay.dev/patchbay/api/v1alpha1"
)

// Memory is what a cluster last accepted from one peer about one Service, in one mode.
type Memory struct {
	Service types.NamespacedName
	Mode    v1alpha1.Mode
	// Definition and Federations are empty if the record was lost.
	Definition  *v1alpha1.Definition
	Federations []string
	Slices      []*Slice
}

// Recall rebuilds, by peer, what a cluster last accepted, from its own records
// and imported slices. They are checked as a peer's words are.
func Recall(records []*v1alpha1.ReceivedService, imported []*discoveryv1.EndpointSlice) map[string][]Memory {
	type id struct {
		peer    string
		service types.NamespacedName
		mode    v1alpha1.Mode
	}
	found := map[id]Memory{}
	for _, record := range records {
		at := id{record.Spec.Cluster, types.NamespacedName{Namespace: record.Namespace, Name: record.Spec.Name}, record.Spec.Mode}
		published := &v1alpha1.PublishedService{Spec: record.Spec.Definition}
		published.Name = PublishedName(at.service, at.mode)
		if definition, err := AcceptDefinition(at.peer, published); err == nil && ReceivedOwner(at.service.Name).Owns(record) {
			found[at] = Memory{Definition: definition, Federations: record.Spec.Federations}
		}
	}
	for _, object := range imported {
		peer, slice, ok := RecallSlice(object)
		if !ok {
			continue
		}
		at := id{peer, slice.Service, slice.Mode}
		// A slice has two copies while it is being withheld or put back.
		if memory := found[at]; !slices.ContainsFunc(memory.Slices, func(s *Slice) bool { return s.Origin == slice.Origin }) {
			memory.Slices = append(memory.Slices, slice)
			found[at] = memory
		}
	}
	memories := map[string][]Memory{}
	for at, memory := range found {
		memory.Service, memory.Mode = at.service, at.mode
		memories[at.peer] = append(memories[at.peer], memory)
	}
	return memories
}
