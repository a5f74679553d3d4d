package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"patchbay.dev/patchbay/api/v1alpha1"
	clusterset "patchbay.dev/patchbay/internal/feature/clusterset/derive"
	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/kube/apply"
	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/internal/model/owned"
)

// reclaimFor is how long an import asks for its old virtual IP, which the API
// server frees a moment after the Service that had it is seen to go.
const reclaimFor = 30 * time.Second

// publish writes a Service's part of every outbox. The outboxes that it leaves
// come last, since a peer may be in those and the ones that it enters.
func (r *serviceReconciler) publish(ctx context.Context, seen gathered, want clusterset.Result) error {
	owner := clusterset.PublishedOwner(seen.Key)
	r.ledger.intend(seen.Key, basisOf(seen.Federations), want.Outboxes)
	var errs []error
	for federation, outbox := range want.Outboxes {
		here := func(namespace string) bool { return namespace == v1alpha1.OutboxNamespace(federation) }
		// Slices go first: an importer ignores them until their definition comes, and then has them all.
		err := r.writer.Slices(ctx, owner, inNamespaces(seen.OutboxSlices, here), outbox.Slices)
		for _, definition := range outbox.Definitions {
			_, failed := apply.Object(ctx, r.writer, definition, func(next, want *v1alpha1.PublishedService) { next.Spec = want.Spec })
			err = errors.Join(err, failed)
		}
		err = errors.Join(err, apply.Prune(ctx, r.writer, owner, inNamespaces(seen.definitions, here), outbox.Definitions))
		if apply.Without(err, apply.ErrNameTaken) == nil {
			r.ledger.written(seen.Key, federation)
		}
		errs = append(errs, err)
	}
	left := func(namespace string) bool {
		federation, isOutbox := strings.CutPrefix(namespace, v1alpha1.OutboxPrefix)
		_, wanted := want.Outboxes[federation]
		return isOutbox && !wanted
	}
	errs = append(errs,
		apply.Prune(ctx, r.writer, owner, inNamespaces(seen.definitions, left), nil),
		apply.Prune(ctx, r.writer, owner, inNamespaces(seen.OutboxSlices, left), nil))
	r.ledger.finished(seen.Key)
	return errors.Join(errs...)
}

func inNamespaces[P client.Object](objects []P, match func(namespace string) bool) []P {
	return slices.DeleteFunc(slices.Clone(objects), func(object P) bool { return !match(object.GetNamespace()) })
}

func (r *serviceReconciler) writeImport(ctx context.Context, seen gathered, want clusterset.Import) error {
	if want.Hold {
		return nil
	}
	owner := clusterset.ImportOwner(seen.Key.Name)
	live := seen.Derived
	if live != nil && !owner.MayRepair(live) {
		live = nil
	}
	if want.ServiceImport == nil {
		r.reclaiming.remove(seen.Key)
		return errors.Join(deleteIf(ctx, r.writer, owner, seen.Import), deleteIf(ctx, r.writer, owner, live), r.writer.Slices(ctx, owner, seen.ImportSlices, nil))
	}

	if live == nil && want.Derived != nil && want.Derived.Spec.ClusterIP == "" {
		if err := r.confirmAddresses(ctx, seen); err != nil {
			return err
		}
	}
	derived, err := r.writeService(ctx, owner, live, r.reclaim(ctx, seen, want.Derived), seen.ImportSlices, want.Slices)
	object, importErr := seen.Import, error(nil)
	switch {
	case derived != nil, want.Derived == nil:
		r.reclaiming.remove(seen.Key)
	case apierrors.IsInvalid(err) && want.Derived.Spec.ClusterIP != "":
		r.reclaiming.add(seen.Key)
	case apply.Failure(err) == nil:
		return err
	}
	// Without its derived Service, a live import is all that remembers the virtual IP.
	if derived != nil || want.Derived == nil || object == nil {
		object, importErr = apply.Object(ctx, r.writer, want.WithAddresses(derived), func(next, want *mcs.ServiceImport) { next.Spec = want.Spec })
	}
	if importErr != nil || !owner.MayRepair(object) {
		return errors.Join(err, importErr)
	}
	if want.Derived == nil {
		err = errors.Join(err, deleteIf(ctx, r.writer, owner, live))
	}
	r.reportImport(object, want, err)
	return err
}

