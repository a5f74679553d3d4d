package watch

import (
	"context"
	"errors"
	"fmt"
	"sync"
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

// ErrEnded means that the API server or the network ended a watch. By itself, that is no sign of a lasting fault.
var ErrEnded = errors.New("the watch was ended")

// errListAgain makes an informer list again without logging.
var errListAgain = apierrors.NewResourceExpired("the watch was lost, and the API server may have been restored from a backup")

// source stands between one informer and the API server.
//
// It keeps a stream open from before a list for as long as that list is trusted, and
// opens each new stream before it stops the old one. An unbroken chain of streams
// shows that the server was not restored in between. If a stream ends by itself,
// the chain is broken, and the informer is made to list again.
type source struct {
	watcher *Watcher
	server  kindClient
	store   toolscache.Store

	mu sync.Mutex
	// stream is the last link of the chain, or nil if the chain is broken or not yet begun.
	stream apiwatch.Interface
	// lost is true from a break until the store holds a new list, and that list is being watched.
	lost bool
}

// list keeps trying, where the informer would pause for up to a minute.
func (s *source) list(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	if options.Continue != "" {
		list, err := s.server.list(ctx, options)
		if err != nil {
			s.markLost(err)
		}
		return list, err
	}
	// The version that the informer asks for may be one that a restored server has not reached.
	options.ResourceVersion, options.ResourceVersionMatch = "", ""
	for attempt := 0; ; attempt++ {
		list, err := s.beginChain(ctx, options)
		if err == nil {
			return list, nil
		}
		s.markLost(err)
		if attempt == 0 && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "nothing that depends on this kind will be changed until it can be listed", "kind", s.server.kind.Name())
		}
		select {
		case <-ctx.Done():
			return nil, err
		case <-time.After(wait.Jitter(listRetryInterval, 1)):
		}
	}
}

// beginChain lists while a stream with next to no objects is open. That stream covers the time until the real watch opens.
func (s *source) beginChain(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	stream, err := s.server.watchNothing(ctx)
	if err != nil {
		return nil, err
	}
	s.replaceStream(stream)
	go func() { s.streamEnded(ctx, stream, discard(stream)) }()
	// Forget the store's version, so that awaitStore cannot take the old list for the new.
	s.store.Bookmark("")
	return s.server.list(ctx, options)
}

func (s *source) watch(ctx context.Context, options metav1.ListOptions) (apiwatch.Interface, error) {
	s.mu.Lock()
	previous, lost := s.stream, s.lost
	s.mu.Unlock()
	// A streaming list is a list and a watch in one request, so it begins a chain by itself.
	streamsList := options.SendInitialEvents != nil
	switch {
	case streamsList && (lost || previous != nil):
		return nil, fallBackToList(errListAgain)
	case !streamsList && previous == nil:
		return nil, errListAgain
	case lost:
		if err := s.awaitStore(ctx, options.ResourceVersion); err != nil {
			return nil, err
		}
	}

	// The informer wants a fresh request every few minutes. Ending the stream is left to
	// relay, and the server's timeout is put off, so that no end by the server is routine.
	renewAfter := time.Duration(*options.TimeoutSeconds) * time.Second
	options.TimeoutSeconds = new(2 * *options.TimeoutSeconds)
	stream, err := s.server.watch(ctx, options)
	switch {
	case err != nil && streamsList:
		return nil, fallBackToList(err) // an older server cannot stream a list
	case err != nil:
		s.markLost(err)
		return nil, errListAgain
	case !s.extendChain(previous, stream):
		stream.Stop()
		return nil, errListAgain
	}
	events := make(chan apiwatch.Event)
	proxy := apiwatch.NewProxyWatcher(events)
	go s.relay(ctx, stream, events, proxy.StopChan(), renewAfter)
	return proxy, nil
}

// fallBackToList hides an error's type, since the informer retries some after a long pause.
func fallBackToList(err error) error { return apierrors.NewBadRequest(err.Error()) }

// awaitStore waits for the informer to move a list from its queue to its store.
func (s *source) awaitStore(ctx context.Context, version string) error {
	return wait.PollUntilContextCancel(ctx, 5*time.Millisecond, true, func(context.Context) (bool, error) {
		return s.store.LastStoreSyncResourceVersion() == version, nil
	})
}

// relay passes a stream's events to the informer. When it is time to renew the request, it tells the
// informer that the stream has ended, but keeps the stream open until its successor has been accepted.
func (s *source) relay(
	ctx context.Context, stream apiwatch.Interface, events chan<- apiwatch.Event, stopped <-chan struct{}, renewAfter time.Duration,
) {
	cause := forward(stream, events, stopped, time.After(renewAfter))
	if cause != nil {
		s.streamEnded(ctx, stream, cause)
		close(events)
		return
	}
	close(events)
	s.streamEnded(ctx, stream, discard(stream))
}

// forward returns nil when it is time to renew, and otherwise why the stream is of no more use.
func forward(stream apiwatch.Interface, events chan<- apiwatch.Event, stopped <-chan struct{}, renew <-chan time.Time) error {
	for {
		select {
		case <-renew:
			return nil
		case <-stopped:
			return ErrEnded
		case event, open := <-stream.ResultChan():
			if !open {
				return ErrEnded
			}
			if event.Type == apiwatch.Error {
				return fmt.Errorf("%w: %w", ErrEnded, apierrors.FromObject(event.Object))
			}
			select {
			case events <- event:
			case <-stopped:
				return ErrEnded
			}
		}
	}
}

// discard drops a stream's events until it ends.
func discard(stream apiwatch.Interface) error {
	for event := range stream.ResultChan() {
		if event.Type == apiwatch.Error {
			break
		}
	}
	return ErrEnded
}

// extendChain puts next in the place of previous, unless previous has ended meanwhile.
func (s *source) extendChain(previous, next apiwatch.Interface) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stream != previous {
		return false
	}
	s.setStream(next)
	if s.lost {
		s.lost = false
		s.watcher.markRecovered(s.server.kind.Name())
	}
	return true
}

func (s *source) replaceStream(next apiwatch.Interface) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.setStream(next)
}

// streamEnded breaks the chain, unless the stream had a successor or the cache is stopping.
func (s *source) streamEnded(ctx context.Context, stream apiwatch.Interface, cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.stream != stream:
	case ctx.Err() != nil:
		s.setStream(nil)
	default:
		s.breakChain(cause)
	}
}

func (s *source) markLost(cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.breakChain(cause)
}

// breakChain must be called with mu held.
func (s *source) breakChain(cause error) {
	s.setStream(nil)
	if !s.lost {
		s.lost = true
		s.watcher.markLost(s.server.kind.Name(), cause)
	}
}

// setStream stops the stream that it replaces. It must be called with mu held.
func (s *source) setStream(next apiwatch.Interface) {
	if s.stream != nil {
		s.stream.Stop()
	}
	s.stream = next
}
