package remote

import (
	"context"
	"fmt"
	"maps"
	"net"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/connrotation"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/kube"
)

const (
	// firstProbeTimeout is short, since an attempt made while packets vanish delays the next.
	firstProbeTimeout = 3 * time.Second
	// probeTimeout is longer, since giving up on a session costs a full sync.
	probeTimeout = 6 * time.Second
	syncTimeout  = 3 * time.Minute
)

// Session is one synced cache of another cluster. It ends at the first failed
// probe or watch: informers would retry by themselves, but only after a pause
// of up to a minute, and silently.
type Session struct {
	// Client reads from the cache and writes to the cluster.
	Client client.Client
	// Reader reads from the cluster.
	Reader client.Reader
	Cache  cache.Cache

	target  Target
	intake  *intake
	started time.Time
	end     context.CancelCauseFunc
	done    <-chan struct{}
}

func newSession(ctx context.Context, end context.CancelCauseFunc, config *rest.Config, target Target) (*Session, error) {
	// A dialer of its own gives the session connections that nothing else shares, and can close them.
	dialer := connrotation.NewDialer((&net.Dialer{Timeout: firstProbeTimeout, KeepAlive: 30 * time.Second}).DialContext)
	context.AfterFunc(ctx, dialer.CloseAll)
	config.Dial = func(dialCtx context.Context, network, address string) (net.Conn, error) {
		conn, err := dialer.DialContext(dialCtx, network, address)
		if ctx.Err() != nil {
			dialer.CloseAll()
		}
		return conn, err
	}
	s := &Session{target: target, intake: &intake{limits: target.Limits, end: end}, started: time.Now(), end: end, done: ctx.Done()}
	config.Wrap(s.intake.meter)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return watchGuard{next, end} })
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	httpClient.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

	options := cache.Options{
		HTTPClient: httpClient, Scheme: kube.Scheme, Mapper: mapper, ByObject: maps.Clone(target.Objects),
		ReaderFailOnMissingInformer: true,
		DefaultTransform:            cache.TransformStripManagedFields(),
		DefaultWatchErrorHandler:    func(_ context.Context, _ *toolscache.Reflector, err error) { end(err) },
	}
	if target.Namespace != "" {
		options.DefaultNamespaces = map[string]cache.Config{target.Namespace: {}}
	}
	if s.Cache, err = cache.New(config, options); err != nil {
		return nil, err
	}
	clientOptions := client.Options{HTTPClient: httpClient, Scheme: kube.Scheme, Mapper: mapper, FieldOwner: v1alpha1.Manager}
	if s.Reader, err = client.New(config, clientOptions); err != nil {
		return nil, err
	}
	clientOptions.Cache = &client.CacheOptions{Reader: s.Cache}
	s.Client, err = client.New(config, clientOptions)
	return s, err
}

func (s *Session) probe(ctx context.Context, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return s.target.Probe(ctx, s.Reader)
}

// sync starts the cache and the probes, and waits for the cache to fill.
func (s *Session) sync(ctx context.Context) error {
	if s.target.Index != nil {
		if err := s.target.Index(ctx, s.Cache); err != nil {
			return err
		}
	}
	var counted []toolscache.InformerSynced
	for object := range s.target.Objects {
		informer, err := s.Cache.GetInformer(ctx, object)
		if err != nil {
			return err
		}
		registration, err := informer.AddEventHandler(s.intake)
		if err != nil {
			return err
		}
		counted = append(counted, registration.HasSynced)
	}
	// The link reports failures once; informers would log each.
	go func() { s.end(s.Cache.Start(logr.NewContext(ctx, logr.Discard()))) }()
	go s.keepProbing(ctx)
	waiting, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	// The count lags the cache, and a cluster that is over the limit must not look synced meanwhile.
	if !s.Cache.WaitForCacheSync(waiting) || !toolscache.WaitForCacheSync(waiting.Done(), counted...) || ctx.Err() != nil {
		return context.Cause(waiting)
	}
	s.intake.synced.Store(true)
	return nil
}

func (s *Session) keepProbing(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(s.target.ProbeEvery):
		}
		if err := s.probe(ctx, probeTimeout); err != nil {
			s.end(err)
		}
	}
}

func (s *Session) ended() bool {
	select {
	case <-s.done:
		return true
	default:
		return false
	}
}

func (s *Session) age() time.Duration { return time.Since(s.started) }

// watchGuard ends a session when a watch cannot be resumed, which informers keep to themselves.
type watchGuard struct {
	next http.RoundTripper
	end  context.CancelCauseFunc
}

func (g watchGuard) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := g.next.RoundTrip(request)
	switch query := request.URL.Query(); {
	case !query.Has("watch"):
	case err != nil:
		g.end(err)
	case query.Has("sendInitialEvents"):
		// An older server refuses these, and the informer lists instead.
	case response.StatusCode == http.StatusTooManyRequests, response.StatusCode >= http.StatusInternalServerError:
		g.end(fmt.Errorf("a watch was answered %s", response.Status))
	}
	return response, err
}

// mapper spares each session the discovery that cache.New would run, and that a peer's credential need not allow.
var mapper = func() meta.RESTMapper {
	m := meta.NewDefaultRESTMapper(nil)
	for _, kind := range []string{"Service", "Event"} {
		m.Add(corev1.SchemeGroupVersion.WithKind(kind), meta.RESTScopeNamespace)
	}
	for _, kind := range []string{"Namespace", "Node"} {
		m.Add(corev1.SchemeGroupVersion.WithKind(kind), meta.RESTScopeRoot)
	}
	m.Add(discoveryv1.SchemeGroupVersion.WithKind("EndpointSlice"), meta.RESTScopeNamespace)
	m.Add(coordinationv1.SchemeGroupVersion.WithKind("Lease"), meta.RESTScopeNamespace)
	m.Add(v1alpha1.GroupVersion.WithKind("PublishedService"), meta.RESTScopeNamespace)
	return m
}()
