package watch_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/features"
	featuretesting "k8s.io/client-go/features/testing"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/kube/watch"
)

var services = []kube.Kind{kube.Services}

func TestMain(m *testing.M) {
	ctrllog.SetLogger(logr.Discard())
	m.Run()
}

// onEachServer runs a test on a fake clock, against a server that can stream a list and one that cannot.
func onEachServer(t *testing.T, test func(t *testing.T, s *fakeServer)) {
	for name, streamsLists := range map[string]bool{"streamed list": true, "plain list": false} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { test(t, newFakeServer(streamsLists)) })
		})
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startCache starts a cache as the manager does.
func startCache(t *testing.T, s *fakeServer) (cache.Cache, *watch.Watcher) {
	watcher, err := watch.NewWatcher(s.server(), services)
	must(t, err)
	options := watcher.CacheOptions()
	options.Mapper, options.HTTPClient = kube.StaticMapper(), s.server().HTTPClient
	objects, err := cache.New(s.server().Config, options)
	must(t, err)
	must(t, watcher.AddInformers(t.Context(), objects))
	go func() { _ = objects.Start(t.Context()) }()
	time.Sleep(time.Minute)
	return objects, watcher
}

// startOwnedCache starts a cache as a link to a peer does. The context ends with the cache.
func startOwnedCache(t *testing.T, s *fakeServer, kinds []kube.Kind) (context.Context, client.Reader) {
	ctx, end := context.WithCancelCause(t.Context())
	t.Cleanup(func() { end(nil) })
	objects, err := watch.Start(ctx, end, s.server(), kinds, watch.Limits{})
	must(t, err)
	return ctx, objects
}

func namesIn(t *testing.T, reader client.Reader) string {
	t.Helper()
	found, err := kube.List[corev1.Service](t.Context(), reader)
	must(t, err)
	var names []string
	for _, service := range found {
		names = append(names, service.Name)
	}
	return strings.Join(names, ",")
}

// gatedNames returns what a reconciler behind the gate first sees.
func gatedNames(t *testing.T, reader client.Reader, health watch.Health) (names string) {
	_, err := health.Gate(reconcile.Func(func(context.Context, reconcile.Request) (reconcile.Result, error) {
		names = namesIn(t, reader)
		return reconcile.Result{}, nil
	})).Reconcile(t.Context(), reconcile.Request{})
	must(t, err)
	return names
}

func TestARestoreIsListedThoughTheNextWatchWouldBeAcceptedAtOnce(t *testing.T) {
	for _, version := range []string{"30", "51", "70"} {
		t.Run("version "+version, func(t *testing.T) {
			onEachServer(t, func(t *testing.T, s *fakeServer) {
				objects, watcher := startCache(t, s)
				s.edit("51")
				s.restore(version)
				synctest.Wait()
				if got := gatedNames(t, objects, watcher.Health(services)); got != "restored" {
					t.Errorf("a reconciler saw %q", got)
				}
			})
		})
	}
}

func TestARestoreWhileAWatchIsBeingOpenedIsListed(t *testing.T) {
	restoreSlowly := func(s *fakeServer) {
		s.beforeWatch = func() {
			s.restore("30")
			time.Sleep(time.Millisecond)
		}
	}
	check := func(t *testing.T, objects cache.Cache, watcher *watch.Watcher) {
		time.Sleep(time.Hour)
		if got := gatedNames(t, objects, watcher.Health(services)); got != "restored" {
			t.Errorf("a reconciler saw %q", got)
		}
	}
	t.Run("after the list", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			s := newFakeServer(false)
			restoreSlowly(s)
			objects, watcher := startCache(t, s)
			check(t, objects, watcher)
		})
	})
	t.Run("at a routine renewal", func(t *testing.T) {
		onEachServer(t, func(t *testing.T, s *fakeServer) {
			objects, watcher := startCache(t, s)
			s.locked(func() { restoreSlowly(s) })
			check(t, objects, watcher)
		})
	})
}

