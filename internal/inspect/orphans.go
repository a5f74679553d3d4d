package inspect

import (
	"fmt"
	"net/netip"
	"slices"

	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	clusterset "patchbay.dev/patchbay/internal/feature/clusterset/derive"
	"patchbay.dev/patchbay/internal/feature/clusterset/wire"
	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/internal/model/owned"
)

// Orphans names the objects that Patchbay made and that nothing asks for any
// more. It needs a snapshot of all namespaces, and reports false without one
// that is whole: unknown is not empty.
func (s *Snapshot) Orphans() (orphans []string, known bool) {
	if s.Namespace != "" || len(s.Notes()) > 0 {
		return nil, false
	}
	add := func(kind string, object client.Object) {
		orphans = append(orphans, fmt.Sprintf("%s %s", kind, client.ObjectKeyFromObject(object)))
	}
	for _, key := range s.sharedKeys() {
		s.sharedOrphans(key, add)
	}
	wanted := map[client.ObjectKey]bool{}
	for _, a := range s.apps() {
		for _, service := range a.want.Services {
			wanted[client.ObjectKeyFromObject(service)] = true
		}
	}
	for _, service := range s.services {
		switch owner, _ := owned.Of(service); {
		case service.DeletionTimestamp != nil:
		case owner.Role == owned.App && !wanted[client.ObjectKeyFromObject(service)],
			owner.Role == owned.Host && find(s.virtual, client.ObjectKey{Namespace: service.Namespace, Name: owner.Name}) == nil:
			add("Service", service)
		}
	}
	return orphans, true
}

func (s *Snapshot) sharedOrphans(key client.ObjectKey, add func(string, client.Object)) {
	in := s.inputs(key)
	want := deriveShared(in)
	var definitions []*v1alpha1.PublishedService
	for _, outbox := range want.Outboxes {
		definitions = append(definitions, outbox.Definitions...)
	}
	for _, published := range unwanted(s.madeOf(key).published, definitions) {
		add("PublishedService", published)
	}
	for _, record := range unwanted(s.madeOf(key).received, want.Records) {
		add("ReceivedService", record)
	}
	// Slices come and go with endpoints, so only those of a source that has gone count.
	for _, slice := range slices.Concat(in.ImportSlices, in.GlobalSlices) {
		if from := slice.Labels[v1alpha1.LabelSourceCluster]; s.Peer(from) == nil && (from != s.Name || want.Export.Definition == nil) {
			add("EndpointSlice", slice)
		}
	}
	for _, slice := range in.OutboxSlices {
		if !slices.ContainsFunc(definitions, func(d *v1alpha1.PublishedService) bool {
			return d.Namespace == slice.Namespace && d.Name == slice.Labels[discoveryv1.LabelServiceName]
		}) {
			add("EndpointSlice", slice)
		}
	}
	if want.Import.ServiceImport == nil && len(want.Import.Blocked) == 0 {
		if in.Import != nil && clusterset.ImportOwner(key.Name).Owns(in.Import) {
			add("ServiceImport", in.Import)
		}
		if in.Derived != nil && clusterset.ImportOwner(key.Name).Owns(in.Derived) {
			add("Service", in.Derived)
		}
	}
	if want.Attached.Delegate == nil && clusterset.Delegate(in.Service) {
		add("Service", in.Service)
	}
}

func unwanted[T client.Object](have, want []T) []T {
	return model.Filter(have, func(object T) bool {
		return !slices.ContainsFunc(want, func(wanted T) bool { return byKey(object, wanted) == 0 })
	})
}

// PeerAddresses returns the addresses that this cluster has imported, by peer.
func (s *Snapshot) PeerAddresses() map[string][]netip.Addr {
	addresses := map[string][]netip.Addr{}
	for _, object := range s.slices {
		cluster, slice, ok := wire.DecodeImportedSlice(object)
		if !ok || cluster == s.Name {
			continue
		}
		for _, endpoint := range slice.Endpoints {
			for _, text := range endpoint.Addresses {
				if address, ok := model.ParseAddress(text); ok {
					addresses[cluster] = append(addresses[cluster], address)
				}
			}
		}
	}
	return addresses
}
