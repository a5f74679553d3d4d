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

// guard watches for what must never happen, even for a moment.
type guard struct {
	w *world
	// first has the steady Services and imports that Patchbay made, as they first were.
	first map[*site][]client.Object
}

func (w *world) guard() *guard {
	g := &guard{w: w, first: map[*site][]client.Object{}}
	var watching sync.WaitGroup
	w.t.Cleanup(watching.Wait)
	for _, s := range w.sites {
		made := slices.Concat(s.copies(&corev1.ServiceList{}), s.copies(&mcs.ServiceImportList{}))
		if s == w.north {
			// North leaves at times, and its imports with it.
			made = s.copies(&corev1.ServiceList{}, client.InNamespace(data))
		}
		g.first[s] = made
		watching.Go(func() { follow(w.t.Context(), s, &discoveryv1.EndpointSliceList{}, g.keepsEndpoints(s)) })
		watching.Go(func() { follow(w.t.Context(), s, &mcs.ServiceImportList{}, g.keepsVirtualIPs(s)) })
	}
	return g
}

// check fails the test if something that Patchbay made for a steady Service has been replaced.
func (g *guard) check() {
	for s, objects := range g.first {
		for _, first := range objects {
			live := blank(first)
			harness.Eventually(g.w.t, func() error { return client.IgnoreNotFound(s.Reload(live)) })
			if live.GetUID() != first.GetUID() {
				g.w.t.Errorf("%s in %s was deleted, though its backends stayed ready and shared", idOf(first), s.Name)
			}
		}
	}
}

// keepsEndpoints returns a check that every steady Service has a ready endpoint.
func (g *guard) keepsEndpoints(s *site) func(map[types.UID]client.Object, bool) {
	return func(objects map[types.UID]client.Object, _ bool) {
		served := map[id]bool{}
		for _, object := range objects {
			if slice, _ := object.(*discoveryv1.EndpointSlice); len(slice.Ports) > 0 && len(readyAddresses(slice)) > 0 {
				served[idOf(&corev1.Service{ObjectMeta: harness.Meta(slice.Namespace, slice.Labels[discoveryv1.LabelServiceName])})] = true
				served[idOf(&mcs.ServiceImport{ObjectMeta: harness.Meta(slice.Namespace, slice.Labels[mcs.LabelServiceName])})] = true
			}
		}
		for _, first := range g.first[s] {
			if !served[idOf(first)] && !g.w.t.Failed() {
				g.fail("%s in %s is without endpoints, though its backends stayed ready and shared", idOf(first), s.Name)
			}
		}
	}
}

// keepsVirtualIPs returns a check that no import goes from one IP to another.
func (g *guard) keepsVirtualIPs(s *site) func(map[types.UID]client.Object, bool) {
	var before map[types.UID]client.Object
	return func(objects map[types.UID]client.Object, gap bool) {
		for uid, object := range objects {
			was, _ := before[uid].(*mcs.ServiceImport)
			now, _ := object.(*mcs.ServiceImport)
			// Unseen, an import may have turned headless and back, or been restored.
			if was == nil || gap && now.Namespace != steady || was.Spec.Type != mcs.ClusterSetIP || now.Spec.Type != mcs.ClusterSetIP {
				continue
			}
			if len(was.Spec.IPs) > 0 && !slices.Equal(was.Spec.IPs, now.Spec.IPs) {
				g.fail("the virtual IP of %s in %s changed from %v to %v", idOf(now), s.Name, was.Spec.IPs, now.Spec.IPs)
			}
		}
		before = maps.Clone(objects)
	}
}

func (g *guard) fail(format string, args ...any) {
	g.w.t.Errorf("%s %s", time.Now().Format("15:04:05.000"), fmt.Sprintf(format, args...))
}

// follow shows see every state that a kind's objects pass through. Whenever the
// watch ends it lists again, and says that there was a gap.
func follow(ctx context.Context, s *site, list client.ObjectList, see func(objects map[types.UID]client.Object, gap bool)) {
	for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		list, _ := list.DeepCopyObject().(client.ObjectList)
		if s.List(ctx, list) != nil {
			continue
		}
		objects := map[types.UID]client.Object{}
		_ = meta.EachListItem(list, func(item runtime.Object) error {
			object, _ := item.(client.Object)
			objects[object.GetUID()] = object
			return nil
		})
		see(objects, true)
		watcher, err := s.Watch(ctx, list, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: list.GetResourceVersion()}})
		if err != nil {
			continue
		}
		for event := range watcher.ResultChan() {
			object, ok := event.Object.(client.Object)
			if !ok {
				break
			}
			if objects[object.GetUID()] = object; event.Type == watch.Deleted {
				delete(objects, object.GetUID())
			}
			see(objects, false)
		}
		watcher.Stop()
	}
}
