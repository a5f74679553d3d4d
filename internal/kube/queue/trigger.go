package queue

import (
	"context"
	"errors"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// TypedTrigger is a source of work that does not come from the local cache. It never
// blocks, and keeps what is added before its controller has started.
type TypedTrigger[T comparable] struct {
	mu    sync.Mutex
	queue priorityqueue.PriorityQueue[T]
	early sets.Set[T]
}

// Start implements source.TypedSource.
func (t *TypedTrigger[T]) Start(_ context.Context, work workqueue.TypedRateLimitingInterface[T]) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	var ok bool
	if t.queue, ok = work.(priorityqueue.PriorityQueue[T]); !ok {
		return errors.New("a trigger needs a priority queue")
	}
	t.queue.AddWithOpts(priorityqueue.AddOpts{Priority: new(int(Backlog))}, t.early.UnsortedList()...)
	t.early = nil
	return nil
}

// String keeps the controller from reading the trigger's fields, without its lock, for the log.
func (*TypedTrigger[T]) String() string { return "trigger" }

// Add queues items with the priority Live.
func (t *TypedTrigger[T]) Add(items ...T) { t.AddAt(Live, items...) }

// AddAt queues items with a priority.
func (t *TypedTrigger[T]) AddAt(priority Priority, items ...T) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.queue != nil:
		t.queue.AddWithOpts(priorityqueue.AddOpts{Priority: new(int(priority))}, items...)
	case t.early == nil:
		t.early = sets.New(items...)
	default:
		t.early.Insert(items...)
	}
}

// Trigger is a TypedTrigger for a controller whose key is a namespace and a name.
type Trigger struct {
	TypedTrigger[reconcile.Request]
}

// Add queues keys with the priority Live.
func (t *Trigger) Add(keys ...types.NamespacedName) { t.AddAt(Live, keys...) }

// AddAt queues keys with a priority.
func (t *Trigger) AddAt(priority Priority, keys ...types.NamespacedName) {
	t.TypedTrigger.AddAt(priority, Requests(keys...)...)
}
