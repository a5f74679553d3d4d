package controller

import (
	"cmp"
	"context"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"patchbay.dev/patchbay/api/v1alpha1"
	clusterset "patchbay.dev/patchbay/internal/feature/clusterset/derive"
	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/kube/metrics"
	"patchbay.dev/patchbay/internal/kube/queue"
	"patchbay.dev/patchbay/internal/kube/remote"
	"patchbay.dev/patchbay/internal/kube/watch"
	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/internal/model/owned"
)

// probeEvery also bounds how long a revoked credential's watches go on being used.
const probeEvery = 2 * time.Second

type feedID struct{ peer, federation string }

// feed follows one peer's outbox for one federation.
type feed struct {
	feedID
	link   *remote.Link
	opened time.Time
	// services and statuses queue the work that the feed causes.
	services, statuses *queue.Trigger

	mu    sync.Mutex
	inbox *inbox
	liveness
	// state is the one that Services have been queued for.
	state   v1alpha1.PeerState
	version string
	// session is the one whose events count, and loaded whether all that it first held has been seen.
	session  *remote.Session
	loaded   bool
	attached time.Time
	// published has when the peer wrote the oldest change that each Service has yet to apply.
	published map[types.NamespacedName]time.Time
}

func (f *feed) target() remote.Target {
	namespace := v1alpha1.OutboxNamespace(f.federation)
	return remote.Target{
		Kinds: []kube.Kind{
			{Object: &v1alpha1.PublishedService{}, Namespace: namespace},
			{Object: &discoveryv1.EndpointSlice{}, Namespace: namespace},
			{Object: &coordinationv1.Lease{}, Namespace: namespace, Field: fields.OneTermEqualSelector("metadata.name", v1alpha1.HeartbeatLease)},
		},
		Limits: watch.Limits{Objects: clusterset.MaxObjectsPerOutbox, MiB: clusterset.MaxMiBPerOutbox},
		Probe:  f.probe, ProbeEvery: probeEvery,
		Attach: f.attach, Changed: f.statusChanged,
	}
}

func (f *feed) statusChanged() { f.statuses.Add(types.NamespacedName{Name: f.peer}) }

func (f *feed) probe(ctx context.Context, reader client.Reader) error {
	var lease coordinationv1.Lease
	if err := reader.Get(ctx, client.ObjectKey{Namespace: v1alpha1.OutboxNamespace(f.federation), Name: v1alpha1.HeartbeatLease}, &lease); err != nil {
		return client.IgnoreNotFound(err)
	}
	if holder := ptr.Deref(lease.Spec.HolderIdentity, ""); holder != f.peer {
		return remote.Fault{Problem: model.Stalled(v1alpha1.ReasonWrongCluster,
			"the kubeconfig leads to cluster %.63q, not %s; correct the Secret, or name the Peer after that cluster", holder, f.peer)}
	}
	return nil
}

func (f *feed) attach(ctx context.Context, session *remote.Session) error {
	f.mu.Lock()
	f.session, f.loaded, f.attached = session, false, time.Now()
	f.inbox.missAll()
	f.mu.Unlock()
	log.FromContext(ctx).Info("synced an outbox", "peer", f.peer, "federation", f.federation)

	// In this order, a Service's slices are all there when its definition makes
	// them count, and both are when the first heartbeat is weighed.
	if err := follow(ctx, f, session, &discoveryv1.EndpointSlice{}, f.onSlice); err != nil {
		return err
	}
	if err := follow(ctx, f, session, &v1alpha1.PublishedService{}, f.onDefinition); err != nil {
		return err
	}
	if err := follow(ctx, f, session, &coordinationv1.Lease{}, f.onLease); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.loaded = true
	return nil
}

// change is an event from an outbox. One of old and now may be nil.
type change[P client.Object] struct {
	old, now P
	initial  bool
}

