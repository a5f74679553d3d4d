package controller

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature"
	clusterset "patchbay.dev/patchbay/internal/feature/clusterset/derive"
	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/kube/apply"
	"patchbay.dev/patchbay/internal/kube/metrics"
	"patchbay.dev/patchbay/internal/kube/report"
	"patchbay.dev/patchbay/internal/model"
)

// firstHeartbeat is how long after connecting a peer is given before it is said to have no heartbeat.
const firstHeartbeat = 5 * time.Second

// peerReconciler says on each Peer what its feeds have found.
type peerReconciler struct {
	cache  client.Client
	writer *apply.Writer
	events *report.Events
	peers  *peers
}

// finding is what one feed has found.
type finding struct {
	status  v1alpha1.PeerFederationStatus
	problem *model.Problem
	version string
	// undecided is true while it is too soon to say whether the peer is well.
	undecided bool
	// rejections are known only if loaded.
	loaded     bool
	rejections []string
}

func (r *peerReconciler) register(env feature.Env) error {
	return env.Controller("peer", 4).
		For(&v1alpha1.Peer{}).WatchesRawSource(&r.peers.statuses).Complete(r)
}

func (r *peerReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	if err := r.peers.awaitRecall(ctx); err != nil {
		return reconcile.Result{}, err
	}
	peer, err := kube.Find[v1alpha1.Peer](ctx, r.cache, request.NamespacedName)
	if peer == nil {
		metrics.PeerRejected.Delete(prometheus.Labels{"peer": request.Name})
		metrics.Propagation.Delete(prometheus.Labels{"peer": request.Name})
		return reconcile.Result{}, err
	}
	applied, ok := r.peers.appliedTo(peer.Name)
	if !ok || applied.generation != peer.Generation {
		return reconcile.Result{}, nil // the feeds queue us once they follow it
	}
	var findings []finding
	for _, f := range r.peers.of(peer.Name) {
		federation, err := kube.Find[v1alpha1.Federation](ctx, r.cache, client.ObjectKey{Name: f.federation})
		if err != nil {
			return reconcile.Result{}, err
		}
		if federation != nil && slices.Contains(peer.Spec.Federations, f.federation) {
			findings = append(findings, f.find(federation, applied.secret != ""))
		}
	}

	status := r.status(peer, applied, findings)
	if err := apply.Status(ctx, r.writer, peer, func(next *v1alpha1.Peer) { next.Status = status }); err != nil {
		return feature.Result(err)
	}
	r.announce(ctx, peer, status)
	if slices.ContainsFunc(findings, func(f finding) bool { return f.undecided }) {
		return reconcile.Result{RequeueAfter: time.Second}, nil
	}
	return reconcile.Result{}, nil
}

func (f *feed) find(federation *v1alpha1.Federation, hasSecret bool) finding {
	settled := f.link.Settled()
	session, problem := f.link.State()
	f.mu.Lock()
	defer f.mu.Unlock()
	found := finding{
		status:  v1alpha1.PeerFederationStatus{Name: f.federation, State: f.state},
		version: f.version, loaded: session != nil && f.loaded,
		rejections: f.inbox.rejections(func(namespace string) bool { return clusterset.Selects(federation.Spec.ImportInto, namespace, nil) }),
	}
	if settled {
		found.problem = problem
	}
	silent := f.state == v1alpha1.PeerSilent
	found.undecided = hasSecret && found.problem == nil && (!settled || (!f.heard || silent) && (session == nil || time.Since(f.attached) < firstHeartbeat))
	if !silent {
		return found
	}
	since := "it has never been heard"
	if !f.lastHeard.IsZero() {
		found.status.LastHeard = new(metav1.NewTime(f.lastHeard.Truncate(time.Second)))
		since = "silent since " + f.lastHeard.UTC().Format(time.RFC3339)
	}
	cause := model.Waiting(v1alpha1.ReasonNoHeartbeat,
		"its API server answers, but there is no heartbeat in federation %s; check its controller and its Federation", f.federation)
	if found.problem != nil {
		cause = *found.problem
	}
	cause.Message += " (" + since + ")"
	found.problem = &cause
	return found
}

