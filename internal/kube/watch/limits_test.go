package watch

import (
	"context"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	toolscache "k8s.io/client-go/tools/cache"

	"patchbay.dev/patchbay/api/v1alpha1"
)

func TestOnlyWhatIsHeldCountsTowardsTheSizeLimit(t *testing.T) {
	bulk := map[string]string{"bulk": strings.Repeat("x", 600<<10)}
	service := &corev1.Service{Spec: corev1.ServiceSpec{Selector: bulk}}
	definition := &v1alpha1.PublishedService{Spec: v1alpha1.Definition{Selector: bulk}}
	ctx, end := context.WithCancelCause(t.Context())
	defer end(nil)
	limiter := &cacheLimiter{limits: Limits{MiB: 1}, end: end}

	limiter.OnAdd(service, true)
	limiter.OnUpdate(service, service)
	limiter.OnDelete(service)
	limiter.OnAdd(definition, false)
	limiter.OnDelete(toolscache.DeletedFinalStateUnknown{Obj: definition})
	limiter.OnAdd(service, false)
	limiter.OnAdd(&v1alpha1.PublishedService{}, false)
	if err := context.Cause(ctx); err != nil {
		t.Fatalf("with 600 KiB held, the cache ended: %v", err)
	}
	limiter.OnUpdate(&v1alpha1.PublishedService{}, definition)
	if err := context.Cause(ctx); err == nil || !strings.Contains(err.Error(), "limit of 1 MiB") {
		t.Errorf("with 1,200 KiB held, the cause is %v", err)
	}
}
