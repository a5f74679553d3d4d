package inspect

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/duration"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/kube/remote"
	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/internal/model/policy"
)

const (
	// QuietAfter is when a controller that renews nothing counts as down. A standby takes over sooner.
	QuietAfter = 30 * time.Second
	// remember is how long a connection made from a Secret, or a failure of it, is kept.
	remember = 30 * time.Second
)

// remoteCluster is a peer or a tenant, reached with the credential that the controller uses.
type remoteCluster struct {
	mu      sync.Mutex
	made    time.Time
	cluster *Cluster
	err     error
}

// through calls read with the cluster whose kubeconfig is in a Secret.
func (c *Cluster) through(ctx context.Context, secret client.ObjectKey, key string, read func(context.Context, *Cluster) error) error {
	stored, _ := c.remotes.LoadOrStore(secret.String()+"/"+key, &remoteCluster{})
	r := stored.(*remoteCluster)
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.made) > remember {
		r.cluster, r.err = c.Open(ctx, secret, key)
		r.made = time.Now()
	}
	if r.err == nil {
		ctx, cancel := context.WithTimeout(ctx, remoteTimeout)
		defer cancel()
		r.err = read(ctx, r.cluster)
	}
	return r.err
}

// Open connects to the cluster whose kubeconfig is in a Secret, by the
// controller's rules. What is wrong with the Secret is a remote.Fault.
func (c *Cluster) Open(ctx context.Context, name client.ObjectKey, key string) (*Cluster, error) {
	ctx, cancel := context.WithTimeout(ctx, contactTimeout)
	defer cancel()
	var secret corev1.Secret
	if err := c.Get(ctx, name, &secret); apierrors.IsNotFound(err) || err == nil && len(secret.Data[key]) == 0 {
		return nil, remote.Fault{Problem: model.Stalled(v1alpha1.ReasonSecretMissing, "there is no Secret %s with the key %q", name, key)}
	} else if err != nil {
		return nil, err
	}
	config, err := remote.ParseKubeconfig(secret.Data[key])
	if err != nil {
		return nil, remote.Fault{Problem: model.Stalled(v1alpha1.ReasonInvalidKubeconfig, "Secret %s: %v", name, err)}
	}
	return Connect("", config)
}

// PeerSecret is the key of a Peer's Secret.
func PeerSecret(peer *v1alpha1.Peer) client.ObjectKey {
	return client.ObjectKey{Namespace: v1alpha1.SystemNamespace, Name: peer.Spec.SecretRef.Name}
}

// Probe reads a cluster's heartbeat in one federation.
func (c *Cluster) Probe(ctx context.Context, federation string) (Heartbeat, error) {
	ctx, cancel := context.WithTimeout(ctx, contactTimeout)
	defer cancel()
	return c.heartbeat(ctx, federation)
}

// Named returns the snapshot of the cluster with a name, or nil.
func Named(snapshots []*Snapshot, name string) *Snapshot {
	if i := slices.IndexFunc(snapshots, func(s *Snapshot) bool { return s != nil && s.Err == nil && s.Name == name }); i >= 0 {
		return snapshots[i]
	}
	return nil
}

// lastHeartbeat is zero if it cannot be had. A Peer's status holds it only once
// the peer is silent; until then it is in the peer's own outbox.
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
	if other := Named(others, peer.Name); other != nil && !other.Heartbeats[federation].IsZero() {
		return other.Heartbeats[federation]
	}
	// The column stays empty when this machine cannot read the peer; check says why.
	_ = s.through(ctx, PeerSecret(peer), v1alpha1.KubeconfigKey, func(ctx context.Context, c *Cluster) error {
		beat, err := c.heartbeat(ctx, federation)
		last = beat.At
		return client.IgnoreNotFound(err)
	})
	return last
}

