package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature"
	"patchbay.dev/patchbay/internal/feature/virtual/derive"
	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/kube/apply"
	"patchbay.dev/patchbay/internal/kube/report"
	"patchbay.dev/patchbay/internal/model"
)

// reconciler keeps a tenant running for each VirtualCluster, and its status true.
type reconciler struct {
	*host
	tenants      *tenants
	k3kDiscovery bool
}

func (r *reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	key := req.NamespacedName
	cluster, err := kube.Find[v1alpha1.VirtualCluster](ctx, r.Client, key)
	if err != nil {
		return reconcile.Result{}, err
	}
	held := cluster != nil && controllerutil.ContainsFinalizer(cluster, v1alpha1.Finalizer)
	switch {
	case cluster == nil, !held && cluster.DeletionTimestamp != nil:
		r.tenants.remove(key)
		return feature.Result(r.sweep(ctx, key))
	case !held:
		_, err := apply.Finalizer(ctx, r.Writer, cluster, true)
		return feature.Result(err)
	}

	job := assignment{cluster: cluster, secret: cluster.Spec.KubeconfigSecretRef, leaving: cluster.DeletionTimestamp != nil}
	job.k3k = r.k3kDiscovery && !job.leaving && k3kServedBy(cluster) != ""
	state := r.tenants.assign(key, job)
	if !job.leaving {
		return feature.Result(r.report(ctx, cluster, state))
	}
	if !state.left() {
		return feature.Result(errors.Join(r.report(ctx, cluster, state), apply.ErrStale))
	}
	_, err = apply.Finalizer(ctx, r.Writer, cluster, false)
	return feature.Result(err)
}

// sweep deletes all that was made on the host for a VirtualCluster.
func (h *host) sweep(ctx context.Context, key client.ObjectKey) error {
	owner := derive.HostOwner(key.Name)
	hostServices, err := kube.Owned[corev1.Service](ctx, h.Client, key.Namespace, owner)
	if err != nil {
		return err
	}
	hostSlices, err := kube.Owned[discoveryv1.EndpointSlice](ctx, h.Client, key.Namespace, owner)
	if err != nil {
		return err
	}
	return errors.Join(apply.Prune(ctx, h.Writer, owner, hostServices, nil), apply.Prune(ctx, h.Writer, owner, hostSlices, nil))
}

// report writes the status. While nothing is known yet, as after a restart, the last one stands.
func (r *reconciler) report(ctx context.Context, cluster *v1alpha1.VirtualCluster, state state) error {
	problems := slices.Concat(state.problems, state.onHost.problems, state.inTenant.problems)
	settled := state.connected && state.onHost.current && state.inTenant.current
	if !settled && len(state.problems)+len(state.onHost.problems) == 0 {
		if meta.FindStatusCondition(cluster.Status.Conditions, v1alpha1.ConditionReady) != nil {
			return nil
		}
		problems = []model.Problem{model.Waiting(v1alpha1.ReasonConnecting, "connecting to the tenant")}
	}
	hostServices, err := kube.Owned[corev1.Service](ctx, r.Client, cluster.Namespace, derive.HostOwner(cluster.Name))
	if err != nil {
		return err
	}
	hostServices = slices.DeleteFunc(hostServices, func(service *corev1.Service) bool { return service.DeletionTimestamp != nil })
	return apply.Status(ctx, r.Writer, cluster, func(next *v1alpha1.VirtualCluster) {
		status := &next.Status
		status.ObservedGeneration, status.ServicesToHost = cluster.Generation, int32(len(hostServices))
		report.Ready(&status.Conditions, cluster.Generation, "the tenant's Services and the host's are in step", problems...)
		if settled {
			status.ServicesFromHost = state.inTenant.copies
			report.While(&status.Conditions, cluster.Generation, v1alpha1.ConditionDegraded, degradations(state.onHost.notices))
		}
	})
}

// degradations are what a tenant asked for and was refused. They leave the
// VirtualCluster ready, or any tenant could fail its host's health checks.
func degradations(notices []derive.Notice) []model.Problem {
	var problems []model.Problem
	for _, notice := range notices {
		notice.Message = fmt.Sprintf("Service %s: %s", client.ObjectKeyFromObject(notice.Source), notice.Message)
		problems = append(problems, notice.Problem)
	}
	return problems
}
