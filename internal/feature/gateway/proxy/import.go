package proxy

import (
	"iter"
	"math/rand/v2"
	"net/netip"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/gateway/derive"
	"patchbay.dev/patchbay/internal/feature/gateway/tunnel"
	"patchbay.dev/patchbay/internal/model"
)

const (
	// linkWait is how long a client waits while there is no link, as when a replica has just started.
	linkWait = 5 * time.Second
	// askSiblingsEvery is how often it asks again, since another replica's new link is not announced.
	askSiblingsEvery = 250 * time.Millisecond
)

// carry takes a client's connection, or its datagrams, to one of a port's peers, and returns when that has ended.
func (g *gateway) carry(spec *v1alpha1.GatewayPortSpec, socket tunnel.Socket, client netip.Addr) {
	defer g.noteFlow(socket.Datagrams())()
	target := tunnel.Target{Service: serviceOf(spec), Mode: spec.Mode, Protocol: spec.Protocol, Hostname: spec.Hostname}
	if spec.ClientIPAffinity {
		target.Client = client.Unmap().WithZone("")
	}
	flow, peers, deadline := tunnel.NewFlow(socket), peersInOrder(spec, target.Client), time.Now().Add(linkWait)
	for {
		changed := g.pool.Changed()
		var unlinked []v1alpha1.GatewayPortPeer
		for _, peer := range peers {
			target.Cluster, target.Federation, target.Port = peer.Cluster, peer.Federation, peer.Port
			switch g.carryTo(flow, target) {
			case carried:
				return
			case failed:
				socket.Reset()
				return
			case notLinked:
				unlinked = append(unlinked, peer)
			case refused:
			}
		}
		if peers = unlinked; len(peers) == 0 || time.Now().After(deadline) {
			g.giveUp(spec, socket, peers, tunnel.NoLink)
			return
		}
		select {
		case <-changed:
		case <-time.After(askSiblingsEvery):
		}
	}
}

// attempt is what came of offering a flow to one peer.
type attempt int

const (
	carried attempt = iota
	// failed means that some of the client's data may have reached a Pod, so no other may have it.
	failed
	refused
	notLinked
)

func (g *gateway) carryTo(flow *tunnel.Flow, target tunnel.Target) attempt {
	use := g.usage.of(target.Cluster, target.Service, v1alpha1.LinkImport)
	defer use.release()
	for link := range g.linksTo(target.Cluster) {
		retry, err := flow.Carry(link, target, use.began)
		if reason := tunnel.ReasonOf("", err); retry && (reason == tunnel.NoLink || reason == tunnel.LinkLost) {
			continue
		}
		use.failed(err)
		switch {
		case retry:
			return refused
		case err != nil:
			return failed
		}
		return carried
	}
	return notLinked
}

// linksTo yields this replica's links with a peer, then those with its siblings, then those to replicas that are going.
func (g *gateway) linksTo(peer string) iter.Seq[*tunnel.Link] {
	return func(yield func(*tunnel.Link) bool) {
		var going []*tunnel.Link
		for _, cluster := range []string{peer, g.cluster} {
			for _, link := range g.pool.Links(routeTo(cluster, true, tunnel.Traffic)) {
				if link.State().Draining {
					going = append(going, link)
				} else if !yield(link) {
					return
				}
			}
		}
		slices.Values(going)(yield)
	}
}

// peersInOrder returns the peers to try. They share connections equally, as the replicas in their slices are the same.
func peersInOrder(spec *v1alpha1.GatewayPortSpec, client netip.Addr) []v1alpha1.GatewayPortPeer {
	active := model.Filter(spec.Peers, func(peer v1alpha1.GatewayPortPeer) bool { return !peer.Standby })
	switch {
	case len(active) == 0:
		return spec.Peers
	case client.IsValid():
		return derive.ByAffinity(client.String(), active, func(peer v1alpha1.GatewayPortPeer) string { return peer.Cluster })
	}
	rand.Shuffle(len(active), func(i, j int) { active[i], active[j] = active[j], active[i] })
	return active
}

// giveUp resets a client, and counts that against some peers.
func (g *gateway) giveUp(spec *v1alpha1.GatewayPortSpec, socket tunnel.Socket, peers []v1alpha1.GatewayPortPeer, reason tunnel.Reason) {
	socket.Reset()
	for _, peer := range peers {
		use := g.usage.of(peer.Cluster, serviceOf(spec), v1alpha1.LinkImport)
		use.failed(reason)
		use.release()
	}
}

func serviceOf(spec *v1alpha1.GatewayPortSpec) types.NamespacedName {
	return types.NamespacedName{Namespace: spec.Namespace, Name: spec.Name}
}
