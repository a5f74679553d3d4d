package inspect

import (
	"context"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/kube/watch"
)

// Follow makes the cluster watch the kinds that it reads until ctx ends, so
// that loading it again and again costs its API server next to nothing.
func (c *Cluster) Follow(ctx context.Context) { c.watchContext = ctx }

// watchedKind is a cache of one kind. It is dropped when its watch ends, and the next read starts a new one. That way a
// reader learns of a refusal or an outage at once.
type watchedKind struct {
	mu    sync.Mutex
	cache client.Reader
	// ended returns an error once the cache is stale.
	ended func() error
}

// watchedCache returns nil if the cluster is not followed, or the kind cannot be
// watched. The caller then lists it, which works for a user who may not watch.
func (c *Cluster) watchedCache(ctx context.Context, kind kube.Kind) client.Reader {
	if c.watchContext == nil {
		return nil
	}
	stored, _ := c.watchedKinds.LoadOrStore(kind.String(), &watchedKind{})
	watched := stored.(*watchedKind)
	watched.mu.Lock()
	defer watched.mu.Unlock()
	if watched.cache != nil && watched.ended() == nil {
		return watched.cache
	}
	watched.cache = nil
	lifetime, end := context.WithCancelCause(c.watchContext)
	// The reader's deadline applies until the cache has synced, and no longer.
	defer context.AfterFunc(ctx, func() { end(ctx.Err()) })()
	objects, err := watch.Start(lifetime, end, c.server, []kube.Kind{kind}, watch.Limits{})
	if err != nil {
		end(err)
		return nil
	}
	watched.cache, watched.ended = objects, lifetime.Err
	return objects
}
