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
	// LoseReply lets the API server act on the request, and drops the response.
	LoseReply
)

// FaultProxy is a Proxy that understands HTTP, so it can also fail, delay or hold single requests.
type FaultProxy struct {
	*Proxy
	forward *httputil.ReverseProxy

	mu              sync.Mutex
	fault           Fault
	fraction        float64
	delayedResource string
	delay           time.Duration
	failedResource  string
	rng             *rand.Rand
	held            *HeldWrites
	interceptor     Interceptor
	lastWrite       string
	lastWriteTime   time.Time
	lastEventTime   time.Time
	// endWatches is set by HideOutage. Watches that the API server has ended stay open until it is closed.
	endWatches chan struct{}
}

// FaultProxy starts a FaultProxy in front of the cluster's API server, with no faults yet.
func (c *Cluster) FaultProxy(t T) *FaultProxy {
	t.Helper()
	certificate, err := c.ServingCertificate()
	Must(t, err)
	upstream, err := rest.TransportFor(rest.AnonymousClientConfig(c.Config))
	Must(t, err)
	discard := log.New(io.Discard, "", 0)
	p := &FaultProxy{forward: &httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.SetURL(&url.URL{Scheme: "https", Host: c.Address()}) },
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
		Transport:    upstream, ErrorLog: discard,
	}}
	p.Seed(0)
	server := httptest.NewUnstartedServer(p)
	server.EnableHTTP2 = true
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	server.Config.ErrorLog = discard
	server.StartTLS()
	t.Cleanup(server.Close)
	p.Proxy = newProxy(t, server.Listener.Addr().String())
	return p
}

// Inject applies a fault to a random fraction of requests, from 0 to 1.
func (p *FaultProxy) Inject(fault Fault, fraction float64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fault, p.fraction = fault, fraction
}

// Delay delays each request for a resource, such as "peers" or "NAMESPACE/services".
func (p *FaultProxy) Delay(resource string, delay time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.delayedResource, p.delay = resource, delay
}

// FailResource answers 500 to each request for a resource, until it is called with "".
func (p *FaultProxy) FailResource(resource string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.failedResource = resource
}

// Interceptor answers a request in the API server's place, or passes it to next.
type Interceptor func(w http.ResponseWriter, r *http.Request, next http.Handler)

// Intercept hands every request to a function, in place of any fault, until it is called with nil.
func (p *FaultProxy) Intercept(interceptor Interceptor) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.interceptor = interceptor
}

// Seed decides which requests Inject picks, by their order.
func (p *FaultProxy) Seed(seed uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rng = rand.New(rand.NewPCG(seed, 0))
}

// HeldWrites counts the requests that HoldWrites has stopped.
type HeldWrites struct {
	// Release forwards the held requests, and stops holding new ones.
	Release func()

	inPath             string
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
func (p *FaultProxy) HoldWrites(t T) *HeldWrites { return p.holdWrites(t, "/") }

// HoldWritesIn is HoldWrites for one namespace.
func (p *FaultProxy) HoldWritesIn(t T, namespace string) *HeldWrites {
	return p.holdWrites(t, "/namespaces/"+namespace+"/")
}

func (p *FaultProxy) holdWrites(t T, inPath string) *HeldWrites {
	p.mu.Lock()
	defer p.mu.Unlock()
	held := &HeldWrites{inPath: inPath, released: make(chan struct{})}
	held.Release = sync.OnceFunc(func() { close(held.released) })
	t.Cleanup(held.Release)
	p.held = held
	return held
}

// HideOutage keeps clients' watches open when the API server ends them. The function that it returns ends
// those watches cleanly, so a client that asks again is accepted at once and sees no sign of an outage.
func (p *FaultProxy) HideOutage(t T) (endWatches func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	ended := make(chan struct{})
	p.endWatches = ended
	endWatches = sync.OnceFunc(func() { close(ended) })
	t.Cleanup(endWatches)
	return endWatches
}

// delayWatchEnd is deferred while a watch is forwarded. The reverse proxy panics if the API server dies.
func (p *FaultProxy) delayWatchEnd(r *http.Request) {
	p.mu.Lock()
	ended := p.endWatches
	p.mu.Unlock()
	if ended == nil {
		return
	}
	_ = recover()
	select {
	case <-ended:
	case <-r.Context().Done():
	}
}

// LastWrite returns the latest write request, not counting Leases and events, and the time at which it arrived.
func (p *FaultProxy) LastWrite() (string, time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.lastWrite, p.lastWriteTime
}

// LastEvent is when an event was last written.
func (p *FaultProxy) LastEvent() time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.lastEventTime
}

func (p *FaultProxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	switch {
	case r.Method == http.MethodGet, strings.HasPrefix(r.URL.Path, "/apis/coordination.k8s.io/"):
	case strings.Contains(r.URL.Path+"/", "/events/"):
		p.lastEventTime = time.Now()
	default:
		p.lastWrite, p.lastWriteTime = r.Method+" "+r.URL.Path, time.Now()
	}
	fault, injected := p.fault, p.fraction > 0 && p.rng.Float64() < p.fraction
	if path.Base(r.URL.Path) == p.failedResource {
		fault, injected = Fail, true
	}
	delayedResource, delay, held, intercept := p.delayedResource, p.delay, p.held, p.interceptor
	p.mu.Unlock()
	if intercept != nil {
		intercept(w, r, p.forward)
		return
	}
	if held != nil && r.Method != http.MethodGet && strings.Contains(r.URL.Path, held.inPath) {
		held.wait(r)
	}
	if strings.HasSuffix(r.URL.Path, "/"+delayedResource) {
		time.Sleep(delay)
	}
	switch {
	case !injected:
		if r.URL.Query().Has("watch") {
			defer p.delayWatchEnd(r)
		}
		p.forward.ServeHTTP(w, r)
	case fault == Throttle:
		w.Header().Set("Retry-After", "1")
		writeError(w, http.StatusTooManyRequests)
	case fault == Fail:
		writeError(w, http.StatusInternalServerError)
	default:
		if !r.URL.Query().Has("watch") {
			p.forward.ServeHTTP(httptest.NewRecorder(), r)
		}
		panic(http.ErrAbortHandler)
	}
}

func writeError(w http.ResponseWriter, code int) {
	const message = "fault injected by the test"
	status := apierrors.NewGenericServerResponse(code, "", schema.GroupResource{}, "", message, 0, false).Status()
	status.APIVersion, status.Kind = "v1", "Status"
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(status) // this fails only if the client has disconnected
}
