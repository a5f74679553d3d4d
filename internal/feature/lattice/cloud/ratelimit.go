package cloud

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"golang.org/x/time/rate"

	"patchbay.dev/patchbay/internal/kube/metrics"
)

const maxPause = 10 * time.Second

// rateLimitedClient is an HTTP client that applies one rate limit to all Lattice requests. The SDK's retries go
// through it too. AWS throttles the whole account, so one throttled request pauses all the others.
type rateLimitedClient struct {
	next         aws.HTTPClient
	limiter      *rate.Limiter
	initialPause time.Duration

	mu       sync.Mutex
	pause    time.Duration
	resumeAt time.Time
}

func newRateLimitedClient(next aws.HTTPClient, perSecond int, initialPause time.Duration) *rateLimitedClient {
	return &rateLimitedClient{
		next: next, limiter: rate.NewLimiter(rate.Limit(perSecond), perSecond), initialPause: initialPause,
	}
}

func (c *rateLimitedClient) Do(request *http.Request) (*http.Response, error) {
	if err := c.wait(request.Context()); err != nil {
		return nil, err
	}
	response, err := c.next.Do(request)
	result := "error"
	if err == nil {
		result = resultLabel(response.StatusCode)
		c.updatePause(response.StatusCode == http.StatusTooManyRequests)
	}
	metrics.LatticeRequests.WithLabelValues(awsmiddleware.GetOperationName(request.Context()), result).Inc()
	return response, err
}

func (c *rateLimitedClient) wait(ctx context.Context) error {
	for {
		c.mu.Lock()
		left := time.Until(c.resumeAt)
		c.mu.Unlock()
		if left <= 0 {
			return c.limiter.Wait(ctx)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(left):
		}
	}
}

func (c *rateLimitedClient) updatePause(throttled bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !throttled {
		c.pause /= 4
		return
	}
	c.pause = min(max(2*c.pause, c.initialPause), maxPause)
	c.resumeAt = time.Now().Add(c.pause)
}

func resultLabel(status int) string {
	switch {
	case status < http.StatusBadRequest:
		return "ok"
	case status == http.StatusTooManyRequests:
		return "throttled"
	case status == http.StatusForbidden:
		return "denied"
	case status < http.StatusInternalServerError:
		return "refused"
	}
	return "error"
}
