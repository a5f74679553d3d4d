// Package apply is the one place that creates, updates and deletes generated
// objects. It makes the fewest writes that reach what is wanted, checks ownership
// before each, and returns what became of them. It never changes an object that it is given.
package apply

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/model/owned"
)

// Writer writes to one cluster.
type Writer struct {
	client client.Client
	recent recentWrites
}

// New returns a Writer. The client should read from a cache that holds every object of
// the kinds written, so that a taken name is seen. Status is written as its field owner.
func New(c client.Client) *Writer { return &Writer{client: c} }

// Object creates want, which must carry an owner's marks, or brings the object of that name up to date.
// merge copies all but the metadata from want to next. It returns the object as it now is,
// which must not be changed, or nil if the write did not succeed.
func Object[T any, P kube.Pointer[T]](ctx context.Context, w *Writer, want P, merge func(next, want P)) (P, Writes) {
	have, blocked := getForWrite(ctx, w, want)
	if blocked != nil {
		return nil, blocked
	}
	return createOrUpdate(ctx, w, have, want, merge)
}

// getForWrite returns the cached object that has want's name, or nil if there is none. If that name must not be written
// now, blocked says why.
func getForWrite[T any, P kube.Pointer[T]](ctx context.Context, w *Writer, want P) (have P, blocked Writes) {
	owner, ok := owned.Of(want)
	if !ok {
		return nil, NotAttempted(fmt.Errorf("%s has no owner", describe(want)))
	}
	have, err := kube.Find[T, P](ctx, w.client, client.ObjectKeyFromObject(want))
	switch {
	case err != nil:
		return nil, NotAttempted(fmt.Errorf("reading %s: %w", describe(want), err))
	case have == nil && w.recent.awaitsCreate(want), have != nil && w.recent.supersedes(have):
		return nil, StaleCache()
	case have != nil && !owner.MayRepair(have):
		return nil, nameTaken(want)
	}
	return have, nil
}

func createOrUpdate[T any, P kube.Pointer[T]](ctx context.Context, w *Writer, have, want P, merge func(next, want P)) (P, Writes) {
	if have == nil {
		next := clone(want)
		recordKeys(next, want)
		return ifWritten(next, w.create(ctx, next))
	}
	next := clone(have)
	mergeMetadata(next, want)
	merge(next, want)
	if equality.Semantic.DeepEqual(have, next) {
		return have, nil
	}
	// The reply is decoded into next, which may share memory with want by now.
	next = clone(next)
	// The cache keeps only some managed fields; sending none leaves them all as they are.
	next.SetManagedFields(nil)
	return ifWritten(next, w.update(ctx, next))
}

func (w *Writer) create(ctx context.Context, object client.Object) Writes {
	return w.recordResult("create", object, w.client.Create(ctx, object, client.FieldOwner(v1alpha1.Manager)))
}

func (w *Writer) update(ctx context.Context, object client.Object) Writes {
	return w.recordResult("update", object, w.client.Update(ctx, object, client.FieldOwner(v1alpha1.Manager)))
}

// Delete removes an object if it exists, is the owner's, and has not changed since it was read.
func Delete[T any, P kube.Pointer[T]](ctx context.Context, w *Writer, owner owned.Owner, object P) Writes {
	if object == nil || !owner.Owns(object) || object.GetDeletionTimestamp() != nil || w.recent.deleted(object) {
		return nil
	}
	if w.recent.supersedes(object) {
		return StaleCache()
	}
	preconditions := client.Preconditions{UID: new(object.GetUID()), ResourceVersion: new(object.GetResourceVersion())}
	return w.recordResult("delete", object, client.IgnoreNotFound(w.client.Delete(ctx, clone(object), preconditions)))
}

// Prune deletes those of the owner's objects in have that are not in want.
func Prune[T any, P kube.Pointer[T]](ctx context.Context, w *Writer, owner owned.Owner, have, want []P) (writes Writes) {
	wanted := make(map[client.ObjectKey]bool, len(want))
	for _, object := range want {
		wanted[client.ObjectKeyFromObject(object)] = true
	}
	for _, object := range have {
		if !wanted[client.ObjectKeyFromObject(object)] {
			writes = append(writes, Delete(ctx, w, owner, object)...)
		}
	}
	return writes
}

// Status lets change edit a copy of an object's status, and writes it if it differs.
func Status[P client.Object](ctx context.Context, w *Writer, object P, change func(next P)) Writes {
	if w.recent.supersedes(object) {
		return StaleCache()
	}
	next := clone(object)
	change(next)
	if equality.Semantic.DeepEqual(object, next) {
		return nil
	}
	next.SetManagedFields(nil)
	return w.recordResult("status", next, w.client.Status().Update(ctx, next))
}

func ifWritten[T any](object *T, writes Writes) (*T, Writes) {
	if !writes.Succeeded() {
		return nil, writes
	}
	return object, writes
}

func clone[P client.Object](object P) P {
	copied, _ := object.DeepCopyObject().(P)
	return copied
}
