// Package queue has what every controller's work queue shares.
package queue

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// PassTimeout bounds one pass.
const PassTimeout = time.Minute

// Backoff paces the retries of a key whose pass has failed.
func Backoff[T comparable]() workqueue.TypedRateLimiter[T] {
	return workqueue.NewTypedItemExponentialFailureRateLimiter[T](50*time.Millisecond, 10*time.Second)
}

// Options replaces controller-runtime's defaults of one worker, no timeout and a backoff of up to 1,000 s.
func Options(workers int) controller.Options {
	return controller.Options{
		MaxConcurrentReconciles: workers, ReconciliationTimeout: PassTimeout, RateLimiter: Backoff[reconcile.Request](),
	}
}

// Request is the request for one namespace and name.
func Request(namespace, name string) reconcile.Request {
	return reconcile.Request{NamespacedName: types.NamespacedName{Namespace: namespace, Name: name}}
}

// Requests returns a request for each key.
func Requests(keys ...types.NamespacedName) []reconcile.Request {
	requests := make([]reconcile.Request, len(keys))
	for i, key := range keys {
		requests[i].NamespacedName = key
	}
	return requests
}

// EnqueueKeys is an event handler that queues the keys that keysOf returns for an object.
func EnqueueKeys(keysOf func(context.Context, client.Object) []types.NamespacedName) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, object client.Object) []reconcile.Request {
		return Requests(keysOf(ctx, object)...)
	})
}
