package inspect

import (
	"context"
	"crypto/x509"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/internal/kube"
)

// How long to wait. A cluster that does not answer must not hold up the others for long.
const (
	contactTimeout = 10 * time.Second
	loadTimeout    = time.Minute
	// remoteTimeout is for peers and tenants, which this machine may have no route to.
	remoteTimeout = 3 * time.Second
)

// Cluster is a way to read one cluster.
type Cluster struct {
	client.WithWatch
	// Context is its kubeconfig context, and Server its address.
	Context, Server string

	seen    observed
	mirror  *mirror
	remotes sync.Map // of *remoteCluster, by the key of its Secret
}

// Connect prepares to read a cluster. It sends no request.
func Connect(context string, config *rest.Config) (*Cluster, error) {
	c := &Cluster{Context: context, Server: config.Host}
	config = rest.CopyConfig(config)
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return observer{next, &c.seen} })
	var err error
	c.WithWatch, err = client.NewWithWatch(config, client.Options{Scheme: kube.Scheme, Mapper: kube.StaticMapper()})
	return c, err
}

// observed is what a server's answers show of it.
type observed struct {
	// ahead is how far its clock is ahead of this machine's.
	ahead       atomic.Int64
	certificate atomic.Pointer[x509.Certificate]
}

type observer struct {
	next http.RoundTripper
	seen *observed
}

func (o observer) RoundTrip(request *http.Request) (*http.Response, error) {
	sent := time.Now()
	response, err := o.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		// The header has whole seconds, and was written at some time during the request.
		var ahead time.Duration
		if date.Before(sent.Add(-2*time.Second)) || date.After(time.Now().Add(time.Second)) {
			ahead = time.Until(date)
		}
		o.seen.ahead.Store(int64(ahead))
	}
	if response.TLS != nil && len(response.TLS.PeerCertificates) > 0 {
		o.seen.certificate.Store(response.TLS.PeerCertificates[0])
	}
	return response, nil
}

// LocalTime puts a time that was written in the cluster on this machine's clock.
func (c *Cluster) LocalTime(t time.Time) time.Time { return t.Add(-time.Duration(c.seen.ahead.Load())) }

// Certificate is the one that the server last showed, or nil.
func (c *Cluster) Certificate() *x509.Certificate { return c.seen.certificate.Load() }

// items lists objects, which the caller must not change.
func items[T client.Object](ctx context.Context, c *Cluster, list client.ObjectList, options ...client.ListOption) ([]T, error) {
	var found []T
	keep := func(object runtime.Object) error {
		found = append(found, object.(T))
		return nil
	}
	var err error
	if c.mirror != nil {
		err = c.mirror.each(ctx, list, options, keep)
	} else if err = c.List(ctx, list, options...); err == nil {
		err = meta.EachListItem(list, keep)
	}
	slices.SortFunc(found, byKey)
	return found, err
}

// Each calls do for all items at once, and returns the results in order.
func Each[T, R any](items []T, do func(T) R) []R {
	results := make([]R, len(items))
	var group sync.WaitGroup
	for i, item := range items {
		group.Go(func() { results[i] = do(item) })
	}
	group.Wait()
	return results
}
