package harness

import (
	"crypto/tls"
	"encoding/json"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
)

// Fault is what a FaultProxy does to a request.
type Fault int

const (
	// Throttle answers 429.
	Throttle Fault = iota
	// Fail answers 500.
	Fail
	// LoseReply lets the API server act on the request, and drops its answer.
	LoseReply
)

// FaultProxy is a Proxy that reads the requests, and so can spoil some of them.
type FaultProxy struct {
	*Proxy
	forward *httputil.ReverseProxy

	mu        sync.Mutex
	mishap    Fault
	share     float64
	slow      string
	delay     time.Duration
	held      *HeldWrites
	lastWrite string
	wroteAt   time.Time
	// endWatches, if not nil, is closed when the watches that the API server has ended may end for the client.
	endWatches chan struct{}
}

// FaultProxy starts a working FaultProxy in front of the cluster's API server.
func (c *Cluster) FaultProxy(t T) *FaultProxy {
	t.Helper()
	certificate, err := c.ServingCertificate()
	Must(t, err)
	upstream, err := rest.TransportFor(rest.AnonymousClientConfig(c.Config))
	Must(t, err)
	quiet := log.New(io.Discard, "", 0)
	m := &FaultProxy{forward: &httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.SetURL(&url.URL{Scheme: "https", Host: c.Address()}) },
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
		Transport:    upstream, ErrorLog: quiet,
	}}
	server := httptest.NewUnstartedServer(m)
	server.EnableHTTP2, server.TLS, server.Config.ErrorLog = true, &tls.Config{Certificates: []tls.Certificate{certificate}}, quiet
	server.StartTLS()
	t.Cleanup(server.Close)
	m.Proxy = newProxy(t, server.Listener.Addr().String())
	return m
}

// Inject makes a mishap befall a share of requests, from 0 to 1.
func (m *FaultProxy) Inject(mishap Fault, share float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.mishap, m.share = mishap, share
}

// Delay holds up each request for a resource, such as "peers".
func (m *FaultProxy) Delay(resource string, delay time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.slow, m.delay = resource, delay
}

// HeldWrites counts the requests that HoldWrites has stopped.
type HeldWrites struct {
	// Release forwards the held requests, and stops holding new ones.
	Release func()

	released           chan struct{}
	waiting, abandoned atomic.Int64
}

// Waiting is the number of requests that are held now.
func (h *HeldWrites) Waiting() int { return int(h.waiting.Load()) }

// Abandoned is the number of requests that their clients cancelled while they were held.
func (h *HeldWrites) Abandoned() int { return int(h.abandoned.Load()) }

func (h *HeldWrites) wait(r *http.Request) {
	h.waiting.Add(1)
	defer h.waiting.Add(-1)
	select {
	case <-h.released:
	case <-r.Context().Done():
		h.abandoned.Add(1)
	}
}

// HoldWrites leaves every write unanswered until Release. Reads still work, so clients' health probes pass.
func (m *FaultProxy) HoldWrites(t T) *HeldWrites {
	m.mu.Lock()
	defer m.mu.Unlock()
	held := &HeldWrites{released: make(chan struct{})}
	held.Release = sync.OnceFunc(func() { close(held.released) })
	t.Cleanup(held.Release)
	m.held = held
	return held
}

// HideOutage keeps clients' watches open when the API server ends them. The function that it returns ends
// those watches cleanly, so a client that asks again is accepted at once and sees no sign of an outage.
func (m *FaultProxy) HideOutage(t T) (endWatches func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	ended := make(chan struct{})
	m.endWatches = ended
	endWatches = sync.OnceFunc(func() { close(ended) })
	t.Cleanup(endWatches)
	return endWatches
}

// delayWatchEnd is deferred while a watch is forwarded. The reverse proxy panics if the API server dies.
func (m *FaultProxy) delayWatchEnd(r *http.Request) {
	m.mu.Lock()
	ended := m.endWatches
	m.mu.Unlock()
	if ended == nil {
		return
	}
	_ = recover()
	select {
	case <-ended:
	case <-r.Context().Done():
	}
}

// LastWrite returns the latest attempt to change anything but a Lease, and when it came.
func (m *FaultProxy) LastWrite() (string, time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.lastWrite, m.wroteAt
}

func (m *FaultProxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	if r.Method != http.MethodGet && !strings.HasPrefix(r.URL.Path, "/apis/coordination.k8s.io/") {
		m.lastWrite, m.wroteAt = r.Method+" "+r.URL.Path, time.Now()
	}
	mishap, spoilt := m.mishap, rand.Float64() < m.share
	slow, delay, held := m.slow, m.delay, m.held
	m.mu.Unlock()
	if held != nil && r.Method != http.MethodGet {
		held.wait(r)
	}
	if path.Base(r.URL.Path) == slow {
		time.Sleep(delay)
	}
	switch {
	case !spoilt:
		if r.URL.Query().Has("watch") {
			defer m.delayWatchEnd(r)
		}
		m.forward.ServeHTTP(w, r)
	case mishap == Throttle:
		w.Header().Set("Retry-After", "1")
		answer(w, http.StatusTooManyRequests)
	case mishap == Fail:
		answer(w, http.StatusInternalServerError)
	default:
		if !r.URL.Query().Has("watch") {
			m.forward.ServeHTTP(httptest.NewRecorder(), r)
		}
		panic(http.ErrAbortHandler)
	}
}

func answer(w http.ResponseWriter, code int) {
	status := apierrors.NewGenericServerResponse(code, "", schema.GroupResource{}, "", "spoilt by the test", 0, false).Status()
	status.APIVersion, status.Kind = "v1", "Status"
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(status) // a client that has gone needs no answer
}
