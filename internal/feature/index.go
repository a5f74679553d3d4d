package feature

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/internal/model/owned"
)

const (
	byOwner   = "patchbay.owner"
	byService = "patchbay.service"
)

// Index adds the indexes that this package's lookups need. The manager's cache has them.
func Index(ctx context.Context, indexer client.FieldIndexer) error {
	return errors.Join(
		IndexOwner(ctx, indexer, &corev1.Service{}),
		IndexOwner(ctx, indexer, &discoveryv1.EndpointSlice{}),
		indexer.IndexField(ctx, &discoveryv1.EndpointSlice{}, byService, func(slice client.Object) []string {
			if name := slice.GetLabels()[discoveryv1.LabelServiceName]; name != "" {
				return []string{name}
			}
			return nil
		}),
	)
}

// Need makes the manager sync its cache of each kind before it starts anything else.
// A controller waits only for the kinds that it watches, and to any other reader
// a cache that is still filling looks empty.
func Need(ctx context.Context, informers cache.Informers, kinds ...client.Object) error {
	for _, kind := range kinds {
		if _, err := informers.GetInformer(ctx, kind); err != nil {
			return err
		}
	}
	return nil
}

// IndexOwner lets OwnedBy find objects of a kind.
func IndexOwner(ctx context.Context, indexer client.FieldIndexer, kind client.Object) error {
	return indexer.IndexField(ctx, kind, byOwner, func(object client.Object) []string {
		if owner, ok := owned.Of(object); ok {
			return []string{owner.String()}
		}
		return nil
	})
}

// OwnedBy lists an owner's objects in a namespace, or in all if that is empty.
// Like every lookup here, it shares memory with the cache: do not change the results.
func OwnedBy(namespace string, owner owned.Owner) client.ListOption {
	options := &client.ListOptions{Namespace: namespace, UnsafeDisableDeepCopy: new(true)}
	client.MatchingFields{byOwner: owner.String()}.ApplyToList(options)
	return options
}

// OwnedServices returns an owner's Services.
func OwnedServices(ctx context.Context, cache client.Reader, namespace string, owner owned.Owner) ([]*corev1.Service, error) {
	var list corev1.ServiceList
	err := cache.List(ctx, &list, OwnedBy(namespace, owner))
	return model.Pointers(list.Items), err
}

// OwnedSlices returns an owner's EndpointSlices.
func OwnedSlices(ctx context.Context, cache client.Reader, namespace string, owner owned.Owner) ([]*discoveryv1.EndpointSlice, error) {
	var list discoveryv1.EndpointSliceList
	err := cache.List(ctx, &list, OwnedBy(namespace, owner))
	return model.Pointers(list.Items), err
}

// ServiceSlices returns a Service's EndpointSlices, whoever made them.
func ServiceSlices(ctx context.Context, cache client.Reader, service client.ObjectKey) ([]*discoveryv1.EndpointSlice, error) {
	var list discoveryv1.EndpointSliceList
	err := cache.List(ctx, &list, client.InNamespace(service.Namespace), client.MatchingFields{byService: service.Name}, client.UnsafeDisableDeepCopy)
	return model.Pointers(list.Items), err
}

// Find returns the object of a name, or nil if there is none.
func Find[T any, P interface {
	*T
	client.Object
}](ctx context.Context, cache client.Reader, key client.ObjectKey) (P, error) {
	object := P(new(T))
	if err := cache.Get(ctx, key, object, client.UnsafeDisableDeepCopy); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return object, nil
}
