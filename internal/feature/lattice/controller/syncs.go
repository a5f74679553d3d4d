package controller

import (
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/internal/feature/lattice/cloud"
	"patchbay.dev/patchbay/internal/feature/lattice/derive"
	"patchbay.dev/patchbay/internal/kube/queue"
)

// AWS has no watch, so what is changing is polled: soon at first, then less often.
const (
	shortestPause = time.Second
	// gatePause is the longest while a Pod waits, or a call has failed for a temporary reason.
	gatePause    = 10 * time.Second
	longestPause = time.Minute
)

// syncInputs is all that a sync depends on. Events that leave it unchanged cost no call to AWS.
type syncInputs struct {
	uid, conflicting types.UID
	generation       int64
	want             derive.Wanted
}

func (in syncInputs) equal(other syncInputs) bool {
	return in.uid == other.uid && in.conflicting == other.conflicting && in.generation == other.generation &&
		in.want.Targets.Equal(other.want.Targets) && in.want.PortUnknown.Equal(other.want.PortUnknown) &&
		maps.Equal(in.want.Waiting, other.want.Waiting)
}

// syncRecord is the last time that one object was synced with AWS.
type syncRecord struct {
	inputs  syncInputs
	outcome cloud.Outcome
	// history belongs to the worker that reconciles the object.
	history derive.History
	// busySince is when the inputs changed or the group was first seen changing. It is zero at rest.
	busySince time.Time
	due       time.Time
}

// schedule sets when to sync again.
func (s *syncRecord) schedule(now time.Time, resync time.Duration) {
	longest := s.longestPause()
	if longest == 0 {
		s.busySince, s.due = time.Time{}, now.Add(resync)
		return
	}
	if s.busySince.IsZero() {
		s.busySince = now
	}
	s.due = now.Add(min(max(now.Sub(s.busySince)/4, shortestPause), longest, resync))
}

// longestPause is 0 for a group at rest.
func (s *syncRecord) longestPause() time.Duration {
	problems := s.outcome.Problems
	failing := len(problems) > 0 && s.outcome.Counts == nil && !problems[0].Stalled
	switch {
	case len(s.inputs.want.Waiting) > 0, failing:
		return gatePause
	case len(problems) > 0, s.outcome.Changing, s.outcome.Counts != nil && s.outcome.Counts.Unhealthy > 0:
		return longestPause
	}
	return 0
}

// syncRecords is what the groups' controller knows of AWS, and shares with the gates'.
// Losing it costs one sync for each group.
type syncRecords struct {
	// namespaces queues the gates of a namespace whenever a sync in it is recorded.
	namespaces queue.Trigger

	mu   sync.Mutex
	last map[client.ObjectKey]syncRecord
}

func newSyncRecords() *syncRecords { return &syncRecords{last: map[client.ObjectKey]syncRecord{}} }

// of returns the last syncRecord for an object, but not for an earlier one of its name.
func (s *syncRecords) of(object client.Object) (syncRecord, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	last, ok := s.last[client.ObjectKeyFromObject(object)]
	if !ok || last.inputs.uid != object.GetUID() {
		return syncRecord{}, false
	}
	return last, true
}

func (s *syncRecords) record(key client.ObjectKey, last syncRecord) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.last[key] = last
	s.namespaces.Add(client.ObjectKey{Namespace: key.Namespace})
}

func (s *syncRecords) forget(key client.ObjectKey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.last, key)
}
