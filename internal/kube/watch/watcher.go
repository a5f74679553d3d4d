// Package watch is the one way to keep a cache of a cluster, local or remote.
// It knows whether the cache can be trusted, and limits its size.
//
// A plain informer resumes an interrupted watch from its last resourceVersion. An
// API server that was restored from a backup accepts that version, and never
// reports what the restore undid. Neither versions nor timing reveal a restore,
// but a restore always ends every open watch. So here each kind has a second watch,
// the canary, and when that ends the objects are listed again.
//
//   - A Watcher lists again in place, and its Health says when it has caught up.
//   - Start makes a cache that ends at its first lost watch, for an owner that then builds another.
//   - Scoped is such an owner, for a few objects of one kind.
package watch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/features"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"patchbay.dev/patchbay/internal/kube"
)

// Watcher makes the informers of one cache, and knows which of them have lost their watch.
type Watcher struct {
	server client.WithWatch
	kinds  []kube.Kind
	// onLost, if set, is told why each watch was lost.
	onLost func(cause error)
	// ledger is set if the cache has limits.
	ledger *ledger

	mu sync.Mutex
	// lost has the kinds that have yet to be listed again, and why. unlisted are those of them that never were.
	lost     map[string]error
	unlisted sets.Set[string]
	// recovered is closed and replaced whenever one of them has.
	recovered chan struct{}
}

// NewWatcher returns a Watcher for kinds that kube.MergeKinds has made unique.
func NewWatcher(server Server, kinds []kube.Kind) (*Watcher, error) {
	// Without this gate a store never shows a bookmark's version, and relay.awaitStore would wait for ever.
	if !features.FeatureGates().Enabled(features.AtomicFIFO) {
		return nil, errors.New("client-go's feature gate AtomicFIFO is off; unset KUBE_FEATURE_AtomicFIFO")
	}
	c, err := server.NewClient(nil)
	if err != nil {
		return nil, err
	}
	return &Watcher{server: c, kinds: kinds, lost: map[string]error{}, unlisted: sets.New[string](), recovered: make(chan struct{})}, nil
}

// CacheOptions describe the cache. Reading a kind that is not the Watcher's from it fails.
func (w *Watcher) CacheOptions() cache.Options {
	options := cache.Options{
		Scheme:                      kube.Scheme,
		NewInformer:                 w.newInformer,
		ReaderFailOnMissingInformer: true,
		DefaultTransform:            kube.DropManagedFields,
		// A source logs a failure that lasts. The default handler would log it again, and then sleep.
		DefaultWatchErrorHandler: func(ctx context.Context, reflector *toolscache.Reflector, err error) {
			log.FromContext(ctx).V(1).Info("listing again", "kind", reflector.TypeDescription(), "cause", err.Error())
		},
		ByObject: map[client.Object]cache.ByObject{},
	}
	for _, kind := range w.kinds {
		options.ByObject[kind.Object] = cache.ByObject{Transform: kind.Transform}
	}
	return options
}

// AddInformers must be called before the cache starts. Waiting for the cache then
// waits for every kind, so that no reader takes one that is still filling for empty.
// It does not wait for a kind that the API server refuses to list: see CheckListed.
func (w *Watcher) AddInformers(ctx context.Context, informers cache.Informers) error {
	for _, kind := range w.kinds {
		if _, err := informers.GetInformer(ctx, kind.Object); err != nil {
			return fmt.Errorf("watching %s: %w", kind.Name(), err)
		}
		for _, index := range kind.Indexes {
			if err := informers.IndexField(ctx, kind.Object, index.Name, index.Values); err != nil {
				return fmt.Errorf("indexing %s: %w", kind.Name(), err)
			}
		}
	}
	return nil
}

// newInformer makes its own requests. controller-runtime could narrow a cache to a namespace
// too, but such a cache leaks goroutines each time that it is stopped before it has synced.
func (w *Watcher) newInformer(
	_ toolscache.ListerWatcher, object runtime.Object, resync time.Duration, indexers toolscache.Indexers,
) toolscache.SharedIndexInformer {
	i := slices.IndexFunc(w.kinds, func(kind kube.Kind) bool { return kind.Name() == kube.KindName(object) })
	if i < 0 {
		panic("a controller watches " + kube.KindName(object) + ", which no feature names among its kinds")
	}
	s := &source{watcher: w, server: kindClient{w.server, w.kinds[i], w.ledger}}
	guarded := &toolscache.ListWatch{ListWithContextFunc: s.list, WatchFuncWithContext: s.watch}
	informer := toolscache.NewSharedIndexInformer(guarded, object, resync, indexers)
	s.store = informer.GetStore()
	if w.ledger == nil {
		return informer
	}
	s.handlers = &countingInformer{SharedIndexInformer: informer}
	return s.handlers
}

func (w *Watcher) markLost(kind string, cause error) {
	w.mu.Lock()
	first := w.lost[kind] == nil
	w.lost[kind] = cause
	w.mu.Unlock()
	if first && w.onLost != nil {
		w.onLost(cause)
	}
}

func (w *Watcher) markUnlisted(kind string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.unlisted.Insert(kind)
}

// CheckListed fails for a kind that the API server has refused to list since the start. Its cache is empty.
func (w *Watcher) CheckListed(kind string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.unlisted.Has(kind) {
		return lostError(kind, w.lost[kind])
	}
	return nil
}

func lostError(kind string, cause error) error {
	if apierrors.IsNotFound(cause) {
		return fmt.Errorf("cannot watch %s: its CRD is missing or does not serve this version; apply the chart again", kind)
	}
	return fmt.Errorf("cannot watch %s: %w", kind, cause)
}

func (w *Watcher) markRecovered(kind string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.lost, kind)
	w.unlisted.Delete(kind)
	close(w.recovered)
	w.recovered = make(chan struct{})
}

// OnChange is an event handler that calls changed for every event.
func OnChange(changed func()) toolscache.ResourceEventHandler {
	return toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(any) { changed() },
		UpdateFunc: func(_, _ any) { changed() },
		DeleteFunc: func(any) { changed() },
	}
}