// Controller says whether the controller is at work, going by its heartbeats.
func (s *Snapshot) Controller() Verdict {
	var latest time.Time
	for _, at := range s.Heartbeats {
		if at.After(latest) {
			latest = at
		}
	}
	fix := "look at its Pods and their logs: " + s.Command("kubectl", "logs", "-n", v1alpha1.SystemNamespace, "deployment/patchbay")
	switch age := s.Taken.Sub(latest); {
	case s.lacks(kindFederations, kindOutboxes):
		return Unknown("you may not read the controller's heartbeat")
	case len(s.Federations) == 0:
		return Unknown("the cluster is in no federation, so the controller has no heartbeat")
	case latest.IsZero():
		return Fail(ReasonControllerDown, "the controller has never written a heartbeat").WithFix("%s", fix)
	case age > QuietAfter:
		return Fail(ReasonControllerDown, "the controller's last heartbeat was at %s, so nothing is being kept up to date",
			latest.UTC().Format(time.RFC3339)).WithFix("%s", fix)
	}
	return OK("the controller is renewing its heartbeat")
}

// Age is how long ago something was, as kubectl writes it.
func Age(now, then time.Time) string { return duration.HumanDuration(max(0, now.Sub(then))) }

// FederationVerdict says how this cluster's own membership stands.
func (s *Snapshot) FederationVerdict(federation *v1alpha1.Federation) Verdict {
	if problems := policy.Problems(federation); len(problems) > 0 {
		return failure(problems[0], s.Command("kubectl", "edit", "federation", federation.Name))
	}
	v := s.reported(federation.Generation, federation.Status.Conditions, s.Command("kubectl", "describe", "federation", federation.Name))
	if v.Health == HealthOK && policy.Drained(federation) {
		return Warn(ReasonDrained, "%s is drained: peers send it traffic only as a last resort", s.Name).WithFix("%s", s.Command("patchbay", "undrain"))
	}
	return v
}

// PeerVerdict is the controller's word on a peer.
func (s *Snapshot) PeerVerdict(peer *v1alpha1.Peer, others []*Snapshot) Verdict {
	v := s.reported(peer.Generation, peer.Status.Conditions, "")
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
	switch reason {
	case v1alpha1.ReasonUnreachable, v1alpha1.ReasonConnecting:
		return "restore the way to " + peer.Name + "'s API server, or give another: " + join("--address", peer.Name+"=URL")
	case v1alpha1.ReasonUntrustedCertificate:
		return "give an address that the certificate names, or its authority with --ca-file: " + join("--address", peer.Name+"=URL")
	case v1alpha1.ReasonUnauthorized:
		return join("--rotate")
	case v1alpha1.ReasonWrongCluster:
		return "correct the address, or give each cluster a name of its own: " + join("--address", peer.Name+"=URL")
	case v1alpha1.ReasonNoHeartbeat, v1alpha1.ReasonPeerSilent:
		return "look at its controller: " + Shell("patchbay", "check", "--context", theirs)
	case ReasonDrained:
		return Shell("patchbay", "undrain", "--context", theirs)
	case v1alpha1.ReasonRejectedData:
		return "correct what " + peer.Name + " publishes, or the Peer's allowedCIDRs: " + s.Command("kubectl", "edit", "peer", peer.Name)
	}
	return join()
}

// ContextOf is a cluster's context if that was given, and else its name, which is the likeliest.
func ContextOf(snapshots []*Snapshot, name string) string {
	if s := Named(snapshots, name); s != nil && s.Context != "" {
		return s.Context
	}
	return name
}

// Join is the command that joins this cluster to another context.
func (s *Snapshot) Join(other string, federations []string, flags ...string) string {
	words := []string{"patchbay", "join", cmp.Or(s.Context, s.Name), other}
	if !slices.Equal(federations, []string{v1alpha1.DefaultFederation}) {
		for _, federation := range federations {
			words = append(words, "--federation", federation)
		}
	}
	return Shell(append(words, flags...)...)
}
