package apply

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"patchbay.dev/patchbay/api/v1alpha1"
)

// Finalizer puts Patchbay's finalizer on an object of one of its own kinds, or
// takes it off, and returns the object as it then is. It patches, so that
// the user's spec is not written back.
func Finalizer[P client.Object](ctx context.Context, w *Writer, object P, present bool) (P, Writes) {
	if controllerutil.ContainsFinalizer(object, v1alpha1.Finalizer) == present {
		return object, nil
	}
	if w.recent.supersedes(object) {
		return object, StaleCache()
	}
	next := clone(object)
	if present {
		controllerutil.AddFinalizer(next, v1alpha1.Finalizer)
	} else {
		controllerutil.RemoveFinalizer(next, v1alpha1.Finalizer)
	}
	writes := w.patch(ctx, object, next)
	if !writes.Succeeded() {
		return object, writes
	}
	return next, writes
}

// RemoveFinalizer takes another controller's finalizer off an object.
func (w *Writer) RemoveFinalizer(ctx context.Context, object client.Object, finalizer string) Writes {
	next := clone(object)
	controllerutil.RemoveFinalizer(next, finalizer)
	return w.patch(ctx, object, next)
}

// patch sends a merge patch. That replaces whole lists, so it is made to fail if the object has changed since it was
// read.
func (w *Writer) patch(ctx context.Context, before, next client.Object) Writes {
	patch := client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})
	return w.send("update", next, 0, func() error { return w.client.Patch(ctx, next, patch) })
}
