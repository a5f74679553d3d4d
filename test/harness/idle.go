package harness

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// checkIdle returns nil if the controller has started all its workers, none of them is reconciling, and its work
// queues are empty. It cannot see work outside controller-runtime's queues, such as a tenant's sync loops.
func (c *Controller) checkIdle() error {
	// Queues are also empty while caches are still syncing. No metric shows that, so count the log lines that
	// controller-runtime writes afterwards, one for each reconciler.
	started := strings.Count(c.LogSinceStart(), `"msg":"Starting workers"`)
	metrics, err := c.Metrics()
	if err != nil {
		return err
	}
	workers, queues := metrics.Values("controller_runtime_active_workers"), metrics.Values("workqueue_depth")
	positive := func(value float64) bool { return value > 0 }
	switch {
	case len(workers) == 0 || started < len(workers):
		return fmt.Errorf("%s's controller has not started all its workers", c.cluster.Name)
	case slices.ContainsFunc(workers, positive) || slices.ContainsFunc(queues, positive):
		return fmt.Errorf("%s's controller is busy: active workers %v, queue depths %v", c.cluster.Name, workers, queues)
	}
	return nil
}

// waitForIdle waits until each cluster that runs a controller has been seen with an idle one.
// It calls poll before every attempt.
func (e *Env) waitForIdle(t T, poll func()) {
	t.Helper()
	running := map[*Cluster][]*Controller{}
	e.mu.Lock()
	for _, controller := range e.controllers {
		if controller.Running() && !controller.paused.Load() {
			running[controller.cluster] = append(running[controller.cluster], controller)
		}
	}
	e.mu.Unlock()
	if len(running) == 0 {
		t.Fatalf("no controller is running, so this wait would prove nothing")
	}
	for _, replicas := range running {
		Eventually(t, func() error {
			poll()
			return checkLeaderIdle(replicas)
		})
	}
}

// checkLeaderIdle needs only one idle replica, because a standby never starts its workers.
func checkLeaderIdle(replicas []*Controller) error {
	var errs []error
	for _, replica := range replicas {
		err := replica.checkIdle()
		if err == nil {
			return nil
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
