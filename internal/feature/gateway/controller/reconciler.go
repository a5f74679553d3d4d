package controller

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/gateway/derive"
	"patchbay.dev/patchbay/internal/feature/gateway/inputs"
	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/kube/apply"
	"patchbay.dev/patchbay/internal/kube/queue"
	"patchbay.dev/patchbay/internal/kube/report"
	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/internal/model/identity"
)

type reconciler struct {
	cache    client.Reader
	writer   *apply.Writer
	cluster  string
	settings model.GatewaySettings
	replicas *replicas
	trigger  queue.Trigger
}

func (r *reconciler) pass(ctx context.Context, _ client.ObjectKey) (outcome report.Outcome) {
	in, err := r.gather(ctx)
	if err != nil {
		return report.Outcome{Err: err}
	}
	signed := r.sign(ctx, in.Certificates)
	want := derive.DeriveState(in)
	object := &v1alpha1.GatewayState{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.GatewayName}}
	derive.Owner.Mark(object)
	object, writes := apply.Object(ctx, r.writer, object, func(_, _ *v1alpha1.GatewayState) {})
	outcome.Wrote(writes)
	if next := in.Certificates.NextRenewal; !next.IsZero() {
		outcome.LookAgain = max(time.Second, time.Until(next))
	}
	if object == nil {
		outcome.Wrote(signed)
		return outcome
	}
	outcome.Wrote(signed.For(object))
	outcome.SetStatus(report.NewStatus(object, func(next *v1alpha1.GatewayState) {
		conditions := next.Status.Conditions
		report.Ready(&conditions, next.Generation, "the gateway is running", want.Problems...)
		report.While(&conditions, next.Generation, v1alpha1.ConditionDegraded, slices.Concat(report.Refusals(signed), want.Degraded))
		next.Status = *want.DeepCopy()
		next.Status.Conditions = conditions
	}))
	return outcome
}

func (r *reconciler) gather(ctx context.Context) (derive.Inputs, error) {
	in := derive.Inputs{Cluster: r.cluster, Settings: r.settings}
	var secrets []*corev1.Secret
	var errs [6]error
	in.Have, errs[0] = kube.GatewayState(ctx, r.cache)
	in.Cards, errs[1] = inputs.Cards(ctx, r.cache, r.cluster)
	in.Replicas, errs[2] = inputs.Replicas(ctx, r.cache)
	in.Service, errs[3] = kube.Find[corev1.Service](ctx, r.cache, kube.InSystem(v1alpha1.GatewayName))
	secrets, errs[4] = kube.List[corev1.Secret](ctx, r.cache, client.InNamespace(v1alpha1.SystemNamespace))
	if in.Service != nil && in.Service.Spec.Type == corev1.ServiceTypeNodePort {
		in.Nodes, errs[5] = kube.List[corev1.Node](ctx, r.cache)
	}
	in.Certificates = derive.PlanCertificates(r.cluster, secrets, time.Now())
	in.Reports, in.Unheard = r.replicas.reports()
	return in, errors.Join(errs[:]...)
}

// sign makes what the plan asks for. A CA is only ever created, never replaced.
func (r *reconciler) sign(ctx context.Context, plan derive.Certificates) (writes apply.Writes) {
	if plan.MakeCA {
		authority, err := identity.NewAuthority(r.cluster, time.Now())
		if err != nil {
			return apply.NotAttempted(err)
		}
		secret, err := authority.Secret(derive.FirstCASecret)
		if err != nil {
			return apply.NotAttempted(err)
		}
		derive.Owner.Mark(secret)
		_, writes = apply.Object(ctx, r.writer, secret, func(_, _ *corev1.Secret) {})
	}
	for _, role := range plan.Renew {
		data, err := identity.Issue(identity.Name{Role: role, Cluster: r.cluster}, plan.Authorities, time.Now())
		if err != nil {
			return append(writes, apply.NotAttempted(err)...)
		}
		secret := &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha1.SystemNamespace, Name: role.SecretName()}, Type: corev1.SecretTypeTLS, Data: data,
		}
		derive.Owner.Mark(secret)
		_, written := apply.Object(ctx, r.writer, secret, func(next, want *corev1.Secret) { next.Data = want.Data })
		writes = append(writes, written...)
	}
	return writes
}

// removeState is the pass while the gateway is off. Without a GatewayState, no slice leads to its Pods. The CA stays, so
// that peers' cards work again when it is turned on.
func (r *reconciler) removeState(ctx context.Context, _ client.ObjectKey) report.Outcome {
	state, err := kube.GatewayState(ctx, r.cache)
	return report.Outcome{Err: err, Writes: apply.Delete(ctx, r.writer, derive.Owner, state)}
}
