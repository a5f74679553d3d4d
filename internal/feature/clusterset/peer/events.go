package peer

import (
	"context"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/clusterset/wire"
	"patchbay.dev/patchbay/internal/kube/remote"
	"patchbay.dev/patchbay/internal/model/owned"
)

// outboxEvent is a change to an object in a peer's outbox. before is nil for a new object, and after for a deleted one.
type outboxEvent[P client.Object] struct {
	before, after P
	// initial is true for what the outbox held when the session began.
	initial bool
}

// handleEvents passes a kind's events to handle, under the subscription's lock, and waits for the initial ones.
func handleEvents[P client.Object](
	ctx context.Context, s *subscription, session *remote.Session, kind P, handle func(outboxEvent[P]),
) error {
	deliver := func(before, after any, initial bool) {
		if unknown, ok := before.(toolscache.DeletedFinalStateUnknown); ok {
			before = unknown.Obj
		}
		e := outboxEvent[P]{initial: initial}
		e.before, _ = before.(P)
		e.after, _ = after.(P)
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.session == session {
			handle(e)
		}
	}
	informer, err := session.Cache.GetInformer(ctx, kind)
	if err != nil {
		return err
	}
	registration, err := informer.AddEventHandler(toolscache.ResourceEventHandlerDetailedFuncs{
		AddFunc:    func(after any, initial bool) { deliver(nil, after, initial) },
		UpdateFunc: func(before, after any) { deliver(before, after, false) },
		DeleteFunc: func(before any) { deliver(before, nil, false) },
	})
	if err != nil {
		return err
	}
	select {
	case <-registration.HasSyncedChecker().Done():
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (s *subscription) onDefinition(e outboxEvent[*v1alpha1.PublishedService]) {
	if e.after == nil {
		s.markMissing(wire.DefinitionName(e.before.Name))
		return
	}
	definition, err := wire.DecodeDefinition(s.peer, e.after)
	affected := s.observe(wire.DefinitionName(e.after.Name), e.after, content{definition: definition}, err)
	s.notify(Change{Services: affected, Backlog: e.initial})
}

func (s *subscription) onSlice(e outboxEvent[*discoveryv1.EndpointSlice]) {
	if e.after == nil {
		s.markMissing(wire.SliceName(e.before.Name))
		return
	}
	slice, err := wire.DecodeSlice(s.peer, e.after)
	if err == nil && !e.initial && s.arrivals != nil && s.arrivals[slice.Service].IsZero() {
		if at := wire.PublishedAt(e.after); !at.IsZero() && (e.before == nil || !wire.PublishedAt(e.before).Equal(at)) {
			s.arrivals[slice.Service] = at
		}
	}
	affected := s.observe(wire.SliceName(e.after.Name), e.after, content{slice: slice}, err)
	s.notify(Change{Services: affected, Backlog: e.initial})
}

// observe puts an object in the inbox, and returns the Services that this affects.
func (s *subscription) observe(name wire.Name, object client.Object, c content, refused error) []types.NamespacedName {
	owner, _ := owned.Of(object)
	madeFor, _ := wire.ServiceOfOwner(owner)
	wasRejected := s.inbox.rejected[name] != nil
	affected := s.inbox.observe(name, c, refused, madeFor)
	if wasRejected || s.inbox.rejected[name] != nil {
		s.queueStatus()
	}
	return affected
}

func (s *subscription) markMissing(name wire.Name) {
	if s.inbox.rejected[name] != nil {
		s.queueStatus()
	}
	s.inbox.markMissing(name)
}

func (s *subscription) onLease(e outboxEvent[*coordinationv1.Lease]) {
	if e.after == nil {
		return
	}
	heartbeat := wire.DecodeHeartbeat(e.after)
	if heartbeat.Cluster != s.peer {
		return
	}
	statusChanged := !s.heard || heartbeat.Version != s.version
	s.drained, s.version = heartbeat.Drained, heartbeat.Version
	// A Lease that was only listed may have been left by a controller that died long ago.
	if !e.initial && (e.before == nil || !wire.DecodeHeartbeat(e.before).RenewedAt.Equal(heartbeat.RenewedAt)) {
		s.renew(time.Now())
		if heartbeat.Digest != nil {
			rejected := len(s.inbox.rejected)
			s.notify(Change{Services: s.inbox.confirmDeletions(heartbeat.Digest)})
			statusChanged = statusChanged || rejected != len(s.inbox.rejected)
		}
	}
	if statusChanged {
		s.queueStatus()
	}
	s.updateLiveness(time.Now())
}
