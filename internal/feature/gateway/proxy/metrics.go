package proxy

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/gateway/derive"
	"patchbay.dev/patchbay/internal/feature/gateway/tunnel"
	"patchbay.dev/patchbay/internal/kube/metrics"
)

// forgetUsageAfter is how long a Service's series outlast its last flow.
const forgetUsageAfter = 24 * time.Hour

// refused counts a party or a request that was turned away. peer is never a name that a stranger chose.
func (g *gateway) refused(peer string, reason tunnel.Reason) {
	metrics.GatewayRefused.WithLabelValues(peer, string(reason)).Inc()
	if reason == tunnel.UnknownCA || reason == tunnel.Expired {
		g.refusals.Store(peer, reason)
	}
}

func (g *gateway) refuse(peer string, w http.ResponseWriter, reason tunnel.Reason) {
	g.refused(peer, reason)
	tunnel.Refuse(w, reason)
}

// usage has the series of each Service, peer and direction.
type usage struct {
	mu     sync.Mutex
	series map[usageID]*serviceUsage
}

type usageID struct {
	derive.LinkID
	service types.NamespacedName
}

type serviceUsage struct {
	all         *usage
	labels      prometheus.Labels
	connections prometheus.Counter
	counters    tunnel.Counters
	open        prometheus.Gauge
	// holders and releasedAt are guarded by all.mu.
	holders    int
	releasedAt time.Time
}

// of returns the series for a flow. Call release when that has ended.
func (u *usage) of(peer string, service types.NamespacedName, direction v1alpha1.LinkDirection) *serviceUsage {
	u.mu.Lock()
	defer u.mu.Unlock()
	id := usageID{derive.LinkID{Peer: peer, Direction: direction}, service}
	if u.series[id] == nil {
		labels := prometheus.Labels{"peer": peer, "direction": string(direction), "shared_service": service.String()}
		sent, received := metrics.GatewaySentBytes.With(labels), metrics.GatewayReceivedBytes.With(labels)
		if u.series == nil {
			u.series = map[usageID]*serviceUsage{}
		}
		u.series[id] = &serviceUsage{
			all: u, labels: labels, connections: metrics.GatewayConnections.With(labels), open: metrics.GatewayOpenConnections.With(labels),
			counters: tunnel.Counters{Sent: func(n int) { sent.Add(float64(n)) }, Received: func(n int) { received.Add(float64(n)) }},
		}
	}
	s := u.series[id]
	s.holders++
	s.open.Inc()
	return s
}

func (s *serviceUsage) began() tunnel.Counters {
	s.connections.Inc()
	return s.counters
}

// failed ignores a nil error.
func (s *serviceUsage) failed(err error) {
	if err != nil {
		metrics.GatewayFailures.MustCurryWith(s.labels).WithLabelValues(string(tunnel.ReasonOf(tunnel.Other, err))).Inc()
	}
}

func (s *serviceUsage) release() {
	s.open.Dec()
	s.all.mu.Lock()
	defer s.all.mu.Unlock()
	s.holders, s.releasedAt = s.holders-1, time.Now()
}

func (u *usage) forgetOld() {
	u.mu.Lock()
	defer u.mu.Unlock()
	for id, s := range u.series {
		if s.holders == 0 && time.Since(s.releasedAt) > forgetUsageAfter {
			delete(u.series, id)
			metrics.GatewayOpenConnections.Delete(s.labels)
			for _, counter := range []*prometheus.CounterVec{
				metrics.GatewayConnections, metrics.GatewaySentBytes, metrics.GatewayReceivedBytes, metrics.GatewayFailures,
			} {
				counter.DeletePartialMatch(s.labels)
			}
		}
	}
}

// keepMetrics sets the gauges, and logs each link that comes or goes.
func (g *gateway) keepMetrics(ctx context.Context) {
	wasUp := map[derive.LinkID]bool{}
	for {
		changed, d := g.pool.Changed(), g.directory.Load()
		links, isUp := map[derive.LinkID]derive.LinkReport{}, map[derive.LinkID]bool{}
		for _, link := range g.report().Links {
			links[link.LinkID] = link
		}
		for id := range d.cards {
			isUp[id] = links[id].Up
			if isUp[id] != wasUp[id] {
				log.FromContext(ctx).Info("link", "peer", id.Peer, "direction", id.Direction, "up", isUp[id])
			}
			setLinkGauges(id, links[id])
		}
		for id := range wasUp {
			if _, kept := isUp[id]; !kept {
				metrics.GatewayLinkUp.DeleteLabelValues(id.Peer, string(id.Direction))
				metrics.GatewayRoundTrip.DeleteLabelValues(id.Peer, string(id.Direction))
			}
		}
		wasUp = isUp
		if d.credential != nil {
			metrics.GatewayCertificateExpiry.WithLabelValues().Set(float64(d.credential.Expires().Unix()))
		}
		g.usage.forgetOld()
		select {
		case <-ctx.Done():
			return
		case <-changed:
			time.Sleep(reportPause)
		case <-time.After(reportEvery):
		}
	}
}

func setLinkGauges(id derive.LinkID, link derive.LinkReport) {
	up := 0.0
	if link.Up {
		up = 1
		metrics.GatewayRoundTrip.WithLabelValues(id.Peer, string(id.Direction)).Set(link.RoundTrip.Seconds())
	} else {
		metrics.GatewayRoundTrip.DeleteLabelValues(id.Peer, string(id.Direction))
	}
	metrics.GatewayLinkUp.WithLabelValues(id.Peer, string(id.Direction)).Set(up)
}