// status leaves what is not yet known as it was, so that a restart rewrites nothing.
func (r *peerReconciler) status(peer *v1alpha1.Peer, applied configVersion, findings []finding) v1alpha1.PeerStatus {
	status := *peer.Status.DeepCopy()
	status.Federations, status.State = nil, ""
	problems, degraded := r.misconfigured(peer, applied, findings)
	var rejections []string
	undecided, loaded := false, true
	for _, found := range findings {
		status.Federations = append(status.Federations, found.status)
		status.State = worse(status.State, found.status.State)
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
func (r *peerReconciler) misconfigured(peer *v1alpha1.Peer, applied configVersion, findings []finding) (problems, degraded []model.Problem) {
	if peer.Name == r.peers.cluster {
		return []model.Problem{model.Stalled(v1alpha1.ReasonWrongCluster, "%s is this cluster's own name; every cluster needs a name of its own", peer.Name)}, nil
	}
	if applied.secret == "" {
		problems = append(problems, model.Stalled(v1alpha1.ReasonSecretMissing,
			"Secret %s/%s is missing or has no key %q; run 'patchbay join', or apply the credential that 'patchbay invite' prints in %s",
			v1alpha1.SystemNamespace, peer.Spec.SecretRef.Name, v1alpha1.KubeconfigKey, peer.Name))
	}
	for _, name := range peer.Spec.Federations {
		if !slices.ContainsFunc(findings, func(f finding) bool { return f.status.Name == name }) {
			degraded = append(degraded, model.Stalled(v1alpha1.ReasonNotAMember, "this cluster has no Federation %s; create it, or take it off the Peer", name))
		}
	}
	if len(findings) == 0 {
		return append(problems, degraded...), nil
	}
	return problems, degraded
}

func worse(a, b v1alpha1.PeerState) v1alpha1.PeerState {
	order := []v1alpha1.PeerState{"", v1alpha1.PeerLive, v1alpha1.PeerDrained, v1alpha1.PeerSilent}
	return order[max(slices.Index(order, a), slices.Index(order, b))]
}

// announce logs and records a Peer's transitions.
func (r *peerReconciler) announce(ctx context.Context, peer *v1alpha1.Peer, now v1alpha1.PeerStatus) {
	for _, conditionType := range []string{v1alpha1.ConditionReady, v1alpha1.ConditionDegraded} {
		before, after := meta.FindStatusCondition(peer.Status.Conditions, conditionType), meta.FindStatusCondition(now.Conditions, conditionType)
		if after == nil || before != nil && before.Reason == after.Reason || after.Reason == v1alpha1.ReasonConnecting {
			continue
		}
		log.FromContext(ctx).Info("peer condition", "type", conditionType, "reason", after.Reason, "message", after.Message)
		if after.Reason != v1alpha1.ReasonReady {
			r.events.Warn(ctx, peer, model.Problem{Reason: after.Reason, Message: after.Message})
		}
	}
	for _, status := range now.Federations {
		before, known := peer.StatusIn(status.Name)
		if before.State == status.State || !known && status.State == v1alpha1.PeerSilent {
			continue
		}
		log.FromContext(ctx).Info("peer state", "federation", status.Name, "state", status.State)
		since := time.Now()
		if status.LastHeard != nil {
			since = status.LastHeard.Time
		}
		message := fmt.Sprintf("%s in federation %s since %s", strings.ToLower(string(status.State)), status.Name, since.UTC().Format(time.RFC3339))
		switch status.State {
		case v1alpha1.PeerSilent:
			r.events.Warn(ctx, peer, model.Waiting(v1alpha1.ReasonPeerSilent, "%s; its endpoints are withheld where others remain", message))
		case v1alpha1.PeerDrained:
			r.events.Note(ctx, peer, v1alpha1.ReasonPeerDrained, message)
		case v1alpha1.PeerLive:
			r.events.Note(ctx, peer, v1alpha1.ReasonPeerLive, message)
		}
	}
}
