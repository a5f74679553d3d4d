package feature

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const (
	// A watch that takes this long to start was retried within client-go, which hides the failures.
	slowStart = 5 * time.Second
	listEvery = 500 * time.Millisecond
)

var errLost = apierrors.NewResourceExpired("the API server was away, and may have been restored from a backup")

// Watches knows whether the manager's caches can be trusted.
//
// Left to itself, an informer resumes after an outage where it left off. A server
// that was restored from a backup accepts that, and never says what the restore
// undid. So here an informer that has lost its watch lists again. Until all have,
// some caches may be from before a restore and some from after, and together
// they could show an object whose source is gone when it is not.
type Watches struct {
	mu   sync.Mutex
	lost int
	// whole is closed when lost returns to zero.
	whole chan struct{}
}

// Whole reports whether every cache is following the cluster.
func (w *Watches) Whole() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.lost == 0
}

// Await waits until Whole is true.
func (w *Watches) Await(ctx context.Context) error {
	w.mu.Lock()
	lost, whole := w.lost, w.whole
	w.mu.Unlock()
	if lost == 0 {
		return nil
	}
	select {
	case <-whole:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Gate makes a reconciler wait for whole caches before each pass.
func (w *Watches) Gate(r reconcile.Reconciler) reconcile.Reconciler {
	return reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		if w.Await(ctx) != nil {
			return reconcile.Result{RequeueAfter: time.Second}, nil
		}
		return r.Reconcile(ctx, request)
	})
}

func (w *Watches) count(change int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.lost == 0 {
		w.whole = make(chan struct{})
	}
	if w.lost += change; w.lost == 0 {
		close(w.whole)
	}
}

// NewInformer is for caches whose informers last as long as the process.
func (w *Watches) NewInformer(source toolscache.ListerWatcher, kind runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
	s := &guardedSource{watches: w, source: toolscache.ToListerWatcherWithContext(source)}
	informer := toolscache.NewSharedIndexInformer(&toolscache.ListWatch{ListWithContextFunc: s.list, WatchFuncWithContext: s.watch}, kind, resync, indexers)
	s.store = informer.GetStore()
	return informer
}

// guardedSource stands between one informer and the API server. The informer makes one call at a time.
type guardedSource struct {
	watches *Watches
	source  toolscache.ListerWatcherWithContext
	store   toolscache.Store
	// lost is true from a failure until the next watch, and listed once a list has followed the failure.
	lost, listed bool
}

func (s *guardedSource) lose() {
	if !s.lost {
		s.watches.count(+1)
	}
	s.lost, s.listed = true, false
}

// list keeps trying, where the informer would pause for up to a minute.
func (s *guardedSource) list(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	for logged := false; ; logged = true {
		if s.lost && options.Continue == "" {
			// The version that the informer asks for may be one that the server has not reached.
			options.ResourceVersion, options.ResourceVersionMatch = "", ""
		}
		list, err := s.source.ListWithContext(ctx, options)
		if err == nil {
			s.listed = true
			return list, nil
		}
		if s.lose(); options.Continue != "" || ctx.Err() != nil {
			return nil, err
		}
		if !logged {
			log.FromContext(ctx).Error(err, "nothing will be changed until this can be listed")
		}
		time.Sleep(wait.Jitter(listEvery, 1))
	}
}

func (s *guardedSource) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	streamsList := options.SendInitialEvents != nil
	switch {
	case s.lost && streamsList:
		// This makes the informer fall back on list, whose end can be seen here.
		return nil, apierrors.NewBadRequest(errLost.Error())
	case s.lost && !s.listed:
		return nil, errLost
	case s.lost:
		// The informer has only queued what it listed.
		_ = wait.PollUntilContextTimeout(ctx, 5*time.Millisecond, slowStart, true, func(context.Context) (bool, error) {
			return s.store.LastStoreSyncResourceVersion() == options.ResourceVersion, nil
		})
	}
	began := time.Now()
	watcher, err := s.source.WatchWithContext(ctx, options)
	if err != nil || !s.lost && time.Since(began) > slowStart {
		if s.lose(); err == nil {
			watcher.Stop()
		}
		return nil, errLost
	}
	if s.lost {
		s.lost = false
		s.watches.count(-1)
	}
	return watcher, nil
}
