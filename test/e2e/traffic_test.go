//go:build e2e && linux

package e2e

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"
)

const (
	requestInterval = 25 * time.Millisecond
	// settledAfter is how many requests in a row show where traffic goes. A backend
	// with a third of the traffic is missed by that many once in 10^10 times.
	settledAfter = 60
	// maxPending keeps requests to a dead cluster from piling up without bound.
	maxPending = 200
)

// traffic is a Pod that calls a host in a loop, without waiting for one answer to ask again.
type traffic struct {
	stop func()

	mu       sync.Mutex
	requests []request
}

type request struct {
	sent   time.Time
	done   bool
	answer string
	err    error
}

// call starts the loop. It ends with the test at the latest.
func (p pod) call(t *testing.T, host string) *traffic {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	loop := &traffic{stop: func() { cancel(); running.Wait() }}
	t.Cleanup(loop.stop)
	pending := make(chan struct{}, maxPending)
	running.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(requestInterval) {
			pending <- struct{}{}
			record := loop.begin()
			running.Go(func() {
				record(p.ask(fetch, host))
				<-pending
			})
		}
	})
	return loop
}

func (l *traffic) begin() (record func(string, error)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	i := len(l.requests)
	l.requests = append(l.requests, request{sent: time.Now()})
	return func(answer string, err error) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.requests[i].done, l.requests[i].answer, l.requests[i].err = true, answer, err
	}
}

func (l *traffic) snapshot() []request {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.requests)
}

// settle waits for a run of new requests that all succeed, and are answered by each of
// want and nobody else. It returns when the first of that run was sent.
func (l *traffic) settle(t *testing.T, want ...string) time.Time {
	t.Helper()
	slices.Sort(want)
	from := len(l.snapshot())
	var first time.Time
	eventually(t, func() error {
		requests := l.snapshot()[from:]
		for run := requests; len(run) >= settledAfter; run = run[1:] {
			if got := summarise(run[:settledAfter]); got.failed+got.pending == 0 && slices.Equal(got.answerers, want) {
				first = run[0].sent
				return nil
			}
		}
		return fmt.Errorf("traffic has not settled on %v: %s", want, summarise(requests))
	})
	return first
}

// finish stops the loop and waits for the last answers.
func (l *traffic) finish(t *testing.T) summary {
	t.Helper()
	l.stop()
	total := summarise(l.snapshot())
	t.Logf("measured: %s", total)
	return total
}

// finishClean is finish for a loop in which no request may fail, nor reach anyone but the allowed.
func (l *traffic) finishClean(t *testing.T, allowed ...string) {
	t.Helper()
	total := l.finish(t)
	stray := slices.ContainsFunc(total.answerers, func(name string) bool { return !slices.Contains(allowed, name) })
	if total.failed > 0 || stray {
		t.Errorf("want no failure, and answers only from %v: %s", allowed, total)
	}
}

// awaitAnswers waits until the Pod's requests to host reach each of want and nobody else.
func (p pod) awaitAnswers(t *testing.T, host string, want ...string) {
	t.Helper()
	loop := p.call(t, host)
	loop.settle(t, want...)
	loop.stop()
}

type summary struct {
	sent, failed, pending int
	answerers             []string
	lastError             error
}

func summarise(requests []request) summary {
	s := summary{sent: len(requests)}
	for _, r := range requests {
		switch {
		case !r.done:
			s.pending++
		case r.err != nil:
			s.failed, s.lastError = s.failed+1, r.err
		case !slices.Contains(s.answerers, r.answer):
			s.answerers = append(s.answerers, r.answer)
		}
	}
	slices.Sort(s.answerers)
	return s
}

func (s summary) String() string {
	text := fmt.Sprintf("%d of %d requests failed; answers came from %v", s.failed, s.sent, s.answerers)
	if s.lastError != nil {
		text += fmt.Sprintf("; last failure: %v", s.lastError)
	}
	return text
}
