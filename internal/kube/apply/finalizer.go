package apply

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"patchbay.dev/patchbay/api/v1alpha1"
)

// Finalizer puts Patchbay's finalizer on an object of one of its own kinds, or
// takes it off, and returns the object as it then stands. It patches, so that
// the user's spec is not written back.
func Finalizer[P client.Object](ctx context.Context, w *Writer, object P, present bool) (P, error) {
	if controllerutil.ContainsFinalizer(object, v1alpha1.Finalizer) == present {
		return object, nil
	}
	if w.recent.supersedes(object) {
		return object, ErrStale
	}
	next := clone(object)
	if present {
		controllerutil.AddFinalizer(next, v1alpha1.Finalizer)
	} else {
		controllerutil.RemoveFinalizer(next, v1alpha1.Finalizer)
	}
	patch := client.MergeFromWithOptions(object, client.MergeFromWithOptimisticLock{})
	if err := w.done(ctx, "update", next, w.client.Patch(ctx, next, patch)); err != nil {
		return object, err
	}
	return next, nil
}
