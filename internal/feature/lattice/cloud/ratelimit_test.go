package cloud

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// rateLimitedSender returns two functions. send makes one request through a rateLimitedClient, which is answered
// with the next of the statuses. sent lists the time of each request.
func rateLimitedSender(t *testing.T, perSecond int, statuses ...int) (send func(), sent func() []time.Duration) {
	var mu sync.Mutex
	var times []time.Duration
	start := time.Now()
	p := newRateLimitedClient(smithyhttp.ClientDoFunc(func(*http.Request) (*http.Response, error) {
		mu.Lock()
		defer mu.Unlock()
		times = append(times, time.Since(start).Round(time.Millisecond))
		return &http.Response{StatusCode: statuses[min(len(times), len(statuses))-1], Body: http.NoBody}, nil
	}), perSecond, time.Second)
	return func() {
		response, err := p.Do(httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil))
		if err != nil {
			t.Error(err)
			return
		}
		defer response.Body.Close()
	}, func() []time.Duration { return times }
}

func TestAllCallersShareOneRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		send, sent := rateLimitedSender(t, 5, http.StatusOK)
		var callers sync.WaitGroup
		for range 25 {
			callers.Go(send)
		}
		callers.Wait()
		if times := sent(); times[4] != 0 || times[5] != 200*time.Millisecond || times[24] != 4*time.Second {
			t.Errorf("sent at %v, want 5 at once and then 5 a second", times)
		}
	})
}

func TestThrottlingPausesLaterRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const no, ok = http.StatusTooManyRequests, http.StatusOK
		send, sent := rateLimitedSender(t, 1000, no, no, no, no, no, ok, ok, no, ok)
		for range 9 {
			send()
		}
		if got, want := fmt.Sprint(sent()), "[0s 1s 3s 7s 15s 25s 25s 25s 26.25s]"; got != want {
			t.Errorf("sent at %s, want %s", got, want)
		}
	})
}
