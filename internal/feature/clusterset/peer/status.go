package peer

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/kube/metrics"
	"patchbay.dev/patchbay/internal/kube/report"
	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/internal/model/policy"
)

// firstHeartbeatTimeout is how long after connecting a peer is given before it is said to have no heartbeat.
const firstHeartbeatTimeout = 5 * time.Second

// finding is what one subscription has found.
type finding struct {
	status  v1alpha1.PeerFederationStatus
	problem *model.Problem
	version string
	// undecided is true while it is too soon to say whether the peer is healthy.
	undecided bool
	// rejections are known only if loaded.
	loaded     bool
	rejections []string
}

// reportStatus says on a Peer what its subscriptions have found.
func (p *Peers) reportStatus(ctx context.Context, key client.ObjectKey) (outcome report.Outcome) {
	if err := p.AwaitRestore(ctx); err != nil {
		return report.Outcome{Err: err}
	}
	peer, err := kube.Find[v1alpha1.Peer](ctx, p.cache, key)
	if peer == nil {
		metrics.PeerRejected.Delete(prometheus.Labels{"peer": key.Name})
		metrics.Propagation.Delete(prometheus.Labels{"peer": key.Name})
		return report.Outcome{Err: err}
	}
	applied, ok := p.appliedTo(peer.Name)
	if !ok || applied.generation != peer.Generation {
		return outcome // configure queues another pass when it has caught up
	}
	var findings []finding
	for _, s := range p.subscriptionsTo(peer.Name) {
		federation, err := kube.Find[v1alpha1.Federation](ctx, p.cache, client.ObjectKey{Name: s.federation})
		if err != nil {
			return report.Outcome{Err: err}
		}
		if federation != nil && slices.Contains(peer.Spec.Federations, s.federation) {
			findings = append(findings, s.finding(federation, applied.secret != ""))
		}
	}

	want := p.wantedStatus(peer, applied, findings)
	status := report.NewStatus(peer, func(next *v1alpha1.Peer) { next.Status = *want.DeepCopy() })
	status.Transitions = transitions(peer, want)
	outcome.SetStatus(status)
	if slices.ContainsFunc(findings, func(f finding) bool { return f.undecided }) {
		outcome.LookAgain = time.Second
	}
	return outcome
}

func (s *subscription) finding(federation *v1alpha1.Federation, hasSecret bool) finding {
	settled := s.link.Settled()
	session, problem := s.link.State()
	s.mu.Lock()
	defer s.mu.Unlock()
	found := finding{
		status:  v1alpha1.PeerFederationStatus{Name: s.federation, State: s.state},
		version: s.version, loaded: session != nil && s.loaded,
		rejections: s.inbox.rejections(func(namespace string) bool { return policy.Selects(federation.Spec.ImportInto, namespace, nil) }),
	}
	if settled {
		found.problem = problem
	}
	silent := s.state == v1alpha1.PeerSilent
	justConnecting := session == nil || time.Since(s.attached) < firstHeartbeatTimeout
	found.undecided = hasSecret && found.problem == nil && (!settled || (!s.heard || silent) && justConnecting)
	if !silent {
		return found
	}
	since := "it has never been heard"
	if !s.lastHeard.IsZero() {
		found.status.LastHeard = new(metav1.NewTime(s.lastHeard.Truncate(time.Second)))
		since = "silent since " + s.lastHeard.UTC().Format(time.RFC3339)
	}
	cause := model.Waiting(v1alpha1.ReasonNoHeartbeat,
		"its API server answers, but there is no heartbeat in federation %s; check its controller and its Federation", s.federation)
	if found.problem != nil {
		cause = *found.problem
	}
	cause.Message += " (" + since + ")"
	found.problem = &cause
	return found
}

// wantedStatus leaves what is not yet known as it was, so that a restart rewrites nothing.
func (p *Peers) wantedStatus(peer *v1alpha1.Peer, applied configVersion, findings []finding) v1alpha1.PeerStatus {
	status := *peer.Status.DeepCopy()
	status.Federations, status.State = nil, ""
	problems, degraded := p.misconfigured(peer, applied, findings)
	var rejections []string
	undecided, loaded := false, true
	for _, found := range findings {
		status.Federations = append(status.Federations, found.status)
		status.State = worseState(status.State, found.status.State)
		status.Version = cmp.Or(found.version, status.Version)
		undecided, loaded = undecided || found.undecided, loaded && found.loaded
		rejections = append(rejections, found.rejections...)
		if found.problem != nil && applied.secret != "" && !slices.Contains(problems, *found.problem) {
			problems = append(problems, *found.problem)
		}
	}
	metrics.PeerRejected.WithLabelValues(peer.Name).Set(float64(len(rejections)))
	if len(rejections) > 0 {
		degraded = append([]model.Problem{model.Stalled(v1alpha1.ReasonRejectedData, "%d objects are refused in whole or in part: %s",
			len(rejections), strings.Join(rejections[:min(3, len(rejections))], "; "))}, degraded...)
	}
	if loaded {
		report.While(&status.Conditions, peer.Generation, v1alpha1.ConditionDegraded, degraded)
	}
	switch {
	case !undecided:
		status.ObservedGeneration, status.ObservedSecretVersion = peer.Generation, applied.secret
		report.Ready(&status.Conditions, peer.Generation, "heartbeats are arriving", problems...)
	case meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady) == nil:
		report.Ready(&status.Conditions, peer.Generation, "", model.Waiting(v1alpha1.ReasonConnecting, "waiting for the first heartbeat"))
	}
	return status
}

// misconfigured says what is wrong on this side: what stops the Peer, and what only limits it.
func (p *Peers) misconfigured(peer *v1alpha1.Peer, applied configVersion, findings []finding) (problems, degraded []model.Problem) {
	if peer.Name == p.cluster {
		return []model.Problem{model.Stalled(v1alpha1.ReasonWrongCluster,
			"%s is this cluster's own name; every cluster needs a name of its own", peer.Name)}, nil
	}
	if applied.secret == "" {
		problems = append(problems, model.Stalled(v1alpha1.ReasonSecretMissing,
			"Secret %s/%s is missing or has no key %q; run 'patchbay join', or apply the credential that 'patchbay invite' prints in %s",
			v1alpha1.SystemNamespace, peer.Spec.SecretRef.Name, v1alpha1.KubeconfigKey, peer.Name))
	}
	for _, name := range peer.Spec.Federations {
		if !slices.ContainsFunc(findings, func(f finding) bool { return f.status.Name == name }) {
			degraded = append(degraded, model.Stalled(v1alpha1.ReasonNotAMember,
				"this cluster has no Federation %s; create it, or take it off the Peer", name))
		}
	}
	if len(findings) == 0 {
		return append(problems, degraded...), nil
	}
	return problems, degraded
}

func worseState(a, b v1alpha1.PeerState) v1alpha1.PeerState {
	order := []v1alpha1.PeerState{"", v1alpha1.PeerLive, v1alpha1.PeerDrained, v1alpha1.PeerSilent}
	return order[max(slices.Index(order, a), slices.Index(order, b))]
}
