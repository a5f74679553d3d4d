// Package queue has what every controller's work queue shares.
package queue

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// PassTimeout bounds one pass.
const PassTimeout = time.Minute

// Priority orders the keys in a queue. A higher one goes first.
type Priority int

// The priorities.
const (
	// Backlog is for a first sync, and for retries of what was refused.
	Backlog Priority = handler.LowPriority
	// Normal is for new objects, and for a change that affects many keys. Those come in bursts.
	Normal Priority = 0
	// Failover is for the many keys whose traffic moves when a peer's state changes.
	Failover Priority = 50
	// Live is for a change to something that exists, and so may be carrying traffic.
	Live Priority = 100
)

// PriorityOfChange is Live for a change that affects few keys, and Normal for any other.
func PriorityOfChange(keys int) Priority {
	const few = 8
	if keys > few {
		return Normal
	}
	return Live
}

// backoff paces the retries of a key whose pass has failed.
func backoff[T comparable]() workqueue.TypedRateLimiter[T] {
	return workqueue.NewTypedItemExponentialFailureRateLimiter[T](50*time.Millisecond, 10*time.Second)
}

// Options replaces controller-runtime's defaults of one worker, no timeout and a backoff of up to 1,000 s.
// slots is how many passes run at once, slow ones aside.
func Options(slots int) controller.Options {
	return TypedOptions(slots, func(request reconcile.Request) types.NamespacedName { return request.NamespacedName })
}

// TypedOptions is Options for a controller with another type of item. keyOf says which object an item is about.
func TypedOptions[T comparable](slots int, keyOf func(T) types.NamespacedName) controller.TypedOptions[T] {
	return controller.TypedOptions[T]{
		MaxConcurrentReconciles: slots * WorkersPerSlot, ReconciliationTimeout: PassTimeout,
		NewQueue: func(name string, _ workqueue.TypedRateLimiter[T]) workqueue.TypedRateLimitingInterface[T] {
			return NewFair(name, slots, keyOf)
		},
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
