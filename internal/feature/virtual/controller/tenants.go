package controller

import (
	"context"
	"maps"
	"slices"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/internal/kube/queue"
)

// tenants is the set of tenants that one reconciler runs. The work queue ensures that calls for one key never overlap.
type tenants struct {
	host *host
	ctx  context.Context //nolint:containedctx // a tenant outlives the reconcile that starts it
	stop context.CancelFunc
	// changes queues a tenant's key whenever its state may have changed.
	changes queue.Trigger

	mu      sync.Mutex
	running map[client.ObjectKey]*tenant
}

func newTenants(ctx context.Context, h *host) *tenants {
	ctx, stop := context.WithCancel(ctx)
	return &tenants{host: h, ctx: ctx, stop: stop, running: map[client.ObjectKey]*tenant{}}
}

// assign starts or updates a tenant, wakes its loops, and returns its latest state.
func (s *tenants) assign(key client.ObjectKey, work assignment) state {
	s.mu.Lock()
	t := s.running[key]
	if t == nil {
		t = startTenant(s.ctx, s.host, key, func() { s.changes.Add(key) })
		s.running[key] = t
	}
	s.mu.Unlock()
	t.assign(work)
	return t.state()
}

func (s *tenants) has(key client.ObjectKey) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.running[key] != nil
}

// remove returns once a tenant has stopped writing.
func (s *tenants) remove(key client.ObjectKey) {
	s.mu.Lock()
	t := s.running[key]
	delete(s.running, key)
	s.mu.Unlock()
	if t != nil {
		t.close()
	}
}

// Start stops every tenant when this replica stops leading.
func (s *tenants) Start(ctx context.Context) error {
	<-ctx.Done()
	s.stop()
	s.mu.Lock()
	keys := slices.Collect(maps.Keys(s.running))
	s.mu.Unlock()
	for _, key := range keys {
		s.remove(key)
	}
	return nil
}
