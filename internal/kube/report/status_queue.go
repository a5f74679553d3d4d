package report

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"patchbay.dev/patchbay/internal/kube/queue"
)

const statusWorkers = 2

// WithStatusQueue returns a Reporter that writes statuses after their passes, in a controller
// of its own. That has few workers, so in a burst the writes that carry traffic go first.
func (r *Reporter) WithStatusQueue(mgr manager.Manager, name string) (*Reporter, error) {
	statuses := &statusQueue{reporter: r, pending: map[types.UID]*Status{}}
	c, err := controller.NewTyped(name, mgr, controller.TypedOptions[types.UID]{
		Reconciler:              statuses,
		MaxConcurrentReconciles: statusWorkers,
		ReconciliationTimeout:   queue.PassTimeout,
		RateLimiter:             queue.Backoff[types.UID](),
	})
	if err != nil {
		return nil, err
	}
	queued := *r
	queued.statuses = statuses
	return &queued, c.Watch(&statuses.trigger)
}

type statusQueue struct {
	reporter *Reporter
	trigger  queue.TypedTrigger[types.UID]

	mu sync.Mutex
	// pending has each object's latest status, until it is written or no longer needed.
	pending map[types.UID]*Status
}

// add replaces what was pending for the object. An unchanged status cancels it.
func (q *statusQueue) add(status Status) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if status.Unchanged {
		delete(q.pending, status.uid)
		return
	}
	q.pending[status.uid] = &status
	q.trigger.Add(status.uid)
}

func (q *statusQueue) Reconcile(ctx context.Context, uid types.UID) (reconcile.Result, error) {
	q.mu.Lock()
	status := q.pending[uid]
	q.mu.Unlock()
	if status == nil {
		return reconcile.Result{}, nil
	}
	// A stale write is not retried: the change to the object causes a pass, which queues its status again.
	if err := q.reporter.writeStatus(ctx, *status).Err(); err != nil {
		return reconcile.Result{}, err
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.pending[uid] == status {
		delete(q.pending, uid)
	}
	return reconcile.Result{}, nil
}
