package controller

import (
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// expired is a watch's way of telling an informer to list again.
const expired = `{"type":"ERROR","object":{"apiVersion":"v1","kind":"Status","status":"Failure","reason":"Expired","code":410,` +
	`"message":"the API server was away, and may have been restored from a backup"}}`

// watches looks after the local cluster's watch requests, and knows when any is down.
//
// Left to themselves, informers pause for up to a minute after an outage and tell
// no one, while the heartbeat would vouch for what they hold. And they resume where
// they left off, which a server restored from a backup accepts: it then sends
// nothing until its revision has caught up, and never what the restore undid.
type watches struct {
	mu sync.Mutex
	// down has a way to stop waiting for each watch that failed and has yet to be answered.
	down map[watchID]func() bool
}

type watchID struct{ path, labels, fields string }

func (w *watches) connected() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.down) == 0
}

// fail counts a watch as down until mend is called, or its informer stops.
func (w *watches) fail(ctx context.Context, id watchID) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.down == nil {
		w.down = map[watchID]func() bool{}
	}
	if w.down[id] == nil {
		w.down[id] = context.AfterFunc(ctx, func() { w.mend(id) })
	}
}

func (w *watches) mend(id watchID) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if stop := w.down[id]; stop != nil {
		stop()
		delete(w.down, id)
	}
}

func (w *watches) wrap(next http.RoundTripper) http.RoundTripper { return watchRetrier{w, next} }

type watchRetrier struct {
	*watches
	next http.RoundTripper
}

func (r watchRetrier) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet || !strings.Contains(request.URL.RawQuery, "watch=true") {
		return r.next.RoundTrip(request)
	}
	ctx, query := request.Context(), request.URL.Query()
	id := watchID{request.URL.Path, query.Get("labelSelector"), query.Get("fieldSelector")}
	// A watch that brings its own list needs no other. A server that cannot serve one answers 500.
	resuming, wasAway := !query.Has("sendInitialEvents"), false
	for {
		response, err := r.next.RoundTrip(request)
		switch {
		case err != nil:
			wasAway = true
		case response.StatusCode == http.StatusTooManyRequests:
			_ = response.Body.Close()
		case response.StatusCode == http.StatusBadGateway, response.StatusCode == http.StatusServiceUnavailable,
			response.StatusCode >= http.StatusInternalServerError && resuming:
			wasAway = true
			_ = response.Body.Close()
		case wasAway && resuming && response.StatusCode == http.StatusOK:
			_ = response.Body.Close()
			response.Header.Set("Content-Type", "application/json")
			response.Body = io.NopCloser(strings.NewReader(expired))
			return response, nil
		default:
			r.mend(id)
			return response, nil
		}
		r.fail(ctx, id)
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(wait.Jitter(500*time.Millisecond, 1)):
		}
	}
}
