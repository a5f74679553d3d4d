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
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
)

// Mishap is what a Meddler does to a request.
type Mishap int

const (
	// Throttle answers 429.
	Throttle Mishap = iota
	// Fail answers 500.
	Fail
	// LoseReply lets the API server act on the request, and drops its answer.
	LoseReply
)

// Meddler is a Proxy that reads the requests, and so can spoil some of them.
type Meddler struct {
	*Proxy
	forward *httputil.ReverseProxy

	mu        sync.Mutex
	mishap    Mishap
	share     float64
	slow      string
	delay     time.Duration
	lastWrite string
	wroteAt   time.Time
}

// Meddler starts a working Meddler in front of the cluster's API server.
func (c *Cluster) Meddler(t T) *Meddler {
	t.Helper()
	certificate, err := c.ServingCertificate()
	Must(t, err)
	upstream, err := rest.TransportFor(rest.AnonymousClientConfig(c.Config))
	Must(t, err)
	quiet := log.New(io.Discard, "", 0)
	m := &Meddler{forward: &httputil.ReverseProxy{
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

// Spoil makes a mishap befall a share of requests, from 0 to 1.
func (m *Meddler) Spoil(mishap Mishap, share float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.mishap, m.share = mishap, share
}

// Delay holds up each request for a resource, such as "peers".
func (m *Meddler) Delay(resource string, delay time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.slow, m.delay = resource, delay
}

// LastWrite returns the latest attempt to change anything but a Lease, and when it came.
func (m *Meddler) LastWrite() (string, time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.lastWrite, m.wroteAt
}

func (m *Meddler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	if r.Method != http.MethodGet && !strings.HasPrefix(r.URL.Path, "/apis/coordination.k8s.io/") {
		m.lastWrite, m.wroteAt = r.Method+" "+r.URL.Path, time.Now()
	}
	mishap, spoilt := m.mishap, rand.Float64() < m.share
	slow, delay := m.slow, m.delay
	m.mu.Unlock()
	if path.Base(r.URL.Path) == slow {
		time.Sleep(delay)
	}
	switch {
	case !spoilt:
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
