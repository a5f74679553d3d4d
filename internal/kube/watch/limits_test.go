package watch

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"

	"patchbay.dev/patchbay/internal/kube"
)

func TestOnlyWhatIsHeldCountsTowardsTheSizeLimit(t *testing.T) {
	service := &corev1.Service{Spec: corev1.ServiceSpec{Selector: map[string]string{"bulk": strings.Repeat("x", 600<<10)}}}
	// These are 10 KiB on the wire.
	slice := &discoveryv1.EndpointSlice{Endpoints: make([]discoveryv1.Endpoint, 5000)}
	ctx, end := context.WithCancelCause(t.Context())
	defer end(nil)
	l := newLedger(Limits{MiB: 1}, end)
	l.reset(kube.Services)
	l.reset(kube.EndpointSlices)

	for _, event := range []apiwatch.EventType{apiwatch.Added, apiwatch.Modified, apiwatch.Deleted, apiwatch.Bookmark, apiwatch.Added} {
		if _, err := l.record(kube.Services, event, service); err != nil {
			t.Fatalf("with 600 KiB held, after %s: %v", event, err)
		}
	}
	l.reset(kube.Services)
	if err := errors.Join(l.recordListed(kube.Services, service), context.Cause(ctx)); err != nil {
		t.Fatalf("a second list counted on top of the first: %v", err)
	}
	_, err := l.record(kube.EndpointSlices, apiwatch.Added, slice)
	if err == nil || !errors.Is(context.Cause(ctx), err) || !strings.Contains(err.Error(), "limit of 1 MiB") {
		t.Errorf("with 1,100 KiB held, got %v, and the cause %v", err, context.Cause(ctx))
	}
}

// handlerHolder stands for an informer, and hands its handler to the test.
type handlerHolder struct {
	toolscache.SharedIndexInformer
	handler toolscache.ResourceEventHandler
}

func (h *handlerHolder) AddEventHandler(handler toolscache.ResourceEventHandler) (toolscache.ResourceEventHandlerRegistration, error) {
	h.handler = handler
	return nil, nil
}

func TestAHandlerThatFallsBehindHoldsUpTheWatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		holder := &handlerHolder{}
		informer := &countingInformer{SharedIndexInformer: holder}
		if _, err := informer.AddEventHandler(OnChange(func() {})); err != nil {
			t.Fatal(err)
		}
		informer.expect()
		informer.expect()
		holder.handler.OnAdd(nil, true)
		holder.handler.OnUpdate(nil, nil)
		if _, tooLarge := errors.AsType[TooLargeError](informer.awaitHandlers(t.Context())); !tooLarge {
			t.Error("an event that was never taken was not waited for")
		}
		holder.handler.OnDelete(nil)
		if err := informer.awaitHandlers(t.Context()); err != nil {
			t.Error(err)
		}
	})
}
