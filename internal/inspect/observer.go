package inspect

import (
	"crypto/x509"
	"net/http"
	"sync/atomic"
	"time"
)

// observed is what a server's answers show of it.
type observed struct {
	// ahead is how far its clock is ahead of this machine's.
	ahead       atomic.Int64
	certificate atomic.Pointer[x509.Certificate]
}

type observer struct {
	next http.RoundTripper
	seen *observed
}

func (o observer) RoundTrip(request *http.Request) (*http.Response, error) {
	sent := time.Now()
	response, err := o.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		// The header has whole seconds, and was written at some time during the request.
		var ahead time.Duration
		if date.Before(sent.Add(-2*time.Second)) || date.After(time.Now().Add(time.Second)) {
			ahead = time.Until(date)
		}
		o.seen.ahead.Store(int64(ahead))
	}
	if response.TLS != nil && len(response.TLS.PeerCertificates) > 0 {
		o.seen.certificate.Store(response.TLS.PeerCertificates[0])
	}
	return response, nil
}

// LocalTime puts a time that was written in the cluster on this machine's clock.
func (c *Cluster) LocalTime(t time.Time) time.Time { return t.Add(-time.Duration(c.seen.ahead.Load())) }

// Certificate is the one that the server last showed, or nil.
func (c *Cluster) Certificate() *x509.Certificate { return c.seen.certificate.Load() }
