// Package controller shares Services between clusters, as exports and as global
// Services. It writes this cluster's outboxes and heartbeats, reads its peers',
// and keeps the imports that follow from them.
package controller

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature"
	clusterset "patchbay.dev/patchbay/internal/feature/clusterset/derive"
	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/kube/queue"
	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/internal/model/owned"
)

const serviceWorkers = 16

// Register adds the feature's controllers to the manager.
func Register(ctx context.Context, env feature.Env) error {
	mgr := env.Manager
	families, err := kube.ServiceFamilies(ctx, mgr.GetAPIReader(), env.Client)
	if err != nil {
		return err
	}
	writer := env.Writer
	services := &serviceReconciler{
		cache: env.Client, server: mgr.GetAPIReader(), writer: writer, events: env.Events,
		cluster: env.Settings.ClusterName, families: families, ledger: newLedger(), statuses: newStatuses(writer),
	}
	services.peers = newPeers(env, &services.trigger)
	services.resolver = newResolver(env.Resolver.LookupNetIP, services.trigger.Add)
	federations := &federationReconciler{cache: env.Client, writer: writer}
	federations.heart = &heart{
		cache: env.Client, reader: mgr.GetAPIReader(), cluster: env.Settings.ClusterName, watching: env.Health.Synced,
		ledger: services.ledger, services: services, changed: federations.trigger.Add,
	}
	return errors.Join(
		services.register(env), services.peers.register(env), federations.register(env),
		(&peerReconciler{cache: env.Client, writer: writer, events: env.Events, peers: services.peers}).register(env),
		mgr.Add(federations.heart), mgr.Add(services.resolver), mgr.Add(services.statuses),
	)
}

func (r *serviceReconciler) register(env feature.Env) error {
	on := handler.EnqueueRequestsFromMapFunc
	return env.Controller("shared-service", serviceWorkers).
		Watches(&mcs.ServiceExport{}, &handler.EnqueueRequestForObject{}).
		Watches(&mcs.ServiceImport{}, &handler.EnqueueRequestForObject{}).
		Watches(&corev1.Service{}, on(r.ofService)).
		Watches(&discoveryv1.EndpointSlice{}, on(r.ofSlice)).
		Watches(&v1alpha1.PublishedService{}, on(ofOwner)).
		Watches(&v1alpha1.ReceivedService{}, on(ofOwner)).
		Watches(&v1alpha1.Federation{}, on(r.ofEverything), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&corev1.Namespace{}, on(r.ofNamespace)).
		Watches(&corev1.Node{}, on(r.ofNode), builder.WithPredicates(predicate.Funcs{UpdateFunc: nodeChanged})).
		WatchesRawSource(&r.trigger).
		Complete(env.Health.Gate(r))
}

// ofOwner goes by the annotation alone, so that a copy which lost its label is repaired.
func ofOwner(_ context.Context, object client.Object) []reconcile.Request {
	role, name, _ := strings.Cut(object.GetAnnotations()[v1alpha1.AnnotationOwner], "/")
	if key, ok := clusterset.KeyOf(object.GetNamespace(), owned.Owner{Role: owned.Role(role), Name: name}); ok {
		return queue.Requests(key)
	}
	return nil
}

func (r *serviceReconciler) ofService(ctx context.Context, service client.Object) []reconcile.Request {
	return append(ofOwner(ctx, service), queue.Requests(client.ObjectKeyFromObject(service))...)
}

// ofSlice drops the events of Services that are not shared, which in most clusters is nearly all.
func (r *serviceReconciler) ofSlice(ctx context.Context, slice client.Object) []reconcile.Request {
	if slice.GetLabels()[v1alpha1.LabelSourceCluster] != "" {
		return ofOwner(ctx, slice)
	}
	requests := ofOwner(ctx, slice)
	key := types.NamespacedName{Namespace: slice.GetNamespace(), Name: slice.GetLabels()[discoveryv1.LabelServiceName]}
	export, exportErr := kube.Find[mcs.ServiceExport](ctx, r.cache, key)
	service, serviceErr := kube.Find[corev1.Service](ctx, r.cache, key)
	if key.Name != "" && (exportErr != nil || serviceErr != nil || export != nil || clusterset.UsesGlobalMode(service)) {
		requests = append(requests, queue.Requests(key)...)
	}
	return requests
}

func (r *serviceReconciler) ofEverything(ctx context.Context, _ client.Object) []reconcile.Request {
	return r.requestsIn(ctx, "")
}

func (r *serviceReconciler) ofNamespace(ctx context.Context, namespace client.Object) []reconcile.Request {
	if strings.HasPrefix(namespace.GetName(), v1alpha1.OutboxPrefix) {
		return r.requestsIn(ctx, "")
	}
	return r.requestsIn(ctx, namespace.GetName())
}

func (r *serviceReconciler) requestsIn(ctx context.Context, namespace string) []reconcile.Request {
	// This fails only before the cache has started, when every object is still to be queued.
	keys, _ := r.sharedKeys(ctx, namespace)
	return queue.Requests(append(keys, r.peers.keys(namespace)...)...)
}

// sharedKeys lists what this cluster may publish from a namespace, or from all if that is empty.
func (r *serviceReconciler) sharedKeys(ctx context.Context, namespace string) ([]types.NamespacedName, error) {
	var exports mcs.ServiceExportList
	var services corev1.ServiceList
	err := errors.Join(
		r.cache.List(ctx, &exports, client.InNamespace(namespace), client.UnsafeDisableDeepCopy),
		r.cache.List(ctx, &services, client.InNamespace(namespace), client.UnsafeDisableDeepCopy),
	)
	var keys []types.NamespacedName
	for _, export := range model.Pointers(exports.Items) {
		keys = append(keys, client.ObjectKeyFromObject(export))
	}
	for _, service := range model.Pointers(services.Items) {
		if clusterset.UsesGlobalMode(service) {
			keys = append(keys, client.ObjectKeyFromObject(service))
		}
	}
	return keys, err
}

func (r *serviceReconciler) ofNode(context.Context, client.Object) []reconcile.Request {
	return queue.Requests(r.onNodes.keys()...)
}

func nodeChanged(e event.UpdateEvent) bool {
	before, _ := e.ObjectOld.(*corev1.Node)
	after, _ := e.ObjectNew.(*corev1.Node)
	return !slices.Equal(model.NodeAddresses(before), model.NodeAddresses(after)) || !maps.Equal(before.Labels, after.Labels)
}
