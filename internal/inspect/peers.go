package inspect

import (
	"cmp"
	"context"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/kube/remote"
	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/internal/model/policy"
)

// ControllerDownAfter is how long a controller may go without renewing a Lease before it counts as down.
// A standby takes over sooner.
const ControllerDownAfter = 30 * time.Second

// Peer returns the Peer of that name, or nil.
func (s *Snapshot) Peer(name string) *v1alpha1.Peer {
	return Find[v1alpha1.Peer](s, client.ObjectKey{Name: name})
}

// Federation returns the Federation of that name, or nil.
func (s *Snapshot) Federation(name string) *v1alpha1.Federation {
	return Find[v1alpha1.Federation](s, client.ObjectKey{Name: name})
}

// SnapshotOf returns the snapshot of the cluster with a name, or nil.
func SnapshotOf(snapshots []*Snapshot, name string) *Snapshot {
	if i := slices.IndexFunc(snapshots, func(s *Snapshot) bool { return s != nil && s.Err == nil && s.Name == name }); i >= 0 {
		return snapshots[i]
	}
	return nil
}

// lastHeartbeat returns when a peer last renewed its heartbeat, or zero if that is not known. A Peer's status has the
// time only once the peer is silent; until then it must be read from the peer's own outbox.
func (s *Snapshot) lastHeartbeat(ctx context.Context, peer *v1alpha1.Peer, others []*Snapshot) (last time.Time) {
	if len(peer.Status.Federations) == 0 {
		return last
	}
	for _, status := range peer.Status.Federations {
		if status.State == v1alpha1.PeerSilent {
			if status.LastHeard != nil {
				last = s.LocalTime(status.LastHeard.Time)
			}
			return last
		}
	}
	federation := peer.Status.Federations[0].Name
	if other := SnapshotOf(others, peer.Name); other != nil && !other.Heartbeats[federation].IsZero() {
		return other.Heartbeats[federation]
	}
	if peer.ReadThroughGateway() {
		return last
	}
	// The column stays empty when this machine cannot read the peer; check says why.
	_ = s.WithRemoteCluster(ctx, remote.PeerSecret(peer), v1alpha1.KubeconfigKey, func(ctx context.Context, c *Cluster) error {
		heartbeat, err := c.ReadHeartbeat(ctx, federation)
		last = heartbeat.RenewedAt
		return client.IgnoreNotFound(err)
	})
	return last
}

// Controller says whether the controller is working, going by its heartbeats.
func (s *Snapshot) Controller() Verdict {
	var latest time.Time
	for _, at := range s.Heartbeats {
		if at.After(latest) {
			latest = at
		}
	}
	fix := "look at its Pods and their logs: " + s.Command("kubectl", "logs", "-n", v1alpha1.SystemNamespace, "deployment/patchbay")
	switch age := s.Taken.Sub(latest); {
	case s.Lacks(kube.Federations) || s.LacksOutboxes():
		return Unknown("you may not read the controller's heartbeat")
	case len(s.Federations) == 0:
		return Unknown("the cluster is in no federation, so the controller has no heartbeat")
	case latest.IsZero():
		return Fail(ReasonControllerDown, "the controller has never written a heartbeat").WithFix("%s", fix)
	case age > ControllerDownAfter:
		return Fail(ReasonControllerDown, "the controller's last heartbeat was at %s, so nothing is being kept up to date",
			latest.UTC().Format(time.RFC3339)).WithFix("%s", fix)
	}
	return OK("the controller is renewing its heartbeat")
}

// FederationVerdict is the health of this cluster's own membership.
func (s *Snapshot) FederationVerdict(federation *v1alpha1.Federation) Verdict {
	if problems := policy.Problems(federation); len(problems) > 0 {
		return ProblemVerdict(problems[0], s.Command("kubectl", "edit", "federation", federation.Name))
	}
	v := s.ReportedVerdict(federation.Generation, federation.Status.Conditions,
		s.Command("kubectl", "describe", "federation", federation.Name))
	if v.Health == HealthOK && policy.Drained(federation) {
		return Warn(ReasonDrained, "%s is drained: peers send it traffic only as a last resort", s.Name).
			WithFix("%s", s.Command("patchbay", "undrain"))
	}
	return v
}

// PeerVerdict is what the controller reports of a peer.
func (s *Snapshot) PeerVerdict(peer *v1alpha1.Peer, others []*Snapshot) Verdict {
	v := s.ReportedVerdict(peer.Generation, peer.Status.Conditions, "")
	switch {
	case v.Health == HealthOK && peer.Status.State == v1alpha1.PeerDrained:
		v = Warn(ReasonDrained, "%s is drained, so it gets traffic only as a last resort", peer.Name)
	case v.Health == HealthOK || v.Fix != "":
		return v
	}
	return v.WithFix("%s", s.PeerFix(v.Reason, peer, others))
}

// PeerFix says what to do about one of the reasons on a Peer.
func (s *Snapshot) PeerFix(reason string, peer *v1alpha1.Peer, others []*Snapshot) string {
	theirs := ContextOf(others, peer.Name)
	join := func(flags ...string) string { return s.Join(theirs, peer.Spec.Federations, flags...) }
	link, _ := s.GatewayState().Link(peer.Name, v1alpha1.LinkImport)
	ofGateway := reason == v1alpha1.ReasonGatewayOff || reason == link.Reason && (peer.ReadThroughGateway() || peer.Status.State != v1alpha1.PeerSilent)
	if ofGateway || peer.ReadThroughGateway() && (reason == v1alpha1.ReasonUnreachable || reason == v1alpha1.ReasonConnecting) {
		return s.LinkFix(reason, peer.Name, others)
	}
	switch reason {
	case v1alpha1.ReasonUnreachable, v1alpha1.ReasonConnecting:
		return "restore the way to " + peer.Name + "'s API server, or give another: " + join("--address", peer.Name+"=URL")
	case v1alpha1.ReasonUntrustedCertificate:
		return "give an address that the certificate names, or its authority with --ca-file: " + join("--address", peer.Name+"=URL")
	case v1alpha1.ReasonUnauthorized:
		return join("--rotate")
	case v1alpha1.ReasonWrongCluster:
		return "correct the address, or give each cluster a name of its own: " + join("--address", peer.Name+"=URL")
	case v1alpha1.ReasonNoHeartbeat, v1alpha1.ReasonPeerSilent, v1alpha1.ReasonServicesStuck:
		return "look at its controller: " + model.Shell("patchbay", "check", "--context", theirs)
	case ReasonDrained:
		return model.Shell("patchbay", "undrain", "--context", theirs)
	case v1alpha1.ReasonRejectedData:
		return "correct what " + peer.Name + " publishes, or the Peer's allowedCIDRs: " + s.Command("kubectl", "edit", "peer", peer.Name)
	}
	return join()
}

// ContextOf returns a cluster's context if the user gave it, and otherwise its name, as the best guess.
func ContextOf(snapshots []*Snapshot, name string) string {
	if s := SnapshotOf(snapshots, name); s != nil && s.Context != "" {
		return s.Context
	}
	return name
}

// Join is the command that joins this cluster to another context. A bare join keeps a pair's federations, so even the
// default one is named where there are others.
func (s *Snapshot) Join(other string, federations []string, flags ...string) string {
	words := []string{"patchbay", "join", cmp.Or(s.Context, s.Name), other}
	if len(s.Federations) > 1 || !slices.Equal(federations, []string{v1alpha1.DefaultFederation}) {
		for _, federation := range federations {
			words = append(words, "--federation", federation)
		}
	}
	return model.Shell(append(words, flags...)...)
}
