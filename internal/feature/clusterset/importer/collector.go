package controller

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"

	"patchbay.dev/patchbay/api/v1alpha1"
	clusterset "patchbay.dev/patchbay/internal/feature/clusterset/derive"
	"patchbay.dev/patchbay/internal/kube/metrics"
)

// tally keeps gauges that are sums over every shared Service.
type tally struct {
	mu    sync.Mutex
	parts map[types.NamespacedName]map[series]int
}

// series is one peer's endpoints in one state or, with no peer, one mode's conflicts.
type series struct{ peer, label string }

func (s series) gauge() prometheus.Gauge {
	if s.peer == "" {
		return metrics.Conflicts.WithLabelValues(s.label)
	}
	return metrics.PeerEndpoints.WithLabelValues(s.peer, s.label)
}

func (t *tally) set(key types.NamespacedName, cluster string, want clusterset.Result) {
	parts := map[series]int{}
	for _, route := range slices.Concat(want.Import.Clusters, want.Attached.Clusters) {
		if route.Cluster != cluster {
			parts[series{route.Cluster, "ready"}] += route.Ready
			parts[series{route.Cluster, "not_ready"}] += route.NotReady
			parts[series{route.Cluster, "withheld"}] += route.Withheld
		}
	}
	if len(want.Import.Conflicts) > 0 {
		parts[series{label: string(v1alpha1.ModeExport)}] = 1
	}
	if want.Attached.Conflict {
		parts[series{label: string(v1alpha1.ModeGlobal)}] = 1
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	if t.parts == nil {
		t.parts = map[types.NamespacedName]map[series]int{}
		metrics.Conflicts.WithLabelValues(string(v1alpha1.ModeExport))
		metrics.Conflicts.WithLabelValues(string(v1alpha1.ModeGlobal))
	}
	if maps.Equal(t.parts[key], parts) {
		return
	}
	for s, count := range parts {
		s.gauge().Add(float64(count))
	}
	for s, count := range t.parts[key] {
		s.gauge().Sub(float64(count))
	}
	if t.parts[key] = parts; len(parts) == 0 {
		delete(t.parts, key)
	}
}

// arrival is a live change from a peer, with the time at which the peer wrote it.
type arrival struct {
	peer      string
	published time.Time
}

func observePropagation(arrivals []arrival) {
	for _, a := range arrivals {
		metrics.Propagation.WithLabelValues(a.peer).Observe(max(0, time.Since(a.published).Seconds()))
	}
}
