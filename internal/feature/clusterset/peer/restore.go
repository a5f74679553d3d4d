package peer

import (
	"context"
	"errors"
	"slices"
	"time"

	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/clusterset/derive"
	"patchbay.dev/patchbay/internal/feature/clusterset/wire"
	"patchbay.dev/patchbay/internal/kube"
)

// restore rebuilds each inbox from this cluster's ReceivedServices and imported slices. That replaces
// whatever a standby remembered but could no longer see, since the old leader may have known better.
func (p *Peers) restore(ctx context.Context) error {
	peers, peersErr := kube.List[v1alpha1.Peer](ctx, p.cache)
	records, recordsErr := kube.List[v1alpha1.ReceivedService](ctx, p.cache)
	imported, slicesErr := kube.List[discoveryv1.EndpointSlice](ctx, p.cache, client.HasLabels{v1alpha1.LabelSourceCluster})
	if err := errors.Join(peersErr, recordsErr, slicesErr); err != nil {
		return err
	}
	accepted := derive.Restore(records, imported)
	for _, peer := range peers {
		for _, s := range p.subscriptionsTo(peer.Name) {
			s.restore(peer, accepted[peer.Name])
		}
	}
	return nil
}

func (s *subscription) restore(peer *v1alpha1.Peer, accepted []derive.Accepted) {
	session, _ := s.link.State()
	s.mu.Lock()
	defer s.mu.Unlock()
	if session == nil && s.loaded {
		s.inbox.markAllMissing()
	}
	s.inbox.forgetMissing()
	for _, offer := range accepted {
		if offer.Definition != nil && !slices.Contains(offer.Federations, s.federation) {
			continue
		}
		if offer.Definition != nil {
			s.inbox.restore(wire.DefinitionName(wire.PublishedName(offer.Service, offer.Mode)), content{definition: offer.Definition})
		}
		for _, slice := range offer.Slices {
			s.inbox.restore(wire.SliceName(slice.Origin), content{slice: slice})
		}
	}
	// A peer that has endpoints here and no status to say otherwise is presumed live.
	if status, known := peer.StatusIn(s.federation); known || len(s.inbox.missing) > 0 {
		s.resume(status, time.Now())
	}
	s.updateLiveness(time.Now())
}

// AwaitRestore waits until this replica leads and has restored its inboxes. Before that, no offer may only mean "unknown".
func (p *Peers) AwaitRestore(ctx context.Context) error {
	select {
	case <-p.restored:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