func TestRoutineRenewalsCostNoListHoweverSlow(t *testing.T) {
	onEachServer(t, func(t *testing.T, s *fakeServer) {
		_, watcher := startCache(t, s)
		s.locked(func() { s.beforeWatch = func() { time.Sleep(time.Minute) } })
		for range 2 * 60 * 60 {
			time.Sleep(time.Second)
			if !watcher.Health(services).Synced() {
				t.Fatal("the cache is not synced")
			}
		}
		synctest.Wait()
		s.locked(func() {
			if s.beforeWatch != nil || s.lists != 1 || len(s.streams) != 2 {
				t.Errorf("renewed: %t; %d lists and %d open streams, want 1 and 2", s.beforeWatch == nil, s.lists, len(s.streams))
			}
		})
	})
}

func TestAWatchThatIsDroppedInABurstResumesWithNoListOrPause(t *testing.T) {
	onEachServer(t, func(t *testing.T, s *fakeServer) {
		ctx, _ := startOwnedCache(t, s, services)
		for version := 51; version < 60; version++ {
			synctest.Wait()
			s.edit(strconv.Itoa(version))
			s.dropBusyWatches()
			synctest.Wait()
			var resumedAt string
			s.withServiceStreams(func(_ *io.PipeWriter, query url.Values) { resumedAt += query.Get("resourceVersion") })
			if resumedAt != strconv.Itoa(version) || ctx.Err() != nil {
				t.Fatalf("after version %d, the watch resumed at %q, and the cache ended with %v", version, resumedAt, context.Cause(ctx))
			}
		}
		s.locked(func() {
			if s.lists != 1 {
				t.Errorf("it listed %d times", s.lists)
			}
		})
	})
}

// A watch that ends having delivered nothing was not dropped for being busy. Resuming it for ever would hide a deaf cache.
func TestAWatchThatEndsWithNoProgressIsListedAgain(t *testing.T) {
	onEachServer(t, func(t *testing.T, s *fakeServer) {
		objects, watcher := startCache(t, s)
		s.locked(func() { s.name = "missed" })
		for range 2 {
			s.dropBusyWatches()
			synctest.Wait()
		}
		if got := gatedNames(t, objects, watcher.Health(services)); got != "missed" {
			t.Errorf("a reconciler saw %q", got)
		}
	})
}

func TestACanaryKeepsOnlyASelectorForOneName(t *testing.T) {
	for selector, want := range map[string]string{
		"type!=ExternalName":   "metadata.name=no such name",
		"metadata.name=before": "metadata.name=before",
	} {
		t.Run(selector, func(t *testing.T) {
			onEachServer(t, func(t *testing.T, s *fakeServer) {
				kind := kube.Services
				kind.Field = fields.ParseSelectorOrDie(selector)
				startOwnedCache(t, s, []kube.Kind{kind})
				synctest.Wait()
				var got []string
				s.locked(func() {
					for _, query := range s.streams {
						got = append(got, query.Get("fieldSelector"))
					}
				})
				if slices.Sort(got); !slices.Equal(got, []string{want, selector}) {
					t.Errorf("the open watches select %q", got)
				}
			})
		})
	}
}

func TestNothingIsReconciledUntilAnOutageIsOver(t *testing.T) {
	onEachServer(t, func(t *testing.T, s *fakeServer) {
		objects, watcher := startCache(t, s)
		s.refuse(http.StatusServiceUnavailable)
		synctest.Wait()
		seen := make(chan string, 1)
		go func() { seen <- gatedNames(t, objects, watcher.Health(services)) }()
		time.Sleep(5 * time.Minute)
		if watcher.Health(services).Synced() {
			t.Error("the cache is synced while the server is down")
		}
		if !watcher.Health([]kube.Kind{kube.Nodes}).Synced() {
			t.Error("the loss of one kind counts against another")
		}
		s.restore("30")
		s.refuse(0)
		back := time.Now()
		if got := <-seen; got != "restored" {
			t.Errorf("a reconciler saw %q", got)
		}
		if waited := time.Since(back); waited > 2*time.Second {
			t.Errorf("on a fake clock, the server's return went unnoticed for %s", waited)
		}
	})
}

