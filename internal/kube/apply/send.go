package apply

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/internal/kube"
)

// send makes one request, and remembers what became of it. want identifies what the request is for. If the same was
// refused a moment ago, send returns that refusal without a request. A want of zero is always sent.
func (w *Writer) send(verb string, object client.Object, want fingerprint, request func() error) Writes {
	key, began := historyKey{keyOf(object), verb == "status"}, time.Now()
	if past := w.histories.get(key); want != 0 && past.failedWant == want && past.failure.Result == Refused && began.Before(past.retryAt) {
		return Writes{past.failure}.AsRepeated()
	}
	err := request()
	write := newWrite(object, classify(verb, err), nil)
	write.Verb = verb
	w.histories.update(key, func(h *history) {
		switch write.Result {
		case Written:
			h.failure, h.failures, h.retryAt = Write{}, 0, time.Time{}
		case Refused, Failed:
			if h.failures == 0 {
				h.failingSince = began
			}
			if time.Since(h.failingSince) >= failuresLastAfter {
				write.Result = Refused
			}
			write.Err = fmt.Errorf("%s %s: %w", verb, describe(object), err)
			h.retryAt = time.Now().Add(kube.Doubled(minRefusalPause, h.failures, maxRefusalPause))
			h.failure, h.failedWant, h.failures = write, want, h.failures+1
		}
	})
	if write.Result == Written {
		w.recent.record(object, verb == "delete")
	}
	return Writes{write}
}

// classify tells a refusal from an outage. A full node port range and a failing webhook are both answered 500.
func classify(verb string, err error) Result {
	status, answered := errors.AsType[*apierrors.StatusError](err)
	// A webhook may refuse with any code. Only the API server's own answers have details.
	own := answered && status.ErrStatus.Details != nil
	switch {
	case err == nil, own && apierrors.IsNotFound(err) && verb == "delete":
		return Written
	case own && (apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err) && verb != "create"):
		return Stale
	case !answered, apierrors.IsServerTimeout(err), apierrors.IsTooManyRequests(err), status.ErrStatus.Code > http.StatusInternalServerError:
		return Failed
	}
	return Refused
}
