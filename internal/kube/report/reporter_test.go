package report_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus/testutil"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/kube/apply"
	"patchbay.dev/patchbay/internal/kube/metrics"
	"patchbay.dev/patchbay/internal/kube/report"
	"patchbay.dev/patchbay/internal/model"
)

func newReporter(t *testing.T, objects ...client.Object) (*report.Reporter, client.Client) {
	c := fake.NewClientBuilder().WithScheme(kube.Scheme).WithObjects(objects...).WithStatusSubresource(objects...).Build()
	return reporterFor(t, c), c
}

func reporterFor(t *testing.T, c client.Client) *report.Reporter {
	events := report.NewRemoteEvents(c, c)
	go func() { _ = events.Start(logr.NewContext(t.Context(), logr.Discard())) }()
	return report.NewReporter(t.Name(), apply.New(c), events)
}

func failed(result apply.Result) apply.Writes {
	return apply.Writes{{Verb: "create", Kind: "Service", Result: result, Err: errors.New("no")}}
}

func TestAnOutcomeDecidesTheRetry(t *testing.T) {
	const withBackoff = -1
	for name, test := range map[string]struct {
		outcome report.Outcome
		want    time.Duration
	}{
		"at rest":                   {report.Outcome{}, 0},
		"written":                   {report.Outcome{Writes: apply.Writes{{Verb: "create"}}}, 0},
		"asked for":                 {report.Outcome{LookAgain: time.Hour}, time.Hour},
		"not gathered":              {report.Outcome{Err: errors.New("no")}, withBackoff},
		"refused":                   {report.Outcome{Writes: failed(apply.Refused), LookAgain: time.Hour}, withBackoff},
		"failed and stale":          {report.Outcome{Writes: append(apply.StaleCache(), failed(apply.Failed)...)}, withBackoff},
		"stale":                     {report.Outcome{Writes: apply.StaleCache(), LookAgain: time.Hour}, 200 * time.Millisecond},
		"name taken":                {report.Outcome{Writes: failed(apply.NameTaken), LookAgain: time.Hour}, report.BlockedRetry},
		"handled, at its own pace":  {report.Outcome{Writes: failed(apply.Refused).AsHandled(), LookAgain: time.Second}, time.Second},
		"handled, with no pace set": {report.Outcome{Writes: failed(apply.Refused).AsHandled()}, report.BlockedRetry},
	} {
		reporter, _ := newReporter(t)
		pass := func(context.Context, client.ObjectKey) report.Outcome { return test.outcome }
		result, err := reporter.Reconciler(pass).Reconcile(t.Context(), reconcile.Request{})
		got := result.RequeueAfter
		if err != nil {
			got = withBackoff
		}
		if got != test.want {
			t.Errorf("%s: the retry is after %s, want %s", name, got, test.want)
		}
	}
}

func TestOnlyRequestsThatWereSentAreCounted(t *testing.T) {
	reporter, _ := newReporter(t)
	metrics.Writes.Reset()
	reporter.Report(t.Context(), client.ObjectKey{}, report.Outcome{Writes: slices.Concat(
		apply.Writes{{Verb: "create", Kind: "Service"}, {Verb: "create", Kind: "Service", Result: apply.Stale}},
		failed(apply.Refused), failed(apply.Failed), apply.StaleCache(), apply.NotAttempted(errors.New("no")))})
	if series := testutil.CollectAndCount(metrics.Writes); series != 3 {
		t.Errorf("there are %d series, want 3", series)
	}
	for result, want := range map[string]float64{"ok": 1, "conflict": 1, "error": 2} {
		if got := testutil.ToFloat64(metrics.Writes.WithLabelValues(t.Name(), "Service", "create", result)); got != want {
			t.Errorf("%v writes count as %s, want %v", got, result, want)
		}
	}
}

func TestATransitionIsRecordedOnlyWithItsStatus(t *testing.T) { synctest.Test(t, testTransitions) }

func testTransitions(t *testing.T) {
	peer := &v1alpha1.Peer{ObjectMeta: metav1.ObjectMeta{Name: "east", ResourceVersion: "5"}}
	reporter, c := newReporter(t, peer)
	outdated := peer.DeepCopy()
	outdated.ResourceVersion = "4"
	for _, step := range []struct {
		seen   *v1alpha1.Peer
		stale  bool
		events int
	}{{outdated, true, 1}, {peer, false, 2}} {
		status := report.NewStatus(step.seen, func(next *v1alpha1.Peer) { next.Status.State = v1alpha1.PeerLive })
		status.Transitions = []report.Event{report.Note(peer, "Live", "live since now")}
		outcome := report.Outcome{Statuses: []report.Status{status}}
		outcome.Warn(peer, model.Waiting("Slow", "said by both passes, and recorded once"))
		retry := reporter.Report(t.Context(), client.ObjectKey{}, outcome)
		synctest.Wait()
		events, err := kube.List[corev1.Event](t.Context(), c)
		if err != nil || retry.Stale != step.stale || len(events) != step.events {
			t.Errorf("from version %s: %+v and %d events (%v), want %d", step.seen.ResourceVersion, retry, len(events), err, step.events)
		}
	}
}

func TestAnOutageIsAFailureButNoRefusal(t *testing.T) {
	for result, want := range map[apply.Result]string{
		apply.NameTaken: "[NameTaken NameTaken]", apply.Refused: "[WriteFailed WriteFailed]", apply.Failed: "[WriteFailed]",
	} {
		var reasons []string
		for _, problem := range append(report.Failures(failed(result)), report.Refusals(failed(result))...) {
			reasons = append(reasons, problem.Reason)
		}
		if fmt.Sprint(reasons) != want {
			t.Errorf("result %d gives %v, want %s", result, reasons, want)
		}
	}
	if problems := report.Failures(apply.StaleCache()); problems != nil {
		t.Errorf("a stale cache gives %v", problems)
	}
}
