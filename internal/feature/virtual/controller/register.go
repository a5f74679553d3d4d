// Package controller connects tenant clusters' Services to their host.
//
// The reconcilers here never talk to a tenant. They hand each one to a pair of
// loops of its own, one that writes only to the host and one that writes only to
// the tenant, and report what those found. So no tenant can delay another, nor
// keep a dead Pod's address on the host by being slow.
package controller

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/runtime"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature"
	"patchbay.dev/patchbay/internal/feature/virtual/derive"
	"patchbay.dev/patchbay/internal/kube/apply"
	"patchbay.dev/patchbay/internal/kube/remote"
	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/internal/model/owned"
)

const (
	featureName = "virtual"
	workers     = 4
	bySource    = "patchbay.fromHost"
)

// host is what every tenant shares.
type host struct {
	client  client.Client
	writer  *apply.Writer
	remotes *remote.Pool
	watches *feature.Watches
	// core watches the few Secrets and Pods that are needed, which the manager's cache must not hold.
	core rest.Interface
}

// Register adds the feature's controllers to the manager.
func Register(ctx context.Context, env feature.Env) error {
	mgr := env.Manager
	config := rest.CopyConfig(mgr.GetConfig())
	config.ContentType = runtime.ContentTypeProtobuf
	core, err := corev1client.NewForConfigAndClient(config, mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	h := &host{client: mgr.GetClient(), writer: apply.New(mgr.GetClient(), featureName), remotes: env.Remotes, watches: env.Watches, core: core.RESTClient()}
	if err := mgr.GetFieldIndexer().IndexField(ctx, &v1alpha1.VirtualCluster{}, bySource, sources); err != nil {
		return err
	}

	r := &reconciler{host: h, tenants: newTenants(ctx, h), k3kDiscovery: env.Settings.VirtualClusters.K3kDiscovery}
	err = errors.Join(mgr.Add(r.tenants), builder.ControllerManagedBy(mgr).Named("virtualcluster").
		For(&v1alpha1.VirtualCluster{}).
		Watches(&corev1.Service{}, handler.EnqueueRequestsFromMapFunc(h.affected)).
		Watches(&discoveryv1.EndpointSlice{}, handler.EnqueueRequestsFromMapFunc(h.affected)).
		WatchesRawSource(&r.tenants.changes).
		WithOptions(feature.Options(workers)).
		Complete(env.Watches.Gate(r)))
	if err != nil || !r.k3kDiscovery {
		return err
	}

	d := &discoverer{host: h, tenants: newTenants(ctx, h), events: env.Events}
	return errors.Join(mgr.Add(d.tenants), builder.ControllerManagedBy(mgr).Named("k3k").
		Watches(&corev1.Service{}, handler.EnqueueRequestsFromMapFunc(k3kClusterOf)).
		Watches(&v1alpha1.VirtualCluster{}, handler.EnqueueRequestsFromMapFunc(k3kClusterOf)).
		WatchesRawSource(&d.tenants.changes).
		WithOptions(feature.Options(workers)).
		Complete(d))
}

func sources(object client.Object) []string {
	var keys []string
	if cluster, ok := object.(*v1alpha1.VirtualCluster); ok {
		for _, entry := range cluster.Spec.FromHost {
			keys = append(keys, derive.Source(cluster.Namespace, entry).String())
		}
	}
	return keys
}

// affected returns the VirtualClusters that a host Service or slice matters to.
func (h *host) affected(ctx context.Context, object client.Object) []reconcile.Request {
	var requests []reconcile.Request
	if owner, _ := owned.Of(object); owner.Role == owned.Host {
		requests = append(requests, request(object.GetNamespace(), owner.Name))
	}
	add := func(option client.ListOption) {
		clusters, err := h.clusters(ctx, option)
		if err != nil {
			log.FromContext(ctx).Error(err, "could not list VirtualClusters")
		}
		for _, cluster := range clusters {
			requests = append(requests, request(cluster.Namespace, cluster.Name))
		}
	}
	key := client.ObjectKeyFromObject(object)
	if service, ok := object.(*corev1.Service); !ok {
		key.Name = object.GetLabels()[discoveryv1.LabelServiceName]
	} else if derive.K3kCluster(service) != "" {
		add(client.InNamespace(key.Namespace))
	}
	add(client.MatchingFields{bySource: key.String()})
	return requests
}

func (h *host) clusters(ctx context.Context, option client.ListOption) ([]*v1alpha1.VirtualCluster, error) {
	var list v1alpha1.VirtualClusterList
	err := h.client.List(ctx, &list, option, client.UnsafeDisableDeepCopy)
	return model.Pointers(list.Items), err
}

// services returns a cache's Services in a namespace, or in all if that is empty. They must not be changed.
func services(ctx context.Context, cache client.Reader, namespace string) ([]*corev1.Service, error) {
	var list corev1.ServiceList
	err := cache.List(ctx, &list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy)
	return model.Pointers(list.Items), err
}

func request(namespace, name string) reconcile.Request {
	return reconcile.Request{NamespacedName: client.ObjectKey{Namespace: namespace, Name: name}}
}
