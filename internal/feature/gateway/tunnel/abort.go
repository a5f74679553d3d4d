package tunnel

import (
	"context"
	"net/http"
	"time"
)

// AbortWhenDone resets a request's stream when ctx ends, which also ends a Read or Write that is blocked. The handler must
// call stop before it returns.
func AbortWhenDone(ctx context.Context, w http.ResponseWriter) (stop func()) {
	return abortIf(ctx, w, func() bool { return true })
}

// AbortIfReset is AbortWhenDone for a handler that passes on a response from a Link. It does not act on an ordinary end.
func AbortIfReset(response *http.Response, w http.ResponseWriter) (stop func()) {
	ctx := response.Request.Context()
	return abortIf(ctx, w, func() bool { return ReasonOf("", context.Cause(ctx)) != "" })
}

func abortIf(ctx context.Context, w http.ResponseWriter, wanted func() bool) (stop func()) {
	done := make(chan struct{})
	cancel := context.AfterFunc(ctx, func() {
		defer close(done)
		if wanted() {
			_ = http.NewResponseController(w).SetWriteDeadline(time.Unix(1, 0)) // HTTP/2 always supports it
		}
	})
	return func() {
		if !cancel() {
			<-done
		}
	}
}
