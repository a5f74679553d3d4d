// Package cloud creates, updates and deletes Amazon VPC Lattice target groups to match what the derive package
// computes. It is the only package that imports the AWS SDK, and it has no Kubernetes client.
package cloud

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice"
	"github.com/aws/smithy-go/logging"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"k8s.io/apimachinery/pkg/util/wait"

	"patchbay.dev/patchbay/internal/feature/lattice/derive"
)

const (
	maxAttempts    = 4
	attemptTimeout = 20 * time.Second
)

// Options configure a Client. The SDK takes the rest from its usual sources.
type Options struct {
	Cluster derive.Cluster
	// Region overrides the environment's.
	Region string
	// RequestsPerSecond limits all requests together, retries included. Default: 5.
	RequestsPerSecond int
	// Backoff is the first pause after a failed or throttled request. Default: 250 ms.
	Backoff time.Duration
	// MayCall, if set, is asked just before each request, which is not sent if it returns an error.
	MayCall func() error
}

// Client manages one installation's target groups. It is safe for concurrent use.
type Client struct {
	api     *vpclattice.Client
	cluster derive.Cluster
	// configErr is set if the SDK could not be configured.
	configErr error
}

// New returns a Client, without making any request to AWS or instance metadata. If the configuration is invalid,
// each operation fails instead of New, so that the error appears on the objects and does not stop the controller's
// other features.
func New(ctx context.Context, options Options) *Client {
	c := &Client{cluster: options.Cluster}
	loaded, err := config.LoadDefaultConfig(ctx,
		config.WithRegion(options.Region),
		config.WithLogger(logging.Nop{}),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTimeout(attemptTimeout)))
	switch {
	case err != nil:
		c.configErr = fmt.Errorf("%w: %w", errNoCredentials, err)
		return c
	case loaded.Region == "":
		c.configErr = errNoRegion
		return c
	}
	backoff := cmp.Or(options.Backoff, 250*time.Millisecond)
	c.api = vpclattice.NewFromConfig(loaded, func(o *vpclattice.Options) {
		o.Credentials = credentialErrorWrapper{loaded.Credentials}
		o.HTTPClient = newRateLimitedClient(guarded(loaded.HTTPClient, options.MayCall), cmp.Or(max(options.RequestsPerSecond, 0), 5), backoff)
		o.Retryer = retry.NewStandard(func(o *retry.StandardOptions) {
			// rateLimitedClient already limits retries. The SDK's own retry quota, once used up, would hide the
			// original error.
			o.RateLimiter = ratelimit.None
			o.MaxAttempts = maxAttempts
			o.Backoff = retry.BackoffDelayerFunc(func(attempt int, _ error) (time.Duration, error) {
				return wait.Jitter(backoff<<min(attempt, 5)/2, 1), nil
			})
		})
	})
	return c
}

func guarded(next aws.HTTPClient, mayCall func() error) aws.HTTPClient {
	if mayCall == nil {
		return next
	}
	return smithyhttp.ClientDoFunc(func(request *http.Request) (*http.Response, error) {
		if err := mayCall(); err != nil {
			return nil, err
		}
		return next.Do(request)
	})
}

// credentialErrorWrapper wraps failures to get credentials in errNoCredentials, to tell them from Lattice's errors.
type credentialErrorWrapper struct{ aws.CredentialsProvider }

func (w credentialErrorWrapper) Retrieve(ctx context.Context) (aws.Credentials, error) {
	credentials, err := w.CredentialsProvider.Retrieve(ctx)
	if err != nil {
		return credentials, fmt.Errorf("%w: %w", errNoCredentials, err)
	}
	return credentials, nil
}
