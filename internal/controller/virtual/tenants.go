package virtual

import (
	"context"
	"maps"
	"slices"
	"sync"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// tenants are those that one reconciler runs. Its queue makes one call at a time for a key.
type tenants struct {
	host *host
	ctx  context.Context //nolint:containedctx // a tenant outlives the reconcile that starts it
	stop context.CancelFunc

	mu      sync.Mutex
	running map[client.ObjectKey]*tenant
	queue   workqueue.TypedInterface[reconcile.Request]
}

func newTenants(ctx context.Context, h *host) *tenants {
	ctx, stop := context.WithCancel(ctx)
	return &tenants{host: h, ctx: ctx, stop: stop, running: map[client.ObjectKey]*tenant{}}
}

// changes queues a tenant's key whenever its state may have changed.
func (s *tenants) changes() source.Source {
	return source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.queue = queue
		return nil
	})
}

// assign starts or updates a tenant, has it look again, and returns what it last found.
func (s *tenants) assign(key client.ObjectKey, job assignment) state {
	s.mu.Lock()
	t, queue := s.running[key], s.queue
	if t == nil {
		t = startTenant(s.ctx, s.host, key, func() { queue.Add(reconcile.Request{NamespacedName: key}) })
		s.running[key] = t
	}
	s.mu.Unlock()
	t.assign(job)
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
