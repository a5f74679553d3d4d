// Package feature holds what every feature's controllers are given, and the
// habits that they share.
package feature

import (
	"context"
	"errors"
	"net"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"patchbay.dev/patchbay/internal/kube/apply"
	"patchbay.dev/patchbay/internal/kube/remote"
	"patchbay.dev/patchbay/internal/kube/report"
	"patchbay.dev/patchbay/internal/kube/settings"
)

// Env is what a feature's Register function is given.
//
// The manager's cache holds every Service and EndpointSlice, slim Nodes, the
// workloads labelled as an app's, and the system namespace's Secrets. Reading a
// kind that nothing watches fails. Controllers start their watches on a standby too.
type Env struct {
	Manager  manager.Manager
	Settings settings.Settings
	Remotes  *remote.Pool
	Events   *report.Events
	// Watches must gate every reconciler that deletes on the word of the cache.
	Watches  *Watches
	Resolver *net.Resolver
}

// Register adds a feature's controllers to the manager.
type Register func(ctx context.Context, env Env) error

// Options replaces controller-runtime's defaults of one worker, no timeout and
// a backoff of up to 1,000 s.
func Options(workers int) controller.Options {
	return controller.Options{
		MaxConcurrentReconciles: workers,
		ReconciliationTimeout:   time.Minute,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](50*time.Millisecond, 10*time.Second),
	}
}

// Result turns what a writer returned into what Reconcile should. A stale cache
// is retried quietly. A taken name is not an error of ours: it has been
// reported, and is looked at again now and then.
func Result(err error) (reconcile.Result, error) {
	if failure := apply.Without(apply.Failure(err), apply.ErrNameTaken); failure != nil {
		return reconcile.Result{}, failure
	}
	switch {
	case errors.Is(err, apply.ErrStale):
		return reconcile.Result{RequeueAfter: 200 * time.Millisecond}, nil
	case err != nil:
		return reconcile.Result{RequeueAfter: 30 * time.Second}, nil
	}
	return reconcile.Result{}, nil
}
