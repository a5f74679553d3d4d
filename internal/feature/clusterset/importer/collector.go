package importer

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/clusterset/derive/merge"
	"patchbay.dev/patchbay/internal/feature/clusterset/peer"
	"patchbay.dev/patchbay/internal/kube/metrics"
)

// collector keeps gauges that are sums over every shared Service.
type collector struct {
	mu     sync.Mutex
	counts map[types.NamespacedName]map[series]int
}

// series is one peer's endpoints in one state or, with no cluster, one mode's conflicts.
type series struct{ cluster, label string }

func (s series) gauge() prometheus.Gauge {
	if s.cluster == "" {
		return metrics.Conflicts.WithLabelValues(s.label)
	}
	return metrics.PeerEndpoints.WithLabelValues(s.cluster, s.label)
}

func (c *collector) set(key types.NamespacedName, cluster string, want merge.Result) {
	counts := map[series]int{}
	for _, part := range slices.Concat(want.Import.Clusters, want.Attached.Clusters) {
		if part.Cluster != cluster {
			counts[series{part.Cluster, "ready"}] += part.Ready
			counts[series{part.Cluster, "not_ready"}] += part.NotReady
			counts[series{part.Cluster, "withheld"}] += part.Withheld
		}
	}
	if len(want.Import.Conflicts) > 0 {
		counts[series{label: string(v1alpha1.ModeExport)}] = 1
	}
	if want.Attached.Conflict {
		counts[series{label: string(v1alpha1.ModeGlobal)}] = 1
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.counts == nil {
		c.counts = map[types.NamespacedName]map[series]int{}
		metrics.Conflicts.WithLabelValues(string(v1alpha1.ModeExport))
		metrics.Conflicts.WithLabelValues(string(v1alpha1.ModeGlobal))
	}
	if maps.Equal(c.counts[key], counts) {
		return
	}
	for s, count := range counts {
		s.gauge().Add(float64(count))
	}
	for s, count := range c.counts[key] {
		s.gauge().Sub(float64(count))
	}
	if len(counts) == 0 {
		delete(c.counts, key)
	} else {
		c.counts[key] = counts
	}
}

func observePropagation(arrivals []peer.Arrival) {
	for _, a := range arrivals {
		metrics.Propagation.WithLabelValues(a.Peer).Observe(max(0, time.Since(a.PublishedAt).Seconds()))
	}
}
