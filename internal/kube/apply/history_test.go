package apply_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"patchbay.dev/patchbay/internal/kube/apply"
)

// server holds one slice. It passes each of the writer's updates to admit, and notes when they came.
type server struct {
	client.WithWatch
	writer  *apply.Writer
	began   time.Time
	updates []time.Duration
}

func newServer(admit func(*discoveryv1.EndpointSlice) error) *server {
	s := &server{WithWatch: fake.NewClientBuilder().WithObjects(sliceOf("web", 1)).Build(), began: time.Now()}
	s.writer = apply.New(interceptor.NewClient(s.WithWatch, interceptor.Funcs{
		Update: func(ctx context.Context, c client.WithWatch, object client.Object, _ ...client.UpdateOption) error {
			s.updates = append(s.updates, time.Since(s.began))
			object.SetManagedFields(nil)
			if err := admit(object.(*discoveryv1.EndpointSlice)); err != nil {
				return err
			}
			return c.Update(ctx, object)
		},
	}))
	return s
}

// run makes a pass each second, and returns the last one's writes. between, if set, runs after each.
func (s *server) run(t *testing.T, seconds, endpoints int, between func()) (writes apply.Writes) {
	for range seconds {
		if writes = s.writer.Slices(t.Context(), importer, nil, list(sliceOf("web", endpoints))); between != nil {
			between()
		}
		time.Sleep(time.Second)
	}
	return writes
}

func (s *server) expectUpdates(t *testing.T, want string) {
	t.Helper()
	if got := fmt.Sprint(s.updates); got != want {
		t.Errorf("updates came at %s, want %s", got, want)
	}
}

func TestRepairsSlowDownAndRealChangesDoNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(func(*discoveryv1.EndpointSlice) error { return nil })
		undo := func() {
			slice := sliceOf("web", 0)
			if err := s.Get(t.Context(), client.ObjectKeyFromObject(slice), slice); err != nil {
				t.Fatal(err)
			}
			slice.Endpoints = nil
			if err := s.Update(t.Context(), slice); err != nil {
				t.Fatal(err)
			}
		}
		if writes := s.run(t, 140, 2, undo); !writes.Has(apply.Overridden) || !writes.Succeeded() {
			t.Errorf("during the fight, a pass gives %v", writes)
		}
		if writes := s.run(t, 10, 3, nil); !writes.Has(apply.Overridden) {
			t.Errorf("before a repair has lasted, a pass gives %v", writes)
		}
		// Changes that keep coming do not keep the report alive.
		if writes := s.run(t, 10, 4, nil); writes != nil {
			t.Errorf("after the fight, a pass gives %v", writes)
		}
		s.expectUpdates(t, "[0s 1s 2s 3s 5s 9s 17s 33s 1m5s 2m5s 2m20s 2m30s]")
	})
}

func TestWhatAdmissionMadeOfAWriteIsRemembered(t *testing.T) {
	for name, test := range map[string]struct {
		change     func(*discoveryv1.EndpointSlice)
		overridden bool
		updates    string
	}{
		"filled in": {func(s *discoveryv1.EndpointSlice) { s.Endpoints[0].Zone = new("a") }, false, "[0s]"},
		"altered":   {func(s *discoveryv1.EndpointSlice) { s.Endpoints = s.Endpoints[:1] }, true, "[0s 1m0s 2m0s]"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newServer(func(slice *discoveryv1.EndpointSlice) error { test.change(slice); return nil })
				if writes := s.run(t, 150, 2, nil); writes.Has(apply.Overridden) != test.overridden || !writes.Succeeded() {
					t.Errorf("a pass gives %v", writes)
				}
				s.expectUpdates(t, test.updates)
			})
		})
	}
}

func TestEveryFailureThatLastsIsARefusal(t *testing.T) {
	webhook := func(code int32) error {
		return &apierrors.StatusError{ErrStatus: metav1.Status{Code: code, Message: "denied"}}
	}
	for name, test := range map[string]struct {
		err         error
		first, last apply.Result
	}{
		"a webhook's 400": {webhook(400), apply.Refused, apply.Refused},
		"a webhook's 404": {webhook(404), apply.Refused, apply.Refused},
		"a webhook's 409": {webhook(409), apply.Refused, apply.Refused},
		"a failing one":   {apierrors.NewInternalError(errors.New("failed calling webhook")), apply.Refused, apply.Refused},
		"throttling":      {apierrors.NewTooManyRequests("slow down", 1), apply.Failed, apply.Refused},
		"no answer":       {context.DeadlineExceeded, apply.Failed, apply.Refused},
		"a real conflict": {apierrors.NewConflict(schema.GroupResource{}, "web", errors.New("old")), apply.Stale, apply.Stale},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := newServer(func(*discoveryv1.EndpointSlice) error { return test.err })
			first, last := s.run(t, 1, 2, nil), s.run(t, 60, 2, nil)
			if !first.Has(test.first) || !last.Has(test.last) || test.last == apply.Refused && len(s.updates) > 20 {
				t.Errorf("%s: got %v and then %v, in %d requests", name, first, last, len(s.updates))
			}
		})
	}
}
