// Package proxy is the gateway's process. It only reads its cluster, and routes by stored objects, so it carries traffic
// and restarts while the controller is down.
package proxy

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"patchbay.dev/patchbay/internal/feature/gateway/tunnel"
	"patchbay.dev/patchbay/internal/kube/settings"
	"patchbay.dev/patchbay/internal/kube/watch"
	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/internal/model/identity"
	"patchbay.dev/patchbay/internal/version"
)

// Options are the gateway's flags.
type Options struct {
	// BindAddress is the address that every port is opened on. Empty is all of them.
	BindAddress         string
	PeerPort, LocalPort uint16
	MetricsAddress      string
	PprofAddress        string
	// PodName is the name of the Pod that this process is.
	PodName string
	// DrainTimeout is how long open connections get to finish.
	DrainTimeout time.Duration
	// PodsOnLoopback dials model.OnLoopback of each Pod's address.
	PodsOnLoopback bool
	Resolver       *net.Resolver
}

// gateway is one replica.
type gateway struct {
	Options
	cluster  string
	settings model.GatewaySettings
	// id tells this process from other replicas, and from itself before a restart.
	id    string
	cache cache.Cache
	pool  *tunnel.Pool

	directory atomic.Pointer[directory]
	grants    grants
	backends  backendCache
	outbox    *outboxProxy
	ports     ports
	usage     usage
	// refusals has, by peer, the last tunnel.Reason for which its certificate was turned away.
	refusals sync.Map

	ready, draining atomic.Bool
	// openConnections counts the TCP flows, which a drain waits for. lastFlow is when any last began, in Unix nanoseconds.
	openConnections, lastFlow atomic.Int64
}

// Run runs the gateway until ctx ends, and then drains it.
func Run(ctx context.Context, cluster *rest.Config, options Options) error {
	// The drain needs the cache and the links.
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	abortStart := context.AfterFunc(ctx, stop)
	g, err := start(running, cluster, options)
	if g != nil {
		defer g.pool.Close()
		defer g.ports.closeAll()
	}
	if !abortStart() {
		return nil
	} else if err != nil {
		return err
	}
	<-ctx.Done()
	g.drain(running)
	return nil
}

func start(ctx context.Context, cluster *rest.Config, options Options) (*gateway, error) {
	server, installed, err := watch.Connect(ctx, cluster)
	if err != nil {
		return nil, err
	}
	g, err := newGateway(server, installed, options)
	if err != nil {
		return nil, err
	}
	if err := g.serveStatus(ctx); err != nil {
		return g, err
	}
	if err := g.watchCluster(ctx, server); err != nil {
		return g, err
	}
	// Only now, so that nobody is refused and no report is made on the word of a cache that is still filling.
	err = g.listen(ctx, g.LocalPort, func(name identity.Name) bool { return name.Cluster == g.cluster })
	if err == nil && !g.settings.DialsOnly() {
		err = g.listen(ctx, g.PeerPort, func(name identity.Name) bool { return name.Cluster != g.cluster })
	}
	if err != nil {
		return g, err
	}
	go g.keepMetrics(ctx)
	g.ready.Store(true)
	log.FromContext(ctx).Info("started", "cluster", g.cluster, "version", version.String())
	return g, nil
}

func newGateway(server watch.Server, installed settings.Settings, options Options) (*gateway, error) {
	if !installed.Gateway.Enabled {
		return nil, errors.New("the gateway is off in this cluster: run 'patchbay install --set gateway.enabled=true'")
	}
	if _, err := netip.ParseAddr(options.BindAddress); options.BindAddress != "" && err != nil {
		return nil, fmt.Errorf("--bind-address: %w", err)
	}
	g := &gateway{Options: options, cluster: installed.ClusterName, settings: installed.Gateway, id: rand.Text()}
	var err error
	if g.outbox, err = newOutboxProxy(server); err != nil {
		return nil, err
	}
	g.directory.Store(&directory{})
	g.ports.gateway = g
	g.pool = tunnel.NewPool(&tunnel.Party{
		Credential:  func() *identity.Credential { return g.directory.Load().credential },
		Authorities: g.authorities, Describe: g.describe, Handler: g.handler, Refused: g.refused, Resolver: options.Resolver,
	})
	return g, nil
}

func (g *gateway) address(port int) string {
	return net.JoinHostPort(g.BindAddress, strconv.Itoa(port))
}

func (g *gateway) listen(ctx context.Context, port uint16, allowed func(identity.Name) bool) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", g.address(int(port)))
	if err != nil {
		return err
	}
	g.pool.Listen(listener, allowed)
	return nil
}

func (g *gateway) describe() tunnel.Replica {
	return tunnel.Replica{ID: g.id, Replicas: g.directory.Load().staying(), Draining: g.draining.Load()}
}

// handler returns what answers one party. Its name was proved when the link began.
func (g *gateway) handler(route tunnel.Route) http.Handler {
	peer := route.Remote.Cluster
	switch {
	case route.Remote.Role == identity.Controller:
		return http.HandlerFunc(g.answerController)
	case peer == g.cluster:
		return http.HandlerFunc(g.answerSibling)
	case route.Lane == tunnel.Outbox:
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { g.answerOutbox(peer, w, r) })
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { g.answerFlow(peer, w, r) })
}

// noteFlow tells a drain of a flow, until the returned function is called.
func (g *gateway) noteFlow(datagrams bool) (ended func()) {
	g.lastFlow.Store(time.Now().UnixNano())
	if datagrams {
		return func() {}
	}
	g.openConnections.Add(1)
	return func() { g.openConnections.Add(-1) }
}
