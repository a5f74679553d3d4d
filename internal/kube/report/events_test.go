package report_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/kube/apply"
	"patchbay.dev/patchbay/internal/kube/report"
	"patchbay.dev/patchbay/internal/model"
)

var web = &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web", UID: "web"}}

func warning() (outcome report.Outcome) {
	outcome.Warn(web, model.Stalled("InvalidAnnotation", "ture"))
	return outcome
}

func eventsIn(t *testing.T, c client.Reader) []*corev1.Event {
	t.Helper()
	synctest.Wait()
	events, err := kube.List[corev1.Event](t.Context(), c)
	if err != nil {
		t.Fatal(err)
	}
	return events
}

func TestAWarningLastsAsLongAsItsProblem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reporter, c := newReporter(t)
		key := client.ObjectKeyFromObject(web)
		reporter.Report(t.Context(), key, warning())
		// Neither a pass that did not finish nor another controller's ends it.
		reporter.Report(t.Context(), key, report.Outcome{Writes: apply.StaleCache()})
		reporter.Fork().Report(t.Context(), key, report.Outcome{})
		for range 6 {
			time.Sleep(30 * time.Minute)
			if events := eventsIn(t, c); len(events) != 1 || time.Since(events[0].LastTimestamp.Time) > 30*time.Minute {
				t.Fatalf("the event is missing, or near its end: %v", events)
			}
		}
		expire := func() int {
			if err := c.DeleteAllOf(t.Context(), &corev1.Event{}, client.InNamespace("shop")); err != nil {
				t.Fatal(err)
			}
			time.Sleep(time.Minute)
			return len(eventsIn(t, c))
		}
		if expire() != 1 {
			t.Error("the event did not come back")
		}
		reporter.Report(t.Context(), key, report.Outcome{})
		if expire() != 0 {
			t.Error("the event came back after its problem had ended")
		}
	})
}

func TestARefusedEventDelaysNoPassAndIsRetriedWithPauses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var attempts atomic.Int64
		reporter := reporterFor(t, fake.NewClientBuilder().WithInterceptorFuncs(interceptor.Funcs{
			Create: func(context.Context, client.WithWatch, client.Object, ...client.CreateOption) error {
				attempts.Add(1)
				time.Sleep(time.Second)
				return errors.New("refused")
			},
		}).Build())
		for range 600 {
			began := time.Now()
			if reporter.Report(t.Context(), client.ObjectKey{}, warning()); time.Since(began) > 0 {
				t.Fatal("the pass waited for its event")
			}
			time.Sleep(100 * time.Millisecond)
		}
		if n := attempts.Load(); n != 6 {
			t.Errorf("there were %d attempts in a minute, want 6", n)
		}
	})
}

func TestEveryLastingFailureOfAWriteIsAnEvent(t *testing.T) {
	for result, want := range map[apply.Result]int{apply.Refused: 1, apply.NameTaken: 1, apply.Overridden: 1, apply.Failed: 0} {
		synctest.Test(t, func(t *testing.T) {
			reporter, c := newReporter(t)
			reporter.Report(t.Context(), client.ObjectKey{}, report.Outcome{Writes: append(failed(result), failed(result)...).For(web)})
			if events := eventsIn(t, c); len(events) != want {
				t.Errorf("two writes with result %d give %d events, want %d", result, len(events), want)
			}
		})
	}
}
