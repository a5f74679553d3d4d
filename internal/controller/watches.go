package controller

import (
	"net/http"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// watches keeps retrying the local cluster's watch requests, and knows when any
// is down. Left to themselves, informers pause for up to a minute after an
// outage and tell no one, while the heartbeat would vouch for what they hold.
type watches struct{ down atomic.Int32 }

func (w *watches) connected() bool { return w.down.Load() == 0 }

func (w *watches) wrap(next http.RoundTripper) http.RoundTripper { return watchRetrier{w, next} }

type watchRetrier struct {
	*watches
	next http.RoundTripper
}

func (r watchRetrier) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := r.next.RoundTrip(request)
	if request.Method != http.MethodGet || !request.URL.Query().Has("watch") || !outage(response, err) {
		return response, err
	}
	r.down.Add(1)
	defer r.down.Add(-1)
	for outage(response, err) {
		if err == nil {
			_ = response.Body.Close()
		}
		select {
		case <-request.Context().Done():
			return nil, request.Context().Err()
		case <-time.After(wait.Jitter(500*time.Millisecond, 1)):
		}
		response, err = r.next.RoundTrip(request)
	}
	return response, nil
}

func outage(response *http.Response, err error) bool {
	return err != nil || response.StatusCode == http.StatusTooManyRequests || response.StatusCode == http.StatusServiceUnavailable
}
