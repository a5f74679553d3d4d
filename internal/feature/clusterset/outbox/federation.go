package controller

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature"
	clusterset "patchbay.dev/patchbay/internal/feature/clusterset/derive"
	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/kube/apply"
	"patchbay.dev/patchbay/internal/kube/queue"
	"patchbay.dev/patchbay/internal/kube/report"
	"patchbay.dev/patchbay/internal/model"
)

// federationReconciler keeps each outbox's namespace, and the binding that lets
// the granted peers read it. So even a deleted outbox comes back whole.
type federationReconciler struct {
	cache   client.Client
	writer  *apply.Writer
	heart   *heart
	trigger queue.Trigger
}

func (r *federationReconciler) register(env feature.Env) error {
	on := handler.EnqueueRequestsFromMapFunc
	return env.Controller("federation", 2).
		For(&v1alpha1.Federation{}).
		Watches(&corev1.Namespace{}, on(func(_ context.Context, o client.Object) []reconcile.Request { return ofOutbox(o.GetName()) })).
		Watches(&rbacv1.RoleBinding{}, on(func(_ context.Context, o client.Object) []reconcile.Request { return ofOutbox(o.GetNamespace()) })).
		Watches(&corev1.ServiceAccount{}, on(func(_ context.Context, o client.Object) (requests []reconcile.Request) {
			for _, federation := range granted(o) {
				requests = append(requests, queue.Requests(types.NamespacedName{Name: federation})...)
			}
			return requests
		})).
		WatchesRawSource(&r.trigger).
		Complete(r)
}

func ofOutbox(namespace string) []reconcile.Request {
	if federation, ok := strings.CutPrefix(namespace, v1alpha1.OutboxPrefix); ok {
		return queue.Requests(types.NamespacedName{Name: federation})
	}
	return nil
}

// granted returns the federations whose outboxes a ServiceAccount may read.
func granted(account client.Object) []string {
	if account.GetLabels()[v1alpha1.LabelGrant] == "" {
		return nil
	}
	return model.List(account.GetAnnotations()[v1alpha1.AnnotationFederations])
}

func (r *federationReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	federation, err := kube.Find[v1alpha1.Federation](ctx, r.cache, request.NamespacedName)
	if err != nil {
		return reconcile.Result{}, err
	}
	err = r.keepOutbox(ctx, request.Name, federation != nil)
	if federation == nil {
		return feature.Result(err)
	}
	problems := append(clusterset.PolicyProblems(federation), report.Refused(err)...)
	state, known := r.heart.state(federation.Name)
	if !known {
		if len(problems) == 0 {
			return feature.Result(err) // the first heartbeat brings us back
		}
		state.drained = federation.Status.Drained
	}
	if state.stopped != "" {
		problems = append(problems, model.Waiting(v1alpha1.ReasonOutboxPending, "peers get no heartbeat: %s", state.stopped))
	}
	return feature.Result(errors.Join(err, apply.Status(ctx, r.writer, federation, func(next *v1alpha1.Federation) {
		next.Status.ObservedGeneration, next.Status.Outbox, next.Status.Drained = next.Generation, v1alpha1.OutboxNamespace(next.Name), state.drained
		report.Ready(&next.Status.Conditions, next.Generation, "the outbox is published", problems...)
	})))
}

func (r *federationReconciler) keepOutbox(ctx context.Context, federation string, member bool) error {
	owner, name := outboxOwner(federation), v1alpha1.OutboxNamespace(federation)
	namespace, err := kube.Find[corev1.Namespace](ctx, r.cache, client.ObjectKey{Name: name})
	// A namespace that someone made beforehand is used as it is.
	if err == nil && namespace == nil && member {
		namespace = &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
		owner.Mark(namespace)
		namespace, err = apply.Object(ctx, r.writer, namespace, func(_, _ *corev1.Namespace) {})
	}
	if err != nil || namespace == nil || namespace.DeletionTimestamp != nil {
		return err
	}
	binding := &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: v1alpha1.OutboxReaderRole},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: v1alpha1.OutboxReaderRole},
	}
	if !member && !owner.Owns(namespace) {
		// Only mend a binding that is there: this may never have been an outbox.
		if live, err := kube.Find[rbacv1.RoleBinding](ctx, r.cache, client.ObjectKeyFromObject(binding)); live == nil {
			return err
		}
	}
	var accounts corev1.ServiceAccountList
	if err := r.cache.List(ctx, &accounts, client.InNamespace(v1alpha1.SystemNamespace)); err != nil {
		return err
	}
	for _, account := range model.Pointers(accounts.Items) {
		if slices.Contains(granted(account), federation) {
			binding.Subjects = append(binding.Subjects, rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: account.Namespace, Name: account.Name})
		}
	}
	slices.SortFunc(binding.Subjects, func(a, b rbacv1.Subject) int { return cmp.Compare(a.Name, b.Name) })
	owner.Mark(binding)
	_, err = apply.Object(ctx, r.writer, binding, func(next, want *rbacv1.RoleBinding) { next.Subjects = want.Subjects })
	return err
}
