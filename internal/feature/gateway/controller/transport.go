package controller

import (
	"net/http"
	"time"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/gateway/tunnel"
	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/kube/remote"
	"patchbay.dev/patchbay/internal/model"
)

// peerTransport sends reads of one peer's outboxes through whichever replica has a link with it.
type peerTransport struct {
	*replicas
	peer string
}

func (r *replicas) transportTo(peer string) http.RoundTripper { return peerTransport{r, peer} }

// RoundTrip waits while the link is said to be up, as it is just after this process or a replica has started.
func (t peerTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	request = request.Clone(ctx)
	request.Header.Set(tunnel.ClusterHeader, t.peer)
	for {
		if response, err := t.tryEachReplica(request); response != nil || err != nil {
			return response, err
		}
		if state, _ := kube.GatewayState(ctx, t.cache); state != nil {
			if problem := model.LinkProblem(state, t.peer); problem != nil {
				return nil, remote.Fault{Problem: *problem}
			}
		}
		select {
		case <-ctx.Done():
			return nil, remote.Fault{Problem: model.Waiting(v1alpha1.ReasonUnreachable, "the gateway of %s does not answer in time", t.peer)}
		case <-time.After(followPause):
		}
	}
}

// tryEachReplica returns neither a response nor an error if none has a link.
func (t peerTransport) tryEachReplica(request *http.Request) (*http.Response, error) {
	for _, link := range t.pool.Links(t.route) {
		response, err := link.RoundTrip(request)
		if err != nil {
			continue // it is being closed, or the request has ended
		}
		reason, refused := tunnel.RefusalIn(response)
		if !refused {
			return response, nil
		}
		_ = response.Body.Close() // it is empty
		if reason != tunnel.NoLink {
			return nil, remote.Fault{Problem: t.refusal(reason)}
		}
	}
	return nil, nil
}

func (t peerTransport) refusal(reason tunnel.Reason) model.Problem {
	switch reason {
	case tunnel.NotGranted:
		return model.Waiting(v1alpha1.ReasonForbidden, "%s accepts this cluster's certificate, but has not granted it the federation", t.peer)
	case tunnel.DialFailed:
		return model.Waiting(v1alpha1.ReasonUnreachable, "the gateway of %s answers, but cannot reach its own API server", t.peer)
	}
	return model.Waiting(v1alpha1.ReasonLinkRefused, "the gateway of %s refuses a read: %s", t.peer, reason)
}
