package report

import (
	"context"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"patchbay.dev/patchbay/internal/kube/queue"
)

const statusSlots = 2

// WithStatusQueue returns a Reporter that writes statuses after their passes, in a controller
// of its own. That has few slots, so in a burst the writes that carry traffic go first.
func (r *Reporter) WithStatusQueue(mgr manager.Manager, name string) (*Reporter, error) {
	statuses := &statusQueue{reporter: r.Fork(), pending: map[client.ObjectKey]*Status{}}
	options := queue.TypedOptions(statusSlots, func(key client.ObjectKey) client.ObjectKey { return key })
	options.Reconciler = statuses
	c, err := controller.NewTyped(name, mgr, options)
	if err != nil {
		return nil, err
	}
	queued := r.Fork()
	queued.statuses = statuses
	return queued, c.Watch(&statuses.trigger)
}

type statusQueue struct {
	reporter *Reporter
	trigger  queue.TypedTrigger[client.ObjectKey]

	mu sync.Mutex
	// pending has each object's latest status, until it is written or no longer needed.
	pending map[client.ObjectKey]*Status
}

// add replaces what was pending for the object. An unchanged status cancels it.
func (q *statusQueue) add(status Status) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if status.Unchanged && q.pending[status.key] == nil {
		return
	}
	q.pending[status.key] = &status
	q.trigger.Add(status.key)
}

func (q *statusQueue) Reconcile(ctx context.Context, key client.ObjectKey) (reconcile.Result, error) {
	q.mu.Lock()
	status := q.pending[key]
	q.mu.Unlock()
	if status == nil {
		return reconcile.Result{}, nil
	}
	switch retry := q.reporter.Report(ctx, key, Outcome{Statuses: []Status{*status}}); {
	case retry.Err != nil:
		return reconcile.Result{}, retry.Err
	case retry.Stale:
		// It is not retried: the change to the object causes a pass, which queues its status again.
		q.reporter.Forget(key)
	case retry.After > 0:
		return reconcile.Result{RequeueAfter: retry.After}, nil
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.pending[key] == status {
		delete(q.pending, key)
	}
	return reconcile.Result{}, nil
}
