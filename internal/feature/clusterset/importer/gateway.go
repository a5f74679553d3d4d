package importer

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/clusterset/derive"
	"patchbay.dev/patchbay/internal/feature/clusterset/derive/route"
	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/kube/apply"
	"patchbay.dev/patchbay/internal/kube/queue"
	"patchbay.dev/patchbay/internal/kube/report"
	"patchbay.dev/patchbay/internal/model"
)

// writeGateway writes one mode's ports and stand-ins. It comes before the slices, so that the gateway hears of a peer no
// later than kube-proxy does. It returns a problem for a port that cannot be had.
func (r *reconciler) writeGateway(
	ctx context.Context, in derive.Inputs, mode v1alpha1.Mode, want route.GatewayRoute, outcome *report.Outcome,
) (writes apply.Writes, problems []model.Problem) {
	have := map[v1alpha1.GatewayPortUse]*v1alpha1.GatewayPort{}
	for _, port := range in.Gateway.Ports {
		if other := have[port.Spec.GatewayPortUse]; other == nil || derive.PortNumber(port) < derive.PortNumber(other) {
			have[port.Spec.GatewayPortUse] = port
		}
	}
	kept := map[string]bool{}
	for _, spec := range want.Ports {
		var name string
		if port := have[spec.GatewayPortUse]; port != nil {
			name = port.Name
		} else if number, err := r.ports.number(ctx, r.cache, spec); err == nil {
			name = strconv.Itoa(int(number))
		} else {
			problems = model.AddOnce(problems, model.Waiting(v1alpha1.ReasonGatewayCannotPass, "%v", err))
			lookAgainWithin(outcome, report.BlockedRetry)
			continue
		}
		kept[name] = true
		writes = append(writes, r.writePort(ctx, in.Key, name, spec)...)
	}
	for _, port := range in.Gateway.Ports {
		// One whose mode was edited to neither is released with the exports'.
		if !kept[port.Name] && (port.Spec.Mode == v1alpha1.ModeGlobal) == (mode == v1alpha1.ModeGlobal) {
			writes = append(writes, r.release(ctx, in.Key, port, outcome)...)
		}
	}
	owner := derive.StandInOwner(in.Key.Name, mode)
	for _, service := range want.StandIns {
		_, written := r.writer.Service(ctx, service)
		writes = append(writes, written...)
	}
	writes = append(writes, r.writer.Slices(ctx, owner, in.Gateway.StandInSlices[mode], want.StandInSlices)...)
	return append(writes, apply.Prune(ctx, r.writer, owner, in.Gateway.StandIns[mode], want.StandIns)...), problems
}

func (r *reconciler) writePort(ctx context.Context, service client.ObjectKey, name string, spec v1alpha1.GatewayPortSpec) apply.Writes {
	port := &v1alpha1.GatewayPort{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}
	derive.GatewayPortOwner(service).Mark(port)
	_, writes := apply.Object(ctx, r.writer, port, func(next, want *v1alpha1.GatewayPort) { next.Spec = want.Spec })
	return writes
}

// release starts a port's quarantine, and deletes it at the end.
func (r *reconciler) release(ctx context.Context, service client.ObjectKey, port *v1alpha1.GatewayPort, outcome *report.Outcome) apply.Writes {
	if port.Spec.ReleasedAt == nil {
		spec := *port.Spec.DeepCopy()
		spec.ReleasedAt = new(metav1.Now().Rfc3339Copy())
		return r.writePort(ctx, service, port.Name, spec)
	}
	if left := quarantine - time.Since(port.Spec.ReleasedAt.Time); left > 0 {
		lookAgainWithin(outcome, left)
		return nil
	}
	return apply.Delete(ctx, r.writer, derive.GatewayPortOwner(service), port)
}

func lookAgainWithin(outcome *report.Outcome, d time.Duration) {
	outcome.LookAgain = min(cmp.Or(outcome.LookAgain, d), d)
}

type requestQueue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// onGatewayPort keeps the allocator up to date.
func (r *reconciler) onGatewayPort() handler.EventHandler {
	observe := func(object client.Object, deleted bool) { r.ports.observe(object.(*v1alpha1.GatewayPort), deleted) }
	return handler.Funcs{
		CreateFunc: func(_ context.Context, e event.CreateEvent, _ requestQueue) { observe(e.Object, false) },
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, _ requestQueue) { observe(e.ObjectNew, false) },
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, _ requestQueue) { observe(e.Object, true) },
	}
}

// onGatewayState queues the Services that a change of the gateway affects.
func (r *reconciler) onGatewayState() handler.EventHandler {
	all := func() {
		r.trigger.AddAt(queue.Failover, r.peers.ServicesViaGateway(func(string) bool { return true })...)
	}
	return handler.Funcs{
		CreateFunc: func(context.Context, event.CreateEvent, requestQueue) { all() },
		DeleteFunc: func(ctx context.Context, _ event.DeleteEvent, _ requestQueue) {
			all()
			r.queueUsersOfPorts(ctx, func(int32) bool { return true })
		},
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, _ requestQueue) {
			was, is := e.ObjectOld.(*v1alpha1.GatewayState), e.ObjectNew.(*v1alpha1.GatewayState)
			before, after := was.Status, is.Status
			samePods := slices.EqualFunc(before.Replicas, after.Replicas, func(a, b v1alpha1.GatewayReplica) bool {
				return slices.Equal(a.Addresses, b.Addresses) && a.Serving == b.Serving && a.Terminating == b.Terminating
			})
			r.trigger.AddAt(queue.Failover, r.peers.ServicesViaGateway(func(peer string) bool {
				return !samePods || (model.LinkProblem(was, peer) == nil) != (model.LinkProblem(is, peer) == nil)
			})...)
			r.queueUsersOfPorts(ctx, func(port int32) bool {
				return !samePods || !slices.EqualFunc(before.Replicas, after.Replicas, func(a, b v1alpha1.GatewayReplica) bool {
					return a.ListensOn(port) == b.ListensOn(port)
				})
			})
		},
	}
}

func (r *reconciler) queueUsersOfPorts(ctx context.Context, affected func(port int32) bool) {
	// This fails only before the cache has started, when every object is still to be queued.
	ports, _ := kube.List[v1alpha1.GatewayPort](ctx, r.cache)
	for _, port := range ports {
		if affected(derive.PortNumber(port)) {
			r.trigger.AddAt(queue.Live, ofGenerated(ctx, port)...)
		}
	}
}
