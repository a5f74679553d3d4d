package controller

import (
	"context"
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"patchbay.dev/patchbay/internal/feature/lattice/cloud"
	"patchbay.dev/patchbay/internal/feature/lattice/derive"
)

// AWS has no watch, so what is in motion is polled: soon at first, then less often.
const (
	shortestPause = time.Second
	// gatePause is the longest while a Pod waits, or a call has failed for a passing reason.
	gatePause    = 10 * time.Second
	longestPause = time.Minute
)

// question is what a pass answers. Events that leave it unchanged cost no call to AWS.
type question struct {
	uid, rival types.UID
	generation int64
	want       derive.Wanted
}

func (q question) equal(other question) bool {
	return q.uid == other.uid && q.rival == other.rival && q.generation == other.generation &&
		q.want.Targets.Equal(other.want.Targets) && q.want.Held.Equal(other.want.Held) && maps.Equal(q.want.Waiting, other.want.Waiting)
}

// pass is the last visit to AWS for one object.
type pass struct {
	question question
	outcome  cloud.Outcome
	// history belongs to the worker that reconciles the object.
	history derive.History
	// busySince is when the question changed or the group was first seen in motion. It is zero at rest.
	busySince time.Time
	due       time.Time
}

// schedule sets when to ask again.
func (p *pass) schedule(now time.Time, resync time.Duration) {
	longest := p.longestPause()
	if longest == 0 {
		p.busySince, p.due = time.Time{}, now.Add(resync)
		return
	}
	if p.busySince.IsZero() {
		p.busySince = now
	}
	p.due = now.Add(min(max(now.Sub(p.busySince)/4, shortestPause), longest, resync))
}

// longestPause is 0 for a group at rest.
func (p *pass) longestPause() time.Duration {
	problems := p.outcome.Problems
	failing := len(problems) > 0 && p.outcome.Counts == nil && !problems[0].Stalled
	switch {
	case len(p.question.want.Waiting) > 0, failing:
		return gatePause
	case len(problems) > 0, p.outcome.Changing, p.outcome.Counts != nil && p.outcome.Counts.Unhealthy > 0:
		return longestPause
	}
	return 0
}

// passes is what the groups' controller knows of AWS, and shares with the gates'.
// Losing it costs one pass for each group.
type passes struct {
	mu    sync.Mutex
	last  map[client.ObjectKey]pass
	gates workqueue.TypedInterface[reconcile.Request]
}

func newPasses() *passes { return &passes{last: map[client.ObjectKey]pass{}} }

// of returns the last pass for an object, but not for an earlier one of its name.
func (p *passes) of(object client.Object) (pass, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	last, ok := p.last[client.ObjectKeyFromObject(object)]
	if !ok || last.question.uid != object.GetUID() {
		return pass{}, false
	}
	return last, true
}

func (p *passes) record(key client.ObjectKey, last pass) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.last[key] = last
	if p.gates != nil {
		p.gates.Add(namespaceRequest(key.Namespace))
	}
}

func (p *passes) forget(key client.ObjectKey) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.last, key)
}

// source queues a namespace whenever a pass in it is recorded.
func (p *passes) source() source.Source {
	return source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.gates = queue
		for key := range p.last {
			queue.Add(namespaceRequest(key.Namespace))
		}
		return nil
	})
}
