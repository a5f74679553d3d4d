package peer

import (
	"time"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/clusterset/wire"
)

// pausedAfter is how long between two looks at the clock shows that this process was not running.
const pausedAfter = time.Second

// liveness tracks a peer's state by when its heartbeat renewals arrive, on the local clock. It ignores the times that
// the peer writes.
type liveness struct {
	staleAfter time.Duration
	// lastHeard is zero if the peer was never heard.
	lastHeard time.Time
	// heard is false while lastHeard is only restored from a status, or presumed.
	heard bool
	// silentUntilHeard is true of a peer that was silent before a restart. It stays silent until it is heard.
	silentUntilHeard bool
	drained          bool
	stuck            wire.Stuck
	// paused is how long this process has been stopped since lastHeard, as of lastLook. That is not the peer's silence.
	paused   time.Duration
	lastLook time.Time
}

// resume continues from a Peer's status. A peer that was not silent gets a full
// staleAfter from now, since it could not have been heard while we were down.
func (l *liveness) resume(status v1alpha1.PeerFederationStatus, now time.Time) {
	if l.heard && (status.State != v1alpha1.PeerSilent || l.state(now) != v1alpha1.PeerSilent) {
		return
	}
	l.drained, l.stuck = status.State == v1alpha1.PeerDrained, status.Stuck
	l.paused, l.lastLook = 0, now
	l.lastHeard, l.silentUntilHeard = now, status.State == v1alpha1.PeerSilent
	if l.silentUntilHeard {
		l.lastHeard = time.Time{}
		if status.LastHeard != nil {
			l.lastHeard = status.LastHeard.Time
		}
	}
}

func (l *liveness) renew(now time.Time) {
	l.lastHeard, l.heard, l.silentUntilHeard = now, true, false
	l.paused, l.lastLook = 0, now
}

// look must be called more often than pausedAfter while the process runs.
func (l *liveness) look(now time.Time) {
	if gap := now.Sub(l.lastLook); gap > pausedAfter && !l.lastLook.IsZero() {
		l.paused += gap
	}
	l.lastLook = now
}

func (l *liveness) state(now time.Time) v1alpha1.PeerState {
	switch {
	case l.silentUntilHeard || l.lastHeard.IsZero() || now.Sub(l.lastHeard)-l.paused > l.staleAfter:
		return v1alpha1.PeerSilent
	case l.drained:
		return v1alpha1.PeerDrained
	}
	return v1alpha1.PeerLive
}
