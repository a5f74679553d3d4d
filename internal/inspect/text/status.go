package text

import (
	"fmt"
	"strings"
	"time"

	"patchbay.dev/patchbay/internal/inspect"
)

// Status writes a table for each kind of thing that each cluster has.
func (p Printer) Status(status inspect.Status, now time.Time) {
	for i, cluster := range status.Clusters {
		if i > 0 {
			fmt.Fprintln(p.Out)
		}
		heading := "Cluster " + cluster.Name
		if cluster.Context != cluster.Name && cluster.Context != "" {
			heading += fmt.Sprintf(" (context %q)", cluster.Context)
		}
		fmt.Fprintln(p.Out, heading)
		if cluster.Health.Worse(inspect.HealthOK) {
			fmt.Fprintf(p.Out, "%s  %s\n      Fix: %s\n", p.mark(cluster.Health), cluster.Message, cluster.Fix)
		}
		for _, t := range append([]table{federationTable(cluster), peerTable(cluster, now)}, featureTables(cluster)...) {
			if len(t.rows) > 0 {
				fmt.Fprintln(p.Out)
				p.printTable(t)
			}
		}
	}
}

func federationTable(cluster inspect.ClusterStatus) table {
	t := table{columns: []string{"FEDERATION", "REACH", "PEERS"}}
	for _, f := range cluster.Federations {
		t.add(f.Verdict, f.Name, string(f.Reach), fmt.Sprint(len(f.Peers)))
	}
	return t
}

func peerTable(cluster inspect.ClusterStatus, now time.Time) table {
	t := table{columns: []string{"PEER", "STATE", "HEARTBEAT", "FEDERATIONS", "+VERSION"}}
	for _, peer := range cluster.Peers {
		heard := ""
		if !peer.LastHeartbeat.IsZero() {
			heard = inspect.Age(now, peer.LastHeartbeat) + " ago"
		}
		t.add(peer.Verdict, peer.Name, string(peer.State), heard, strings.Join(peer.Federations, ","), peer.Version)
	}
	return t
}

func featureTables(cluster inspect.ClusterStatus) (tables []table) {
	for _, feature := range cluster.Tables {
		t := table{columns: append([]string{"NAMESPACE"}, feature.Columns...)}
		for _, row := range feature.Rows {
			summary := row.Summary()
			t.add(summary.Verdict, append([]string{summary.Namespace, summary.Name}, summary.Cells...)...)
		}
		tables = append(tables, t)
	}
	return tables
}
