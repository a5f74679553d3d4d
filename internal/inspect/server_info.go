package inspect

import (
	"crypto/x509"
	"net/http"
	"sync/atomic"
	"time"
)

// serverInfo is what an API server's responses show about it.
type serverInfo struct {
	// clockOffset is how far the server's clock is ahead of this machine's.
	clockOffset atomic.Int64
	certificate atomic.Pointer[x509.Certificate]
}

type serverInfoRecorder struct {
	next http.RoundTripper
	info *serverInfo
}

func (r serverInfoRecorder) RoundTrip(request *http.Request) (*http.Response, error) {
	sent := time.Now()
	response, err := r.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		// The header has only whole seconds, and was written at some time during the request, so ignore small offsets.
		var clockOffset time.Duration
		if date.Before(sent.Add(-2*time.Second)) || date.After(time.Now().Add(time.Second)) {
			clockOffset = time.Until(date)
		}
		r.info.clockOffset.Store(int64(clockOffset))
	}
	if response.TLS != nil && len(response.TLS.PeerCertificates) > 0 {
		r.info.certificate.Store(response.TLS.PeerCertificates[0])
	}
	return response, nil
}

// LocalTime converts a time from the cluster's clock to this machine's.
func (c *Cluster) LocalTime(t time.Time) time.Time {
	return t.Add(-time.Duration(c.info.clockOffset.Load()))
}

// Certificate returns the certificate that the server last presented, or nil.
func (c *Cluster) Certificate() *x509.Certificate { return c.info.certificate.Load() }
