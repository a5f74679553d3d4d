// Package model_test mixes random user actions with faults on three real control
// planes, and holds the result to an oracle. docs/faults.md describes it.
package model_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"patchbay.dev/patchbay/test/harness"
)

var (
	seed   = flag.Uint64("seed", 1, "the seed of the actions and faults; 0 picks one")
	rounds = flag.Int("rounds", 4, fmt.Sprintf("rounds of %d actions and %d faults", actionsPerRound, faultsPerRound))
	rest   = flag.Duration("rest", 5*time.Second, "how long no controller may write after the last round")
)

const (
	actionsPerRound = 100
	faultsPerRound  = 5
	// restPerRound is how long no controller may write before the next round starts.
	restPerRound = time.Second
)

func TestModel(t *testing.T) {
	if *seed == 0 {
		*seed = rand.Uint64()
	}
	t.Logf("seed %d; repeat with: make soak SEED=%[1]d ROUNDS=%d", *seed, *rounds)
	w := newWorld(t, rand.New(rand.NewPCG(*seed, 0)))
	w.settle(restPerRound)
	guard := w.guard()
	for _, s := range w.sites {
		s.backUp()
	}
	for round := range *rounds {
		// Each half of the run spares one controller from SIGKILL, so that a leak would have time to show.
		w.spared = w.sites[2*round / *rounds]
		began := time.Now()
		w.play()
		w.mendAll()
		mended := time.Now()
		w.settle(restPerRound)
		guard.check()
		t.Logf("round %d: played in %.0f s, at rest after %.0f s; %s", round+1, mended.Sub(began).Seconds(), time.Since(mended).Seconds(), w.vitals())
		if t.Failed() {
			return
		}
	}
	w.settle(*rest)
	guard.check()
	t.Logf("actions: %s", summary(w.actions))
	t.Logf("faults: %s", summary(w.faults))
}

// play makes one round's actions. Faults begin and end among them.
func (w *world) play() {
	w.diary = nil
	faultAt := w.rng.Perm(actionsPerRound)[:faultsPerRound]
	// Now and then the faults in force outlast staleAfter.
	lingerAt := -1
	if w.rng.IntN(3) == 0 {
		lingerAt = faultAt[0] + 1
	}
	for step := range actionsPerRound {
		if step == lingerAt {
			w.note("wait for peers to fall silent")
			time.Sleep(staleAfter + time.Second)
		}
		w.mendDue(step)
		if slices.Contains(faultAt, step) {
			w.inflict(step)
		}
		w.act()
		time.Sleep(time.Duration(w.rng.IntN(30)) * time.Millisecond)
	}
}

// settle waits for every cluster to be as the oracle expects, and to stay so for a period without a write.
func (w *world) settle(period time.Duration) {
	slow := time.After(20 * time.Second)
	harness.Eventually(w.t, func() (err error) {
		defer func() {
			select {
			case <-slow:
				if err != nil {
					w.t.Logf("slow to settle: %v", err)
				}
			default:
			}
		}()
		for _, s := range w.sites {
			s.revive()
		}
		if err := w.compare(); err != nil {
			return err
		}
		since := time.Now()
		time.Sleep(period)
		for route, link := range w.links {
			if write, at := link.LastWrite(); at.After(since) {
				return fmt.Errorf("%s's controller writes to %s at rest: %s", route.from.Name, route.to.Name, write)
			}
		}
		return w.compare()
	})
}

// compare holds every cluster to the oracle.
func (w *world) compare() error {
	seen := map[*site]*sight{}
	for _, s := range w.sites {
		var err error
		if seen[s], err = s.look(); err != nil {
			return err
		}
	}
	var wrong []string
	for _, s := range w.sites {
		got, want := seen[s].facts, w.expect(s, seen[w.east].balancers)
		for subject, fact := range got {
			if !slices.Contains(want[subject], fact) {
				wrong = append(wrong, fmt.Sprintf("%s: %s is %q, want one of %q", s.Name, subject, fact, want[subject]))
			}
		}
		for subject, facts := range want {
			if _, ok := got[subject]; !ok {
				wrong = append(wrong, fmt.Sprintf("%s: %s is missing, want one of %q", s.Name, subject, facts))
			}
		}
	}
	if slices.Sort(wrong); len(wrong) > 0 {
		return fmt.Errorf("not as expected:\n%s", strings.Join(wrong, "\n"))
	}
	return nil
}

func summary(counts map[string]int) string {
	var parts []string
	total := 0
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		parts, total = append(parts, fmt.Sprint(counts[name], " ", name)), total+counts[name]
	}
	return fmt.Sprintf("%d (%s)", total, strings.Join(parts, ", "))
}