// follow hands a kind's events to on, under the feed's lock, and waits for those of the first list.
func follow[P client.Object](ctx context.Context, f *feed, session *remote.Session, kind P, on func(change[P])) error {
	deliver := func(old, now any, initial bool) {
		if unknown, ok := old.(toolscache.DeletedFinalStateUnknown); ok {
			old = unknown.Obj
		}
		c := change[P]{initial: initial}
		c.old, _ = old.(P)
		c.now, _ = now.(P)
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.session == session {
			on(c)
		}
	}
	informer, err := session.Cache.GetInformer(ctx, kind)
	if err != nil {
		return err
	}
	registration, err := informer.AddEventHandler(toolscache.ResourceEventHandlerDetailedFuncs{
		AddFunc:    func(now any, initial bool) { deliver(nil, now, initial) },
		UpdateFunc: func(old, now any) { deliver(old, now, false) },
		DeleteFunc: func(old any) { deliver(old, nil, false) },
	})
	if err != nil {
		return err
	}
	select {
	case <-registration.HasSyncedChecker().Done():
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (f *feed) onDefinition(c change[*v1alpha1.PublishedService]) {
	if c.now == nil {
		f.missed(clusterset.DefinitionName(c.old.Name))
		return
	}
	definition, err := clusterset.AcceptDefinition(f.peer, c.now)
	f.seen(clusterset.DefinitionName(c.now.Name), c.now, content{definition: definition}, err, c.initial)
}

func (f *feed) onSlice(c change[*discoveryv1.EndpointSlice]) {
	if c.now == nil {
		f.missed(clusterset.SliceName(c.old.Name))
		return
	}
	slice, err := clusterset.AcceptSlice(f.peer, c.now)
	stamp := c.now.Annotations[v1alpha1.AnnotationPublishedAt]
	if err == nil && !c.initial && f.published != nil && (c.old == nil || c.old.Annotations[v1alpha1.AnnotationPublishedAt] != stamp) {
		if at, err := time.Parse(time.RFC3339Nano, stamp); err == nil && f.published[slice.Service].IsZero() {
			f.published[slice.Service] = at
		}
	}
	f.seen(clusterset.SliceName(c.now.Name), c.now, content{slice: slice}, err, c.initial)
}

func (f *feed) seen(name clusterset.Name, object client.Object, c content, refused error, initial bool) {
	var madeFor types.NamespacedName
	if owner, _ := owned.Of(object); owner.Role == owned.Published {
		madeFor, _ = clusterset.KeyOf(object.GetNamespace(), owner)
	}
	wasSuspect := f.inbox.suspect[name] != nil
	affected := f.inbox.see(name, c, refused, madeFor)
	if initial {
		f.services.AddBacklog(affected...)
	} else {
		f.services.Add(affected...)
	}
	if wasSuspect || f.inbox.suspect[name] != nil {
		f.statusChanged()
	}
}

func (f *feed) missed(name clusterset.Name) {
	if f.inbox.suspect[name] != nil {
		f.statusChanged()
	}
	f.inbox.miss(name)
}

func (f *feed) onLease(c change[*coordinationv1.Lease]) {
	if c.now == nil || ptr.Deref(c.now.Spec.HolderIdentity, "") != f.peer {
		return
	}
	f.drained = model.True(c.now.Annotations[v1alpha1.AnnotationDrain])
	version := model.Text(c.now.Annotations[v1alpha1.AnnotationVersion])
	changed := !f.heard || version != f.version
	f.version = version
	// A Lease that was merely listed may have been left by a controller long dead.
	if !c.initial && (c.old == nil || !c.old.Spec.RenewTime.Equal(c.now.Spec.RenewTime)) {
		f.renew(time.Now())
		if digest, err := clusterset.ParseDigest(c.now.Annotations[v1alpha1.AnnotationDigest]); err == nil {
			suspects := len(f.inbox.suspect)
			f.services.Add(f.inbox.vouch(digest)...)
			changed = changed || suspects != len(f.inbox.suspect)
		}
	}
	if changed {
		f.statusChanged()
	}
	f.judge(time.Now())
}

// judge queues the peer's Services if its state has changed. The caller holds mu.
func (f *feed) judge(now time.Time) {
	if state := f.liveness.state(now); state != f.state {
		f.state = state
		f.statusChanged()
		f.services.Add(f.inbox.services("")...)
	}
}

// tick runs on the leader only.
func (f *feed) tick(now time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.judge(now)
	if f.published == nil {
		f.published = map[types.NamespacedName]time.Time{}
	}
	up := 1.0
	if f.state == v1alpha1.PeerSilent {
		up = 0
	}
	metrics.PeerUp.WithLabelValues(f.peer, f.federation).Set(up)
	metrics.PeerHeartbeatAge.WithLabelValues(f.peer, f.federation).Set(now.Sub(cmp.Or(f.lastHeard, f.opened)).Seconds())
}

func (f *feed) offers(key types.NamespacedName) []clusterset.Offer {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.inbox.byService[key] == nil {
		return nil
	}
	// Whole seconds are what a Peer's status keeps, so silent peers have the same order after a restart.
	return f.inbox.offers(key, clusterset.Offer{Cluster: f.peer, Federation: f.federation, State: f.state, LastHeard: f.lastHeard.Truncate(time.Second)})
}
