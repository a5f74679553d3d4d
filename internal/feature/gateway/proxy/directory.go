package proxy

import (
	"context"
	"crypto/x509"
	"errors"
	"maps"
	"slices"
	"sync"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/gateway/derive"
	"patchbay.dev/patchbay/internal/feature/gateway/inputs"
	"patchbay.dev/patchbay/internal/feature/gateway/tunnel"
	"patchbay.dev/patchbay/internal/model/identity"
)

// trafficLinks is how many links carry traffic between two replicas, in each direction.
const trafficLinks = 2

// directory is who this replica is, and whom it knows. It is replaced whole.
type directory struct {
	credential *identity.Credential
	cards      map[derive.LinkID]derive.Card
	replicas   []derive.Replica
}

// staying counts the replicas that a peer's dial may reach.
func (d *directory) staying() (count int) {
	for _, replica := range d.replicas {
		if replica.Serving && !replica.Terminating {
			count++
		}
	}
	return count
}

func routeTo(peer string, asking bool, lane tunnel.Lane) tunnel.Route {
	return tunnel.Route{Remote: identity.Name{Role: identity.Gateway, Cluster: peer}, Asking: asking, Lane: lane}
}

func linkID(route tunnel.Route) derive.LinkID {
	if route.Asking {
		return derive.LinkID{Peer: route.Remote.Cluster, Direction: v1alpha1.LinkImport}
	}
	return derive.LinkID{Peer: route.Remote.Cluster, Direction: v1alpha1.LinkExport}
}

// authorities is the one place that says who may have a link, and what for.
func (g *gateway) authorities(route tunnel.Route) []*x509.Certificate {
	d, own := g.directory.Load(), route.Remote.Cluster == g.cluster
	switch isGateway := route.Remote.Role == identity.Gateway; {
	case !own && isGateway:
		return d.cards[linkID(route)].Authorities
	case !own || d.credential == nil:
		return nil
	case isGateway && route.Lane == tunnel.Traffic, !isGateway && route.Lane == tunnel.Outbox && !route.Asking:
		return d.credential.Authorities
	}
	return nil
}

// readDirectory brings the links into line with the cards.
func (g *gateway) readDirectory(ctx context.Context) error {
	var d directory
	var errs [3]error
	old := g.directory.Load()
	d.credential, errs[0] = inputs.Credential(ctx, g.cache, identity.Gateway, old.credential)
	d.cards, errs[1] = inputs.Cards(ctx, g.cache, g.cluster)
	d.replicas, errs[2] = inputs.Replicas(ctx, g.cache)
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	g.directory.Store(&d)
	g.grants.set(d.cards)
	g.pool.SetDials(g.dials(&d))
	sameCAs := func(a, b derive.Card) bool {
		return slices.EqualFunc(a.Authorities, b.Authorities, (*x509.Certificate).Equal)
	}
	if d.credential != old.credential || !maps.EqualFunc(d.cards, old.cards, sameCAs) {
		g.refusals.Clear()
		g.pool.Recheck()
	}
	return nil
}

func (g *gateway) dials(d *directory) (dials []tunnel.Dial) {
	for id, card := range d.cards {
		if card.Dials(id.Direction, g.settings.DialsOnly()) {
			asking := id.Direction == v1alpha1.LinkImport
			dials = append(dials,
				tunnel.Dial{Route: routeTo(id.Peer, asking, tunnel.Traffic), Address: card.Address, Each: trafficLinks, Shared: true},
				tunnel.Dial{Route: routeTo(id.Peer, asking, tunnel.Outbox), Address: card.Address, Each: 1, Shared: true})
		}
	}
	for _, replica := range d.replicas {
		if replica.Name != g.PodName {
			dials = append(dials, tunnel.Dial{Route: routeTo(g.cluster, true, tunnel.Traffic), Address: replica.LocalAddress(g.PodsOnLoopback), Each: 1})
		}
	}
	return dials
}

// grants has a context for each federation that each peer may use. It ends when the grant does.
type grants struct {
	mu   sync.RWMutex
	live map[grantID]grant
}

type grantID struct{ peer, federation string }

type grant struct {
	ctx context.Context //nolint:containedctx // it is the grant's life
	end context.CancelFunc
}

func (g *grants) set(cards map[derive.LinkID]derive.Card) {
	g.mu.Lock()
	defer g.mu.Unlock()
	next := map[grantID]grant{}
	for link, card := range cards {
		for _, federation := range card.Federations {
			id := grantID{link.Peer, federation}
			kept, ok := g.live[id]
			if !ok {
				kept.ctx, kept.end = context.WithCancel(context.Background())
			}
			next[id] = kept
		}
	}
	for id, old := range g.live {
		if _, ok := next[id]; !ok {
			old.end()
		}
	}
	g.live = next
}

func (g *grants) get(peer, federation string) (context.Context, bool) {
	g.mu.RLock()
	defer g.mu.RUnlock()
	found, ok := g.live[grantID{peer, federation}]
	return found.ctx, ok
}
