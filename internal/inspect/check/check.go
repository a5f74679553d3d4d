// Package check tests an installation. Each check is phrased as the healthy
// fact, and each failure comes with its fix.
package check

import (
	"context"
	"slices"
	"time"

	"patchbay.dev/patchbay/internal/inspect"
	"patchbay.dev/patchbay/internal/model"
)

const timeout = time.Minute

// ID names a check, for --skip and for programs.
type ID string

// The checks.
const (
	Access          ID = "access"
	CRDs            ID = "crds"
	Controller      ID = "controller"
	RBAC            ID = "rbac"
	Federation      ID = "federation"
	Gateway         ID = "gateway"
	GatewayLink     ID = "gateway-link"
	PeerAddress     ID = "peer-address"
	PeerCertificate ID = "peer-certificate"
	PeerCredential  ID = "peer-credential"
	PeerHeartbeat   ID = "peer-heartbeat"
	OneWay          ID = "one-way"
	ClusterNames    ID = "cluster-names"
	PodRanges       ID = "pod-ranges"
	CoreDNS         ID = "coredns"
	OutsideNames    ID = "outside-names"
	Orphans         ID = "orphans"
)

// IDs lists the checks in the order in which they are reported.
var IDs = []ID{
	Access, CRDs, Controller, RBAC, Federation, Gateway, GatewayLink, PeerAddress, PeerCertificate, PeerCredential, PeerHeartbeat,
	OneWay, ClusterNames, PodRanges, CoreDNS, OutsideNames, Orphans,
}

// Report is the output of the check command. Its JSON form changes only by adding.
type Report struct {
	// Health is that of the worst check.
	Health   inspect.Health  `json:"health"`
	Clusters []ClusterReport `json:"clusters"`
}

// ClusterReport is one cluster's checks.
type ClusterReport struct {
	Name    string   `json:"name"`
	Context string   `json:"context"`
	Checks  []Result `json:"checks"`
}

// Result is one check.
type Result struct {
	ID ID `json:"id"`
	// Subject names the peer or the federation, for checks that each has.
	Subject string `json:"subject,omitempty"`
	// Title is the healthy fact.
	Title string `json:"title"`
	inspect.Verdict
}

// checker checks one cluster. Its checks run concurrently, so that an unreachable peer delays no other check.
type checker struct {
	*inspect.Snapshot
	all []*inspect.Snapshot
}

// Run checks each cluster, and what must hold between them. The snapshots are of all namespaces.
func Run(ctx context.Context, snapshots []*inspect.Snapshot, skip []ID) Report {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	report := Report{Health: inspect.HealthOK}
	report.Clusters = inspect.Each(snapshots, func(s *inspect.Snapshot) ClusterReport {
		results := checker{s, snapshots}.run(ctx)
		skipped := func(r Result) bool { return slices.Contains(skip, r.ID) }
		return ClusterReport{model.Sanitize(s.Name), s.Context, slices.DeleteFunc(results, skipped)}
	})
	for _, cluster := range report.Clusters {
		for _, result := range cluster.Checks {
			if result.Health.Worse(report.Health) {
				report.Health = result.Health
			}
		}
	}
	return report
}

type checkFunc func(context.Context) []Result

func singleCheck(id ID, title string, check func(context.Context) inspect.Verdict) checkFunc {
	return func(ctx context.Context) []Result { return []Result{{ID: id, Title: title, Verdict: check(ctx)}} }
}

func (c checker) run(ctx context.Context) []Result {
	access := []Result{{ID: Access, Title: "the cluster answers, and Patchbay is installed", Verdict: c.Access()}}
	if c.Err != nil {
		return access
	}
	all := []checkFunc{
		c.checkInstallation,
		c.checkFederations,
		c.checkGateway,
		c.checkPeers,
		c.checkJoins,
		singleCheck(ClusterNames, "no other cluster has this one's name", c.checkNames),
		singleCheck(PodRanges, "no peer's Pod range overlaps this cluster's", c.checkPodRanges),
		singleCheck(CoreDNS, "DNS answers for clusterset.local", c.checkDNS),
		c.checkOutsideNames,
		singleCheck(Orphans, "nothing that Patchbay made is left over", c.checkOrphans),
	}
	return append(access, slices.Concat(inspect.Each(all, func(run checkFunc) []Result { return run(ctx) })...)...)
}

// unchecked is the verdict after a failed read. It is not a failure: the user may lack a permission while the
// installation is fine.
func unchecked(err error) inspect.Verdict { return inspect.Unknown("not checked: %v", err) }
