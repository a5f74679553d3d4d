package route

import (
	"cmp"
	"slices"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model"
)

// candidate is a source that the preference allows for one port and IP family.
type candidate struct {
	Source
	tier int
	// ready and endpoints count the source's endpoints for that port and family.
	ready, endpoints int
}

// choose returns the clusters that get one port's traffic in one IP family: the
// live ones, tier by tier until enough endpoints are ready. If they have none ready, the
// drained ones are added in the same way, and after them the silent one heard most recently.
//
// A tier with nothing ready stays in, so that its terminating endpoints can finish.
func choose(candidates []candidate, minReady int) []string {
	candidates = slices.SortedStableFunc(slices.Values(candidates), func(a, b candidate) int { return a.tier - b.tier })
	var chosen []string
	ready, endpoints := 0, 0
	for _, state := range []v1alpha1.PeerState{v1alpha1.PeerLive, v1alpha1.PeerDrained} {
		tier := -1
		for _, c := range candidates {
			if c.State != state {
				continue
			}
			if c.tier != tier && ready >= minReady {
				break
			}
			tier = c.tier
			chosen = append(chosen, c.Cluster)
			ready, endpoints = ready+c.ready, endpoints+c.endpoints
		}
		if ready > 0 {
			return chosen
		}
	}
	silent := model.Filter(candidates, func(c candidate) bool {
		return c.State == v1alpha1.PeerSilent && (c.ready > 0 || endpoints == 0)
	})
	if len(silent) == 0 {
		return chosen
	}
	last := slices.MinFunc(silent, func(a, b candidate) int {
		return cmp.Or(min(b.ready, 1)-min(a.ready, 1), b.LastHeard.Compare(a.LastHeard), a.tier-b.tier, cmp.Compare(a.Cluster, b.Cluster))
	})
	return append(chosen, last.Cluster)
}
