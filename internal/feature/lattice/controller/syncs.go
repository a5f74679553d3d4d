package controller

import (
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/lattice/cloud"
	"patchbay.dev/patchbay/internal/feature/lattice/derive"
	"patchbay.dev/patchbay/internal/kube/queue"
)

// AWS has no watch, so what is changing is polled: soon at first, then less often.
const (
	minPollInterval = time.Second
	// gatePollInterval is the longest interval while a Pod waits for its gate, or after a temporary failure.
	gatePollInterval = 10 * time.Second
	maxPollInterval  = time.Minute
)

// syncInputs is all that a sync depends on. Events that leave it unchanged cost no call to AWS.
type syncInputs struct {
	uid, conflicting types.UID
	generation       int64
	spec             v1alpha1.LatticeTargetGroupSpec
	want             derive.Wanted
}

func (in syncInputs) equal(other syncInputs) bool {
	return in.uid == other.uid && in.conflicting == other.conflicting && in.generation == other.generation &&
		equality.Semantic.DeepEqual(in.spec, other.spec) &&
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
	longest := s.pollLimit()
	if longest == 0 {
		s.busySince, s.due = time.Time{}, now.Add(resync)
		return
	}
	if s.busySince.IsZero() {
		s.busySince = now
	}
	s.due = now.Add(min(max(now.Sub(s.busySince)/4, minPollInterval), longest, resync))
}

// pollLimit returns the longest interval between polls, or 0 if the group needs only the periodic resync.
func (s *syncRecord) pollLimit() time.Duration {
	problems := s.outcome.Problems
	failing := len(problems) > 0 && s.outcome.Counts == nil && !problems[0].Stalled
	switch {
	case len(s.inputs.want.Waiting) > 0, failing:
		return gatePollInterval
	case len(problems) > 0, s.outcome.Changing, s.outcome.Counts != nil && s.outcome.Counts.Unhealthy > 0:
		return maxPollInterval
	}
	return 0
}

// syncRecords is what groupReconciler last saw in AWS, which gateReconciler reads too. It is only in memory: a restart
// costs one sync for each group.
type syncRecords struct {
	// namespaces queues the gates of a namespace whenever a sync in it is recorded.
	namespaces queue.Trigger

	mu   sync.Mutex
	last map[client.ObjectKey]syncRecord
}

func newSyncRecords() *syncRecords { return &syncRecords{last: map[client.ObjectKey]syncRecord{}} }

// get returns the last syncRecord for an object. It ignores the record of a deleted object that had the same name.
func (s *syncRecords) get(object client.Object) (syncRecord, bool) {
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