// Peers' and tenants' caches are made by Start.
func TestAStartedCacheEndsWithItsWatch(t *testing.T) {
	onEachServer(t, func(t *testing.T, s *fakeServer) {
		ctx, objects := startOwnedCache(t, s, services)
		time.Sleep(2 * time.Hour)
		if got := namesIn(t, objects); got != "before" || ctx.Err() != nil {
			t.Fatalf("at rest, the cache has %q, and ended with %v", got, context.Cause(ctx))
		}
		s.restore("30")
		synctest.Wait()
		if cause := context.Cause(ctx); !errors.Is(cause, watch.ErrEnded) {
			t.Errorf("after a restore, the cause is %v", cause)
		}
	})
}

// A tenant's Secret and Pods are watched by Scoped.
func TestAScopedWatchIsUnknownUntilItHasListedAgain(t *testing.T) {
	onEachServer(t, func(t *testing.T, s *fakeServer) {
		scoped := watch.NewScoped(t.Context(), s.server(), kube.Services.InNamespace("shop"), func(*watch.Scoped) {})
		expect := func(after time.Duration, want string) {
			t.Helper()
			time.Sleep(after)
			synctest.Wait()
			reader, err := scoped.Reader()
			got := "unknown"
			if err != nil {
				got = string(apierrors.ReasonForError(err))
			} else if reader != nil {
				got = namesIn(t, reader)
			}
			if got != want {
				t.Fatalf("the watch has %q, want %q", got, want)
			}
		}
		expect(time.Minute, "before")
		s.restore("30")
		expect(0, "unknown")
		expect(time.Second, "restored")
		s.refuse(http.StatusForbidden)
		expect(time.Hour, "Forbidden")
		s.refuse(0)
		expect(10*time.Second, "restored")
	})
}

func TestWatchesThatKeepEndingAreListedAgainWithinSeconds(t *testing.T) {
	onEachServer(t, func(t *testing.T, s *fakeServer) {
		objects, watcher := startCache(t, s)
		for range 20 {
			s.restore("30")
			synctest.Wait()
			ended := time.Now()
			if got := gatedNames(t, objects, watcher.Health(services)); got != "restored" || time.Since(ended) > 9*time.Second {
				t.Fatalf("after %s on a fake clock, a reconciler saw %q", time.Since(ended), got)
			}
		}
	})
}

func TestAScopedWatchThatKeepsEndingBacksOff(t *testing.T) {
	onEachServer(t, func(t *testing.T, s *fakeServer) {
		watch.NewScoped(t.Context(), s.server(), kube.Services.InNamespace("shop"), func(*watch.Scoped) {})
		for range 60 {
			time.Sleep(time.Second)
			s.restore("30")
		}
		s.locked(func() {
			if s.lists > 20 {
				t.Errorf("in a minute on a fake clock, it listed %d times", s.lists)
			}
		})
	})
}

// lateContext has ended, and has yet to tell the contexts that were derived from it.
type lateContext struct{ context.Context }

func (lateContext) Err() error { return context.Canceled }

func TestStartGivesAnErrorIfItsContextEndsAsTheCacheSyncs(t *testing.T) {
	onEachServer(t, func(t *testing.T, s *fakeServer) {
		ctx, end := context.WithCancelCause(t.Context())
		defer end(nil)
		if objects, err := watch.Start(lateContext{ctx}, end, s.server(), services, watch.Limits{}); err == nil {
			t.Errorf("Start returned %v and no error", objects)
		}
	})
}

func TestAFeatureGateThatWouldStallRecoveryIsRefused(t *testing.T) {
	featuretesting.SetFeatureDuringTest(t, features.AtomicFIFO, false)
	if _, err := watch.NewWatcher(newFakeServer(true).server(), services); err == nil || !strings.Contains(err.Error(), "AtomicFIFO") {
		t.Errorf("got %v, want an error that names the gate", err)
	}
}

func TestAStreamedListThatIsCutGivesWayToAPlainOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newFakeServer(true)
		s.neverEndsList = true
		time.AfterFunc(time.Second, func() { s.restore("30") })
		_, objects := startOwnedCache(t, s, services)
		if got := namesIn(t, objects); got != "restored" {
			t.Errorf("the cache has %q", got)
		}
	})
}
