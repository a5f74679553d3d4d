package outbox

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/clusterset/inputs"
	"patchbay.dev/patchbay/internal/feature/clusterset/wire"
	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/kube/watch"
	"patchbay.dev/patchbay/internal/model/policy"
	"patchbay.dev/patchbay/internal/version"
)

const (
	renewEvery = time.Second
	// renewAtMostEvery bounds the extra heartbeats that withdrawals cause.
	renewAtMostEvery = 50 * time.Millisecond
	renewTimeout     = 4 * time.Second
	// reportAfter keeps a failure or two from flapping a Federation's status.
	reportAfter = 5 * time.Second
)

// heartbeatWriter renews each outbox's Lease while this replica leads and is making progress.
// An outbox whose Federation has gone keeps its heartbeat, which tells peers that it is empty on purpose.
type heartbeatWriter struct {
	client   client.Client
	uncached client.Reader
	cluster  string
	health   watch.Health
	intent   *outboxIntent
	// republish queues Services for the publisher, and stateChanged queues Federations.
	republish, stateChanged func(...types.NamespacedName)

	federationSet string
	leases        map[string]*outboxLease

	mu     sync.Mutex
	states map[string]heartbeatState
}

// outboxLease is one outbox's heartbeat.
type outboxLease struct {
	federation string
	// last is the Lease as it was last written, or nil if it must be read again.
	last         *coordinationv1.Lease
	failingSince time.Time
}

// heartbeatState is what a Federation's status needs to know.
type heartbeatState struct {
	drained bool
	// stopped says why there is no heartbeat, if there is none.
	stopped string
}

// state returns false until the first heartbeat has been sent or given up on.
func (h *heartbeatWriter) state(federation string) (heartbeatState, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	state, ok := h.states[federation]
	return state, ok
}

// Start implements manager.Runnable.
func (h *heartbeatWriter) Start(ctx context.Context) error {
	h.leases = map[string]*outboxLease{}
	ticker := time.NewTicker(renewEvery)
	defer ticker.Stop()
	for {
		if err := h.renewAll(ctx); err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "could not list the outboxes")
		}
		time.Sleep(renewAtMostEvery)
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		case <-h.intent.withdrawn:
		}
	}
}

func (h *heartbeatWriter) renewAll(ctx context.Context) error {
	federations, err := kube.List[v1alpha1.Federation](ctx, h.client)
	if err != nil {
		return err
	}
	if id := federationSetID(federations); id != h.federationSet {
		if err := h.resync(ctx, id); err != nil {
			return err
		}
	}
	drained := map[string]bool{}
	for _, federation := range federations {
		drained[federation.Name] = policy.Drained(federation)
		h.addLease(federation.Name)
	}
	var renewing sync.WaitGroup
	for name, lease := range h.leases {
		if _, member := drained[name]; !member && h.outboxIsGone(ctx, name) {
			delete(h.leases, name)
			continue
		}
		renewing.Go(func() {
			err := h.renew(ctx, lease, drained[name])
			h.updateState(ctx, lease, drained[name], err)
		})
	}
	renewing.Wait()
	return nil
}

func (h *heartbeatWriter) addLease(federation string) {
	if h.leases[federation] == nil {
		h.leases[federation] = &outboxLease{federation: federation}
	}
}

func (h *heartbeatWriter) outboxIsGone(ctx context.Context, federation string) bool {
	namespace, err := kube.Find[corev1.Namespace](ctx, h.client, client.ObjectKey{Name: v1alpha1.OutboxNamespace(federation)})
	return namespace == nil && err == nil
}

// resync runs at the start and when the set of federations changes. Until every Service has
// been derived again, the intent is incomplete, and its digest would make peers withdraw the rest.
func (h *heartbeatWriter) resync(ctx context.Context, federationSet string) error {
	services, servicesErr := inputs.SharedFromHere(ctx, h.client, metav1.NamespaceAll)
	namespaces, namespacesErr := kube.List[corev1.Namespace](ctx, h.client)
	if err := errors.Join(servicesErr, namespacesErr); err != nil {
		return err
	}
	for _, namespace := range namespaces {
		if federation, ok := wire.FederationOf(namespace.Name); ok && wire.OutboxOwner(federation).Owns(namespace) {
			h.addLease(federation)
		}
	}
	h.intent.await(federationSet, services)
	h.republish(services...)
	h.federationSet = federationSet
	return nil
}

func (h *heartbeatWriter) renew(ctx context.Context, l *outboxLease, drained bool) error {
	if !h.health.Synced() {
		return errors.New("the controller's watches of its own cluster are down")
	}
	if key, stuck := h.intent.stuck(l.federation); stuck {
		return fmt.Errorf("writes to the outbox are failing; 'patchbay explain %s -n %s' says why", key.Name, key.Namespace)
	}
	ctx, cancel := context.WithTimeout(ctx, renewTimeout)
	defer cancel()
	lease := l.last
	l.last = nil
	if lease == nil {
		lease = &coordinationv1.Lease{}
		if err := h.uncached.Get(ctx, wire.HeartbeatKey(l.federation), lease); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	lease.ManagedFields = nil
	wire.EncodeHeartbeat(lease, l.federation, wire.Heartbeat{
		Cluster: h.cluster, Version: version.String(), RenewedAt: time.Now(), Drained: drained, Digest: h.intent.digest(l.federation),
	})
	var err error
	if lease.ResourceVersion == "" {
		err = h.client.Create(ctx, lease)
	} else {
		err = h.client.Update(ctx, lease)
	}
	if err == nil {
		l.last = lease
	}
	return err
}

// updateState passes a change in an outbox's heartbeat on to its Federation.
func (h *heartbeatWriter) updateState(ctx context.Context, l *outboxLease, drained bool, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	before, known := h.states[l.federation]
	state := heartbeatState{drained: drained}
	switch {
	case err == nil:
		l.failingSince = time.Time{}
	case l.failingSince.IsZero():
		l.failingSince = time.Now()
		return
	case time.Since(l.failingSince) < reportAfter || before.stopped != "":
		return
	default:
		state = heartbeatState{drained: before.drained, stopped: err.Error()}
	}
	if known && state == before {
		return
	}
	if h.states == nil {
		h.states = map[string]heartbeatState{}
	}
	h.states[l.federation] = state
	log.FromContext(ctx).Info("heartbeat", "federation", l.federation, "drained", state.drained, "stopped", state.stopped)
	h.stateChanged(types.NamespacedName{Name: l.federation})
}
