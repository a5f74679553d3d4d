package proxy

import (
	"context"
	"net/netip"
	"sync"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/clusterset/wire"
	"patchbay.dev/patchbay/internal/feature/gateway/derive"
	"patchbay.dev/patchbay/internal/feature/gateway/tunnel"
	"patchbay.dev/patchbay/internal/kube"
)

// publishedPort is one port of a Service in one outbox.
type publishedPort struct {
	federation string
	mode       v1alpha1.Mode
	protocol   corev1.Protocol
	port       int32
}

// backendCache keeps a Service's backends until one of its objects changes, so that a new connection costs the same
// however many Pods there are. It keeps no refusal, since a peer chooses what to ask for.
type backendCache struct {
	mu        sync.Mutex
	byService map[client.ObjectKey]map[publishedPort]derive.Backends
}

func (c *backendCache) forget(service client.ObjectKey) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.byService, service)
}

func (c *backendCache) forgetSlice(slice *discoveryv1.EndpointSlice) {
	c.forget(client.ObjectKey{Namespace: slice.Namespace, Name: slice.Labels[discoveryv1.LabelServiceName]})
	c.forget(client.ObjectKey{
		Namespace: slice.Annotations[v1alpha1.AnnotationSourceNamespace], Name: slice.Annotations[v1alpha1.AnnotationSourceName],
	})
}

// lookUp returns the Pods that a target may reach, or a tunnel.Reason. The caller has checked the grant.
func (g *gateway) lookUp(ctx context.Context, target tunnel.Target) ([]netip.AddrPort, error) {
	c, port := &g.backends, publishedPort{target.Federation, target.Mode, target.Protocol, target.Port}
	// The lock is held while the cache is read, so that a change is forgotten after what was read before it is kept.
	c.mu.Lock()
	defer c.mu.Unlock()
	backends, known := c.byService[target.Service][port]
	if !known {
		var err error
		if backends, err = g.readBackends(ctx, target); err != nil {
			return nil, err
		}
		if c.byService == nil {
			c.byService = map[client.ObjectKey]map[publishedPort]derive.Backends{}
		}
		if c.byService[target.Service] == nil {
			c.byService[target.Service] = map[publishedPort]derive.Backends{}
		}
		c.byService[target.Service][port] = backends
	}
	return backends.For(target.Hostname), nil
}

func (g *gateway) readBackends(ctx context.Context, target tunnel.Target) (derive.Backends, error) {
	key := client.ObjectKey{Namespace: v1alpha1.OutboxNamespace(target.Federation), Name: wire.PublishedName(target.Service, target.Mode)}
	published, err := kube.Find[v1alpha1.PublishedService](ctx, g.cache, key)
	if err != nil || published == nil || published.DeletionTimestamp != nil || !wire.PublishedOwner(target.Service).Owns(published) {
		return derive.Backends{}, tunnel.NotExported
	}
	for _, port := range published.Spec.Ports {
		if port.Port != target.Port || port.Protocol != target.Protocol {
			continue
		}
		// A definition with no slices is one whose endpoints this cluster keeps to itself.
		if shared, err := kube.ServiceSlices(ctx, g.cache, key); err != nil || len(shared) == 0 {
			return derive.Backends{}, err
		}
		own, err := kube.ServiceSlices(ctx, g.cache, target.Service)
		return derive.BackendsOf(own, port.Name, port.Protocol), err
	}
	return derive.Backends{}, tunnel.PortNotPublished
}
