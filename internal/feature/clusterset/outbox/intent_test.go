package controller

import (
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"patchbay.dev/patchbay/api/v1alpha1"
	clusterset "patchbay.dev/patchbay/internal/feature/clusterset/derive"
)

func publishing(name string) map[string]clusterset.Outbox {
	return map[string]clusterset.Outbox{"default": {Definitions: []*v1alpha1.PublishedService{{ObjectMeta: metav1.ObjectMeta{Name: name}}}}}
}

func TestTheLedgerVouchesOnlyForAWholeOutbox(t *testing.T) {
	l := newLedger()
	steps := []struct {
		do   func()
		want string
	}{
		{func() {}, ""},
		{func() { l.expect("one", []types.NamespacedName{keyOf("web"), keyOf("db")}) }, ""},
		{func() { l.intend(keyOf("web"), "one", publishing("web")) }, ""},
		{func() { l.intend(keyOf("db"), "older", nil) }, ""},
		{func() { l.intend(keyOf("db"), "one", nil) }, digestOf("PublishedService/web").String()},
		{func() { l.intend(keyOf("web"), "one", publishing("web")) }, digestOf("PublishedService/web").String()},
		{func() { l.intend(keyOf("web"), "one", nil) }, digestOf().String()},
	}
	for i, step := range steps {
		if step.do(); l.digest("default") != step.want {
			t.Fatalf("after step %d the digest is %.30q, want %.30q", i, l.digest("default"), step.want)
		}
	}
	if l.finished(keyOf("web")); len(l.withdrawn) != 1 {
		t.Error("a withdrawal does not hurry the heartbeat")
	}
}

func TestAWriteThatStaysOwedStopsTheHeartbeat(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLedger()
		stuck := func(federation string) bool { _, stuck := l.stuck(federation); return stuck }
		for range 2 {
			if l.intend(keyOf("web"), "", publishing("web")); stuck("default") {
				t.Fatal("stuck too soon")
			}
			time.Sleep(stuckAfter * 2 / 3)
		}
		if !stuck("default") || stuck("other") {
			t.Errorf("default is stuck: %t, other: %t", stuck("default"), stuck("other"))
		}
		if l.written(keyOf("web"), "default"); stuck("default") {
			t.Error("still stuck after the write")
		}
	})
}

func TestLivenessAcrossARestart(t *testing.T) {
	start := time.Now()
	for _, test := range []struct {
		before      v1alpha1.PeerState
		soon, later v1alpha1.PeerState
	}{
		{v1alpha1.PeerLive, v1alpha1.PeerLive, v1alpha1.PeerSilent},
		{v1alpha1.PeerDrained, v1alpha1.PeerDrained, v1alpha1.PeerSilent},
		{v1alpha1.PeerSilent, v1alpha1.PeerSilent, v1alpha1.PeerSilent},
	} {
		l := liveness{staleAfter: 30 * time.Second}
		l.resume(v1alpha1.PeerFederationStatus{State: test.before, LastHeard: &metav1.Time{Time: start}}, start)
		if soon, later := l.state(start.Add(29*time.Second)), l.state(start.Add(31*time.Second)); soon != test.soon || later != test.later {
			t.Errorf("a peer that was %s is %s, then %s", test.before, soon, later)
		}
		if l.renew(start.Add(time.Hour)); l.state(start.Add(time.Hour)) == v1alpha1.PeerSilent {
			t.Errorf("a peer that was %s stays silent when heard", test.before)
		}
	}
}
