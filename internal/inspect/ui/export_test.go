//go:build browser

package ui

import (
	"slices"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/inspect"
)

// The browser tests are in another package, since their harness imports this one.

const Markup = markup

type Fleet = fleet

var NewFleet = newFleet

// Silence makes every cluster lose one peer.
func (f *fleet) Silence(name string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	lost := inspect.Fail(v1alpha1.ReasonUnreachable, "cannot reach %s: connection refused", name).
		WithFix("restore the way to its API server")
	f.status.Clusters = inspect.Each(f.status.Clusters, func(c inspect.ClusterStatus) inspect.ClusterStatus {
		rows := slices.Clone(c.Tables[0].Rows)
		c.Peers, c.Tables = slices.Clone(c.Peers), []inspect.Table{{Rows: rows}}
		for i := range c.Peers {
			if c.Peers[i].Name == name {
				c.Peers[i].Verdict, c.Peers[i].State = lost, v1alpha1.PeerSilent
			}
		}
		for i, row := range rows {
			service := serviceRow(row.Summary())
			at := slices.IndexFunc(service.Endpoints, func(e inspect.ClusterEndpoints) bool { return e.Cluster == name })
			if at >= 0 && c.Name != name {
				service.Endpoints = slices.Clone(service.Endpoints)
				service.Endpoints[at] = inspect.ClusterEndpoints{Cluster: name, Withheld: service.Endpoints[at].Ready, Why: "Silent"}
				service.Verdict = inspect.Warn(lost.Reason, "%s", lost.Message)
				rows[i] = service
			}
		}
		return c
	})
}
