// Package model_test mixes random user actions with faults on three real control planes, and compares the result with
// an oracle. docs/faults.md describes it.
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
	seed       = flag.Uint64("seed", 1, "the seed of the actions and faults; 0 picks one")
	rounds     = flag.Int("rounds", 4, fmt.Sprintf("rounds of %d actions and %d faults", actionsPerRound, faultsPerRound))
	finalQuiet = flag.Duration("rest", 5*time.Second, "how long no controller may write after the last round")
)

const (
	actionsPerRound = 100
	faultsPerRound  = 5
	// quietPerRound is how long the controllers must go without a write before the next round starts.
	quietPerRound = time.Second
)

func TestModel(t *testing.T) {
	if *seed == 0 {
		*seed = rand.Uint64()
	}
	t.Logf("seed %d; repeat with: make soak SEED=%[1]d ROUNDS=%d", *seed, *rounds)
	s := newScenario(t, rand.New(rand.NewPCG(*seed, 0)))
	s.waitForConvergence(quietPerRound)
	invariants := s.watchInvariants()
	for _, c := range s.clusters {
		c.backUp()
	}
	for round := range *rounds {
		// In each half of the run one controller is never killed, so that a leak has time to show.
		s.neverKilled = s.clusters[2*round / *rounds]
		began := time.Now()
		s.runRound()
		s.endAllFaults()
		recovered := time.Now()
		s.waitForConvergence(quietPerRound)
		invariants.checkNotRecreated()
		t.Logf("round %d: ran in %.0f s, converged after %.0f s; %s",
			round+1, recovered.Sub(began).Seconds(), time.Since(recovered).Seconds(), s.checkControllers())
		if t.Failed() {
			return
		}
	}
	s.waitForConvergence(*finalQuiet)
	invariants.checkNotRecreated()
	t.Logf("actions: %s", summarizeCounts(s.actions))
	t.Logf("faults: %s", summarizeCounts(s.faults))
}

// runRound runs one round's actions, and starts and ends faults between them.
func (s *scenario) runRound() {
	s.history = nil
	faultAt := s.rng.Perm(actionsPerRound)[:faultsPerRound]
	// In some rounds, pause so that the active faults last longer than staleAfter.
	pauseAt := -1
	if s.rng.IntN(3) == 0 {
		pauseAt = faultAt[0] + 1
	}
	for step := range actionsPerRound {
		if step == pauseAt {
			s.logStep("wait for longer than staleAfter")
			time.Sleep(staleAfter + time.Second)
		}
		s.endDueFaults(step)
		if slices.Contains(faultAt, step) {
			s.injectNextFault(step)
		}
		s.runAction()
		time.Sleep(time.Duration(s.rng.IntN(30)) * time.Millisecond)
	}
}

// waitForConvergence waits until every cluster matches the oracle, and then stays that way for a period with no writes.
func (s *scenario) waitForConvergence(period time.Duration) {
	slow := time.After(20 * time.Second)
	harness.Eventually(s.t, func() (err error) {
		defer func() {
			select {
			case <-slow:
				if err != nil {
					s.t.Logf("slow to converge: %v", err)
				}
			default:
			}
		}()
		for _, c := range s.clusters {
			c.restartIfExited()
		}
		if err := s.compareWithOracle(); err != nil {
			return err
		}
		since := time.Now()
		time.Sleep(period)
		for link, proxy := range s.proxies {
			if write, at := proxy.LastWrite(); at.After(since) {
				return fmt.Errorf("%s's controller still writes to %s after converging: %s",
					link.from.Name, link.to.Name, write)
			}
		}
		return s.compareWithOracle()
	})
}

// compareWithOracle returns an error that lists every difference between the clusters and the oracle.
func (s *scenario) compareWithOracle() error {
	seen := map[*cluster]*clusterView{}
	for _, c := range s.clusters {
		var err error
		seen[c], err = c.readView()
		if err != nil {
			return err
		}
	}
	var wrong []string
	for _, c := range s.clusters {
		got, want := seen[c].facts, s.expectedState(c, seen[s.east].balancers)
		for subject, fact := range got {
			if !slices.Contains(want[subject], fact) {
				wrong = append(wrong, fmt.Sprintf("%s: %s is %q, want one of %q", c.Name, subject, fact, want[subject]))
			}
		}
		for subject, facts := range want {
			if _, ok := got[subject]; !ok {
				wrong = append(wrong, fmt.Sprintf("%s: %s is missing, want one of %q", c.Name, subject, facts))
			}
		}
	}
	slices.Sort(wrong)
	if len(wrong) > 0 {
		return fmt.Errorf("not as expected:\n%s", strings.Join(wrong, "\n"))
	}
	return nil
}

func summarizeCounts(counts map[string]int) string {
	var parts []string
	total := 0
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		parts, total = append(parts, fmt.Sprint(counts[name], " ", name)), total+counts[name]
	}
	return fmt.Sprintf("%d (%s)", total, strings.Join(parts, ", "))
}
