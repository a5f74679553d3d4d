package inspect

import (
	"context"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Follow makes the cluster keep what it lists current, by watching until ctx
// ends, so that loading it again and again costs its API server next to nothing.
func (c *Cluster) Follow(ctx context.Context) {
	c.mirror = &mirror{lifetime: ctx, client: c.WithWatch}
}

// mirror differs from an informer in that it never retries: when a watch ends,
// the next reader lists again, and so hears of a refusal or an outage at once.
type mirror struct {
	lifetime context.Context
	client   client.WithWatch
	feeds    sync.Map // of *feed, by kind and options
}

type feed struct {
	mu      sync.Mutex
	objects map[client.ObjectKey]client.Object
}

func (m *mirror) each(ctx context.Context, list client.ObjectList, options []client.ListOption, visit func(runtime.Object) error) error {
	scope := (&client.ListOptions{}).ApplyOptions(options)
	key := fmt.Sprintf("%T %s %v", list, scope.Namespace, scope.LabelSelector)
	stored, ok := m.feeds.Load(key)
	if !ok {
		if err := m.client.List(ctx, list, options...); err != nil {
			return err
		}
		fresh := &feed{objects: map[client.ObjectKey]client.Object{}}
		err := meta.EachListItemWithAlloc(list, func(object runtime.Object) error {
			fresh.apply(watch.Event{Type: watch.Added, Object: object})
			return nil
		})
		if err != nil {
			return err
		}
		scope.Raw = &metav1.ListOptions{ResourceVersion: list.GetResourceVersion()}
		if err := meta.SetList(list, nil); err != nil {
			return err
		}
		if stored, ok = m.feeds.LoadOrStore(key, fresh); !ok {
			go m.watch(key, fresh, list, scope)
		}
	}
	f := stored.(*feed)
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, object := range f.objects {
		if err := visit(object); err != nil {
			return err
		}
	}
	return nil
}

func (m *mirror) watch(key string, f *feed, list client.ObjectList, scope *client.ListOptions) {
	defer m.feeds.Delete(key)
	watcher, err := m.client.Watch(m.lifetime, list, scope)
	if err != nil {
		return
	}
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		if !f.apply(event) {
			return
		}
	}
}

// apply reports false for an event that ends the watch.
func (f *feed) apply(event watch.Event) bool {
	object, ok := event.Object.(client.Object)
	if !ok || event.Type == watch.Error {
		return false
	}
	if _, isService := object.(*corev1.Service); !isService {
		object.SetManagedFields(nil)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	switch event.Type {
	case watch.Added, watch.Modified:
		f.objects[client.ObjectKeyFromObject(object)] = object
	case watch.Deleted:
		delete(f.objects, client.ObjectKeyFromObject(object))
	}
	return true
}
