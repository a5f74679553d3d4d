package controller

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"patchbay.dev/patchbay/internal/kube/apply"
)

const (
	statusWorkers = 2
	statusTimeout = time.Minute
)

// statuses writes the status of exports and imports. It has few workers, so
// that in a burst the writes which carry traffic go first.
type statuses struct {
	writer *apply.Writer
	queue  workqueue.TypedRateLimitingInterface[types.UID]

	mu sync.Mutex
	// due has each object's latest write, until it is made or no longer needed.
	due map[types.UID]*statusWrite
}

type statusWrite func(ctx context.Context) error

func newStatuses(writer *apply.Writer) *statuses {
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[types.UID](50*time.Millisecond, 10*time.Second)
	return &statuses{writer: writer, queue: workqueue.NewTypedRateLimitingQueue(backoff), due: map[types.UID]*statusWrite{}}
}

// post replaces what was due for an object: with change if that is needed, and else with nothing.
func post[P client.Object](s *statuses, object P, needed bool, change func(next P)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !needed {
		delete(s.due, object.GetUID())
		return
	}
	s.due[object.GetUID()] = new(statusWrite(func(ctx context.Context) error { return apply.Status(ctx, s.writer, object, change) }))
	s.queue.Add(object.GetUID())
}

// Start implements manager.Runnable.
func (s *statuses) Start(ctx context.Context) error {
	context.AfterFunc(ctx, s.queue.ShutDown)
	var workers sync.WaitGroup
	for range statusWorkers {
		workers.Go(func() {
			for uid, over := s.queue.Get(); !over && ctx.Err() == nil; uid, over = s.queue.Get() {
				s.write(ctx, uid)
				s.queue.Done(uid)
			}
		})
	}
	workers.Wait()
	return nil
}

func (s *statuses) write(ctx context.Context, uid types.UID) {
	s.mu.Lock()
	write := s.due[uid]
	s.mu.Unlock()
	if write != nil {
		attempt, cancel := context.WithTimeout(ctx, statusTimeout)
		defer cancel()
		// An object that has changed meanwhile is derived again, and posts its status anew.
		if err := apply.Failure((*write)(attempt)); err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "will try again")
			s.queue.AddRateLimited(uid)
			return
		}
	}
	s.queue.Forget(uid)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.due[uid] == write {
		delete(s.due, uid)
	}
}
