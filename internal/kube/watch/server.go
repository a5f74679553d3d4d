package watch

import (
	"context"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/kube"
)

// Server is a way to an API server.
type Server struct {
	Config     *rest.Config
	HTTPClient *http.Client
}

// NewClient returns a client that runs no discovery, and writes as Patchbay. It reads from cached, unless that is nil.
func (s Server) NewClient(cached client.Reader) (client.WithWatch, error) {
	return client.NewWithWatch(s.Config, client.Options{
		HTTPClient: s.HTTPClient, Scheme: kube.Scheme, Mapper: kube.StaticMapper(), FieldOwner: v1alpha1.Manager,
		Cache: &client.CacheOptions{Reader: cached},
	})
}

// kindClient lists and watches the objects of one kube.Kind.
type kindClient struct {
	client client.WithWatch
	kind   kube.Kind
}

// list asks for no resourceVersion, since a restored server may not have reached the last one seen.
func (c kindClient) list(ctx context.Context) (runtime.Object, error) {
	list, _, err := pager.New(c.listPage).ListWithAlloc(ctx, metav1.ListOptions{})
	return list, err
}

func (c kindClient) listPage(ctx context.Context, raw metav1.ListOptions) (runtime.Object, error) {
	options, list := c.kind.Selection(), kube.NewList(c.kind.Object)
	options.Raw, options.Limit, options.Continue = &raw, raw.Limit, raw.Continue
	if err := c.client.List(ctx, list, options); err != nil {
		return nil, err
	}
	return list, nil
}

func (c kindClient) watch(ctx context.Context, raw metav1.ListOptions) (apiwatch.Interface, error) {
	options := c.kind.Selection()
	options.Raw = &raw
	return c.client.Watch(ctx, kube.NewList(c.kind.Object), options)
}

// watchNothing opens a stream that only shows, by staying open, that the server is still the same.
func (c kindClient) watchNothing(ctx context.Context) (apiwatch.Interface, error) {
	name := "no such name"
	// A kind that selects one name keeps it, since RBAC may allow no other.
	if c.kind.Field != nil {
		if only, ok := c.kind.Field.RequiresExactMatch("metadata.name"); ok {
			name = only
		}
	}
	c.kind.Field = fields.OneTermEqualSelector("metadata.name", name)
	// Bookmarks keep a proxy from taking the stream for idle.
	return c.watch(ctx, metav1.ListOptions{ResourceVersion: "0", AllowWatchBookmarks: true})
}
