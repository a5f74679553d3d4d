package apply

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/internal/model/owned"
)

// Service creates or updates a Service and returns it as it now is.
//
// What the cluster allocated stays: cluster IPs and the primary IP family
// always, node ports and the health check port unless want names its own. So a
// cluster IP in want counts only at creation. A change that Kubernetes forbids
// in place, to or from headless or to another load balancer class, deletes the
// Service and is Stale, and the next pass creates it.
func (w *Writer) Service(ctx context.Context, want *corev1.Service) (*corev1.Service, Writes) {
	have, blocked := getForWrite(ctx, w, want)
	if blocked != nil {
		return nil, blocked
	}
	return w.service(ctx, have, want)
}

// UpdateService is like Service, but never creates. If the Service has been deleted, the result is Stale: want does not
// have the old cluster IP, so creating it would lose that address.
func (w *Writer) UpdateService(ctx context.Context, want *corev1.Service) (*corev1.Service, Writes) {
	have, blocked := getForWrite(ctx, w, want)
	switch {
	case blocked != nil:
		return nil, blocked
	case have == nil:
		return nil, StaleCache()
	}
	return w.service(ctx, have, want)
}

func (w *Writer) service(ctx context.Context, have, want *corev1.Service) (*corev1.Service, Writes) {
	want = withDefaults(want)
	key := historyKey{writeKey: keyOf(want)}
	if have == nil {
		created, writes := createOrUpdate(ctx, w, nil, want, nil)
		if created != nil && needsReplacing(created, want) {
			w.histories.update(key, func(h *history) { h.irreplaceable = fixedFields(want) })
		}
		return created, writes
	}
	owner, _ := owned.Of(want)
	switch {
	case !owner.Owns(have) || !needsReplacing(have, want):
		return w.updateService(ctx, have, want)
	case have.DeletionTimestamp != nil:
		return have, nil // the end of its deletion queues another pass
	case w.histories.get(key).irreplaceable == fixedFields(want) || w.wouldBeAltered(ctx, want):
		w.histories.update(key, func(h *history) { h.irreplaceable, h.writtenAt = fixedFields(want), cmp.Or(h.writtenAt, time.Now()) })
		updated, writes := w.updateService(ctx, have, want)
		return updated, append(writes, newWrite(have, Overridden, fmt.Errorf(
			"%s: admission changed its clusterIP or loadBalancerClass; exempt Patchbay from that policy or webhook, and delete the Service",
			describe(have))))
	}
	writes := Delete(ctx, w, owner, have)
	if writes.Succeeded() {
		writes = append(writes, StaleCache()...)
	}
	return nil, writes
}

// wouldBeAltered asks by a dry run whether admission would undo the point of replacing a Service, which costs its address.
func (w *Writer) wouldBeAltered(ctx context.Context, want *corev1.Service) bool {
	trial := want.DeepCopy()
	trial.Name, trial.GenerateName, trial.Spec.HealthCheckNodePort = "", want.Name, 0
	if !model.Headless(trial) {
		trial.Spec.ClusterIP, trial.Spec.ClusterIPs = "", nil
	}
	for i := range trial.Spec.Ports {
		trial.Spec.Ports[i].NodePort = 0
	}
	return w.client.Create(ctx, trial, client.DryRunAll) == nil && needsReplacing(trial, want)
}

// fixedFields identifies what needsReplacing compares.
func fixedFields(service *corev1.Service) fingerprint {
	return fingerprintOf(&corev1.Service{Spec: corev1.ServiceSpec{
		ClusterIP: strconv.FormatBool(model.Headless(service)), LoadBalancerClass: service.Spec.LoadBalancerClass,
	}})
}

func (w *Writer) updateService(ctx context.Context, have, want *corev1.Service) (*corev1.Service, Writes) {
	if !recordedKeys(have).LoadBalancerIP && want.Spec.LoadBalancerIP == "" {
		return createOrUpdate(ctx, w, have, want, func(next, want *corev1.Service) {
			mergeService(next, want)
			next.Spec.LoadBalancerIP = have.Spec.LoadBalancerIP
		})
	}
	return createOrUpdate(ctx, w, have, want, mergeService)
}

func needsReplacing(have, want *corev1.Service) bool {
	if have.Spec.Type == corev1.ServiceTypeExternalName || want.Spec.Type == corev1.ServiceTypeExternalName {
		return false
	}
	class := want.Spec.LoadBalancerClass
	otherClass := class != nil && have.Spec.Type == corev1.ServiceTypeLoadBalancer &&
		(have.Spec.LoadBalancerClass == nil || *have.Spec.LoadBalancerClass != *class)
	return otherClass || model.Headless(have) != model.Headless(want)
}

// ServiceFrom is Service for a want that was derived from have, which is nil if
// there was none. The result is Stale if have is out of date.
//
// have may have been made for another of Patchbay's owners. One update then
// hands it over, so the cluster IP stays and clients see no gap.
func (w *Writer) ServiceFrom(ctx context.Context, have, want *corev1.Service) Writes {
	owner, _ := owned.Of(want)
	if have == nil {
		if w.recent.awaitsCreate(want) {
			return StaleCache()
		}
	} else {
		_, ours := owned.Of(have)
		switch {
		case w.recent.supersedes(have):
			return StaleCache()
		case !ours && !owner.MayRepair(have):
			return nameTaken(have, want)
		case model.Headless(have) != model.Headless(want):
			_, writes := w.Service(ctx, want) // It cannot be changed in place.
			return writes
		}
	}
	_, writes := createOrUpdate(ctx, w, have, withDefaults(want), mergeService)
	return writes
}
