package controller

import (
	"context"
	"errors"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/kube/apply"
)

const (
	passTimeout = 2 * time.Minute
	// A loop rests for as long as it worked, within these bounds. With its one
	// request at a time, that caps what a flooding tenant can cost the host.
	minRest, maxRest = 50 * time.Millisecond, time.Second
	// A pass that failed is retried after a pause that doubles within these bounds.
	minRetry, maxRetry = time.Second, 16 * time.Second
)

// errPending asks for a retry of something that has been reported, or is not yet worth reporting.
var errPending = errors.New("something is pending")

// loop runs a pass whenever it is woken. Any number of wakes during a pass cost one more.
type loop struct{ woken chan struct{} }

func newLoop() *loop { return &loop{woken: make(chan struct{}, 1)} }

func (l *loop) wake() {
	select {
	case l.woken <- struct{}{}:
	default:
	}
}

// run calls pass until ctx ends. Its retry argument is true when it is time to repeat refused writes.
func (l *loop) run(ctx context.Context, pass func(ctx context.Context, retry bool) error) {
	var later <-chan time.Time
	var logged string
	backoff := kube.Backoff(minRetry, maxRetry)
	for {
		retry := false
		select {
		case <-ctx.Done():
			return
		case <-later:
			retry, later = true, nil
		case <-l.woken:
			// A flood of wakes must not put off a retry that is due.
			select {
			case <-later:
				retry, later = true, nil
			default:
			}
		}
		started := time.Now()
		passCtx, cancel := context.WithTimeout(ctx, passTimeout)
		err := pass(passCtx, retry)
		cancel()

		if errors.Is(err, apply.ErrStale) {
			l.wake()
		}
		switch failure := apply.Failure(err); {
		case err == nil:
			later, backoff, logged = nil, kube.Backoff(minRetry, maxRetry), ""
		case failure != nil && later == nil:
			later = time.After(backoff.Step())
			if failure = apply.Without(failure, errPending); failure != nil && failure.Error() != logged && ctx.Err() == nil {
				logged = failure.Error()
				log.FromContext(ctx).Error(failure, "will try again")
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(max(time.Since(started), minRest), maxRest)):
		}
	}
}
