package manager

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"

	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// addProbes makes a replica ready once its local caches have synced, whether or
// not it leads, and whatever its peers are doing.
func addProbes(mgr manager.Manager) error {
	ready := &readiness{}
	return errors.Join(mgr.Add(ready), mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("caches", ready.check))
}

// readiness relies on the manager starting its caches before other runnables.
type readiness struct{ synced atomic.Bool }

func (r *readiness) Start(context.Context) error {
	r.synced.Store(true)
	return nil
}

func (r *readiness) NeedLeaderElection() bool { return false }

func (r *readiness) check(*http.Request) error {
	if !r.synced.Load() {
		return errors.New("the caches have not synced")
	}
	return nil
}
