package feature_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"patchbay.dev/patchbay/internal/feature"
)

// server holds one Service, and like a real one accepts a watch from any version.
type server struct {
	mu            sync.Mutex
	name, version string
	down          bool
	// hiccup is how long the next watch takes to start.
	hiccup  time.Duration
	watcher *watch.RaceFreeFakeWatcher
}

func (s *server) list(_ context.Context, options metav1.ListOptions) (runtime.Object, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.down || options.ResourceVersion > s.version {
		return nil, errors.New("no answer")
	}
	service := corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: s.name, ResourceVersion: s.version}}
	return &corev1.ServiceList{ListMeta: metav1.ListMeta{ResourceVersion: s.version}, Items: []corev1.Service{service}}, nil
}

func (s *server) watch(_ context.Context, options metav1.ListOptions) (watch.Interface, error) {
	s.mu.Lock()
	hiccup := s.hiccup
	s.hiccup = 0
	s.mu.Unlock()
	time.Sleep(hiccup)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.down || options.SendInitialEvents != nil {
		return nil, errors.New("no answer")
	}
	s.watcher = watch.NewRaceFreeFake()
	return s.watcher, nil
}

// change alters the server, and ends its watch.
func (s *server) change(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
	s.watcher.Stop()
}

func follow(t *testing.T) (*server, *feature.Watches, toolscache.Store) {
	s, watches := &server{name: "before", version: "9"}, &feature.Watches{}
	informer := watches.NewInformer(&toolscache.ListWatch{ListWithContextFunc: s.list, WatchFuncWithContext: s.watch}, &corev1.Service{}, 0, nil)
	go informer.RunWithContext(t.Context())
	time.Sleep(time.Minute)
	if !watches.Whole() {
		t.Fatal("the cache is not whole after its first list")
	}
	return s, watches, informer.GetStore()
}

func TestNothingIsReconciledUntilARestoreHasBeenListed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, watches, store := follow(t)
		s.change(func() { s.down = true })
		time.Sleep(time.Second)
		seen := make(chan []string, 1)
		go func() {
			_, _ = watches.Gate(reconcile.Func(func(context.Context, reconcile.Request) (reconcile.Result, error) {
				seen <- store.ListKeys()
				return reconcile.Result{}, nil
			})).Reconcile(t.Context(), reconcile.Request{})
		}()
		time.Sleep(5 * time.Minute)
		if watches.Whole() {
			t.Error("the cache is whole while the server is down")
		}
		s.change(func() { s.down, s.name, s.version = false, "restored", "3" })
		back := time.Now()
		if keys := <-seen; !slices.Equal(keys, []string{"restored"}) {
			t.Errorf("the reconciler saw %v", keys)
		}
		if waited := time.Since(back); waited > 2*time.Second {
			t.Errorf("on a fake clock, the server's return went unnoticed for %s", waited)
		}
	})
}

func TestOnlyAnOutageCostsAList(t *testing.T) {
	for hiccup, want := range map[time.Duration]string{time.Second: "before", 10 * time.Second: "after"} {
		synctest.Test(t, func(t *testing.T) {
			s, watches, store := follow(t)
			s.change(func() { s.name, s.hiccup = "after", hiccup })
			time.Sleep(time.Minute)
			if keys := store.ListKeys(); !slices.Equal(keys, []string{want}) || !watches.Whole() {
				t.Errorf("after a watch that took %s to resume, the cache has %v, want %s; whole: %t", hiccup, keys, want, watches.Whole())
			}
		})
	}
}
