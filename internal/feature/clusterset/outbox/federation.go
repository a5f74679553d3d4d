package outbox

import (
	"cmp"
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature"
	"patchbay.dev/patchbay/internal/feature/clusterset/wire"
	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/kube/apply"
	"patchbay.dev/patchbay/internal/kube/queue"
	"patchbay.dev/patchbay/internal/kube/report"
	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/internal/model/policy"
)

// federationReconciler keeps each outbox's namespace, and the binding that lets the
// granted peers read it, so that even a deleted outbox comes back. It reports on the Federation.
type federationReconciler struct {
	cache      client.Reader
	writer     *apply.Writer
	heartbeats *heartbeatWriter
	imports    *ImportProblems
	trigger    queue.Trigger
}

// register adds no gate, since the status must be able to say that the watches are down.
func (r *federationReconciler) register(env feature.Env) error {
	return env.Controller("federation", 2).
		For(&v1alpha1.Federation{}).
		Watches(&corev1.Namespace{}, queue.EnqueueKeys(federationOfOutbox)).
		Watches(&rbacv1.RoleBinding{}, queue.EnqueueKeys(federationOfOutbox)).
		Watches(&corev1.ServiceAccount{}, queue.EnqueueKeys(grantedFederations)).
		WatchesRawSource(&r.trigger).
		Complete(env.Reporter.Reconciler(r.pass))
}

// federationOfOutbox takes a namespace, or an object in one.
func federationOfOutbox(_ context.Context, object client.Object) []client.ObjectKey {
	if federation, ok := wire.FederationOf(cmp.Or(object.GetNamespace(), object.GetName())); ok {
		return []client.ObjectKey{{Name: federation}}
	}
	return nil
}

// grantedFederations returns those whose outboxes a ServiceAccount may read.
func grantedFederations(_ context.Context, account client.Object) (keys []client.ObjectKey) {
	if account.GetLabels()[v1alpha1.LabelGrant] == "" {
		return nil
	}
	for _, federation := range model.SplitList(account.GetAnnotations()[v1alpha1.AnnotationFederations]) {
		keys = append(keys, client.ObjectKey{Name: federation})
	}
	return keys
}

func (r *federationReconciler) pass(ctx context.Context, key client.ObjectKey) report.Outcome {
	federation, err := kube.Find[v1alpha1.Federation](ctx, r.cache, key)
	if err != nil {
		return report.Outcome{Err: err}
	}
	outcome := report.Outcome{Writes: r.writeOutbox(ctx, key.Name, federation != nil)}
	if federation == nil {
		return outcome
	}
	outcome.Writes = outcome.Writes.For(federation)
	problems := append(policy.Problems(federation), report.Refusals(outcome.Writes)...)
	state, known := r.heartbeats.state(federation.Name)
	if !known {
		if len(problems) == 0 {
			return outcome // the first heartbeat queues another pass
		}
		state.drained = federation.Status.Drained
	}
	if state.stopped != "" {
		problems = append(problems, model.Waiting(v1alpha1.ReasonOutboxPending, "peers get no heartbeat: %s", state.stopped))
	}
	degraded := slices.Concat(r.imports.of(federation.Name), report.Overrides(outcome.Writes))
	if len(state.stuck) > 0 {
		degraded = slices.Insert(degraded, 0, model.Waiting(v1alpha1.ReasonServicesStuck,
			"the outbox cannot be written for %s, so peers use those only as a last resort; 'patchbay explain' says why", state.stuck.Summary()))
	}
	outcome.SetStatus(report.NewStatus(federation, func(next *v1alpha1.Federation) {
		status := &next.Status
		status.ObservedGeneration, status.Outbox, status.Drained = next.Generation, v1alpha1.OutboxNamespace(next.Name), state.drained
		report.Ready(&status.Conditions, next.Generation, "the outbox is published", problems...)
		report.While(&status.Conditions, next.Generation, v1alpha1.ConditionDegraded, degraded)
	}))
	return outcome
}

func (r *federationReconciler) writeOutbox(ctx context.Context, federation string, member bool) (writes apply.Writes) {
	owner, name := wire.OutboxOwner(federation), v1alpha1.OutboxNamespace(federation)
	namespace, err := kube.Find[corev1.Namespace](ctx, r.cache, client.ObjectKey{Name: name})
	if err != nil {
		return apply.NotAttempted(err)
	}
	// A namespace that someone made beforehand is used as it is.
	if namespace == nil && member {
		namespace = &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
		owner.Mark(namespace)
		namespace, writes = apply.Object(ctx, r.writer, namespace, func(_, _ *corev1.Namespace) {})
	}
	if namespace == nil || namespace.DeletionTimestamp != nil {
		return writes
	}
	// Any other namespace may never have been an outbox, so it gets no binding that it does not have already.
	return append(writes, r.writeBinding(ctx, federation, member || owner.Owns(namespace))...)
}

func (r *federationReconciler) writeBinding(ctx context.Context, federation string, mayCreate bool) apply.Writes {
	binding := &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha1.OutboxNamespace(federation), Name: v1alpha1.OutboxReaderRole},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: v1alpha1.OutboxReaderRole},
	}
	existing, bindingErr := kube.Find[rbacv1.RoleBinding](ctx, r.cache, client.ObjectKeyFromObject(binding))
	accounts, accountsErr := kube.List[corev1.ServiceAccount](ctx, r.cache, client.InNamespace(v1alpha1.SystemNamespace))
	if err := errors.Join(bindingErr, accountsErr); err != nil {
		return apply.NotAttempted(err)
	}
	if existing == nil && !mayCreate {
		return nil
	}
	for _, account := range accounts {
		// The gateway answers for a grant by card, so its account needs no right.
		_, byCard := account.Annotations[v1alpha1.AnnotationCardCA]
		if !byCard && slices.Contains(grantedFederations(ctx, account), client.ObjectKey{Name: federation}) {
			subject := rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: account.Namespace, Name: account.Name}
			binding.Subjects = append(binding.Subjects, subject)
		}
	}
	slices.SortFunc(binding.Subjects, func(a, b rbacv1.Subject) int { return cmp.Compare(a.Name, b.Name) })
	wire.OutboxOwner(federation).Mark(binding)
	_, writes := apply.Object(ctx, r.writer, binding, func(next, want *rbacv1.RoleBinding) { next.Subjects = want.Subjects })
	return writes
}
