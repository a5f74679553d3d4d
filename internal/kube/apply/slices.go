package apply

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/internal/model/owned"
)

// Slices turns an owner's slices, have, into want. Writes that add capacity go
// first. Until they have all succeeded, nothing is deleted and the last slice
// that serves is not emptied, so that traffic always has somewhere to go.
// A slice's address type must follow from its name.
func (w *Writer) Slices(ctx context.Context, owner owned.Owner, have, want []*discoveryv1.EndpointSlice) Writes {
	return w.StampedSlices(ctx, owner, have, want, func(slice *discoveryv1.EndpointSlice) *discoveryv1.EndpointSlice { return slice })
}

// Stamp returns a copy of a slice with a value that changes at every write, such as the time. That value alone never
// causes a write.
type Stamp func(*discoveryv1.EndpointSlice) *discoveryv1.EndpointSlice

// StampedSlices is Slices, and stamps each slice just before it is written.
func (w *Writer) StampedSlices(
	ctx context.Context, owner owned.Owner, have, want []*discoveryv1.EndpointSlice, stamp Stamp,
) (writes Writes) {
	type change struct{ have, want *discoveryv1.EndpointSlice }
	var growing, shrinking []change
	serving := false
	for _, slice := range want {
		old, blocked := getForWrite(ctx, w, slice)
		switch {
		case blocked != nil:
			writes = append(writes, blocked...)
		case old != nil && upToDate(old, slice):
			serving = serving || capacity(slice) > 0
		case old != nil && capacity(slice) < capacity(old):
			shrinking = append(shrinking, change{old, slice})
		default:
			growing = append(growing, change{old, slice})
		}
	}
	// NameTaken does not count as a failure here. It lasts until a user acts, and would keep dead addresses in the
	// Service until then.
	failed := func() bool { return writes.Has(Stale, Refused, Failed) }
	slices.SortStableFunc(shrinking, func(a, b change) int { return capacity(b.want) - capacity(a.want) })
	for i, c := range append(growing, shrinking...) {
		if i >= len(growing) && capacity(c.want) == 0 && !serving && failed() {
			break
		}
		written := w.slice(ctx, c.have, stamp(c.want))
		writes = append(writes, written...)
		serving = serving || written.Succeeded() && capacity(c.want) > 0
	}
	if failed() {
		return writes
	}
	return append(writes, Prune(ctx, w, owner, have, want)...)
}

// slice writes a slice that is missing or not up to date.
func (w *Writer) slice(ctx context.Context, have, want *discoveryv1.EndpointSlice) Writes {
	next := clone(want)
	if have == nil {
		return w.create(ctx, next)
	}
	next.ObjectMeta = *have.ObjectMeta.DeepCopy()
	mergeMetadata(next, want)
	// This label hides a slice from kube-proxy, whoever set it.
	if _, ok := want.Labels[corev1.IsHeadlessService]; !ok {
		delete(next.Labels, corev1.IsHeadlessService)
	}
	// Tracking field managers is much of what an update costs the API server. One
	// empty entry turns that off, which harms no one unless they apply to the slice.
	next.ManagedFields = nil
	if len(have.ManagedFields) == 0 {
		next.ManagedFields = make([]metav1.ManagedFieldsEntry, 1)
	}
	return w.update(ctx, next)
}

// upToDate is quick, since most slices of a large Service are unchanged.
func upToDate(have, want *discoveryv1.EndpointSlice) bool {
	_, hidden := have.Labels[corev1.IsHeadlessService]
	_, wantHidden := want.Labels[corev1.IsHeadlessService]
	return hidden == wantHidden && hasAll(have.Labels, want.Labels) && hasAll(have.Annotations, want.Annotations) &&
		(len(want.OwnerReferences) == 0 || equality.Semantic.DeepEqual(have.OwnerReferences, want.OwnerReferences)) &&
		slices.EqualFunc(have.Ports, want.Ports, samePort) && model.SameEndpoints(have.Endpoints, want.Endpoints)
}

func samePort(a, b discoveryv1.EndpointPort) bool {
	return ptr.Equal(a.Name, b.Name) && ptr.Equal(a.Protocol, b.Protocol) &&
		ptr.Equal(a.Port, b.Port) && ptr.Equal(a.AppProtocol, b.AppProtocol)
}

func hasAll(have, want map[string]string) bool {
	for key, value := range want {
		if got, ok := have[key]; !ok || got != value {
			return false
		}
	}
	return true
}

// capacity is how many ready endpoints, times ports, a slice gives its Service.
func capacity(slice *discoveryv1.EndpointSlice) int {
	if _, withheld := slice.Annotations[v1alpha1.AnnotationWithheld]; withheld {
		return 0
	}
	return model.CountReady(slice.Endpoints) * max(1, len(slice.Ports))
}
