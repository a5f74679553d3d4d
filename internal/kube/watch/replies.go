package watch

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
)

// maxReplyBytes bounds a reply, and one event of a watch. An API server stores no object of even half this size.
const maxReplyBytes = 4 << 20

var errReplyTooLarge = TooLargeError{fmt.Sprintf("sent more than the limit of %d MiB in one reply or event", maxReplyBytes>>20)}

// LimitReplies returns a transport on which reading too long a reply fails. For too long an event it also calls end,
// since the error of a watch reaches its reader only as text.
func LimitReplies(next http.RoundTripper, end context.CancelCauseFunc) http.RoundTripper {
	return limitedTransport{next, end}
}

type limitedTransport struct {
	next http.RoundTripper
	end  context.CancelCauseFunc
}

// unreadKey is the key, in the context of a watch, of how many bytes have come since its reader last got an event.
type unreadKey struct{}

func (t limitedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	body := &limitedBody{ReadCloser: response.Body, read: &atomic.Int64{}, end: func(error) {}}
	if unread, isWatch := request.Context().Value(unreadKey{}).(*atomic.Int64); isWatch {
		body.read, body.end = unread, t.end
	}
	response.Body = body
	return response, nil
}

type limitedBody struct {
	io.ReadCloser
	read *atomic.Int64
	end  context.CancelCauseFunc
}

func (b *limitedBody) Read(p []byte) (int, error) {
	// Short reads keep a decoder from taking in so many later events that they would count as one long one.
	n, err := b.ReadCloser.Read(p[:min(len(p), 64<<10)])
	if b.read.Add(int64(n)) > maxReplyBytes {
		b.end(errReplyTooLarge)
		return 0, errReplyTooLarge
	}
	return n, err
}
