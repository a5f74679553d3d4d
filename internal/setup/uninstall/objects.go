package uninstall

import (
	"context"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/internal/setup/install"
)

const pageSize = 500

// list returns the objects that keep accepts, each with its kind set. A kind that is not served has none.
func list[P client.Object](ctx context.Context, c client.Client, page client.ObjectList, keep func(P) bool, options ...client.ListOption) ([]P, error) {
	kind, err := c.GroupVersionKindFor(page)
	if err != nil {
		return nil, err
	}
	kind.Kind = strings.TrimSuffix(kind.Kind, "List")
	var found []P
	for next, more := "", true; more; more = next != "" {
		fresh, _ := page.DeepCopyObject().(client.ObjectList)
		err := c.List(ctx, fresh, append([]client.ListOption{client.Limit(pageSize), client.Continue(next)}, options...)...)
		if meta.IsNoMatchError(err) || apierrors.IsNotFound(err) {
			return nil, nil
		} else if err != nil {
			return nil, fmt.Errorf("listing each %s: %w", kind.Kind, err)
		}
		err = meta.EachListItemWithAlloc(fresh, func(item runtime.Object) error {
			if object, ok := item.(P); ok && (keep == nil || keep(object)) {
				object.GetObjectKind().SetGroupVersionKind(kind)
				found = append(found, object)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		next = fresh.GetContinue()
	}
	return found, nil
}

// deletion deletes an object if, as it then stands, it is still ours.
func deletion[P client.Object](c client.Client, object P, ours func(P) bool) action {
	return action{install.Describe(object), func(ctx context.Context) error {
		return client.IgnoreNotFound(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
			if ours != nil && !ours(object) {
				return nil
			}
			err := c.Delete(ctx, object, client.Preconditions{UID: new(object.GetUID()), ResourceVersion: new(object.GetResourceVersion())})
			if apierrors.IsConflict(err) {
				if err := reload(ctx, c, object); err != nil {
					return err
				}
			}
			return err
		}))
	}}
}

// deletions lists the objects that are ours, and returns an action that deletes each.
func deletions[P client.Object](ctx context.Context, c client.Client, page client.ObjectList, ours func(P) bool, options ...client.ListOption) ([]action, error) {
	objects, err := list(ctx, c, page, ours, options...)
	var actions []action
	for _, object := range objects {
		if object.GetDeletionTimestamp() == nil {
			actions = append(actions, deletion(c, object, ours))
		}
	}
	return actions, err
}

// reload reads an object again. Decoding into maps would keep the keys that have since been removed.
func reload(ctx context.Context, c client.Reader, object client.Object) error {
	object.SetLabels(nil)
	object.SetAnnotations(nil)
	object.SetFinalizers(nil)
	object.SetManagedFields(nil)
	return c.Get(ctx, client.ObjectKeyFromObject(object), object)
}

func awaitGone(ctx context.Context, c client.Reader, object client.Object) error {
	err := wait.PollUntilContextCancel(ctx, 200*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		err := reload(ctx, c, object)
		return apierrors.IsNotFound(err), client.IgnoreNotFound(err)
	})
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("it is still being deleted, perhaps held by another controller's finalizer: %w", ctx.Err())
	}
	return err
}
