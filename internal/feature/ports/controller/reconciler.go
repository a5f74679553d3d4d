package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature"
	"patchbay.dev/patchbay/internal/feature/ports/derive"
	"patchbay.dev/patchbay/internal/kube/apply"
	"patchbay.dev/patchbay/internal/model"
)

type reconciler struct {
	cache  client.Reader
	live   client.Reader
	writer *apply.Writer
	pacer  *pacer
}

// view is a Service, which is nil if it does not exist, and the attachments that name it.
type view struct {
	key         client.ObjectKey
	service     *corev1.Service
	attachments []*v1alpha1.PortAttachment
}

func (v view) derive() derive.Result { return derive.Ports(v.service, v.attachments) }

func (r *reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	seen, err := gather(ctx, r.cache, req.NamespacedName, client.MatchingFields{byService: req.Name})
	if err != nil {
		return reconcile.Result{}, err
	}
	want := seen.derive()
	if want.NeedsRelease || len(want.Changes) > 0 {
		// The Service is someone else's. The cache may say that it needs a write, but not which.
		if seen, err = gather(ctx, r.live, req.NamespacedName); err != nil {
			return reconcile.Result{}, err
		}
		if want, err = r.write(ctx, seen); err != nil {
			return feature.Result(err)
		}
	}
	troubles, after := r.pacer.review(seen.key, want.Changes)
	for _, outcome := range want.Outcomes {
		err = errors.Join(err, r.report(ctx, outcome, want.Changes, troubles))
	}
	if err != nil {
		return feature.Result(err)
	}
	return reconcile.Result{RequeueAfter: after}, nil
}

func gather(ctx context.Context, source client.Reader, key client.ObjectKey, narrowing ...client.ListOption) (seen view, err error) {
	seen.key = key
	if seen.service, err = feature.Find[corev1.Service](ctx, source, key); err != nil {
		return seen, fmt.Errorf("reading the Service: %w", err)
	}
	var list v1alpha1.PortAttachmentList
	if err := source.List(ctx, &list, append(narrowing, client.InNamespace(key.Namespace))...); err != nil {
		return seen, fmt.Errorf("listing PortAttachments: %w", err)
	}
	seen.attachments = slices.DeleteFunc(model.Pointers(list.Items), func(a *v1alpha1.PortAttachment) bool { return a.Spec.ServiceName != key.Name })
	return seen, nil
}

// write makes the changes that are due, one by one, and returns what is left.
func (r *reconciler) write(ctx context.Context, seen view) (want derive.Result, err error) {
	for i, attachment := range seen.attachments {
		if attachment.DeletionTimestamp == nil {
			if seen.attachments[i], err = apply.Finalizer(ctx, r.writer, attachment, true); err != nil {
				return want, err
			}
		}
	}
	if seen.derive().NeedsRelease {
		entries, err := derive.ReleaseTakenPorts(seen.service)
		if err != nil {
			return want, err
		}
		if seen.service, err = r.writer.ManagedFields(ctx, seen.service, entries); err != nil {
			return want, err
		}
	}
	// A manager may need two steps: to make way for another, and to take its own ports.
	steps := map[string]int{}
	for {
		want = seen.derive()
		i := slices.IndexFunc(want.Changes, func(c derive.Change) bool { return steps[c.Manager] < 2 && r.pacer.allows(seen.key, c) })
		if i < 0 {
			return want, nil
		}
		change := want.Changes[i]
		steps[change.Manager]++
		next, err := r.writer.Ports(ctx, seen.service, change.Manager, change.Ports)
		switch {
		case errors.Is(err, apply.ErrStale):
			return want, err
		case err != nil:
			log.FromContext(ctx).Error(err, "could not write ports", "manager", change.Manager)
		default:
			seen.service = next
		}
		r.pacer.record(seen.key, change, refusal(err, seen.key.Name))
	}
}

// attachments looks attachments up in an index of the cache.
func (r *reconciler) attachments(ctx context.Context, namespace, index, value string) ([]v1alpha1.PortAttachment, error) {
	var list v1alpha1.PortAttachmentList
	err := r.cache.List(ctx, &list, client.InNamespace(namespace), client.MatchingFields{index: value}, client.UnsafeDisableDeepCopy)
	return list.Items, err
}

// holders names the Services that have an attachment's ports, but for the one that it names.
func (r *reconciler) holders(ctx context.Context, attachment *v1alpha1.PortAttachment) ([]string, error) {
	var list corev1.ServiceList
	err := r.cache.List(ctx, &list, client.InNamespace(attachment.Namespace),
		client.MatchingFields{byManager: derive.Manager(attachment.Name)}, client.UnsafeDisableDeepCopy)
	var names []string
	for _, service := range model.Pointers(list.Items) {
		if service.Name != attachment.Spec.ServiceName && derive.Holds(service, attachment.Name) {
			names = append(names, service.Name)
		}
	}
	slices.Sort(names)
	return names, err
}
