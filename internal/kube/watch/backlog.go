package watch

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	toolscache "k8s.io/client-go/tools/cache"
)

const (
	// maxBacklogBytes is how much a limited cache's informer is sent before it must catch up. Its queues have no bound.
	maxBacklogBytes = 16 << 20
	backlogTimeout  = 30 * time.Second
)

// countingInformer knows how many events each of its handlers has yet to take.
type countingInformer struct {
	toolscache.SharedIndexInformer

	mu      sync.Mutex
	pending []*atomic.Int64
}

func (i *countingInformer) AddEventHandler(handler toolscache.ResourceEventHandler) (toolscache.ResourceEventHandlerRegistration, error) {
	pending := &atomic.Int64{}
	registration, err := i.SharedIndexInformer.AddEventHandler(toolscache.ResourceEventHandlerDetailedFuncs{
		AddFunc: func(object any, initial bool) {
			if handler.OnAdd(object, initial); !initial {
				pending.Add(-1)
			}
		},
		UpdateFunc: func(before, after any) { handler.OnUpdate(before, after); pending.Add(-1) },
		DeleteFunc: func(object any) { handler.OnDelete(object); pending.Add(-1) },
	})
	// Counting starts only now, so that no event is waited for which the handler gets as an initial one.
	if err == nil {
		i.mu.Lock()
		defer i.mu.Unlock()
		i.pending = append(i.pending, pending)
	}
	return registration, err
}

func (i *countingInformer) counters() []*atomic.Int64 {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.pending
}

// expect is called before the informer is sent an event.
func (i *countingInformer) expect() {
	for _, pending := range i.counters() {
		pending.Add(1)
	}
}

// awaitHandlers waits until they have taken every event that was expected.
func (i *countingInformer) awaitHandlers(ctx context.Context) error {
	err := wait.PollUntilContextTimeout(ctx, 5*time.Millisecond, backlogTimeout, true, func(context.Context) (bool, error) {
		return !slices.ContainsFunc(i.counters(), func(pending *atomic.Int64) bool { return pending.Load() > 0 }), nil
	})
	if err != nil && ctx.Err() == nil {
		return TooLargeError{"sends changes faster than they can be taken"}
	}
	for _, pending := range i.counters() {
		pending.Store(0)
	}
	return err
}
