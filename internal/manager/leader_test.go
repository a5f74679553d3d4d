package manager

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// slowLock takes a second to renew, and then finds that another replica has the Lease.
type slowLock struct{ resourcelock.Interface }

func (slowLock) Identity() string { return "us" }

func (slowLock) Update(context.Context, resourcelock.LeaderElectionRecord) error {
	time.Sleep(time.Second)
	return nil
}

func (slowLock) Get(context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	return &resourcelock.LeaderElectionRecord{HolderIdentity: "them"}, nil, nil
}

var errSent = errors.New("sent")

type sender struct{}

func (sender) RoundTrip(*http.Request) (*http.Response, error) { return nil, errSent }

func TestOnlyACertainLeaderWrites(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lock := &leaderLock{Interface: slowLock{}}
		sends := func(method, url string) bool {
			_, err := lock.guard(sender{}).RoundTrip(httptest.NewRequestWithContext(t.Context(), method, url, nil)) //nolint:bodyclose // there is none
			return errors.Is(err, errSent)
		}
		renew := func() { _ = lock.Update(t.Context(), resourcelock.LeaderElectionRecord{HolderIdentity: "us"}) }
		for _, step := range []struct {
			name   string
			do     func()
			writes bool
		}{
			{"a standby", func() {}, false},
			{"a leader", renew, true},
			{"at the limit, counted from the request", func() { time.Sleep(writeFor - time.Second) }, true},
			{"past it", func() { time.Sleep(time.Millisecond) }, false},
			{"renewed after all", renew, true},
			{"another has the Lease", func() { _, _, _ = lock.Get(t.Context()) }, false},
		} {
			step.do()
			if sends(http.MethodPut, "/") != step.writes || !sends(http.MethodGet, "/") || !sends(http.MethodPost, "/?dryRun=All") {
				t.Errorf("%s: it writes: %t, want %t; reads and dry runs must always go", step.name, sends(http.MethodPut, "/"), step.writes)
			}
		}
	})
}
