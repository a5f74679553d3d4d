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
func (c *Cluster) Follow(ctx context.Context) { c.following = ctx }

// followedKind is a cache of one kind. It ends with its watch, and the next reader
// starts another. So a reader learns of a refusal or an outage at once.
type followedKind struct {
	mu    sync.Mutex
	cache client.Reader
	// ended is non-nil once the cache cannot be trusted.
	ended func() error
}

// followedCache returns nil if the cluster is not followed, or the kind cannot be
// watched. The caller then lists it, which works for a user who may not watch.
func (c *Cluster) followedCache(ctx context.Context, kind kube.Kind) client.Reader {
	if c.following == nil {
		return nil
	}
	stored, _ := c.followed.LoadOrStore(kind.String(), &followedKind{})
	f := stored.(*followedKind)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.cache != nil && f.ended() == nil {
		return f.cache
	}
	f.cache = nil
	lifetime, end := context.WithCancelCause(c.following)
	// The reader's deadline applies until the cache has synced, and no longer.
	defer context.AfterFunc(ctx, func() { end(ctx.Err()) })()
	objects, err := watch.Start(lifetime, end, c.server, []kube.Kind{kind}, watch.Limits{})
	if err != nil {
		end(err)
		return nil
	}
	f.cache, f.ended = objects, lifetime.Err
	return objects
}
