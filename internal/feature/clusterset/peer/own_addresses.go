package peer

import (
	"context"
	"net/netip"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/internal/kube/queue"
	"patchbay.dev/patchbay/internal/model"
)

// ownAddresses are those of this cluster's Pods, nodes and Services. Traffic to one stays here, whatever a peer meant by
// it. Only addresses in use count: many network plugins ignore a Node's podCIDR.
type ownAddresses struct {
	mu sync.RWMutex
	// holders counts the objects that have each address.
	holders map[netip.Addr]int
	// changed are those that were taken or given up since takeChanged.
	changed sets.Set[netip.Addr]
}

func newOwnAddresses() *ownAddresses {
	return &ownAddresses{holders: map[netip.Addr]int{}, changed: sets.New[netip.Addr]()}
}

// follow keeps the addresses up to date, and returns once it has those that the cache holds.
func (o *ownAddresses) follow(ctx context.Context, informers cache.Informers) error {
	for _, kind := range []client.Object{&corev1.Pod{}, &corev1.Node{}, &corev1.Service{}} {
		informer, err := informers.GetInformer(ctx, kind)
		if err != nil {
			return err
		}
		registration, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
			AddFunc:    func(after any) { o.replace(nil, addressesOf(after)) },
			UpdateFunc: func(before, after any) { o.replace(addressesOf(before), addressesOf(after)) },
			DeleteFunc: func(before any) { o.replace(addressesOf(before), nil) },
		})
		if err != nil {
			return err
		}
		if !toolscache.WaitFor(ctx, "", registration.HasSyncedChecker()) {
			return ctx.Err()
		}
	}
	return nil
}

// addressesOf leaves out a Service's externalIPs. Any namespace's editor may set those, and could then withhold a peer's
// endpoints from everyone.
func addressesOf(object any) (addresses []netip.Addr) {
	add := func(text string) {
		if address, ok := model.ParseAddress(text); ok {
			addresses = append(addresses, address)
		}
	}
	switch object := object.(type) {
	case toolscache.DeletedFinalStateUnknown:
		return addressesOf(object.Obj)
	case *corev1.Pod:
		if model.PodFinished(object) {
			return nil
		}
		for _, ip := range object.Status.PodIPs {
			add(ip.IP)
		}
	case *corev1.Node:
		for _, address := range object.Status.Addresses {
			add(address.Address)
		}
	case *corev1.Service:
		for _, ip := range object.Spec.ClusterIPs {
			add(ip)
		}
		for _, ingress := range object.Status.LoadBalancer.Ingress {
			add(ingress.IP)
		}
	}
	return addresses
}

func (o *ownAddresses) replace(before, after []netip.Addr) {
	if slices.Equal(before, after) {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, address := range after {
		if o.holders[address]++; o.holders[address] == 1 {
			o.changed.Insert(address)
		}
	}
	for _, address := range before {
		if o.holders[address]--; o.holders[address] <= 0 {
			delete(o.holders, address)
			o.changed.Insert(address)
		}
	}
}

func (o *ownAddresses) has(address netip.Addr) bool {
	o.mu.RLock()
	defer o.mu.RUnlock()
	return o.holders[address] > 0
}

func (o *ownAddresses) takeChanged() sets.Set[netip.Addr] {
	o.mu.Lock()
	defer o.mu.Unlock()
	changed := o.changed
	o.changed = sets.New[netip.Addr]()
	return changed
}

// recheckOwnAddresses withholds the endpoints whose addresses have become this cluster's, and releases those that no
// longer are. It looks at every endpoint, so it is called for many changes at once.
func (p *Peers) recheckOwnAddresses() {
	changed := p.own.takeChanged()
	if len(changed) == 0 {
		return
	}
	for _, s := range p.all() {
		s.mu.Lock()
		if affected := s.inbox.recheck(changed.Has); len(affected) > 0 {
			s.queueStatus()
			s.notify(Change{Services: affected, Priority: queue.Live})
		}
		s.mu.Unlock()
	}
}
