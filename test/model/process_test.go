package model_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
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
	metrics    string
	// logFrom is where this start's part of the log begins, and first is its first reading.
	logFrom int
	first   *reading
	// killed is true while a fault keeps the controller down, and ended if the test ended it.
	killed, ended bool
}

type reading struct{ goroutines, heapMiB, residentMiB float64 }

func (s *site) startController(server string) {
	port, err := sandbox.ReservePort(s.t.Context())
	harness.Must(s.t, err)
	s.t.Cleanup(port.Release)
	s.metrics = "http://" + port.Address + "/metrics"
	s.controller = s.StartControllerWith(s.t, sandbox.ControllerOptions{Server: server, Flags: []string{"--log-level=debug", "--metrics-bind-address=" + port.Address}})
}

// started reports whether the controller has got past its start-up, in which a fault may make it exit.
func (s *site) started() bool {
	return strings.Contains(s.controller.Log()[s.logFrom:], `"msg":"starting"`)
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
	s.logFrom, s.first, s.ended = len(s.controller.Log()), nil, false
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
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodGet, s.metrics, nil)
	harness.Must(s.t, err)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return reading{}, err
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	if err != nil {
		return reading{}, err
	}
	value := func(name string) float64 {
		_, after, _ := strings.Cut(string(page), "\n"+name+" ")
		line, _, _ := strings.Cut(after, "\n")
		number, err := strconv.ParseFloat(line, 64)
		harness.Must(s.t, err)
		return number
	}
	return reading{value("go_goroutines"), value("go_memstats_heap_inuse_bytes") / (1 << 20), value("process_resident_memory_bytes") / (1 << 20)}, nil
}
