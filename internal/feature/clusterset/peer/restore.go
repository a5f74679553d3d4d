package controller

import (
	"context"
	"errors"
	"slices"
	"time"

	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	clusterset "patchbay.dev/patchbay/internal/feature/clusterset/derive"
	"patchbay.dev/patchbay/internal/model"
)

// recall rebuilds each inbox from what this cluster holds. That replaces
// whatever a standby remembered but could not see, which the leader may have outrun.
func (p *peers) recall(ctx context.Context) error {
	var peerList v1alpha1.PeerList
	var records v1alpha1.ReceivedServiceList
	var imported discoveryv1.EndpointSliceList
	if err := errors.Join(p.cache.List(ctx, &peerList), p.cache.List(ctx, &records, client.UnsafeDisableDeepCopy),
		p.cache.List(ctx, &imported, client.HasLabels{v1alpha1.LabelSourceCluster}, client.UnsafeDisableDeepCopy)); err != nil {
		return err
	}
	memories := clusterset.Recall(model.Pointers(records.Items), model.Pointers(imported.Items))
	for _, peer := range model.Pointers(peerList.Items) {
		for _, f := range p.of(peer.Name) {
			f.recall(peer, memories[peer.Name])
		}
	}
	return nil
}

func (f *feed) recall(peer *v1alpha1.Peer, memories []clusterset.Memory) {
	session, _ := f.link.State()
	f.mu.Lock()
	defer f.mu.Unlock()
	if session == nil && f.loaded {
		f.inbox.missAll()
	}
	f.inbox.forgetMissing()
	for _, memory := range memories {
		if memory.Definition != nil && !slices.Contains(memory.Federations, f.federation) {
			continue
		}
		if memory.Definition != nil {
			f.inbox.recall(clusterset.DefinitionName(clusterset.PublishedName(memory.Service, memory.Mode)), content{definition: memory.Definition})
		}
		for _, slice := range memory.Slices {
			f.inbox.recall(clusterset.SliceName(slice.Origin), content{slice: slice})
		}
	}
	// A peer that has endpoints here and no status to say otherwise is presumed live.
	if status, known := peer.StatusIn(f.federation); known || len(f.inbox.missing) > 0 {
		f.resume(status, time.Now())
	}
	f.judge(time.Now())
}

// awaitRecall keeps anything from being derived while an empty inbox could still mean "unknown".
func (p *peers) awaitRecall(ctx context.Context) error {
	select {
	case <-p.recalled:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
