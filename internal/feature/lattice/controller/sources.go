package controller

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature"
	"patchbay.dev/patchbay/internal/feature/lattice/derive"
	"patchbay.dev/patchbay/internal/model"
)

const (
	byImport = "patchbay.lattice.import"
	byGate   = "patchbay.lattice.gate"
)

// sources gathers what targets are derived from. Its results share memory with the caches.
type sources struct {
	cache client.Reader
	// pods is a cache of the feature's own, so that it can keep next to nothing of most Pods.
	pods cache.Cache
}

func newSources(ctx context.Context, env feature.Env) (*sources, error) {
	mgr := env.Manager
	pods, err := cache.New(mgr.GetConfig(), cache.Options{
		HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(),
		DefaultTransform: slimPod, ReaderFailOnMissingInformer: true, NewInformer: env.Watches.NewInformer,
	})
	if err != nil {
		return nil, err
	}
	return &sources{cache: mgr.GetCache(), pods: pods}, errors.Join(
		pods.IndexField(ctx, &corev1.Pod{}, byGate, func(object client.Object) []string {
			if pod, ok := object.(*corev1.Pod); ok && derive.Gated(pod) {
				return []string{"true"}
			}
			return nil
		}),
		mgr.GetFieldIndexer().IndexField(ctx, &discoveryv1.EndpointSlice{}, byImport, func(slice client.Object) []string {
			if name := slice.GetLabels()[mcs.LabelServiceName]; name != "" {
				return []string{name}
			}
			return nil
		}),
		mgr.Add(pods),
	)
}

// slimPod keeps the identity of any Pod, and of a gated one what the derivation reads.
func slimPod(object any) (any, error) {
	pod, ok := object.(*corev1.Pod)
	if !ok {
		return object, nil
	}
	slim := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, ResourceVersion: pod.ResourceVersion}}
	if !derive.Gated(pod) {
		return slim, nil
	}
	slim.DeletionTimestamp, slim.Spec.ReadinessGates, slim.Status.PodIPs = pod.DeletionTimestamp, pod.Spec.ReadinessGates, pod.Status.PodIPs
	for _, condition := range pod.Status.Conditions {
		if slices.Contains([]corev1.PodConditionType{corev1.PodReady, corev1.ContainersReady, v1alpha1.LatticeReadinessGate}, condition.Type) {
			slim.Status.Conditions = append(slim.Status.Conditions, condition)
		}
	}
	return slim, nil
}

// watchGatedPods is a source of the changes to Pods that declare the gate.
func (s *sources) watchGatedPods(requests handler.MapFunc) source.Source {
	return source.Kind[client.Object](s.pods, &corev1.Pod{}, handler.EnqueueRequestsFromMapFunc(requests),
		predicate.NewPredicateFuncs(func(object client.Object) bool {
			pod, ok := object.(*corev1.Pod)
			return ok && derive.Gated(pod)
		}))
}

// specChanged passes what changes a group's meaning: its spec, its deletion, or its replacement.
var specChanged = predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
	return e.ObjectOld.GetGeneration() != e.ObjectNew.GetGeneration() || e.ObjectOld.GetUID() != e.ObjectNew.GetUID()
}}

func (s *sources) gatedPods(ctx context.Context, namespace string) ([]*corev1.Pod, error) {
	var list corev1.PodList
	err := s.pods.List(ctx, &list, client.InNamespace(namespace), client.MatchingFields{byGate: "true"}, client.UnsafeDisableDeepCopy)
	return model.Pointers(list.Items), err
}

func (s *sources) groupsIn(ctx context.Context, namespace string) ([]*v1alpha1.LatticeTargetGroup, error) {
	var list v1alpha1.LatticeTargetGroupList
	err := s.cache.List(ctx, &list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy)
	return model.Pointers(list.Items), err
}

// wanted gathers a group's Service or ServiceImport and its slices, and derives its targets.
func (s *sources) wanted(ctx context.Context, group *v1alpha1.LatticeTargetGroup, pods []*corev1.Pod) (derive.Wanted, error) {
	in := derive.Input{Spec: group.Spec, Pods: pods}
	key := client.ObjectKey{Namespace: group.Namespace, Name: group.Spec.ServiceName}
	var sourceErr, slicesErr error
	if group.Spec.ServiceKind == v1alpha1.LatticeKindServiceImport {
		var list discoveryv1.EndpointSliceList
		in.Import, sourceErr = feature.Find[mcs.ServiceImport](ctx, s.cache, key)
		slicesErr = s.cache.List(ctx, &list, client.InNamespace(key.Namespace), client.MatchingFields{byImport: key.Name}, client.UnsafeDisableDeepCopy)
		in.Slices = model.Pointers(list.Items)
	} else {
		in.Service, sourceErr = feature.Find[corev1.Service](ctx, s.cache, key)
		in.Slices, slicesErr = feature.ServiceSlices(ctx, s.cache, key)
	}
	if err := errors.Join(sourceErr, slicesErr); err != nil {
		return derive.Wanted{}, err
	}
	return derive.Targets(in), nil
}
