package controller

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/kube/report"
	"patchbay.dev/patchbay/internal/model"
)

func TestAFloodOfWakesIsPacedAndRepeatsNoRefusal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithTimeout(t.Context(), 50*time.Second)
		defer stop()
		l, last := newLoop(), time.Now()
		go func() {
			for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
				l.wake()
			}
		}()
		passes := 0
		var pauses []int
		l.run(ctx, func(_ context.Context, retry bool) report.Retry {
			passes++
			if retry {
				pauses, last = append(pauses, int(time.Since(last).Seconds())), time.Now()
			}
			time.Sleep(70 * time.Millisecond)
			return report.Retry{After: minRetry}
		})
		time.Sleep(time.Millisecond)
		if passes < 350 || passes > 365 {
			t.Errorf("%d passes of 70ms in 50s, want work for half of the time", passes)
		}
		if want := []int{1, 2, 4, 8, 16, 16}; !slices.Equal(pauses, want) {
			t.Errorf("retried after pauses of %v seconds, want %v", pauses, want)
		}
	})
}

func TestADeletedTenantIsWaitedForOnlyWhileThatCanHelp(t *testing.T) {
	clean := passResult{clean: true}
	because := func(reason string) []model.Problem { return []model.Problem{{Reason: reason}} }
	for name, test := range map[string]struct {
		state state
		wait  time.Duration
	}{
		"clean":          {state{connected: true, onHost: clean, inTenant: clean}, 0},
		"no Secret":      {state{problems: because(v1alpha1.ReasonSecretMissing), onHost: clean}, 0},
		"unreachable":    {state{problems: because(v1alpha1.ReasonUnreachable), onHost: clean}, unreachableTimeout},
		"connecting":     {state{onHost: clean}, cleanupTimeout},
		"refusing":       {state{connected: true, onHost: clean}, cleanupTimeout},
		"host not clean": {state{connected: true, inTenant: clean}, time.Hour},
	} {
		synctest.Test(t, func(t *testing.T) {
			test.state.assigned = time.Now()
			for !test.state.cleanupDone() && time.Since(test.state.assigned) < time.Hour {
				time.Sleep(time.Second)
			}
			if got := time.Since(test.state.assigned); got != test.wait {
				t.Errorf("%s: waited %s, want %s", name, got, test.wait)
			}
		})
	}
}
