package watch

import (
	"context"
	"errors"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/internal/kube"
)

// Scoped is a watch of a few objects that the manager's cache must not hold, such
// as one Secret. Unlike that cache, it can be stopped, and says why it is not working.
type Scoped struct {
	stop context.CancelFunc

	mu     sync.Mutex
	reader client.Reader
	// done is closed when reader can no longer be trusted.
	done <-chan struct{}
	err  error
}

// NewScoped watches until ctx ends or Stop is called. It calls changed whenever the objects or its state change.
func NewScoped(ctx context.Context, server Server, kind kube.Kind, changed func(*Scoped)) *Scoped {
	ctx, stop := context.WithCancel(ctx)
	s := &Scoped{stop: stop}
	go s.run(ctx, server, kind, func() { changed(s) })
	return s
}

// Stop ends the watch.
func (s *Scoped) Stop() { s.stop() }

// Reader returns the objects. It is nil while they are not known, and the error then says why, if a request has failed.
func (s *Scoped) Reader() (client.Reader, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-s.done:
		return nil, s.err
	default:
		return s.reader, s.err
	}
}

func (s *Scoped) run(ctx context.Context, server Server, kind kube.Kind, changed func()) {
	backoff := RelistBackoff()
	for {
		began := time.Now()
		err := s.watchOnce(ctx, server, kind, changed)
		if ctx.Err() != nil {
			return
		}
		if time.Since(began) > StableAfter {
			backoff = RelistBackoff()
		}
		if errors.Is(err, ErrEnded) {
			err = nil // the next attempt shows whether anything is wrong
		}
		s.set(nil, nil, err)
		changed()
		if !pause(ctx, backoff.Step()) {
			return
		}
	}
}

// watchOnce returns when its cache has ended, and says why.
func (s *Scoped) watchOnce(ctx context.Context, server Server, kind kube.Kind, changed func()) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	objects, err := Start(ctx, end, server, []kube.Kind{kind}, Limits{})
	if err != nil {
		return err
	}
	informer, err := objects.GetInformer(ctx, kind.Object)
	if err != nil {
		return err
	}
	if _, err := informer.AddEventHandler(OnChange(changed)); err != nil {
		return err
	}
	s.set(objects, ctx.Done(), nil)
	changed()
	<-ctx.Done()
	return context.Cause(ctx)
}

func (s *Scoped) set(reader client.Reader, done <-chan struct{}, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reader, s.done, s.err = reader, done, err
}
