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
