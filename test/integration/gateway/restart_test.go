//go:build linux

package gateway_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"syscall"
	"testing"
	"time"

	"patchbay.dev/patchbay/test/harness"
)

// bothWays shares a Service in each direction between east and west.
func bothWays(t *testing.T) (inWest, inEast target) {
	ns := env.Namespace(t)
	share(t, east, harness.Service(ns, "from-east"), "east")
	share(t, west, harness.Service(ns, "from-west"), "west")
	inWest, inEast = west.imported(ns, "from-east"), east.imported(ns, "from-west")
	harness.Eventually(t, all(inWest.hasEndpoints(2), inEast.hasEndpoints(2), inWest.reaches("east 8080"), inEast.reaches("west 8080")))
	return inWest, inEast
}

func TestARollingRestartFailsNoConnectionAndLetsOpenOnesFinish(t *testing.T) {
	inWest, inEast := bothWays(t)
	stop := neverFails(t, inWest, inEast)
	var open []*connection
	for range 4 {
		open = append(open, inWest.open(t), inEast.open(t))
	}
	var deleting sync.WaitGroup
	for i := range 2 {
		for c, to := range map[*cluster]target{east: inEast, west: inWest} {
			old := c.running()[0]
			c.addReplica()
			harness.Eventually(t, to.hasEndpoints(3))
			deleting.Go(func() {
				if err := c.deleteReplica(old); err != nil {
					t.Errorf("round %d: %v", i, err)
				}
			})
			harness.Eventually(t, to.hasEndpoints(2))
		}
	}
	// For longer than a replica with no connections would stay.
	env.Consistently(t, 7*time.Second, func() (err error) {
		for _, c := range open {
			err = errors.Join(err, c.echo("still here"))
		}
		return err
	})
	for _, c := range open {
		harness.Must(t, c.Close())
	}
	deleting.Wait()
	stop()
	harness.Must(t, all(inWest.reaches("east 8080"), inEast.reaches("west 8080"))())
}

func TestWithTheControllersDownTrafficFlowsAndReplicasRestartInPlace(t *testing.T) {
	ns := env.Namespace(t)
	pods := share(t, east, harness.Service(ns, "web"), "old")
	web := west.imported(ns, "web")
	harness.Eventually(t, all(web.hasEndpoints(2), web.reaches("old 8080")))
	for _, c := range []*cluster{east, west} {
		c.controller.Stop(t)
	}
	for _, c := range []*cluster{east, west} {
		open := web.open(t)
		for _, replica := range c.running() {
			replica.Kill(t)
		}
		if _, err := io.ReadAll(open.reader); !errors.Is(err, syscall.ECONNRESET) {
			t.Errorf("when %s's replicas are killed, a connection ends with %v", c.Name, err)
		}
		for _, replica := range c.running() {
			replica.Start(t)
		}
		harness.Eventually(t, web.reaches("old 8080"))
	}
	// The outbox still has the old address, which any Pod may have by now.
	east.Edit(t, pods, func() { pods.Endpoints = harness.Endpoints(startPod(t, "new")) })
	harness.Eventually(t, web.reaches("new 8080"))
	for _, c := range []*cluster{east, west} {
		c.controller.Start(t)
	}
	harness.Eventually(t, all(west.hasLink(t, "east", ""), east.hasLink(t, "west", "")))
}

func TestARestartedControllerWritesNothingThoughItsPeerIsDown(t *testing.T) {
	inWest, _ := bothWays(t)
	before, err := inWest.endpoints()
	harness.Must(t, err)
	harness.Eventually(t, func() error {
		since := time.Now()
		time.Sleep(3 * time.Second)
		if writes := west.Writes(t, since); len(writes) > 0 {
			return fmt.Errorf("at rest, west writes %v", writes)
		}
		return nil
	})
	east.controller.Stop(t)
	defer east.controller.Start(t)
	since := time.Now()
	west.controller.Restart(t)
	env.Consistently(t, 3*time.Second, inWest.reaches("east 8080"))
	if after, _ := inWest.endpoints(); len(west.Writes(t, since)) > 0 || fmt.Sprint(before) != fmt.Sprint(after) {
		t.Errorf("the restart wrote %v, and the endpoints went from %v to %v", west.Writes(t, since), before, after)
	}
}

func TestAReplicaThatTheBalancerNeverPicksUsesItsSiblingsLink(t *testing.T) {
	_, inEast := bothWays(t)
	linked, alone := east.running()[0], east.running()[1]
	east.balancer.sendAllTo(linked)
	defer east.balancer.sendAllTo(nil)
	harness.Eventually(t, func() error {
		metrics, err := alone.Metrics()
		if up := metrics.Values(`patchbay_gateway_link_up{direction="Import",peer="west"}`); err == nil && up[0] != 0 {
			return errors.New("the replica still has a link")
		}
		return err
	})
	harness.Eventually(t, all(inEast.hasEndpoints(2), inEast.reaches("west 8080"), east.hasLink(t, "west", "")))
	endpoints, err := inEast.endpoints()
	harness.Must(t, err)
	for _, endpoint := range endpoints {
		c, err := inEast.dialAt(endpoint)
		harness.Must(t, err)
		harness.Must(t, errors.Join(c.echo("hello"), c.Conn.(*net.TCPConn).CloseWrite()))
		if rest, err := io.ReadAll(c.reader); err != nil || len(rest) > 0 {
			t.Errorf("through %s, a connection ends with %q and %v", endpoint, rest, err)
		}
	}
}
