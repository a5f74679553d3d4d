package controller

import (
	"context"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
)

// maxWatchPause bounds how long newly granted access goes unnoticed.
const maxWatchPause = 8 * time.Second

// selection is a watch of a few of the host's objects in one namespace. Unlike
// the manager's cache it can be stopped, and says why it is not working.
type selection struct {
	selector string
	close    context.CancelFunc

	mu    sync.Mutex
	store toolscache.Store
	err   error
}

// watchSecret selects by name, which a Role that lists resourceNames allows too.
func (h *host) watchSecret(ctx context.Context, namespace, name string, changed func(*selection)) {
	selector := fields.OneTermEqualSelector("metadata.name", name)
	s := &selection{selector: selector.String()}
	go s.run(ctx, toolscache.NewListWatchFromClient(h.core, "secrets", namespace, selector), &corev1.Secret{}, func() { changed(s) })
}

func (h *host) watchPods(ctx context.Context, namespace string, selector labels.Selector, changed func()) *selection {
	ctx, stop := context.WithCancel(ctx)
	s := &selection{selector: selector.String(), close: stop}
	source := toolscache.NewFilteredListWatchFromClient(h.core, "pods", namespace, func(options *metav1.ListOptions) { options.LabelSelector = s.selector })
	go s.run(ctx, source, &corev1.Pod{}, changed)
	return s
}

// selected returns the objects as last seen, whether they ever were, and why the watch is down, if it is.
func selected[T any](s *selection) (objects []*T, known bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.store == nil {
		return nil, false, s.err
	}
	for _, item := range s.store.List() {
		if object, ok := item.(*T); ok {
			objects = append(objects, object)
		}
	}
	return objects, true, s.err
}

func (s *selection) run(ctx context.Context, source *toolscache.ListWatch, kind runtime.Object, changed func()) {
	for pause := time.Second; ; pause = min(2*pause, maxWatchPause) {
		err := s.watch(ctx, source, kind, changed)
		if ctx.Err() != nil {
			return
		}
		s.mu.Lock()
		if s.err == nil {
			pause = time.Second
		}
		if s.err = err; apierrors.IsForbidden(err) {
			s.store = nil
		}
		s.mu.Unlock()
		changed()
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

// watch runs an informer until its first error.
func (s *selection) watch(ctx context.Context, source *toolscache.ListWatch, kind runtime.Object, changed func()) error {
	ctx, end := context.WithCancelCause(logr.NewContext(ctx, logr.Discard()))
	defer end(nil)
	// The informer would keep a refused connection to itself, and later resume with a server that may have been restored.
	guarded := &toolscache.ListWatch{ListWithContextFunc: source.ListWithContext}
	guarded.WatchFuncWithContext = func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
		watcher, err := source.WatchWithContext(ctx, options)
		if utilnet.IsConnectionRefused(err) {
			end(err)
		}
		return watcher, err
	}
	informer := toolscache.NewSharedInformer(guarded, kind, 0)
	if err := informer.SetTransform(slimPod); err != nil {
		return err
	}
	if err := informer.SetWatchErrorHandler(func(_ *toolscache.Reflector, err error) { end(err) }); err != nil {
		return err
	}
	if _, err := informer.AddEventHandler(onChange(changed)); err != nil {
		return err
	}
	go informer.RunWithContext(ctx)
	if toolscache.WaitForCacheSync(ctx.Done(), informer.HasSynced) && ctx.Err() == nil {
		s.mu.Lock()
		s.store, s.err = informer.GetStore(), nil
		s.mu.Unlock()
		changed()
	}
	<-ctx.Done()
	return context.Cause(ctx)
}

func onChange(changed func()) toolscache.ResourceEventHandler {
	return toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(any) { changed() },
		UpdateFunc: func(_, _ any) { changed() },
		DeleteFunc: func(any) { changed() },
	}
}

// slimPod is a cache transform. It keeps what says whether a Pod may be a backend.
func slimPod(object any) (any, error) {
	pod, ok := object.(*corev1.Pod)
	if !ok {
		return object, nil
	}
	slim := &corev1.Pod{
		ObjectMeta: pod.ObjectMeta,
		Spec:       corev1.PodSpec{NodeName: pod.Spec.NodeName, HostNetwork: pod.Spec.HostNetwork},
		Status:     corev1.PodStatus{Phase: pod.Status.Phase, PodIPs: pod.Status.PodIPs},
	}
	slim.ManagedFields, slim.Annotations, slim.OwnerReferences = nil, nil, nil
	return slim, nil
}
