// Package cloud keeps Amazon VPC Lattice target groups as the targets package
// derives them. It is the only importer of the AWS SDK, and has no Kubernetes client.
package cloud

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/vpclattice"
	"github.com/aws/smithy-go/logging"
	"k8s.io/apimachinery/pkg/util/wait"

	"patchbay.dev/patchbay/internal/feature/lattice/derive"
)

const (
	attempts       = 4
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
}

// Client keeps one installation's groups. It is safe for concurrent use.
type Client struct {
	api     *vpclattice.Client
	cluster derive.Cluster
	// broken says why the SDK cannot be used.
	broken error
}

// New returns a Client, without any request to AWS or instance metadata. A
// faulty configuration fails each operation instead of New, so that it shows on
// the objects and does not stop the controller's other features.
func New(ctx context.Context, options Options) *Client {
	c := &Client{cluster: options.Cluster}
	loaded, err := config.LoadDefaultConfig(ctx,
		config.WithRegion(options.Region),
		config.WithLogger(logging.Nop{}),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTimeout(attemptTimeout)))
	switch {
	case err != nil:
		c.broken = fmt.Errorf("%w: %w", errNoCredentials, err)
		return c
	case loaded.Region == "":
		c.broken = errNoRegion
		return c
	}
	backoff := cmp.Or(options.Backoff, 250*time.Millisecond)
	c.api = vpclattice.NewFromConfig(loaded, func(o *vpclattice.Options) {
		o.Credentials = markedCredentials{loaded.Credentials}
		o.HTTPClient = newPacer(loaded.HTTPClient, cmp.Or(max(options.RequestsPerSecond, 0), 5), backoff)
		o.Retryer = retry.NewStandard(func(o *retry.StandardOptions) {
			// The pacer limits retries; the SDK's own quota would hide their cause once spent.
			o.RateLimiter = ratelimit.None
			o.MaxAttempts = attempts
			o.Backoff = retry.BackoffDelayerFunc(func(attempt int, _ error) (time.Duration, error) {
				return wait.Jitter(backoff<<min(attempt, 5)/2, 1), nil
			})
		})
	})
	return c
}

// markedCredentials lets a failure to get credentials be told from one of Lattice.
type markedCredentials struct{ aws.CredentialsProvider }

func (m markedCredentials) Retrieve(ctx context.Context) (aws.Credentials, error) {
	credentials, err := m.CredentialsProvider.Retrieve(ctx)
	if err != nil {
		return credentials, fmt.Errorf("%w: %w", errNoCredentials, err)
	}
	return credentials, nil
}
