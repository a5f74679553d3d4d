// Package controller keeps the Services of apps in step with their workloads.
package controller

import (
	"context"
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature"
	"patchbay.dev/patchbay/internal/feature/apps/derive"
	"patchbay.dev/patchbay/internal/kube/apply"
	"patchbay.dev/patchbay/internal/model/owned"
)

// Indexes of workloads.
const (
	byApp         = "patchbay.app"
	byServiceName = "patchbay.app-service"
)

// Register adds the feature's controller to the manager. Its key is a namespace and an app's name.
func Register(ctx context.Context, env feature.Env) error {
	mgr := env.Manager
	r := &reconciler{cache: mgr.GetClient(), live: mgr.GetAPIReader(), writer: apply.New(mgr.GetClient(), "apps"), events: env.Events}
	b := builder.ControllerManagedBy(mgr).Named("apps").WithOptions(feature.Options(4)).
		Watches(&corev1.Service{}, handler.EnqueueRequestsFromMapFunc(r.appsOfService))
	// A rollout writes a workload's status many times, and none of it matters here.
	changed := predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.LabelChangedPredicate{},
		predicate.AnnotationChangedPredicate{}, predicate.Funcs{UpdateFunc: recreated})
	for _, kind := range []client.Object{&appsv1.Deployment{}, &appsv1.StatefulSet{}, &appsv1.DaemonSet{}} {
		indexer := mgr.GetFieldIndexer()
		if err := errors.Join(indexer.IndexField(ctx, kind, byApp, appOf), indexer.IndexField(ctx, kind, byServiceName, serviceNamesOf)); err != nil {
			return err
		}
		b.Watches(kind, handler.EnqueueRequestsFromMapFunc(appOfWorkload), builder.WithPredicates(changed))
	}
	return b.Complete(env.Watches.Gate(r))
}

// recreated catches what a watch that was down reports as an update.
func recreated(e event.UpdateEvent) bool { return e.ObjectOld.GetUID() != e.ObjectNew.GetUID() }

func appOf(workload client.Object) []string { return []string{workload.GetLabels()[v1alpha1.LabelApp]} }

func serviceNamesOf(workload client.Object) []string {
	app := workload.GetLabels()[v1alpha1.LabelApp]
	return []string{app, derive.ServiceName(app, workload.GetLabels()[v1alpha1.LabelVersion])}
}

func appOfWorkload(_ context.Context, workload client.Object) []reconcile.Request {
	return []reconcile.Request{request(workload.GetNamespace(), workload.GetLabels()[v1alpha1.LabelApp])}
}

// appsOfService returns the app that has a Service, and those that want its
// name. The first is how Services are swept whose revisions went unseen.
func (r *reconciler) appsOfService(ctx context.Context, service client.Object) []reconcile.Request {
	var requests []reconcile.Request
	if owner, ok := owned.Of(service); ok && owner.Role == owned.App {
		requests = append(requests, request(service.GetNamespace(), owner.Name))
	}
	workloads, err := listWorkloads(ctx, r.cache, client.InNamespace(service.GetNamespace()),
		client.MatchingFields{byServiceName: service.GetName()}, client.UnsafeDisableDeepCopy)
	if err != nil {
		log.FromContext(ctx).Error(err, "could not find the apps that want a Service's name", "service", client.ObjectKeyFromObject(service))
	}
	for _, workload := range workloads {
		requests = append(requests, appOfWorkload(ctx, workload.Object)...)
	}
	return requests
}

func request(namespace, app string) reconcile.Request {
	return reconcile.Request{NamespacedName: client.ObjectKey{Namespace: namespace, Name: app}}
}
