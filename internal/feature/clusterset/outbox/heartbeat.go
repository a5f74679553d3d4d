package controller

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"patchbay.dev/patchbay/api/v1alpha1"
	clusterset "patchbay.dev/patchbay/internal/feature/clusterset/derive"
	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/internal/model/owned"
	"patchbay.dev/patchbay/internal/version"
)

const (
	beatEvery = time.Second
	// beatAtMostEvery bounds the extra heartbeats that withdrawals cause.
	beatAtMostEvery = 50 * time.Millisecond
	beatTimeout     = 4 * time.Second
	// reportAfter keeps a failure or two from flapping a Federation's status.
	reportAfter = 5 * time.Second
)

// heart renews each outbox's Lease while this replica leads and is making
// progress. An outbox whose Federation has gone keeps its heartbeat, which tells
// peers that it is empty on purpose.
type heart struct {
	cache    client.Client
	reader   client.Reader
	cluster  string
	watching func() bool
	ledger   *ledger
	services *serviceReconciler
	changed  func(federations ...types.NamespacedName)

	basis  string
	pulses map[string]*pulse

	mu     sync.Mutex
	states map[string]beatState
}

// pulse is one outbox's heartbeat.
type pulse struct {
	lease   *coordinationv1.Lease
	failing time.Time
}

// beatState is what a Federation's status needs to know.
type beatState struct {
	drained bool
	// stopped says why there is no heartbeat, if there is none.
	stopped string
}

// state returns false until the first heartbeat has been sent or given up on.
func (h *heart) state(federation string) (beatState, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	state, ok := h.states[federation]
	return state, ok
}

// Start implements manager.Runnable.
func (h *heart) Start(ctx context.Context) error {
	h.pulses = map[string]*pulse{}
	ticker := time.NewTicker(beatEvery)
	defer ticker.Stop()
	for {
		if err := h.beatAll(ctx); err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "could not list the outboxes")
		}
		time.Sleep(beatAtMostEvery)
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		case <-h.ledger.withdrawn:
		}
	}
}

func (h *heart) beatAll(ctx context.Context) error {
	federations, err := listFederations(ctx, h.cache)
	if err != nil {
		return err
	}
	if basis := basisOf(federations); basis != h.basis {
		if err := h.rebase(ctx, basis); err != nil {
			return err
		}
	}
	drained := map[string]bool{}
	for _, federation := range federations {
		drained[federation.Name] = clusterset.Drained(federation)
		if h.pulses[federation.Name] == nil {
			h.pulses[federation.Name] = &pulse{}
		}
	}
	var beating sync.WaitGroup
	for name, p := range h.pulses {
		_, member := drained[name]
		if !member && apierrors.IsNotFound(h.cache.Get(ctx, client.ObjectKey{Name: v1alpha1.OutboxNamespace(name)}, &corev1.Namespace{})) {
			delete(h.pulses, name)
			continue
		}
		beating.Go(func() { h.note(ctx, name, p, drained[name], h.beat(ctx, name, p, drained[name])) })
	}
	beating.Wait()
	return nil
}

// rebase runs at the start and when the set of federations changes, since the
// ledger then knows too little to vouch for anything.
func (h *heart) rebase(ctx context.Context, basis string) error {
	keys, err := h.services.sharedKeys(ctx, "")
	var namespaces corev1.NamespaceList
	if err := errors.Join(err, h.cache.List(ctx, &namespaces, client.UnsafeDisableDeepCopy)); err != nil {
		return err
	}
	for _, namespace := range model.Pointers(namespaces.Items) {
		if name, ok := strings.CutPrefix(namespace.Name, v1alpha1.OutboxPrefix); ok && outboxOwner(name).Owns(namespace) && h.pulses[name] == nil {
			h.pulses[name] = &pulse{}
		}
	}
	h.ledger.expect(basis, keys)
	h.services.trigger.AddBacklog(keys...)
	h.basis = basis
	return nil
}

func (h *heart) beat(ctx context.Context, federation string, p *pulse, drained bool) error {
	if !h.watching() {
		return errors.New("the controller's watches of its own cluster are down")
	}
	if key, stuck := h.ledger.stuck(federation); stuck {
		return fmt.Errorf("writes to the outbox are failing; 'patchbay explain %s -n %s' says why", key.Name, key.Namespace)
	}
	ctx, cancel := context.WithTimeout(ctx, beatTimeout)
	defer cancel()
	lease := p.lease
	p.lease = nil
	if lease == nil {
		lease = &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha1.OutboxNamespace(federation), Name: v1alpha1.HeartbeatLease}}
		if err := h.reader.Get(ctx, client.ObjectKeyFromObject(lease), lease); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	outboxOwner(federation).Mark(lease)
	lease.ManagedFields = nil
	lease.Spec = coordinationv1.LeaseSpec{HolderIdentity: &h.cluster, RenewTime: new(metav1.NowMicro())}
	lease.Annotations[v1alpha1.AnnotationVersion] = version.String()
	lease.Annotations[v1alpha1.AnnotationDrain] = strconv.FormatBool(drained)
	lease.Annotations[v1alpha1.AnnotationDigest] = h.ledger.digest(federation)
	var err error
	if lease.ResourceVersion == "" {
		err = h.cache.Create(ctx, lease)
	} else {
		err = h.cache.Update(ctx, lease)
	}
	if err == nil {
		p.lease = lease
	}
	return err
}

// note passes a change in an outbox's heartbeat on to its Federation.
func (h *heart) note(ctx context.Context, federation string, p *pulse, drained bool, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	before, known := h.states[federation]
	state := beatState{drained: drained}
	switch {
	case err == nil:
		p.failing = time.Time{}
	case p.failing.IsZero():
		p.failing = time.Now()
		return
	case time.Since(p.failing) < reportAfter || before.stopped != "":
		return
	default:
		state = beatState{drained: before.drained, stopped: err.Error()}
	}
	if known && state == before {
		return
	}
	if h.states == nil {
		h.states = map[string]beatState{}
	}
	h.states[federation] = state
	log.FromContext(ctx).Info("heartbeat", "federation", federation, "drained", state.drained, "stopped", state.stopped)
	h.changed(types.NamespacedName{Name: federation})
}

func outboxOwner(federation string) owned.Owner {
	return owned.Owner{Role: owned.Outbox, Name: federation}
}
