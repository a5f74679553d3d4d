package clusterset_test

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/demo/sandbox"
	"patchbay.dev/patchbay/test/harness"
)

func TestAPeerIsLiveWhileItsOutboxIsSlowToList(t *testing.T) {
	f := newFailoverFixture(t)
	editPeer(t, west, "east", func(spec *v1alpha1.PeerSpec) { spec.StaleAfter = &metav1.Duration{Duration: 10 * time.Second} })
	since := west.Settle(t, time.Second, f.ns)
	syncs := func() int { return strings.Count(controllers[west].Log(), `"synced an outbox","peer":"east"`) }
	before := syncs()

	eastProxy.Refuse(t)
	// The canary and then the list each wait this long.
	eastProxy.Delay("endpointslices", 7500*time.Millisecond)
	defer eastProxy.Delay("", 0)
	time.Sleep(2500 * time.Millisecond)
	eastProxy.Heal(t)
	harness.Eventually(t, equals("west has listed the outbox again", func() bool { return syncs() > before }, true))
	env.Consistently(t, time.Second, all(f.westUsesEast(), west.NoWrites(t, since, f.ns)))
}

func TestAnOutboxThatCannotBeListedIsUsedOnlyAsALastResort(t *testing.T) {
	f := newFailoverFixture(t)
	shortStaleAfter(t)
	eastProxy.Refuse(t)
	eastProxy.FailResource("endpointslices")
	defer eastProxy.FailResource("")
	eastProxy.Heal(t)
	p := peerNamed("east")
	harness.Eventually(t, all(f.westAvoidsEast(), peerHasCondition(west, "east", "Ready", "False", "Unreachable"),
		west.Has(p), equals("the peer's state", func() v1alpha1.PeerState { return p.Status.State }, v1alpha1.PeerLive)))
	eastProxy.FailResource("")
	harness.Eventually(t, all(f.westUsesEast(), peerHasCondition(west, "east", "Ready", "True", "Ready"),
		peerHasCondition(north, "east", "Ready", "True", "Ready")))
}

func TestAControllerThatWasPausedWithholdsNothing(t *testing.T) {
	f := newFailoverFixture(t)
	shortStaleAfter(t)
	since := west.Settle(t, time.Second, f.ns)
	resume := controllers[west].Pause(t)
	// The heartbeats that it missed come a moment after it wakes, not before it can look at the clock.
	time.Sleep(6 * time.Second)
	eastProxy.Refuse(t)
	resume()
	time.Sleep(time.Second)
	eastProxy.Heal(t)
	harness.Eventually(t, peerHasCondition(west, "east", "Ready", "True", "Ready"))
	env.Consistently(t, 2*time.Second, all(f.westUsesEast(), west.NoWrites(t, since, f.ns)))
}

func TestALeaderThatWasPausedPastItsLeaseStartsNoWrite(t *testing.T) {
	ns := env.Namespace(t)
	web := serve(t, east, service(ns, "web"), "10.1.0.1").exported(t)
	stop(t, east)
	proxy := east.FaultProxy(t)
	old := east.StartControllerWith(t, sandbox.ControllerOptions{Server: proxy.URL, Flags: []string{"--leader-elect"}})
	harness.Eventually(t, all(old.MetricIs(`patchbay_heartbeat_up{federation="default"}`, 1), imports(west, ns, "web", "10.1.0.1")))
	standby := east.StartController(t, "--leader-elect")
	harness.Eventually(t, standby.Ready)

	resume := old.Pause(t)
	harness.Eventually(t, standby.MetricIs(`patchbay_heartbeat_up{federation="default"}`, 1))
	web.scale(t, "10.1.0.2")
	serve(t, east, service(ns, "new"), "10.1.0.3").exported(t)
	harness.Eventually(t, all(imports(west, ns, "web", "10.1.0.2"), imports(west, ns, "new", "10.1.0.3")))

	heartbeats, woke := proxy.HoldWritesIn(t, outbox), time.Now()
	resume()
	if old.Wait(t) == nil {
		t.Error("the old leader did not exit with an error")
	}
	if write, at := proxy.LastWrite(); at.After(woke) || proxy.LastEvent().After(woke) || heartbeats.Waiting()+heartbeats.Abandoned() > 0 {
		t.Errorf("the old leader sent %d writes to the outbox; its last other write was %s at %s", heartbeats.Abandoned(), write, at)
	}
}
