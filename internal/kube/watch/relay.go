package watch

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"patchbay.dev/patchbay/internal/kube"
)

// serverTimeoutSeconds is well after a stream's renewal, so that the server never ends one as a matter of routine.
const serverTimeoutSeconds int64 = 3600

// StableAfter is how long a watch must last for its end not to count as one more failure in a row.
const StableAfter = 20 * time.Second

// RelistBackoff paces full lists while they keep failing, or the watches that follow them keep ending.
func RelistBackoff() wait.Backoff { return kube.Backoff(250*time.Millisecond, 8*time.Second) }

// relay is the watch that an informer sees. It does not end: when the canary does, it lists again, and
// sends the result as events. If the informer listed again by itself, it would first pause for up to a minute.
type relay struct {
	*source
	events chan apiwatch.Event
	// version is where the next stream resumes.
	version string
	// streamingList is true until a streamed list is complete.
	streamingList bool
	markers       int
	// backlog is the size of what the informer has been sent since it last caught up.
	backlog int64
}

// run takes the stream that begins with a list, if there is one.
func (r *relay) run(ctx context.Context, stream *eventStream) {
	defer close(r.events)
	for backoff := RelistBackoff(); ; stream = nil {
		began, canary := time.Now(), r.canary.Load()
		unlink := context.AfterFunc(ctx, func() { canary.end(ctx.Err()) })
		canary.end(r.follow(canary.ctx, stream))
		unlink()
		if r.streamingList {
			// Nothing is lost, since the informer has no list yet. A server whose etcd is too old always ends up here.
			r.streamingFailed.Store(true)
			return
		}
		if ctx.Err() != nil {
			return
		}
		r.markLost(context.Cause(canary.ctx))
		log.FromContext(ctx).Info("listing again", "kind", r.server.kind.Name(), "cause", context.Cause(canary.ctx).Error())
		if time.Since(began) > StableAfter {
			backoff = RelistBackoff()
		}
		if !pause(ctx, backoff.Step()) || r.keepListing(ctx, func(error) bool { return false }, r.relist) != nil {
			return
		}
	}
}

// follow forwards one stream after another, and returns why a new list is needed.
func (r *relay) follow(ctx context.Context, stream *eventStream) (err error) {
	for ; ; stream = nil {
		if stream == nil {
			if stream, err = r.resume(ctx); err != nil {
				return err
			}
		}
		err = r.forward(ctx, stream)
		stream.Stop()
		if err != nil {
			return err
		}
	}
}

func (r *relay) resume(ctx context.Context) (*eventStream, error) {
	// The kind is about to count as synced again, so the list must have reached the store.
	if r.lost.Load() {
		if err := r.awaitStore(ctx); err != nil {
			return nil, err
		}
	}
	options := metav1.ListOptions{ResourceVersion: r.version, AllowWatchBookmarks: true, TimeoutSeconds: new(serverTimeoutSeconds)}
	return r.server.watch(ctx, options)
}

// forward returns nil if another stream may go on where this one has stopped.
func (r *relay) forward(ctx context.Context, stream *eventStream) error {
	if ctx.Err() == nil && !r.streamingList {
		r.markRecovered()
	}
	renew, startVersion := renewal(), r.version
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-renew:
			if !r.streamingList {
				return nil
			}
		case event, open := <-stream.ResultChan():
			if !open {
				// A server drops a watch that falls behind in a burst. One that delivered nothing has some other fault.
				if r.streamingList || r.version == startVersion {
					return ErrEnded
				}
				return nil
			}
			stream.gotEvent()
			if err := r.forwardEvent(ctx, event); err != nil {
				return err
			}
		}
	}
}

func (r *relay) forwardEvent(ctx context.Context, event apiwatch.Event) error {
	object, ok := event.Object.(client.Object)
	if !ok {
		return fmt.Errorf("%w: %w", ErrEnded, apierrors.FromObject(event.Object))
	}
	r.version = object.GetResourceVersion()
	if event.Type == apiwatch.Bookmark && object.GetAnnotations()[metav1.InitialEventsAnnotationKey] == "true" {
		r.streamingList = false
	}
	if r.handlers == nil {
		return r.send(ctx, event.Type, object)
	}
	if event.Type != apiwatch.Bookmark {
		object = r.server.kind.Slim(object)
		r.handlers.expect()
	}
	size, err := r.server.ledger.record(r.server.kind, event.Type, object)
	if err != nil {
		return err
	}
	// Until a streamed list is complete, the informer holds just the latest of each object.
	if err := r.send(ctx, event.Type, object); err != nil || r.streamingList {
		return err
	}
	if r.backlog += size; r.backlog < maxBacklogBytes {
		return nil
	}
	r.backlog = 0
	if err := r.awaitStore(ctx); err != nil {
		return err
	}
	return r.handlers.awaitHandlers(ctx)
}

// relist sends every object that the server has, and then a deletion for each other one in the store.
func (r *relay) relist(ctx context.Context) error {
	list, err := r.server.list(ctx)
	if err != nil {
		return err
	}
	listed := sets.New[client.ObjectKey]()
	err = meta.EachListItemWithAlloc(list, func(item runtime.Object) error {
		object := item.(client.Object)
		listed.Insert(client.ObjectKeyFromObject(object))
		return r.send(ctx, apiwatch.Modified, object) // to an informer, that is an addition if the object is new
	})
	if err != nil {
		return err
	}
	if err := r.awaitStore(ctx); err != nil {
		return err
	}
	for _, item := range r.store.List() {
		if object := item.(client.Object); !listed.Has(client.ObjectKeyFromObject(object)) {
			// The informer's transform may change what it is sent, and readers share the original.
			if err := r.send(ctx, apiwatch.Deleted, object.DeepCopyObject()); err != nil {
				return err
			}
		}
	}
	r.version = list.(metav1.ListInterface).GetResourceVersion()
	return nil
}

// awaitStore waits for the informer to move all that it was sent from its queue to its store.
// It sends a bookmark with a version that no server gives, which the store then shows as its own.
func (r *relay) awaitStore(ctx context.Context) error {
	r.markers++
	marker := r.server.kind.Object.DeepCopyObject().(client.Object)
	marker.SetResourceVersion(fmt.Sprint("marker-", r.markers))
	if err := r.send(ctx, apiwatch.Bookmark, marker); err != nil {
		return err
	}
	return wait.PollUntilContextCancel(ctx, 5*time.Millisecond, true, func(context.Context) (bool, error) {
		return r.store.LastStoreSyncResourceVersion() == marker.GetResourceVersion(), nil
	})
}

func (r *relay) send(ctx context.Context, eventType apiwatch.EventType, object runtime.Object) error {
	select {
	case r.events <- apiwatch.Event{Type: eventType, Object: object}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
