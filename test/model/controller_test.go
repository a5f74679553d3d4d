package model_test

import (
	"fmt"
	"os"
	"strings"

	"patchbay.dev/patchbay/internal/demo/sandbox"
	"patchbay.dev/patchbay/test/harness"
)

// An idle controller may grow this much from its first sample. One more peer or tenant accounts for half of each.
const (
	maxGoroutineGrowth = 250
	maxHeapGrowthMiB   = 32
)

// process is a cluster's controller.
type process struct {
	controller *harness.Controller
	// baseline is the first sample of the current process.
	baseline *usageSample
	// killed is true while a fault keeps the controller down. exitExpected is true if the test killed this process.
	killed, exitExpected bool
}

type usageSample struct{ goroutines, heapMiB, residentMiB float64 }

func (c *cluster) startController(server string) {
	c.controller = c.StartControllerWith(c.t, sandbox.ControllerOptions{Server: server, Flags: []string{"--log-level=debug"}})
}

// started reports whether the controller has finished starting. Until then, a fault may make it exit.
func (c *cluster) started() bool {
	return strings.Contains(c.controller.LogSinceStart(), `"msg":"starting"`)
}

func (c *cluster) kill() {
	c.killed = true
	if c.controller.Running() {
		c.exitExpected = true
		// Controller.Kill would fail the test if the process had just exited during startup.
		if process, err := os.FindProcess(c.controller.PID()); err == nil {
			_ = process.Kill()
		}
		_ = c.controller.Wait(c.t)
	}
}

// restartIfExited restarts a controller that was killed or that a fault kept from starting, as a kubelet would.
func (c *cluster) restartIfExited() {
	if c.controller.Running() || c.down {
		return
	}
	if err := c.controller.Wait(c.t); !c.exitExpected && c.started() {
		c.t.Fatalf("%s's controller exited: %v", c.Name, err)
	}
	c.baseline, c.exitExpected = nil, false
	c.controller.Start(c.t)
}

// checkControllers fails the test if a controller has panicked or grown. It returns a summary of their resource use.
func (s *scenario) checkControllers() string {
	var parts []string
	for _, c := range s.clusters {
		if _, after, found := strings.Cut(c.controller.Log(), "panic"); found {
			s.t.Errorf("%s's controller: panic%.4000s", c.Name, after)
		}
		var now usageSample
		harness.Eventually(s.t, func() (err error) {
			c.restartIfExited()
			now, err = c.sampleUsage()
			return err
		})
		if c.baseline == nil {
			c.baseline = &now
		}
		if now.goroutines > c.baseline.goroutines+maxGoroutineGrowth || now.heapMiB > c.baseline.heapMiB+maxHeapGrowthMiB {
			s.t.Errorf("%s's controller has grown from %+v to %+v", c.Name, *c.baseline, now)
		}
		parts = append(parts, fmt.Sprintf("%s has %.0f goroutines, %.0f MiB of heap, %.0f MiB resident",
			c.Name, now.goroutines, now.heapMiB, now.residentMiB))
	}
	return strings.Join(parts, "; ")
}

func (c *cluster) sampleUsage() (usageSample, error) {
	metrics, err := c.controller.Metrics()
	if err != nil {
		return usageSample{}, err
	}
	return usageSample{
		goroutines:  metrics.Values("go_goroutines")[0],
		heapMiB:     metrics.Values("go_memstats_heap_inuse_bytes")[0] / (1 << 20),
		residentMiB: metrics.Values("process_resident_memory_bytes")[0] / (1 << 20),
	}, nil
}
