package remote

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/kube/watch"
	"patchbay.dev/patchbay/internal/model"
)

// reconnectInterval paces probes of a cluster that is down: they are cheap, and its return should be seen soon.
const reconnectInterval = 500 * time.Millisecond

// Link is a connection to one cluster that reconnects by itself.
type Link struct {
	target        Target
	pool          *Pool
	stop          context.CancelFunc
	accessChanged chan struct{}

	mu      sync.Mutex
	access  access
	tried   access // the one that session and problem describe
	session *Session
	problem *model.Problem
	// swapping is true from when a healthy session is ended until the new session replaces it.
	swapping bool
	// syncFailingSince is when the cluster first answered a probe and could not be synced, with no session since.
	syncFailingSince time.Time
	// tooLargeSince is when the first of a run of sessions ended at a limit.
	tooLargeSince time.Time
}

// access is how a cluster is reached: by a kubeconfig, or as a peer behind the gateway.
type access struct {
	set         bool
	kubeconfig  string
	gatewayPeer string
}

// SetKubeconfig gives the link its credentials. New ones replace the old
// without a gap: the old session serves until the new one has synced.
func (l *Link) SetKubeconfig(kubeconfig []byte) {
	l.setAccess(access{set: true, kubeconfig: string(kubeconfig)})
}

// UseGateway is SetKubeconfig for a peer that is read through the gateway.
func (l *Link) UseGateway(peer string) { l.setAccess(access{set: true, gatewayPeer: peer}) }

func (l *Link) setAccess(next access) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.access == next {
		return
	}
	l.access = next
	select {
	case l.accessChanged <- struct{}{}:
	default:
	}
}

// State returns the synced session, if there is one, and what is wrong, if
// anything. Both are nil during the first attempt; both are set while old
// credentials work and new ones do not. Without a session, the cluster's
// contents are unknown, which is not the same as empty.
func (l *Link) State() (*Session, *model.Problem) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.session != nil && l.session.Ended() && !l.swapping {
		return nil, l.problem
	}
	return l.session, l.problem
}

// Settled reports whether State describes the access that was last set.
func (l *Link) Settled() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.tried.set && l.tried == l.access
}

// SyncFailingFor is how long the cluster has been failing to sync though it answers, or 0. A sync that is only slow has not failed.
func (l *Link) SyncFailingFor() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.syncFailingSince.IsZero() || l.session != nil && !l.session.Ended() {
		return 0
	}
	return time.Since(l.syncFailingSince)
}

// Close ends the link. It does not wait, because a cache may be in a sleep that ignores its context.
func (l *Link) Close() { l.stop() }

func (l *Link) run(ctx context.Context) {
	var retry <-chan time.Time
	var ended <-chan struct{}
	backoff := watch.RelistBackoff()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ended:
			l.noteEnd()
			l.target.Changed()
			if l.session.age() > watch.StableAfter {
				backoff = watch.RelistBackoff()
			}
			retry, ended = time.After(backoff.Step()), nil
			continue
		case <-l.accessChanged:
		case <-retry:
		}
		retry = nil
		l.mu.Lock()
		access := l.access
		l.mu.Unlock()
		session, problem, answered := l.connect(ctx, access)
		if ctx.Err() != nil {
			return
		}
		l.setState(access, session, problem, answered)
		switch {
		case session != nil:
			ended = session.ctx.Done()
		case answered:
			retry = time.After(backoff.Step())
		case problem.Reason == v1alpha1.ReasonInvalidKubeconfig, problem.Reason == v1alpha1.ReasonGatewayOff:
			// Only another kubeconfig helps, or a restart with other settings.
		default:
			backoff = watch.RelistBackoff()
			retry = time.After(reconnectInterval)
		}
	}
}

// noteEnd reports a session that ended at a limit as a sync that failed. Such a cluster may sync again and again, only to
// be refused each time.
func (l *Link) noteEnd() {
	l.mu.Lock()
	defer l.mu.Unlock()
	tooLarge, ok := errors.AsType[watch.TooLargeError](context.Cause(l.session.ctx))
	if !ok || l.session.age() > watch.StableAfter {
		l.tooLargeSince = time.Time{}
	}
	if ok {
		l.tooLargeSince = cmp.Or(l.tooLargeSince, time.Now())
		l.problem, l.syncFailingSince = new(Diagnose("", tooLarge)), l.tooLargeSince
	}
}

// connect returns an attached session or a problem, and whether the cluster answered a probe.
func (l *Link) connect(ctx context.Context, access access) (*Session, *model.Problem, bool) {
	old := l.session // only this goroutine sets it
	config, problem := l.pool.configFor(access)
	if problem != nil {
		return nil, problem, false
	}
	ctx, end := context.WithCancelCause(ctx)
	session, err := newSession(ctx, end, config, l.target)
	if err == nil {
		err = session.probe(ctx, firstProbeTimeout)
	}
	answered := err == nil
	if answered {
		err = session.sync(ctx)
	}
	if err == nil {
		if old != nil {
			l.mu.Lock()
			l.swapping = !old.Ended()
			l.mu.Unlock()
			old.end(errors.New("replaced"))
		}
		err = l.target.Attach(ctx, session)
	}
	if err != nil {
		end(err)
		return nil, new(Diagnose(config.Host, err)), answered
	}
	return session, nil, true
}

func (l *Link) setState(access access, session *Session, problem *model.Problem, answered bool) {
	l.mu.Lock()
	same := session == nil && !l.swapping && l.problem != nil && *l.problem == *problem && l.tried == access
	if session != nil {
		l.session, l.syncFailingSince = session, time.Time{}
	} else if answered && l.syncFailingSince.IsZero() {
		l.syncFailingSince = time.Now()
	}
	l.tried, l.problem, l.swapping = access, problem, false
	l.mu.Unlock()
	if !same {
		l.target.Changed()
	}
}
