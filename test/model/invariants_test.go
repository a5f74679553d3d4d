package model_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"patchbay.dev/patchbay/test/harness"
)

// invariants watches for states that must never occur, even briefly.
type invariants struct {
	s *scenario
	// initial has the Services and imports that Patchbay generated for steady Services, as they were at the start.
	initial map[*cluster][]client.Object
}

func (s *scenario) watchInvariants() *invariants {
	inv := &invariants{s: s, initial: map[*cluster][]client.Object{}}
	var watching sync.WaitGroup
	s.t.Cleanup(watching.Wait)
	for _, c := range s.clusters {
		generated := slices.Concat(c.listGenerated(&corev1.ServiceList{}), c.listGenerated(&mcs.ServiceImportList{}))
		if c == s.north {
			// North sometimes leaves the federation, which deletes its imports.
			generated = c.listGenerated(&corev1.ServiceList{}, client.InNamespace(data))
		}
		inv.initial[c] = generated
		watching.Go(func() { watchAll(s.t.Context(), c, &discoveryv1.EndpointSliceList{}, inv.keepsEndpoints(c)) })
		watching.Go(func() { watchAll(s.t.Context(), c, &mcs.ServiceImportList{}, inv.keepsVirtualIPs(c)) })
	}
	return inv
}

// checkNotRecreated fails the test if an object that Patchbay generated for a steady Service has been deleted.
func (inv *invariants) checkNotRecreated() {
	for c, objects := range inv.initial {
		for _, initial := range objects {
			live := emptyWithName(initial)
			harness.Eventually(inv.s.t, func() error { return client.IgnoreNotFound(c.Reload(live)) })
			if live.GetUID() != initial.GetUID() {
				inv.s.t.Errorf("%s in %s was deleted, though its backends stayed ready and shared", idOf(initial), c.Name)
			}
		}
	}
}

// keepsEndpoints returns a check that every steady Service has a ready endpoint.
func (inv *invariants) keepsEndpoints(c *cluster) func(map[types.UID]client.Object, bool) {
	return func(objects map[types.UID]client.Object, _ bool) {
		served := map[objectID]bool{}
		for _, object := range objects {
			if slice, _ := object.(*discoveryv1.EndpointSlice); len(slice.Ports) > 0 && len(readyAddresses(slice)) > 0 {
				service := harness.Meta(slice.Namespace, slice.Labels[discoveryv1.LabelServiceName])
				serviceImport := harness.Meta(slice.Namespace, slice.Labels[mcs.LabelServiceName])
				served[idOf(&corev1.Service{ObjectMeta: service})] = true
				served[idOf(&mcs.ServiceImport{ObjectMeta: serviceImport})] = true
			}
		}
		for _, initial := range inv.initial[c] {
			if !served[idOf(initial)] && !inv.s.t.Failed() {
				inv.fail("%s in %s is without endpoints, though its backends stayed ready and shared", idOf(initial), c.Name)
			}
		}
	}
}

// keepsVirtualIPs returns a check that no import's virtual IP changes.
func (inv *invariants) keepsVirtualIPs(c *cluster) func(map[types.UID]client.Object, bool) {
	var before map[types.UID]client.Object
	return func(objects map[types.UID]client.Object, gap bool) {
		for uid, object := range objects {
			was, _ := before[uid].(*mcs.ServiceImport)
			now, _ := object.(*mcs.ServiceImport)
			// During a gap in the watch, an import may have become headless and changed back, or been restored.
			if was == nil || gap && now.Namespace != steady || was.Spec.Type != mcs.ClusterSetIP ||
				now.Spec.Type != mcs.ClusterSetIP {
				continue
			}
			// A second family comes and goes with the exports that have it.
			common := min(len(was.Spec.IPs), max(1, len(now.Spec.IPs)))
			if len(now.Spec.IPs) < common || !slices.Equal(was.Spec.IPs[:common], now.Spec.IPs[:common]) {
				inv.fail("the virtual IP of %s in %s changed from %v to %v", idOf(now), c.Name, was.Spec.IPs, now.Spec.IPs)
			}
		}
		before = maps.Clone(objects)
	}
}

func (inv *invariants) fail(format string, args ...any) {
	inv.s.t.Errorf("%s %s", time.Now().Format("15:04:05.000"), fmt.Sprintf(format, args...))
}

// watchAll calls onChange with every state that the objects of one kind pass through. Whenever the watch ends, it lists
// again and passes gap=true.
func watchAll(
	ctx context.Context, c *cluster, list client.ObjectList, onChange func(objects map[types.UID]client.Object, gap bool),
) {
	for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		list, _ := list.DeepCopyObject().(client.ObjectList)
		if c.List(ctx, list) != nil {
			continue
		}
		objects := map[types.UID]client.Object{}
		_ = meta.EachListItem(list, func(item runtime.Object) error {
			object, _ := item.(client.Object)
			objects[object.GetUID()] = object
			return nil
		})
		onChange(objects, true)
		watcher, err := c.Watch(ctx, list,
			&client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: list.GetResourceVersion()}})
		if err != nil {
			continue
		}
		for event := range watcher.ResultChan() {
			object, ok := event.Object.(client.Object)
			if !ok {
				break
			}
			objects[object.GetUID()] = object
			if event.Type == watch.Deleted {
				delete(objects, object.GetUID())
			}
			onChange(objects, false)
		}
		watcher.Stop()
	}
}
