package apply

import (
	"context"
	"slices"

	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/internal/model/owned"
)

// Slices turns an owner's slices, have, into want, so that traffic always has somewhere to go. Writes that add capacity
// go first. While one of those is still to be made, no slice is deleted and the last slice that serves is not emptied.
// If one is refused, which may last, only the slices whose ports nothing else serves are kept. That also makes room under
// a quota. A slice's address type must follow from its name.
func (w *Writer) Slices(ctx context.Context, owner owned.Owner, have, want []*discoveryv1.EndpointSlice) Writes {
	return w.slices(ctx, owner, have, want, nil)
}

// Stamp adds to a slice a value that changes at every write, such as the time. That value alone never causes a write.
type Stamp func(*discoveryv1.EndpointSlice)

// OutboxSlices is Slices for readers that may not believe a deletion. It empties each slice before deleting it, and
// stamps each just before its endpoints are written.
func (w *Writer) OutboxSlices(ctx context.Context, owner owned.Owner, have, want []*discoveryv1.EndpointSlice, stamp Stamp) Writes {
	return w.slices(ctx, owner, have, want, stamp)
}

func (w *Writer) slices(ctx context.Context, owner owned.Owner, have, want []*discoveryv1.EndpointSlice, stamp Stamp) (writes Writes) {
	type change struct{ have, want *discoveryv1.EndpointSlice }
	var growing, shrinking []change
	// serving are the wanted slices that carry traffic now, and additions the writes of those that should.
	var serving []*discoveryv1.EndpointSlice
	var additions Writes
	note := func(slice *discoveryv1.EndpointSlice, written Writes) {
		writes = append(writes, written...)
		if capacity(slice) == 0 {
			return
		}
		additions = append(additions, written...)
		if written.Succeeded() && !written.Has(Overridden) {
			serving = append(serving, slice)
		}
	}
	for _, slice := range want {
		old, blocked := getForWrite(ctx, w, slice)
		switch {
		case blocked != nil:
			note(slice, blocked)
		case old != nil && upToDate(old, slice):
			note(slice, unsettled(old, w.histories.get(historyKey{writeKey: keyOf(old)})))
		case old != nil && capacity(slice) < capacity(old):
			shrinking = append(shrinking, change{old, slice})
		default:
			growing = append(growing, change{old, slice})
		}
	}
	mostFirst := func(a, b change) int { return capacity(b.want) - capacity(a.want) }
	slices.SortStableFunc(growing, mostFirst)
	slices.SortStableFunc(shrinking, mostFirst)
	// NameTaken does not count as a failure here. It lasts until a user acts, and would keep dead addresses in the
	// Service until then.
	for i, c := range append(growing, shrinking...) {
		if i >= len(growing) && capacity(c.want) == 0 && len(serving) == 0 && additions.Has(Stale, Refused, Failed) {
			break
		}
		if c.have == nil && capacity(c.want) == 0 && additions.Has(Refused) {
			continue // it must not take the room that the other needs
		}
		_, written := w.slice(ctx, c.have, c.want, stamp)
		note(c.want, written)
	}
	if writes.Has(Stale) || additions.Has(Failed) {
		return writes
	}
	for _, slice := range unwanted(have, want) {
		if !additions.Has(Refused) || capacity(slice) == 0 || portsServed(slice, serving) {
			writes = append(writes, w.deleteSlice(ctx, owner, slice, stamp != nil)...)
		}
	}
	return writes
}

// portsServed reports whether others serve each of a slice's ports, in its IP family.
func portsServed(slice *discoveryv1.EndpointSlice, others []*discoveryv1.EndpointSlice) bool {
	names := sets.New[string]()
	found := false
	for _, other := range others {
		if other.AddressType == slice.AddressType && other.Labels[discoveryv1.LabelServiceName] == slice.Labels[discoveryv1.LabelServiceName] {
			found = true
			for _, port := range other.Ports {
				names.Insert(ptr.Deref(port.Name, ""))
			}
		}
	}
	return found && !slices.ContainsFunc(slice.Ports, func(port discoveryv1.EndpointPort) bool { return !names.Has(ptr.Deref(port.Name, "")) })
}

// PruneSlices is Prune for slices.
func (w *Writer) PruneSlices(ctx context.Context, owner owned.Owner, have, want []*discoveryv1.EndpointSlice) Writes {
	return w.slices(ctx, owner, unwanted(have, want), nil, nil)
}

// capacity is how many ready endpoints, times ports, a slice gives its Service.
func capacity(slice *discoveryv1.EndpointSlice) int {
	if _, withheld := slice.Annotations[v1alpha1.AnnotationWithheld]; withheld {
		return 0
	}
	return model.CountReady(slice.Endpoints) * max(1, len(slice.Ports))
}
