package tunnel

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// answerTimeout is longer than an exporter spends on dialling Pods.
	answerTimeout = 15 * time.Second
	// earlyBytes is the most that is sent before the exporter has answered, and so kept to be sent again.
	earlyBytes = 4 << 10
)

// Counters are told of a flow's bytes, as they go to and come from the other side.
type Counters struct{ Sent, Received func(bytes int) }

// Flow is the importer's end of one client's connection.
type Flow struct {
	socket Socket
	// first is what the client says first. It goes before the answer, to save a round trip.
	first func() ([]byte, error)
}

// NewFlow returns a flow that is yet to be carried. If no link takes it, the caller must reset the socket.
func NewFlow(socket Socket) *Flow {
	return &Flow{socket: socket, first: sync.OnceValues(func() ([]byte, error) {
		var lender buffers
		chunk, err := nextChunk(socket, &lender, earlyBytes)
		defer lender.give(chunk)
		return ownCopy(chunk), err
	})}
}

// Carry asks for a target over a link, and then passes data until the flow ends and its socket is closed. If it could not
// begin, and nothing can have reached a Pod, retry is true and the socket is untouched. began is called once it has.
func (f *Flow) Carry(link *Link, target Target, began func() Counters) (retry bool, err error) {
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	body := &upload{socket: f.socket, lender: &link.account.buffers, first: f.first, answered: make(chan struct{}), ctx: ctx, fail: cancel}
	timeout := time.AfterFunc(answerTimeout, func() { cancel(LinkLost) })
	response, err := link.RoundTrip(target.Request(ctx, body))
	timeout.Stop()
	if err != nil {
		cancel(LinkLost)
		reason := ReasonOf(LinkLost, err, context.Cause(ctx))
		return reason != ConnectionReset && !body.sentEarly.Load(), reason
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		reason, refused := RefusalIn(response)
		return refused, reason
	}
	f.first, body.counters = nil, began()
	close(body.answered)

	stream := response.Request.Context()
	stop := context.AfterFunc(stream, f.socket.Reset)
	err = deliver(f.socket, response.Body, body.lender, body.counters.Received)
	if stop() && err == nil && body.ended.Load() {
		f.socket.Finish()
		return false, nil
	}
	f.socket.Reset()
	return false, ReasonOf(ConnectionReset, lost(link), context.Cause(stream))
}

func lost(link *Link) error {
	if link.ctx.Err() != nil {
		return LinkLost
	}
	return nil
}

// upload is the body of one attempt's request.
type upload struct {
	socket Socket
	lender *buffers
	first  func() ([]byte, error)
	// answered is closed when the exporter has taken the flow. counters are set by then.
	answered chan struct{}
	counters Counters
	ctx      context.Context //nolint:containedctx // Read has no other way to be given it
	fail     context.CancelCauseFunc

	sentEarly, ended atomic.Bool
	// uncounted is what was sent before there were counters.
	uncounted int

	// mu guards the chunk, since Close may come during a Read.
	mu     sync.Mutex
	chunk  []byte
	offset int
	closed bool
}

func (u *upload) Read(p []byte) (int, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.chunk == nil && !u.closed {
		u.mu.Unlock()
		chunk, err := u.next()
		u.mu.Lock()
		if err != nil && !errors.Is(err, io.EOF) {
			u.fail(socketError{err})
			return 0, err
		}
		u.chunk, u.offset = chunk, 0
		u.ended.Store(err != nil)
	}
	if u.closed {
		u.dropChunk()
		return 0, io.ErrClosedPipe
	}
	n := copy(p, u.chunk[u.offset:])
	if u.offset += n; u.offset < len(u.chunk) {
		return n, nil
	}
	u.dropChunk()
	if u.ended.Load() {
		return n, io.EOF
	}
	return n, nil
}

func (u *upload) next() (chunk []byte, err error) {
	if first := u.first; first != nil {
		u.first = nil
		chunk, err = first()
		u.sentEarly.Store(true)
		u.uncounted = max(0, len(chunk)-chunkHeaderBytes)
		return chunk, err
	}
	select {
	case <-u.answered:
	case <-u.ctx.Done():
		return nil, context.Cause(u.ctx)
	}
	if u.uncounted > 0 {
		u.counters.Sent(u.uncounted)
		u.uncounted = 0
	}
	chunk, err = nextChunk(u.socket, u.lender, largeBufferBytes-1)
	if err == nil {
		u.counters.Sent(len(chunk) - chunkHeaderBytes)
	}
	return chunk, err
}

func (u *upload) dropChunk() {
	u.lender.give(u.chunk)
	u.chunk = nil
}

func (u *upload) Close() error {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.closed = true
	u.dropChunk()
	return nil
}
