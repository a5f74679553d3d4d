package peer

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"patchbay.dev/patchbay/api/v1alpha1"
)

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
		l.renew(start.Add(time.Hour))
		if l.state(start.Add(time.Hour)) == v1alpha1.PeerSilent {
			t.Errorf("a peer that was %s stays silent when heard", test.before)
		}
	}
}

func TestOurOwnPauseIsNotThePeersSilence(t *testing.T) {
	now, l := time.Now(), liveness{staleAfter: 5 * time.Second}
	run := func(period time.Duration) v1alpha1.PeerState {
		for end := now.Add(period); now.Before(end); now = now.Add(livenessEvery) {
			l.look(now)
		}
		return l.state(now)
	}
	l.renew(now)
	run(time.Second)
	now = now.Add(time.Hour)
	if soon, later := run(3*time.Second), run(2*time.Second); soon != v1alpha1.PeerLive || later != v1alpha1.PeerSilent {
		t.Errorf("after a pause the peer is %s, and then %s", soon, later)
	}
	now = now.Add(time.Hour)
	if state := run(time.Second); state != v1alpha1.PeerSilent {
		t.Errorf("a pause made a silent peer %s", state)
	}
	now = now.Add(time.Hour)
	l.renew(now)
	if state := run(6 * time.Second); state != v1alpha1.PeerSilent {
		t.Errorf("a pause before the last heartbeat keeps the peer %s", state)
	}
}
