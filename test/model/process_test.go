package model_test

import (
	"fmt"
	"os"
	"strings"

	"patchbay.dev/patchbay/internal/demo/sandbox"
	"patchbay.dev/patchbay/test/harness"
)

// At rest, a controller may be this far above what it first was. A peer or a tenant more accounts for half of each.
const (
	goroutineSlack = 250
	heapSlackMiB   = 32
)

// process is a cluster's controller.
type process struct {
	controller *harness.Controller
	// first is the first reading of the current process.
	first *reading
	// killed is true while a fault keeps the controller down, and ended if the test ended it.
	killed, ended bool
}

type reading struct{ goroutines, heapMiB, residentMiB float64 }

func (s *site) startController(server string) {
	s.controller = s.StartControllerWith(s.t, sandbox.ControllerOptions{Server: server, Flags: []string{"--log-level=debug"}})
}

// started reports whether the controller has got past its start-up, in which a fault may make it exit.
func (s *site) started() bool {
	return strings.Contains(s.controller.LogSinceStart(), `"msg":"starting"`)
}

func (s *site) kill() {
	s.killed = true
	if s.controller.Running() {
		s.ended = true
		// Not Controller.Kill, for which an exit during start-up would be a failure.
		if process, err := os.FindProcess(s.controller.PID()); err == nil {
			_ = process.Kill()
		}
		_ = s.controller.Wait(s.t)
	}
}

// revive does what a kubelet would, for a controller that was killed or that a fault kept from starting.
func (s *site) revive() {
	if s.controller.Running() || s.down {
		return
	}
	if err := s.controller.Wait(s.t); !s.ended && s.started() {
		s.t.Fatalf("%s's controller exited: %v", s.Name, err)
	}
	s.first, s.ended = nil, false
	s.controller.Start(s.t)
}

// vitals fails the test if a controller has panicked or grown, and describes them all.
func (w *world) vitals() string {
	var parts []string
	for _, s := range w.sites {
		if _, after, found := strings.Cut(s.controller.Log(), "panic"); found {
			w.t.Errorf("%s's controller: panic%.4000s", s.Name, after)
		}
		var now reading
		harness.Eventually(w.t, func() (err error) {
			s.revive()
			now, err = s.read()
			return err
		})
		if s.first == nil {
			s.first = &now
		}
		if now.goroutines > s.first.goroutines+goroutineSlack || now.heapMiB > s.first.heapMiB+heapSlackMiB {
			w.t.Errorf("%s's controller has grown from %+v to %+v", s.Name, *s.first, now)
		}
		parts = append(parts, fmt.Sprintf("%s has %.0f goroutines, %.0f MiB of heap, %.0f MiB resident", s.Name, now.goroutines, now.heapMiB, now.residentMiB))
	}
	return strings.Join(parts, "; ")
}

func (s *site) read() (reading, error) {
	metrics, err := s.controller.Metrics()
	if err != nil {
		return reading{}, err
	}
	return reading{
		goroutines:  metrics.Values("go_goroutines")[0],
		heapMiB:     metrics.Values("go_memstats_heap_inuse_bytes")[0] / (1 << 20),
		residentMiB: metrics.Values("process_resident_memory_bytes")[0] / (1 << 20),
	}, nil
}
