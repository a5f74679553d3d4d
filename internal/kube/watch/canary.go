package watch

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	apiwatch "k8s.io/apimachinery/pkg/watch"
)

// ErrEnded means that the API server or the network ended a watch. By itself, that is no sign of a lasting fault.
var ErrEnded = errors.New("the watch was ended")

// A stream is replaced after one to two times renewEvery, so that its credential is checked again.
const renewEvery = 5 * time.Minute

func renewal() <-chan time.Time { return time.After(wait.Jitter(renewEvery, 1)) }

// canary shows that an API server has not been restored. It is a watch on one name, most often one that no object has,
// so a burst of events does not make the server drop it. A restore ends it like any other, and its context with it.
type canary struct {
	ctx context.Context
	end context.CancelCauseFunc
}

func startCanary(ctx context.Context, server kindClient) (canary, error) {
	ctx, end := context.WithCancelCause(ctx)
	c := canary{ctx, end}
	first, err := c.open(server)
	if err != nil {
		end(err)
		return c, err
	}
	go func() { end(c.keepOpen(server, first)) }()
	return c, nil
}

// keepOpen replaces the stream from time to time, and returns why it no longer can.
// Each new stream is accepted before the old one is stopped, so one is always open, however long a request takes.
func (c canary) keepOpen(server kindClient, stop func()) error {
	for {
		select {
		case <-c.ctx.Done():
			stop()
			return c.ctx.Err()
		case <-renewal():
		}
		stopNext, err := c.open(server)
		stop()
		if err != nil {
			return err
		}
		stop = stopNext
	}
}

// open starts a stream, which ends the canary if it ends before stop is called.
func (c canary) open(server kindClient) (stop func(), err error) {
	stream, err := server.watchNothing(c.ctx)
	if err != nil {
		return nil, err
	}
	var stopped atomic.Bool
	go func() {
		for event := range stream.ResultChan() {
			stream.gotEvent()
			if event.Type == apiwatch.Error {
				break
			}
		}
		if !stopped.Load() {
			c.end(ErrEnded)
		}
	}()
	return func() {
		stopped.Store(true)
		stream.Stop()
	}, nil
}
