package controller

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature"
	clusterset "patchbay.dev/patchbay/internal/feature/clusterset/derive"
	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/kube/metrics"
	"patchbay.dev/patchbay/internal/kube/queue"
	"patchbay.dev/patchbay/internal/kube/remote"
	"patchbay.dev/patchbay/internal/model"
)

const (
	defaultStaleAfter = 30 * time.Second
	judgeEvery        = 200 * time.Millisecond
	// handOver is how long a peer's old federation may outlast the change to a
	// new one that has yet to be heard, so that what is in both is never withdrawn.
	handOver = 10 * time.Second
)

// peers keeps a feed for each Peer and each federation that both clusters are
// in. A standby keeps them too, so that it takes over with nothing to sync.
type peers struct {
	cache    client.Reader
	remotes  *remote.Pool
	cluster  string
	services *queue.Trigger
	statuses queue.Trigger
	// recalled is closed once this replica leads and knows what it had imported.
	recalled chan struct{}

	configuring sync.Mutex
	mu          sync.RWMutex
	feeds       map[feedID]*feed
	// applied has, by peer, the versions of the Peer and its Secret that its feeds follow.
	applied map[string]configVersion
}

type configVersion struct {
	generation int64
	secret     string
}

func newPeers(env feature.Env, services *queue.Trigger) *peers {
	return &peers{
		cache: env.Manager.GetClient(), remotes: env.Remotes, cluster: env.Settings.ClusterName,
		services: services, recalled: make(chan struct{}), feeds: map[feedID]*feed{},
	}
}

func (p *peers) register(env feature.Env) error {
	all := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []reconcile.Request { return []reconcile.Request{{}} })
	options := queue.Options(1)
	options.NeedLeaderElection, options.EnableWarmup = new(false), new(false)
	return errors.Join(env.Manager.Add(p), builder.ControllerManagedBy(env.Manager).Named("peer-links").WithOptions(options).
		Watches(&v1alpha1.Peer{}, all).Watches(&v1alpha1.Federation{}, all).Watches(&corev1.Secret{}, all).
		Complete(p))
}

// Reconcile opens, updates and closes feeds. It never waits for a peer.
func (p *peers) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	p.configuring.Lock()
	defer p.configuring.Unlock()
	var list v1alpha1.PeerList
	federations, err := listFederations(ctx, p.cache)
	if err := errors.Join(err, p.cache.List(ctx, &list, client.UnsafeDisableDeepCopy)); err != nil {
		return reconcile.Result{}, err
	}
	wanted, applied, arriving := map[feedID]bool{}, map[string]configVersion{}, map[string]bool{}
	for _, peer := range model.Pointers(list.Items) {
		secret, err := kube.Find[corev1.Secret](ctx, p.cache, client.ObjectKey{Namespace: v1alpha1.SystemNamespace, Name: peer.Spec.SecretRef.Name})
		if err != nil {
			return reconcile.Result{}, err
		}
		version := configVersion{generation: peer.Generation}
		var kubeconfig []byte
		if secret != nil && len(secret.Data[v1alpha1.KubeconfigKey]) > 0 {
			kubeconfig, version.secret = secret.Data[v1alpha1.KubeconfigKey], secret.ResourceVersion
		}
		applied[peer.Name] = version
		for _, federation := range federations {
			if id := (feedID{peer.Name, federation.Name}); peer.Name != p.cluster && slices.Contains(peer.Spec.Federations, federation.Name) {
				wanted[id] = true
				arriving[peer.Name] = p.configure(id, peer, kubeconfig) || arriving[peer.Name]
			}
		}
	}
	var result reconcile.Result
	for _, f := range p.all() {
		switch {
		case wanted[f.feedID]:
		case arriving[f.peer]:
			result.RequeueAfter = judgeEvery
		default:
			p.close(f)
		}
	}
	p.mu.Lock()
	p.applied = applied
	p.mu.Unlock()
	for name := range applied {
		p.statuses.Add(types.NamespacedName{Name: name})
	}
	return result, nil
}

