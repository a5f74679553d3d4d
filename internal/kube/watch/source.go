package watch

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"patchbay.dev/patchbay/internal/kube"
)

const listRetryInterval = 500 * time.Millisecond

// source stands between one informer and the API server. The informer gets
// its first list from it, and then one watch, which a relay keeps going.
type source struct {
	watcher *Watcher
	server  kindClient
	store   toolscache.Store
	// handlers is set if the cache has limits.
	handlers *countingInformer
	// canary was started before the last list. That list can be trusted for as long as it lasts.
	canary atomic.Pointer[canary]
	// lost is true from a failure until a new list is in the store and is being watched.
	lost atomic.Bool
	// streamingFailed is set when a streamed list has ended before it was complete.
	streamingFailed atomic.Bool
}

// list returns every object at once, so the informer asks for no further page.
//
// If the API server refuses, as for a missing CRD, the manager's cache gets an empty list, so that other kinds need
// not wait. The relay then goes on trying.
func (s *source) list(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
	var list runtime.Object
	refused := func(err error) bool {
		_, answered := errors.AsType[*apierrors.StatusError](err)
		return answered && s.watcher.onLost == nil
	}
	err := s.keepListing(ctx, refused, func(ctx context.Context) (err error) {
		list, err = s.server.list(ctx)
		return err
	})
	if !refused(err) {
		return list, err
	}
	s.watcher.markUnlisted(s.server.kind.Name())
	ended, end := context.WithCancelCause(ctx)
	end(err)
	s.canary.Store(&canary{ended, end})
	return kube.NewList(s.server.kind.Object), nil
}

// underNewCanary starts a canary, and then calls list with its context.
func (s *source) underNewCanary(ctx context.Context, list func(context.Context) error) error {
	c, err := startCanary(ctx, s.server)
	if err != nil {
		return err
	}
	s.canary.Store(&c)
	if err := list(c.ctx); err != nil {
		c.end(err)
		return context.Cause(c.ctx)
	}
	return nil
}

// keepListing calls list until it succeeds, or giveUp is true of its error. An informer would pause for up to a minute
// between tries.
func (s *source) keepListing(ctx context.Context, giveUp func(error) bool, list func(context.Context) error) error {
	for attempt := 0; ; attempt++ {
		err := s.underNewCanary(ctx, list)
		if err == nil {
			return nil
		}
		s.markLost(err)
		// A cache that ends at its first loss has an owner that reports it.
		if attempt == 0 && ctx.Err() == nil && s.watcher.onLost == nil {
			log.FromContext(ctx).Error(err, "nothing that depends on this kind will be changed until it can be listed", "kind", s.server.kind.Name())
		}
		if giveUp(err) || !pause(ctx, wait.Jitter(listRetryInterval, 1)) {
			return err
		}
	}
}

func (s *source) watch(ctx context.Context, options metav1.ListOptions) (apiwatch.Interface, error) {
	r := &relay{source: s, events: make(chan apiwatch.Event), version: options.ResourceVersion}
	var stream *eventStream
	if options.SendInitialEvents != nil {
		var err error
		if stream, err = s.streamList(ctx, options); err != nil {
			// The informer falls back on list, but would first retry some kinds of error after a long pause.
			return nil, apierrors.NewBadRequest(err.Error())
		}
		r.streamingList = true
	}
	ctx, stop := context.WithCancel(ctx)
	proxy := apiwatch.NewProxyWatcher(r.events)
	go func() {
		<-proxy.StopChan()
		stop()
	}()
	go r.run(ctx, stream)
	return proxy, nil
}

// streamList asks for a list and a watch in one stream, which needs less memory. An older server refuses.
func (s *source) streamList(ctx context.Context, options metav1.ListOptions) (*eventStream, error) {
	if s.streamingFailed.Load() {
		return nil, ErrEnded
	}
	options.TimeoutSeconds = new(serverTimeoutSeconds)
	s.server.ledger.reset(s.server.kind)
	var stream *eventStream
	err := s.underNewCanary(ctx, func(ctx context.Context) (err error) {
		stream, err = s.server.watch(ctx, options)
		return err
	})
	return stream, err
}

func (s *source) markLost(cause error) {
	s.lost.Store(true)
	s.watcher.markLost(s.server.kind.Name(), cause)
}

func (s *source) markRecovered() {
	if s.lost.Swap(false) {
		s.watcher.markRecovered(s.server.kind.Name())
	}
}

// pause reports false if ctx ends first.
func pause(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(duration):
		return true
	}
}
