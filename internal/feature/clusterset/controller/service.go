package controller

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature"
	clusterset "patchbay.dev/patchbay/internal/feature/clusterset/derive"
	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/kube/apply"
	"patchbay.dev/patchbay/internal/kube/queue"
	"patchbay.dev/patchbay/internal/kube/report"
	"patchbay.dev/patchbay/internal/model"
)

// serviceReconciler keeps everything that follows from one namespace and name.
type serviceReconciler struct {
	cache    client.Client
	server   client.Reader
	writer   *apply.Writer
	events   *report.Events
	cluster  string
	families []corev1.IPFamily

	peers    *peers
	ledger   *ledger
	resolver *resolver
	statuses *statuses
	trigger  queue.Trigger
	tally    tally
	// onNodes has the Services that publish node addresses.
	onNodes keyTimes
	// reclaiming has the imports whose virtual IP could not be had back, and since when.
	reclaiming keyTimes
}

// gathered adds what only the writes need to a derivation's inputs.
type gathered struct {
	clusterset.Inputs
	definitions []*v1alpha1.PublishedService
	records     []*v1alpha1.ReceivedService
}

func (r *serviceReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	if err := r.peers.awaitRecall(ctx); err != nil {
		return reconcile.Result{}, err
	}
	arrivals := r.peers.takeArrivals(request.NamespacedName)
	seen, err := r.gather(ctx, request.NamespacedName)
	if err != nil {
		return reconcile.Result{}, err
	}
	want := clusterset.Derive(seen.Inputs)

	publishErr := r.publish(ctx, seen, want)
	// A record goes before what it explains and comes after, so that a crash in between revives nothing.
	forgetErr := apply.Prune(ctx, r.writer, clusterset.ReceivedOwner(request.Name), seen.records, want.Records)
	importErr := r.writeImport(ctx, seen, want.Import)
	attachErr := r.writeAttached(ctx, seen, want.Attached)
	if importErr == nil && attachErr == nil {
		observePropagation(arrivals)
	}
	err = errors.Join(publishErr, forgetErr, importErr, attachErr, r.remember(ctx, want), r.createNamespace(ctx, request.Namespace, want))

	r.tally.set(request.NamespacedName, r.cluster, want)
	r.reportGlobal(ctx, seen, want, errors.Join(publishErr, attachErr))
	r.reportExport(ctx, seen, want, publishErr)
	result, err := feature.Result(err)
	if err == nil && result.IsZero() && len(want.Import.Blocked) > 0 {
		// Nothing tells us when someone else's Service gives up a generated name.
		result.RequeueAfter = 30 * time.Second
	}
	return result, err
}

func (r *serviceReconciler) gather(ctx context.Context, key types.NamespacedName) (gathered, error) {
	seen := gathered{Inputs: clusterset.Inputs{Key: key, Cluster: r.cluster, Families: r.families, Offers: r.peers.offers(key)}}
	var (
		errs        [12]error
		definitions v1alpha1.PublishedServiceList
		records     v1alpha1.ReceivedServiceList
	)
	published := clusterset.PublishedOwner(key)
	seen.Federations, errs[0] = listFederations(ctx, r.cache)
	seen.Namespace, errs[1] = kube.Find[corev1.Namespace](ctx, r.cache, client.ObjectKey{Name: key.Namespace})
	seen.Service, errs[2] = kube.Find[corev1.Service](ctx, r.cache, key)
	seen.Export, errs[3] = kube.Find[mcs.ServiceExport](ctx, r.cache, key)
	seen.Import, errs[4] = kube.Find[mcs.ServiceImport](ctx, r.cache, key)
	seen.Derived, errs[5] = kube.Find[corev1.Service](ctx, r.cache, client.ObjectKey{Namespace: key.Namespace, Name: clusterset.DerivedName(key.Name)})
	seen.Slices, errs[6] = kube.ServiceSlices(ctx, r.cache, key)
	seen.OutboxSlices, errs[7] = kube.Owned[discoveryv1.EndpointSlice](ctx, r.cache, "", published)
	seen.ImportSlices, errs[8] = kube.Owned[discoveryv1.EndpointSlice](ctx, r.cache, key.Namespace, clusterset.ImportOwner(key.Name))
	seen.GlobalSlices, errs[9] = kube.Owned[discoveryv1.EndpointSlice](ctx, r.cache, key.Namespace, clusterset.GlobalOwner(key.Name))
	errs[10] = r.cache.List(ctx, &definitions, kube.ByOwner.Is(published.String()))
	errs[11] = r.cache.List(ctx, &records, client.InNamespace(key.Namespace), kube.ByOwner.Is(clusterset.ReceivedOwner(key.Name).String()))
	if err := errors.Join(errs[:]...); err != nil {
		return seen, err
	}
	seen.definitions, seen.records = model.Pointers(definitions.Items), model.Pointers(records.Items)
	seen.Resolved = r.resolver.addresses(key, clusterset.Hostnames(seen.Inputs))
	if !clusterset.UsesNodes(seen.Inputs) {
		r.onNodes.remove(key)
		return seen, nil
	}
	r.onNodes.add(key)
	var nodes corev1.NodeList
	err := r.cache.List(ctx, &nodes, client.UnsafeDisableDeepCopy)
	seen.Nodes = model.Pointers(nodes.Items)
	return seen, err
}

func listFederations(ctx context.Context, cache client.Reader) ([]*v1alpha1.Federation, error) {
	var list v1alpha1.FederationList
	err := cache.List(ctx, &list, client.UnsafeDisableDeepCopy)
	return model.Pointers(list.Items), err
}
