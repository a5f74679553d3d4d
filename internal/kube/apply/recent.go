package apply

import (
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/internal/kube"
)

// cacheLagTimeout is how long the cache is given to show a write. After that,
// only the API server's own conflict check guards against a stale read.
const cacheLagTimeout = 2 * time.Second

// recentWrites remembers the latest writes, so that a cache which has not caught
// up causes neither a request that must fail nor a decision on old data.
type recentWrites struct {
	mu         sync.Mutex
	writes     map[writeKey]recentWrite
	lastPruned time.Time
}

type writeKey struct{ kind, namespace, name string }

type recentWrite struct {
	at      time.Time
	uid     types.UID
	version string
	deleted bool
}

func keyOf(object client.Object) writeKey {
	return writeKey{kube.KindName(object), object.GetNamespace(), object.GetName()}
}

func (r *recentWrites) record(object client.Object, deleted bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	if r.writes == nil {
		r.writes = map[writeKey]recentWrite{}
	}
	if now.Sub(r.lastPruned) > cacheLagTimeout {
		maps.DeleteFunc(r.writes, func(_ writeKey, w recentWrite) bool { return now.Sub(w.at) > cacheLagTimeout })
		r.lastPruned = now
	}
	r.writes[keyOf(object)] = recentWrite{at: now, uid: object.GetUID(), version: object.GetResourceVersion(), deleted: deleted}
}

// last must be called with mu held.
func (r *recentWrites) last(object client.Object) (recentWrite, bool) {
	w, ok := r.writes[keyOf(object)]
	return w, ok && time.Since(w.at) <= cacheLagTimeout
}

// awaitsCreate reports whether an object that the cache lacks was just written.
func (r *recentWrites) awaitsCreate(object client.Object) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	w, ok := r.last(object)
	return ok && !w.deleted
}

// deleted reports whether a cached object was just deleted.
func (r *recentWrites) deleted(cached client.Object) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	w, ok := r.last(cached)
	return ok && w.deleted && w.uid == cached.GetUID()
}

// supersedes reports whether a write is newer than a cached object, and forgets one that is not.
func (r *recentWrites) supersedes(cached client.Object) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	w, ok := r.last(cached)
	if !ok {
		return false
	}
	order, err := resourceversion.CompareResourceVersion(cached.GetResourceVersion(), w.version)
	if err == nil && (order < 0 || order == 0 && w.deleted) {
		return true
	}
	delete(r.writes, keyOf(cached))
	return false
}