// confirmAddresses comes before a virtual IP is allocated. The cache of imports
// may lag that of Services, and hide the address that a deleted one had.
func (r *serviceReconciler) confirmAddresses(ctx context.Context, seen gathered) error {
	now, err := kube.Find[mcs.ServiceImport](ctx, r.server, seen.Key)
	if now != nil && (seen.Import == nil || !slices.Equal(now.Spec.IPs, seen.Import.Spec.IPs)) {
		return apply.ErrStale
	}
	return err
}

// reclaim gives up on an import's old virtual IP once another Service has plainly taken it.
func (r *serviceReconciler) reclaim(ctx context.Context, seen gathered, derived *corev1.Service) *corev1.Service {
	if derived == nil || derived.Spec.ClusterIP == "" || r.reclaiming.age(seen.Key) < reclaimFor {
		return derived
	}
	r.events.Warn(ctx, seen.Import, model.Waiting("AddressLost",
		"Service %s was deleted and its address %s cannot be had back; the import gets a new one", derived.Name, derived.Spec.ClusterIP))
	derived = derived.DeepCopy()
	derived.Spec.ClusterIP, derived.Spec.ClusterIPs, derived.Spec.IPFamilies, derived.Spec.IPFamilyPolicy = "", nil, nil, nil
	return derived
}

func (r *serviceReconciler) writeAttached(ctx context.Context, seen gathered, want clusterset.Attached) error {
	if want.Hold {
		return nil
	}
	owner := clusterset.GlobalOwner(seen.Key.Name)
	var live *corev1.Service
	if clusterset.Delegate(seen.Service) {
		live = seen.Service
	}
	_, err := r.writeService(ctx, owner, live, want.Delegate, seen.GlobalSlices, want.Slices)
	if want.Delegate == nil {
		err = errors.Join(err, deleteIf(ctx, r.writer, owner, live))
	}
	return err
}

// writeService writes a generated Service, if one is wanted, and its slices. It
// returns the Service as it stands, or nil if there is none.
//
// A new Service comes first, since only its creation proves that the name is
// ours to put endpoints behind. A live one comes last, when the slices already
// answer to any port that it renames.
func (r *serviceReconciler) writeService(ctx context.Context, owner owned.Owner, live, want *corev1.Service,
	haveSlices, wantSlices []*discoveryv1.EndpointSlice,
) (*corev1.Service, error) {
	if want == nil {
		return nil, r.writer.Slices(ctx, owner, haveSlices, wantSlices)
	}
	if live == nil {
		created, err := r.writer.Service(ctx, want)
		if err != nil {
			return nil, err
		}
		return created, r.writer.Slices(ctx, owner, haveSlices, wantSlices)
	}
	slicesErr := r.writer.Slices(ctx, owner, haveSlices, wantSlices)
	updated, err := r.writer.UpdateService(ctx, want)
	if apply.Failure(err) != nil {
		updated = live
	}
	return updated, errors.Join(slicesErr, err)
}

func (r *serviceReconciler) remember(ctx context.Context, want clusterset.Result) error {
	var errs []error
	for _, record := range want.Records {
		_, err := apply.Object(ctx, r.writer, record, func(next, want *v1alpha1.ReceivedService) { next.Spec = want.Spec })
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// createNamespace puts no owner's marks on the namespace: it is the users', and is never deleted.
func (r *serviceReconciler) createNamespace(ctx context.Context, name string, want clusterset.Result) error {
	if !want.CreateNamespace {
		return nil
	}
	if err := r.cache.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}); client.IgnoreAlreadyExists(err) != nil {
		return fmt.Errorf("creating namespace %s: %w", name, err)
	}
	return nil
}

func deleteIf[T any, P kube.Pointer[T]](ctx context.Context, writer *apply.Writer, owner owned.Owner, object P) error {
	if object == nil {
		return nil
	}
	return writer.Delete(ctx, owner, object)
}