// configure brings a feed up to date, and reports whether it is new and not yet heard.
func (p *peers) configure(id feedID, peer *v1alpha1.Peer, kubeconfig []byte) (arriving bool) {
	p.mu.Lock()
	f := p.feeds[id]
	if f == nil {
		f = &feed{feedID: id, opened: time.Now(), services: p.services, statuses: &p.statuses, inbox: newInbox(), state: v1alpha1.PeerSilent}
		if status, ok := peer.StatusIn(id.federation); ok {
			f.resume(status, time.Now())
		}
		f.link = p.remotes.Open(f.target())
		p.feeds[id] = f
	}
	p.mu.Unlock()

	f.mu.Lock()
	defer f.mu.Unlock()
	if f.staleAfter = defaultStaleAfter; peer.Spec.StaleAfter != nil {
		f.staleAfter = peer.Spec.StaleAfter.Duration
	}
	p.services.Add(f.inbox.limit(model.ParseRanges(peer.Spec.AllowedCIDRs))...)
	f.judge(time.Now())
	// A Secret that has gone is reported, and the credential already read goes on working.
	if kubeconfig != nil {
		f.link.SetKubeconfig(kubeconfig)
	}
	return !f.heard && time.Since(f.opened) < handOver
}

func (p *peers) close(f *feed) {
	f.link.Close()
	p.mu.Lock()
	delete(p.feeds, f.feedID)
	p.mu.Unlock()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.session, f.published = nil, nil
	p.services.Add(f.inbox.services("")...)
	labels := prometheus.Labels{"peer": f.peer, "federation": f.federation}
	metrics.PeerUp.Delete(labels)
	metrics.PeerHeartbeatAge.Delete(labels)
}

// Start runs on the leader: it recalls what was imported, then watches for silence.
func (p *peers) Start(ctx context.Context) error {
	if _, err := p.Reconcile(ctx, reconcile.Request{}); err != nil {
		return err
	}
	if err := p.recall(ctx); err != nil {
		return err
	}
	close(p.recalled)
	p.services.AddBacklog(p.keys("")...)
	ticker := time.NewTicker(judgeEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		p.configuring.Lock()
		for _, f := range p.all() {
			f.tick(time.Now())
		}
		p.configuring.Unlock()
	}
}

func (p *peers) all() []*feed {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return slices.Collect(maps.Values(p.feeds))
}

// of returns a peer's feeds, by federation.
func (p *peers) of(peer string) []*feed {
	feeds := slices.DeleteFunc(p.all(), func(f *feed) bool { return f.peer != peer })
	slices.SortFunc(feeds, func(a, b *feed) int { return cmp.Compare(a.federation, b.federation) })
	return feeds
}

func (p *peers) appliedTo(peer string) (configVersion, bool) {
	p.mu.RLock()
	defer p.mu.RUnlock()
	version, ok := p.applied[peer]
	return version, ok
}

func (p *peers) offers(key types.NamespacedName) (offers []clusterset.Offer) {
	for _, f := range p.all() {
		offers = append(offers, f.offers(key)...)
	}
	return offers
}

// keys lists the Services that peers offer in a namespace, or in all if that is empty.
func (p *peers) keys(namespace string) (keys []types.NamespacedName) {
	for _, f := range p.all() {
		f.mu.Lock()
		keys = append(keys, f.inbox.services(namespace)...)
		f.mu.Unlock()
	}
	return keys
}

func (p *peers) takeArrivals(key types.NamespacedName) (arrivals []arrival) {
	for _, f := range p.all() {
		f.mu.Lock()
		if at, ok := f.published[key]; ok {
			arrivals = append(arrivals, arrival{f.peer, at})
			delete(f.published, key)
		}
		f.mu.Unlock()
	}
	return arrivals
}
