package apply

import (
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// patience is how long a write is waited for in the cache. After that the
// API server's own conflict check is the guard.
const patience = 2 * time.Second

// recent remembers the last moments' writes, so that a cache which has not
// caught up costs neither a doomed request nor a decision on old facts.
type recent struct {
	mu     sync.Mutex
	writes map[writeKey]write
	swept  time.Time
}

type writeKey struct{ kind, namespace, name string }

type write struct {
	at      time.Time
	uid     types.UID
	version string
	deleted bool
}

func keyOf(object client.Object) writeKey {
	return writeKey{kind(object), object.GetNamespace(), object.GetName()}
}

func (r *recent) record(object client.Object, deleted bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	if r.writes == nil {
		r.writes = map[writeKey]write{}
	}
	if now.Sub(r.swept) > patience {
		maps.DeleteFunc(r.writes, func(_ writeKey, w write) bool { return now.Sub(w.at) > patience })
		r.swept = now
	}
	r.writes[keyOf(object)] = write{at: now, uid: object.GetUID(), version: object.GetResourceVersion(), deleted: deleted}
}

// last must be called with mu held.
func (r *recent) last(object client.Object) (write, bool) {
	w, ok := r.writes[keyOf(object)]
	return w, ok && time.Since(w.at) <= patience
}

// awaitsCreate reports whether an object that the cache lacks was just written.
func (r *recent) awaitsCreate(object client.Object) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	w, ok := r.last(object)
	return ok && !w.deleted
}

// deleted reports whether a cached object was just deleted.
func (r *recent) deleted(cached client.Object) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	w, ok := r.last(cached)
	return ok && w.deleted && w.uid == cached.GetUID()
}

// supersedes reports whether a write is newer than a cached object, and forgets one that is not.
func (r *recent) supersedes(cached client.Object) bool {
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
