package manager

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"patchbay.dev/patchbay/internal/kube/metrics"
	"patchbay.dev/patchbay/internal/kube/watch"
)

// addProbes makes a replica ready while the watches of each feature that is on work, whether or not it leads, and
// whatever its peers are doing. Each feature's check has its name.
func addProbes(mgr manager.Manager, features map[string]watch.Health) error {
	ready := &readiness{features: features}
	err := errors.Join(mgr.Add(ready), mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("caches", ready.check))
	for name, health := range features {
		err = errors.Join(err, mgr.AddReadyzCheck(name, func(*http.Request) error { return health.Err() }))
	}
	return err
}

// readiness relies on the manager starting its caches before other runnables.
type readiness struct {
	features map[string]watch.Health
	synced   atomic.Bool
}

// Start also keeps each feature's gauge.
func (r *readiness) Start(ctx context.Context) error {
	r.synced.Store(true)
	for {
		for name, health := range r.features {
			up := 0.0
			if health.Synced() {
				up = 1
			}
			metrics.FeatureUp.WithLabelValues(name).Set(up)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(time.Second):
		}
	}
}

func (r *readiness) NeedLeaderElection() bool { return false }

func (r *readiness) check(*http.Request) error {
	if !r.synced.Load() {
		return errors.New("the caches have not synced")
	}
	return nil
}
