package watch

import (
	"context"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const listRetryInterval = 500 * time.Millisecond

// source stands between one informer and the API server. The informer gets
// its first list from it, and then one watch, which a relay keeps going.
type source struct {
	server kindClient
	store  toolscache.Store
	chain  chain
	// streamingFailed is set when a streamed list has ended before it was complete.
	streamingFailed atomic.Bool
}

// list returns every object at once, so the informer asks for no further page.
func (s *source) list(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
	var list runtime.Object
	err := s.keepListing(ctx, func() (err error) {
		list, err = s.server.list(ctx)
		return err
	})
	return list, err
}

// keepListing begins a chain and calls list, until both succeed. An informer would pause for up to a minute between tries.
func (s *source) keepListing(ctx context.Context, list func() error) error {
	for attempt := 0; ; attempt++ {
		// This stream covers the time from before the list until the real watch has been accepted.
		stream, err := s.server.watchNothing(ctx)
		if err == nil {
			s.chain.begin(stream)
			go s.chain.awaitEnd(stream)
			err = list()
		}
		if err == nil {
			return nil
		}
		s.chain.markBroken(err)
		// A cache that ends at its first loss has an owner that reports it.
		if attempt == 0 && ctx.Err() == nil && s.chain.watcher.onLost == nil {
			log.FromContext(ctx).Error(err, "nothing that depends on this kind will be changed until it can be listed", "kind", s.chain.kind)
		}
		if !pause(ctx, wait.Jitter(listRetryInterval, 1)) {
			return err
		}
	}
}

func (s *source) watch(ctx context.Context, options metav1.ListOptions) (apiwatch.Interface, error) {
	r := &relay{source: s, events: make(chan apiwatch.Event), version: options.ResourceVersion}
	var stream apiwatch.Interface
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
func (s *source) streamList(ctx context.Context, options metav1.ListOptions) (apiwatch.Interface, error) {
	if s.streamingFailed.Load() {
		return nil, ErrEnded
	}
	options.TimeoutSeconds = new(serverTimeoutSeconds)
	stream, err := s.server.watch(ctx, options)
	if err == nil {
		s.chain.begin(stream)
	}
	return stream, err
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
