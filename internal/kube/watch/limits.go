package watch

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strings"
	"sync/atomic"

	toolscache "k8s.io/client-go/tools/cache"
)

// Limits bound what is cached of a cluster. Zero is no limit.
type Limits struct {
	Objects int64
	// MiB is the objects' total size, as encoded.
	MiB int64
}

// TooLargeError means that a cluster has passed one of its Limits.
type TooLargeError struct{ limit string }

func (e TooLargeError) Error() string {
	return "the cluster has more than the limit of " + e.limit + " to watch"
}

// cacheLimiter ends a cache when its cluster sends more than it may. As an event handler, it measures what the cache
// holds. An informer delivers nothing until it has a whole list, so before the cache has synced it measures replies too.
type cacheLimiter struct {
	limits Limits
	end    context.CancelCauseFunc

	objects, heldBytes, receivedBytes atomic.Int64
	synced                            atomic.Bool
}

func (l *cacheLimiter) OnAdd(object any, _ bool) {
	count := l.objects.Add(1)
	if limit := l.limits.Objects; limit > 0 && count > limit {
		l.end(TooLargeError{fmt.Sprintf("%d objects", limit)})
	}
	l.checkSize(l.heldBytes.Add(l.size(object)))
}

func (l *cacheLimiter) OnUpdate(before, after any) {
	l.checkSize(l.heldBytes.Add(l.size(after) - l.size(before)))
}

func (l *cacheLimiter) OnDelete(object any) {
	if unknown, ok := object.(toolscache.DeletedFinalStateUnknown); ok {
		object = unknown.Obj
	}
	l.objects.Add(-1)
	l.heldBytes.Add(-l.size(object))
}

func (l *cacheLimiter) checkSize(bytes int64) {
	if limit := l.limits.MiB; limit > 0 && bytes > limit<<20 {
		l.end(TooLargeError{fmt.Sprintf("%d MiB of objects", limit)})
	}
}

// size is an object's size as encoded, if that is limited.
func (l *cacheLimiter) size(object any) int64 {
	if l.limits.MiB == 0 {
		return 0
	}
	if sized, ok := object.(interface{ Size() int }); ok && !isCustomResource(object) {
		return int64(sized.Size())
	}
	encoded, _ := json.Marshal(object) // it was decoded from JSON
	return int64(len(encoded))
}

// isCustomResource matters because such an object's Size method, which it gets by embedding, covers only its metadata.
func isCustomResource(object any) bool {
	return !strings.HasPrefix(reflect.TypeOf(object).Elem().PkgPath(), "k8s.io/api/")
}

// meter returns a client whose replies are measured.
func (l *cacheLimiter) meter(client *http.Client) *http.Client {
	metered := *client
	metered.Transport = meteredTransport{cmp.Or(client.Transport, http.DefaultTransport), l}
	return &metered
}

type meteredTransport struct {
	next    http.RoundTripper
	limiter *cacheLimiter
}

func (t meteredTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if err == nil {
		response.Body = meteredBody{response.Body, t.limiter}
	}
	return response, err
}

type meteredBody struct {
	io.ReadCloser
	limiter *cacheLimiter
}

func (b meteredBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if !b.limiter.synced.Load() {
		b.limiter.checkSize(b.limiter.receivedBytes.Add(int64(n)))
	}
	return n, err
}
