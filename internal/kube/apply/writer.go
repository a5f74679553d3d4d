// Package apply is the one place that creates, updates and deletes generated
// objects. It makes the fewest writes that reach what is wanted, and checks
// ownership before each. It never changes an object that it is given.
package apply

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/kube/metrics"
	"patchbay.dev/patchbay/internal/model/owned"
)

var (
	// ErrNameTaken means that an object which is not Patchbay's has a wanted name.
	ErrNameTaken = errors.New("the name is taken by an object that Patchbay did not make")
	// ErrStale means that the cache is behind the API server. It is routine: try again shortly.
	ErrStale = errors.New("the cache is behind")
)

// Writer writes to one cluster for one feature.
type Writer struct {
	client  client.Client
	feature string
	recent  recent
}

// New returns a Writer. The client should read from a cache that holds every
// object of the kinds written, so that a taken name is seen.
func New(c client.Client, feature string) *Writer {
	return &Writer{client: c, feature: feature}
}

// Object creates want, which must carry an owner's marks, or brings the object
// of that name up to date. merge copies all but the metadata from want to next.
// The result is the object as it now stands, and must not be changed.
func Object[T any, P kube.Pointer[T]](ctx context.Context, w *Writer, want P, merge func(next, want P)) (P, error) {
	have, err := current(ctx, w, want)
	if err != nil {
		return nil, err
	}
	return converge(ctx, w, have, want, merge)
}

// current returns the cached object that has want's name, or nil if there is none.
func current[T any, P kube.Pointer[T]](ctx context.Context, w *Writer, want P) (P, error) {
	owner, ok := owned.Of(want)
	if !ok {
		return nil, fmt.Errorf("%s has no owner", describe(want))
	}
	have := P(new(T))
	err := w.client.Get(ctx, client.ObjectKeyFromObject(want), have, client.UnsafeDisableDeepCopy)
	switch {
	case apierrors.IsNotFound(err):
		if w.recent.awaitsCreate(want) {
			return nil, ErrStale
		}
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("reading %s: %w", describe(want), err)
	case w.recent.supersedes(have):
		return nil, ErrStale
	case !owner.MayRepair(have):
		return nil, fmt.Errorf("%s: %w", describe(want), ErrNameTaken)
	}
	return have, nil
}

func converge[T any, P kube.Pointer[T]](ctx context.Context, w *Writer, have, want P, merge func(next, want P)) (P, error) {
	if have == nil {
		next := clone(want)
		recordKeys(next, want)
		return settled(next, w.done(ctx, "create", next, w.client.Create(ctx, next, client.FieldOwner(v1alpha1.Manager))))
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
	return settled(next, w.done(ctx, "update", next, w.client.Update(ctx, next, client.FieldOwner(v1alpha1.Manager))))
}

// Delete removes an object if it is the owner's and has not changed since it was read.
func (w *Writer) Delete(ctx context.Context, owner owned.Owner, object client.Object) error {
	if !owner.Owns(object) || object.GetDeletionTimestamp() != nil || w.recent.deleted(object) {
		return nil
	}
	if w.recent.supersedes(object) {
		return ErrStale
	}
	preconditions := client.Preconditions{UID: new(object.GetUID()), ResourceVersion: new(object.GetResourceVersion())}
	return w.done(ctx, "delete", object, client.IgnoreNotFound(w.client.Delete(ctx, clone(object), preconditions)))
}

// Prune deletes those of the owner's objects in have that are not in want.
func Prune[P client.Object](ctx context.Context, w *Writer, owner owned.Owner, have, want []P) error {
	wanted := make(map[client.ObjectKey]bool, len(want))
	for _, object := range want {
		wanted[client.ObjectKeyFromObject(object)] = true
	}
	var errs []error
	for _, object := range have {
		if !wanted[client.ObjectKeyFromObject(object)] {
			errs = append(errs, w.Delete(ctx, owner, object))
		}
	}
	return errors.Join(errs...)
}

// Status lets change edit a copy of an object's status, and writes it if it differs.
func Status[P client.Object](ctx context.Context, w *Writer, object P, change func(next P)) error {
	if w.recent.supersedes(object) {
		return ErrStale
	}
	next := clone(object)
	change(next)
	if equality.Semantic.DeepEqual(object, next) {
		return nil
	}
	next.SetManagedFields(nil)
	return w.done(ctx, "status", next, w.client.Status().Update(ctx, next, client.FieldOwner(v1alpha1.Manager)))
}

// done counts and remembers a write, and says what failed.
func (w *Writer) done(ctx context.Context, verb string, object client.Object, err error) error {
	result := "ok"
	switch {
	case err == nil:
		w.recent.record(object, verb == "delete")
		log.FromContext(ctx).V(1).Info("wrote", "verb", verb, "kind", kind(object), "object", client.ObjectKeyFromObject(object))
	case apierrors.IsConflict(err), apierrors.IsAlreadyExists(err), apierrors.IsNotFound(err) && verb != "create":
		result, err = "conflict", ErrStale
	default:
		result, err = "error", fmt.Errorf("%s %s: %w", verb, describe(object), err)
	}
	metrics.Writes.WithLabelValues(w.feature, kind(object), verb, result).Inc()
	return err
}

// Failure returns what is left of err, which may be several joined, without
// ErrStale: the part that is worth logging or telling the user.
func Failure(err error) error { return Without(err, ErrStale) }

// Without returns err, which may be several joined, less those that are target.
func Without(err, target error) error {
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok {
		if errors.Is(err, target) {
			return nil
		}
		return err
	}
	var rest []error
	for _, one := range joined.Unwrap() {
		rest = append(rest, Without(one, target))
	}
	return errors.Join(rest...)
}

func settled[T any](object *T, err error) (*T, error) {
	if err != nil {
		return nil, err
	}
	return object, nil
}

func clone[P client.Object](object P) P {
	copied, _ := object.DeepCopyObject().(P)
	return copied
}

func kind(object client.Object) string { return reflect.TypeOf(object).Elem().Name() }

func describe(object client.Object) string {
	if object.GetNamespace() == "" {
		return kind(object) + " " + object.GetName()
	}
	return kind(object) + " " + object.GetNamespace() + "/" + object.GetName()
}
