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

const longestPause = 10 * time.Second

// pacer is the one rate limit. It sits below the SDK's retries, so they count.
// AWS throttles by account, so a throttled request pauses every other too.
type pacer struct {
	next    aws.HTTPClient
	limiter *rate.Limiter
	first   time.Duration

	mu     sync.Mutex
	pause  time.Duration
	resume time.Time
}

func newPacer(next aws.HTTPClient, perSecond int, firstPause time.Duration) *pacer {
	return &pacer{next: next, limiter: rate.NewLimiter(rate.Limit(perSecond), perSecond), first: firstPause}
}

func (p *pacer) Do(request *http.Request) (*http.Response, error) {
	if err := p.wait(request.Context()); err != nil {
		return nil, err
	}
	response, err := p.next.Do(request)
	result := "error"
	if err == nil {
		result = resultOf(response.StatusCode)
		p.adapt(response.StatusCode == http.StatusTooManyRequests)
	}
	metrics.LatticeRequests.WithLabelValues(awsmiddleware.GetOperationName(request.Context()), result).Inc()
	return response, err
}

func (p *pacer) wait(ctx context.Context) error {
	for {
		p.mu.Lock()
		left := time.Until(p.resume)
		p.mu.Unlock()
		if left <= 0 {
			return p.limiter.Wait(ctx)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(left):
		}
	}
}

func (p *pacer) adapt(throttled bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !throttled {
		p.pause /= 4
		return
	}
	p.pause = min(max(2*p.pause, p.first), longestPause)
	p.resume = time.Now().Add(p.pause)
}

func resultOf(status int) string {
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
