package watch

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"patchbay.dev/patchbay/internal/kube"
)

// Health says whether the cache of some kinds can be trusted.
//
// While one kind has been listed again and another has not, the first may be from after a restore
// and the second from before. Together they could show an object whose source is gone when it is not.
type Health struct {
	watcher *Watcher
	kinds   []kube.Kind
}

// Health returns the health of some of the Watcher's kinds.
func (w *Watcher) Health(kinds []kube.Kind) Health { return Health{watcher: w, kinds: kinds} }

// Synced reports whether every kind is following the cluster.
func (h Health) Synced() bool { return h.Err() == nil }

// Err says which kind is not following the cluster, and why.
func (h Health) Err() error {
	_, err := h.state()
	return err
}

// Await waits until Synced is true.
func (h Health) Await(ctx context.Context) error {
	for {
		recovered, err := h.state()
		if err == nil {
			return nil
		}
		select {
		case <-recovered:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Gate makes a reconciler wait for Synced before each pass.
// Every reconciler that deletes on the word of the cache needs it.
func (h Health) Gate(r reconcile.Reconciler) reconcile.Reconciler {
	return reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		if h.Await(ctx) != nil {
			return reconcile.Result{RequeueAfter: time.Second}, nil
		}
		return r.Reconcile(ctx, request)
	})
}

func (h Health) state() (recovered <-chan struct{}, err error) {
	w := h.watcher
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, kind := range h.kinds {
		if cause := w.lost[kind.Name()]; cause != nil {
			return w.recovered, lostError(kind.Name(), cause)
		}
	}
	return w.recovered, nil
}
