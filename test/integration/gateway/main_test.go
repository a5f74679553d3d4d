//go:build linux

// Package gateway_test sends real bytes through real gateways, on loopback. The tests stand in for kube-proxy, kubelets and
// the load balancer. East has two replicas behind a balancer, west has two and only dials, and north has one.
package gateway_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"sync"
	"testing"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/demo/sandbox"
	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/test/harness"
)

// cluster has a controller and a gateway.
type cluster struct {
	*harness.Cluster
	controller *harness.Controller
	balancer   *balancer

	mu       sync.Mutex
	replicas []*harness.Gateway
}

var (
	env               *harness.Env
	east, west, north *cluster
	// suite outlives each test, and so do the replicas that are started with it.
	suite harness.T
)

func TestMain(m *testing.M) {
	harness.Main(m, func(t harness.T) {
		suite, env = t, harness.Start(t, "east", "west", "north")
		east, west, north = newCluster(t, "east", true), newCluster(t, "west", false), newCluster(t, "north", true)
		for _, c := range []*cluster{east, east, west, west, north} {
			c.addReplica()
		}
		env.Join(t, "east", "west", "--via=gateway")
	})
}

func newCluster(t harness.T, name string, public bool) *cluster {
	c := &cluster{Cluster: env.Cluster(name)}
	if public {
		c.balancer = newBalancer(t, c)
		c.Install(t, "gateway.enabled=true", "gateway.address="+c.balancer.Addr().String())
	} else {
		c.Install(t, "gateway.enabled=true", "gateway.service.type=None")
	}
	c.controller = c.StartController(t)
	return c
}

func (c *cluster) addReplica() *harness.Gateway {
	replica := c.StartGateway(suite, sandbox.ControllerOptions{})
	c.mu.Lock()
	defer c.mu.Unlock()
	c.replicas = append(c.replicas, replica)
	return replica
}

func (c *cluster) running() []*harness.Gateway {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.replicas)
}

// deleteReplica takes one out of the balancer, and waits until it has drained.
func (c *cluster) deleteReplica(replica *harness.Gateway) error {
	c.mu.Lock()
	c.replicas = slices.DeleteFunc(c.replicas, func(other *harness.Gateway) bool { return other == replica })
	c.mu.Unlock()
	return replica.Delete()
}

// metric sums a series over the replicas.
func (c *cluster) metric(t *testing.T, series string) (sum float64) {
	for _, replica := range c.running() {
		metrics, err := replica.Metrics()
		harness.Must(t, err)
		for _, value := range metrics.Values(series) {
			sum += value
		}
	}
	return sum
}

func (c *cluster) state(t *testing.T) *v1alpha1.GatewayState {
	state, err := kube.GatewayState(t.Context(), c)
	harness.Must(t, err)
	return state
}

// hasLink returns a check that the link for imports from a peer is up or, given a reason, down for that reason.
func (c *cluster) hasLink(t *testing.T, peer, reason string) func() error {
	return func() error {
		if link, _ := c.state(t).Link(peer, v1alpha1.LinkImport); link.Up != (reason == "") || link.Reason != reason {
			return fmt.Errorf("%s has the link %+v, want the reason %q", c.Name, link, reason)
		}
		return nil
	}
}

// joinNorth joins north to a cluster until the test ends.
func joinNorth(t *testing.T, other *cluster, flags ...string) {
	t.Cleanup(func() { part(t, north, other) })
	env.Join(t, append([]string{"north", other.Name}, flags...)...)
}

func part(t *testing.T, a, b *cluster) {
	a.Run(t, "leave", b.Name, "--all-federations")
	b.Run(t, "leave", a.Name, "--all-federations")
}

func all(checks ...func() error) func() error {
	return func() (err error) {
		for _, check := range checks {
			err = errors.Join(err, check())
		}
		return err
	}
}

// balancer stands in for a load balancer.
type balancer struct {
	net.Listener

	mu   sync.Mutex
	turn int
	// only, if set, gets every connection.
	only  *harness.Gateway
	conns []net.Conn
}

func newBalancer(t harness.T, c *cluster) *balancer {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	harness.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	b := &balancer{Listener: listener}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go b.forward(conn, c.running())
		}
	}()
	return b
}

func (b *balancer) forward(conn net.Conn, replicas []*harness.Gateway) {
	defer conn.Close()
	b.mu.Lock()
	b.turn, b.conns = b.turn+1, append(b.conns, conn)
	if b.only != nil {
		replicas = []*harness.Gateway{b.only}
	}
	turn := b.turn
	b.mu.Unlock()
	if len(replicas) == 0 {
		return
	}
	to, err := net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(netip.MustParseAddrPort(replicas[turn%len(replicas)].PeerAddress())))
	if err != nil {
		return
	}
	go func() { _, _ = io.Copy(to, conn); _ = to.Close() }()
	_, _ = io.Copy(conn, to)
}

// sendAllTo cuts every connection, and gives new ones to one replica, or to all if that is nil.
func (b *balancer) sendAllTo(only *harness.Gateway) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, conn := range b.conns {
		_ = conn.Close()
	}
	b.only, b.conns = only, nil
}
