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
		for _, t := range append([]table{federations(cluster), peers(cluster, now), services(cluster)}, features(cluster)...) {
			if len(t.rows) > 0 {
				fmt.Fprintln(p.Out)
				p.table(t)
			}
		}
	}
}

func list(items []string) string { return strings.Join(items, ",") }

func federations(cluster inspect.ClusterStatus) table {
	t := table{columns: []string{"FEDERATION", "REACH", "PEERS"}}
	for _, f := range cluster.Federations {
		t.add(f.Verdict, f.Name, string(f.Reach), fmt.Sprint(len(f.Peers)))
	}
	return t
}

func peers(cluster inspect.ClusterStatus, now time.Time) table {
	t := table{columns: []string{"PEER", "STATE", "HEARTBEAT", "FEDERATIONS", "+VERSION"}}
	for _, peer := range cluster.Peers {
		heard := ""
		if !peer.LastHeartbeat.IsZero() {
			heard = inspect.Age(now, peer.LastHeartbeat) + " ago"
		}
		t.add(peer.Verdict, peer.Name, string(peer.State), heard, list(peer.Federations), peer.Version)
	}
	return t
}

func services(cluster inspect.ClusterStatus) table {
	t := table{columns: []string{"NAMESPACE", "SERVICE", "MODE", "READY", "BY CLUSTER", "+IP", "+PORTS", "+PREFER", "+DNS NAME"}}
	for _, s := range cluster.Services {
		var parts []string
		for _, e := range s.Endpoints {
			part := fmt.Sprintf("%s=%d/%d", e.Cluster, e.Ready, e.Ready+e.NotReady+e.Withheld)
			if e.Why != "" {
				part += "(" + strings.ToLower(e.Why) + ")"
			}
			parts = append(parts, part)
		}
		t.add(s.Verdict, s.Namespace, s.Name, string(s.Mode), fmt.Sprint(s.Ready), list(parts), list(s.IPs), list(s.Ports), list(s.Prefer), s.DNSName)
	}
	return t
}

func features(cluster inspect.ClusterStatus) []table {
	virtual := table{columns: []string{"NAMESPACE", "VIRTUAL CLUSTER", "TO HOST", "FROM HOST"}}
	for _, v := range cluster.VirtualClusters {
		virtual.add(v.Verdict, v.Namespace, v.Name, fmt.Sprint(v.ToHost), fmt.Sprint(v.FromHost))
	}
	apps := table{columns: []string{"NAMESPACE", "APP", "REVISIONS", "READY", "+SERVICES"}}
	for _, a := range cluster.Apps {
		apps.add(a.Verdict, a.Namespace, a.Name, fmt.Sprint(len(a.Revisions)), fmt.Sprint(a.Ready), list(a.Services))
	}
	attachments := table{columns: []string{"NAMESPACE", "PORT ATTACHMENT", "SERVICE", "PORTS"}}
	for _, a := range cluster.PortAttachments {
		attachments.add(a.Verdict, a.Namespace, a.Name, a.Service, list(a.Ports))
	}
	groups := table{columns: []string{"NAMESPACE", "TARGET GROUP", "SERVICE", "HEALTHY", "+ARN"}}
	for _, g := range cluster.TargetGroups {
		healthy := ""
		if g.Targets != nil {
			healthy = fmt.Sprintf("%d/%d", g.Targets.Healthy, g.Targets.Total)
		}
		groups.add(g.Verdict, g.Namespace, g.Name, g.Service, healthy, g.ARN)
	}
	return []table{virtual, apps, attachments, groups}
}
