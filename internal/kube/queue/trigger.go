package queue

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Trigger is a source of work that does not come from the local cache. It never
// blocks, and keeps what is added before its controller has started.
type Trigger struct {
	mu    sync.Mutex
	queue priorityqueue.PriorityQueue[reconcile.Request]
	early map[reconcile.Request]struct{}
}

// Start implements source.Source.
func (t *Trigger) Start(_ context.Context, work workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.queue, _ = work.(priorityqueue.PriorityQueue[reconcile.Request])
	for request := range t.early {
		t.queue.AddWithOpts(priorityqueue.AddOpts{Priority: new(handler.LowPriority)}, request)
	}
	t.early = nil
	return nil
}

// Add queues keys for a live change.
func (t *Trigger) Add(keys ...types.NamespacedName) { t.add(priorityqueue.AddOpts{}, keys) }

// AddBacklog queues keys that probably need nothing, behind every live change.
func (t *Trigger) AddBacklog(keys ...types.NamespacedName) {
	t.add(priorityqueue.AddOpts{Priority: new(handler.LowPriority)}, keys)
}

func (t *Trigger) add(options priorityqueue.AddOpts, keys []types.NamespacedName) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.queue != nil {
		t.queue.AddWithOpts(options, Requests(keys...)...)
		return
	}
	if t.early == nil {
		t.early = map[reconcile.Request]struct{}{}
	}
	for _, request := range Requests(keys...) {
		t.early[request] = struct{}{}
	}
}
