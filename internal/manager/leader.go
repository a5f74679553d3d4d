package manager

import (
	"context"
	"errors"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"patchbay.dev/patchbay/api/v1alpha1"
)

const (
	leaderLease = "patchbay"
	// A standby takes over from a crashed leader within 20 s: before peers, at the default staleAfter of 30 s, would
	// move traffic.
	leaseDuration = 15 * time.Second
	renewDeadline = 10 * time.Second
	// writeFor is how long after a renewal the leader may start a write. The rest of the Lease is for it to arrive.
	writeFor = 12 * time.Second
)

var errNotLeader = errors.New("this replica's leader Lease has run out")

// leaderLock knows whether this replica can be sure that it still leads. Leader election alone does not:
// a leader that was paused goes on for up to renewDeadline after it wakes, whoever has the Lease by then.
type leaderLock struct {
	resourcelock.Interface
	// renewedAt is when the last renewal that succeeded was begun. It is nil while another replica leads.
	renewedAt atomic.Pointer[time.Time]
}

func newLeaderLock(config *rest.Config) (*leaderLock, error) {
	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	lock, err := resourcelock.NewFromKubeconfig(resourcelock.LeasesResourceLock, v1alpha1.SystemNamespace, leaderLease,
		resourcelock.ResourceLockConfig{Identity: host + "_" + string(uuid.NewUUID())}, config, renewDeadline)
	return &leaderLock{Interface: lock}, err
}

func (l *leaderLock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := l.Interface.Get(ctx)
	if err == nil && record.HolderIdentity != l.Identity() {
		l.renewedAt.Store(nil)
	}
	return record, raw, err
}

func (l *leaderLock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, record, l.Interface.Create)
}

func (l *leaderLock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, record, l.Interface.Update)
}

func (l *leaderLock) write(
	ctx context.Context, record resourcelock.LeaderElectionRecord, send func(context.Context, resourcelock.LeaderElectionRecord) error,
) error {
	began := time.Now()
	if record.HolderIdentity != l.Identity() {
		l.renewedAt.Store(nil) // the Lease is being given up
		return send(ctx, record)
	}
	err := send(ctx, record)
	if err == nil {
		l.renewedAt.Store(&began)
	}
	return err
}

// mayWrite returns an error unless this replica leads. Without leader election, the lock is nil and it always does.
func (l *leaderLock) mayWrite() error {
	if l == nil {
		return nil
	}
	// The monotonic clock stands still while a machine is suspended, so ask the wall clock too.
	if at := l.renewedAt.Load(); at == nil || max(time.Since(*at), time.Since(at.Round(0))) > writeFor {
		return errNotLeader
	}
	return nil
}

// guard keeps a client of any API server from starting a write while mayWrite fails.
func (l *leaderLock) guard(next http.RoundTripper) http.RoundTripper {
	return guardedTransport{next, l}
}

type guardedTransport struct {
	next http.RoundTripper
	lock *leaderLock
}

func (t guardedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet && !request.URL.Query().Has("dryRun") {
		if err := t.lock.mayWrite(); err != nil {
			if request.Body != nil {
				_ = request.Body.Close()
			}
			return nil, err
		}
	}
	return t.next.RoundTrip(request)
}

// WrappedRoundTripper lets client-go reach the transport underneath, to close its connections.
func (t guardedTransport) WrappedRoundTripper() http.RoundTripper { return t.next }
