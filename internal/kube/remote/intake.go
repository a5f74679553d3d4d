package remote

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"sync/atomic"

	toolscache "k8s.io/client-go/tools/cache"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model"
)

// Limits bound what is cached of a cluster. Past either, the connection fails. Zero is no limit.
type Limits struct {
	Objects int64
	// MiB is the objects' total size, as encoded.
	MiB int64
}

// intake ends a session when its cluster sends more than it may. As an event
// handler it measures what the cache holds. An informer delivers nothing until
// it has a whole list, so before the cache has synced it also measures the replies.
type intake struct {
	limits Limits
	end    context.CancelCauseFunc

	objects, held, received atomic.Int64
	synced                  atomic.Bool
}

func (in *intake) OnAdd(object any, _ bool) {
	if most := in.limits.Objects; in.objects.Add(1) > most && most > 0 {
		in.end(Fault{model.Stalled(v1alpha1.ReasonTooLarge, "the cluster has more than the limit of %d objects to watch", most)})
	}
	in.weigh(in.held.Add(encodedSize(object)))
}

func (in *intake) OnUpdate(old, now any) { in.weigh(in.held.Add(encodedSize(now) - encodedSize(old))) }

func (in *intake) OnDelete(object any) {
	if unknown, ok := object.(toolscache.DeletedFinalStateUnknown); ok {
		object = unknown.Obj
	}
	in.objects.Add(-1)
	in.held.Add(-encodedSize(object))
}

func (in *intake) weigh(bytes int64) {
	if most := in.limits.MiB; bytes > most<<20 && most > 0 {
		in.end(Fault{model.Stalled(v1alpha1.ReasonTooLarge, "the cluster has more than the limit of %d MiB of objects to watch", most)})
	}
}

func encodedSize(object any) int64 {
	switch object := object.(type) {
	case *v1alpha1.PublishedService:
		// A custom resource's Size method is only that of its metadata.
		encoded, _ := json.Marshal(object) // it was decoded from JSON
		return int64(len(encoded))
	case interface{ Size() int }:
		return int64(object.Size())
	}
	return 0
}

// meter has the replies that come through a transport measured.
func (in *intake) meter(next http.RoundTripper) http.RoundTripper { return meteredTransport{next, in} }

type meteredTransport struct {
	next   http.RoundTripper
	intake *intake
}

func (t meteredTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if err == nil {
		response.Body = meteredBody{response.Body, t.intake}
	}
	return response, err
}

type meteredBody struct {
	io.ReadCloser
	intake *intake
}

func (b meteredBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if !b.intake.synced.Load() {
		b.intake.weigh(b.intake.received.Add(int64(n)))
	}
	return n, err
}
