package controller

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/lattice/cloud"
	"patchbay.dev/patchbay/internal/feature/lattice/derive"
	"patchbay.dev/patchbay/internal/model"
)

func TestSchedule(t *testing.T) {
	const resync = 5 * time.Minute
	listed := &v1alpha1.LatticeTargetCounts{}
	waiting := syncInputs{want: derive.Wanted{Waiting: map[types.UID]derive.Target{"pod": {}}}}
	for name, test := range map[string]struct {
		record      syncRecord
		first, last time.Duration
	}{
		"at rest":     {syncRecord{outcome: cloud.Outcome{Counts: listed}}, resync, resync},
		"draining":    {syncRecord{outcome: cloud.Outcome{Counts: listed, Changing: true}}, time.Second, time.Minute},
		"unhealthy":   {syncRecord{outcome: cloud.Outcome{Counts: &v1alpha1.LatticeTargetCounts{Unhealthy: 1}}}, time.Second, time.Minute},
		"a Pod waits": {syncRecord{inputs: waiting, outcome: cloud.Outcome{Counts: listed}}, time.Second, 10 * time.Second},
		"AWS is down": {syncRecord{outcome: cloud.Outcome{Problems: []model.Problem{{}}}}, time.Second, 10 * time.Second},
		"denied":      {syncRecord{outcome: cloud.Outcome{Problems: []model.Problem{{Stalled: true}}}}, time.Second, time.Minute},
	} {
		var pauses []time.Duration
		for now := time.Now(); len(pauses) < 50; now = test.record.due {
			test.record.schedule(now, resync)
			pauses = append(pauses, test.record.due.Sub(now))
		}
		if pauses[0] != test.first || pauses[49] != test.last {
			t.Errorf("%s: the pauses are %v, want them to grow from %s to %s", name, pauses, test.first, test.last)
		}
	}
}
