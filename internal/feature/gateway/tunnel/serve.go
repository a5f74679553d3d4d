package tunnel

import (
	"context"
	"errors"
	"io"
	"net/http"
)

// Serve is the exporter's end of a flow. It accepts a CONNECT request that came over a Link, passes data between it and a
// Pod's socket until both directions have ended, and closes the socket.
func Serve(w http.ResponseWriter, r *http.Request, socket Socket, counters Counters) error {
	s := r.Body.(*stream)
	lender := &s.link.account.buffers
	stop := context.AfterFunc(r.Context(), socket.Reset)
	uploaded := make(chan error, 1)
	go func() {
		err := deliver(socket, s, lender, counters.Received)
		// A Pod that has stopped reading may have answered first, so the download is left to find the socket's end.
		if _, local := errors.AsType[socketError](err); err != nil && (!local || socket.Datagrams()) {
			s.end(err)
		}
		uploaded <- err
	}()
	err := download(w, socket, lender, counters.Sent)
	if err != nil {
		s.end(err)
	}
	err = errors.Join(err, <-uploaded)
	if stop() && err == nil {
		socket.Finish()
		return nil
	}
	s.end(err)
	socket.Reset()
	return ReasonOf(ConnectionReset, lost(s.link), context.Cause(r.Context()))
}

func download(w http.ResponseWriter, socket Socket, lender *buffers, count func(int)) error {
	// Without these, net/http would work out a date and a content type for each flow.
	w.Header()["Date"], w.Header()["Content-Type"] = nil, nil
	control := http.NewResponseController(w)
	for ended := false; ; {
		if err := control.Flush(); err != nil || ended {
			return err
		}
		chunk, err := nextChunk(socket, lender, downloadFrameBytes)
		if ended = errors.Is(err, io.EOF); err != nil && !ended {
			return socketError{err}
		}
		if _, err := w.Write(chunk); err != nil {
			// net/http may still be reading the chunk, so it is not lent again.
			lender.forget(chunk)
			return err
		}
		count(len(chunk) - chunkHeaderBytes)
		lender.give(chunk)
	}
}
