package ui

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"patchbay.dev/patchbay/internal/inspect"
)

// overview is every cluster's view merged into one map and one table.
type overview struct {
	Clusters []node `json:"clusters"`
	Rows     []*row `json:"rows"`
}

// node is a cluster that was given, or a peer of one.
type node struct {
	Name    string `json:"name"`
	Context string `json:"context,omitempty"`
	// Given is false for a cluster that is known only as another's peer.
	Given bool `json:"given"`
	inspect.Verdict
	Notes       []string                   `json:"notes,omitempty"`
	Federations []inspect.FederationStatus `json:"federations,omitempty"`
	Peers       []inspect.PeerStatus       `json:"peers,omitempty"`
}

type rowKey struct {
	Namespace string          `json:"namespace"`
	Name      string          `json:"name"`
	Feature   inspect.Feature `json:"feature"`
}

// row is one name in one feature, with the worst verdict that any cluster has on it.
type row struct {
	rowKey
	Health inspect.Health `json:"health"`
	Reason string         `json:"reason,omitempty"`
	// SeenIn are the clusters that have the row.
	SeenIn    []string                   `json:"seenIn"`
	Endpoints []inspect.ClusterEndpoints `json:"endpoints,omitempty"`
	// Detail stands in for endpoints in the features that have none.
	Detail string `json:"detail,omitempty"`
}

type table map[rowKey]*row

func overviewOf(status inspect.Status) overview {
	nodes, rows := []node{}, table{}
	for _, c := range status.Clusters {
		nodes = append(nodes, node{c.Name, c.Context, true, c.Verdict, c.Notes, c.Federations, c.Peers})
		rows.addCluster(c)
	}
	for _, c := range status.Clusters {
		for _, peer := range c.Peers {
			if !slices.ContainsFunc(nodes, func(n node) bool { return n.Name == peer.Name }) {
				nodes = append(nodes, node{Name: peer.Name, Verdict: inspect.Unknown("known only as a peer; name its context with --contexts to see its side")})
			}
		}
	}
	slices.SortStableFunc(nodes, func(a, b node) int { return cmp.Compare(a.Name, b.Name) })
	sorted := slices.AppendSeq([]*row{}, maps.Values(rows))
	slices.SortFunc(sorted, func(a, b *row) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Feature, b.Feature))
	})
	return overview{nodes, sorted}
}

func (t table) add(cluster string, feature inspect.Feature, subject inspect.Subject) *row {
	key := rowKey{subject.Namespace, subject.Name, feature}
	r := t[key]
	if r == nil {
		r = &row{rowKey: key, Health: inspect.HealthOK}
		t[key] = r
	}
	if subject.Health.Worse(r.Health) {
		r.Health, r.Reason = subject.Health, subject.Reason
	}
	r.SeenIn = append(r.SeenIn, cluster)
	return r
}

func (t table) addCluster(c inspect.ClusterStatus) {
	for _, service := range c.Services {
		r := t.add(c.Name, inspect.Feature(service.Mode), service.Subject)
		for _, part := range service.Endpoints {
			r.merge(part)
		}
	}
	for _, app := range c.Apps {
		t.add(c.Name, inspect.FeatureApp, app.Subject).merge(inspect.ClusterEndpoints{Cluster: c.Name, Ready: app.Ready})
	}
	for _, v := range c.VirtualClusters {
		t.add(c.Name, inspect.FeatureVirtual, v.Subject).Detail = fmt.Sprintf("%d to the host, %d from it", v.ToHost, v.FromHost)
	}
	for _, a := range c.PortAttachments {
		t.add(c.Name, inspect.FeatureAttachment, a.Subject).Detail = cmp.Or(strings.Join(a.Ports, ", "), "nothing") + " on " + a.Service
	}
	for _, g := range c.TargetGroups {
		r := t.add(c.Name, inspect.FeatureTargetGroup, g.Subject)
		if r.Detail = "follows " + g.Service; g.Targets != nil {
			r.Detail = fmt.Sprintf("%d of %d targets healthy", g.Targets.Healthy, g.Targets.Total)
		}
	}
}

// merge keeps one entry for a source cluster. Views differ by preference, which
// is normal, so the one that uses it wins, unless another finds it silent or drained.
func (r *row) merge(part inspect.ClusterEndpoints) {
	troubled := func(e inspect.ClusterEndpoints) bool { return e.Why != "" && e.Why != "Preference" }
	i, found := slices.BinarySearchFunc(r.Endpoints, part.Cluster, func(e inspect.ClusterEndpoints, name string) int { return cmp.Compare(e.Cluster, name) })
	switch {
	case !found:
		r.Endpoints = slices.Insert(r.Endpoints, i, part)
	case troubled(r.Endpoints[i]):
	case troubled(part) || part.Ready > r.Endpoints[i].Ready:
		r.Endpoints[i] = part
	}
}
