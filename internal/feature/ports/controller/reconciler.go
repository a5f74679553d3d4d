package controller

import (
	"context"
	"errors"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"patchbay.dev/patchbay/internal/feature"
	"patchbay.dev/patchbay/internal/feature/ports/derive"
	"patchbay.dev/patchbay/internal/feature/ports/inputs"
	"patchbay.dev/patchbay/internal/kube/apply"
)

type reconciler struct {
	cache    client.Reader
	uncached client.Reader
	writer   *apply.Writer
	pacer    *pacer
}

func (r *reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	seen, err := inputs.Gather(ctx, r.cache, req.NamespacedName)
	if err != nil {
		return reconcile.Result{}, err
	}
	want := derive.Ports(seen.Service, seen.Attachments)
	if want.NeedsRelease || len(want.Changes) > 0 {
		// The Service is someone else's. The cache may say that it needs a write, but not which.
		if seen, err = inputs.Gather(ctx, r.uncached, req.NamespacedName); err != nil {
			return reconcile.Result{}, err
		}
		if want, err = r.write(ctx, seen); err != nil {
			return feature.Result(err)
		}
	}
	troubles, after := r.pacer.review(seen.Key, want.Changes)
	for _, outcome := range want.Outcomes {
		err = errors.Join(err, r.report(ctx, outcome, want.Changes, troubles))
	}
	if err != nil {
		return feature.Result(err)
	}
	return reconcile.Result{RequeueAfter: after}, nil
}

// write makes the changes that are due, one by one, and returns what is left.
func (r *reconciler) write(ctx context.Context, seen inputs.Inputs) (want derive.Result, err error) {
	for i, attachment := range seen.Attachments {
		if attachment.DeletionTimestamp == nil {
			if seen.Attachments[i], err = apply.Finalizer(ctx, r.writer, attachment, true); err != nil {
				return want, err
			}
		}
	}
	if derive.Ports(seen.Service, seen.Attachments).NeedsRelease {
		entries, err := derive.ReleaseTakenPorts(seen.Service)
		if err != nil {
			return want, err
		}
		if seen.Service, err = r.writer.ManagedFields(ctx, seen.Service, entries); err != nil {
			return want, err
		}
	}
	// A manager may need two steps: to make way for another, and to take its own ports.
	steps := map[string]int{}
	for {
		want = derive.Ports(seen.Service, seen.Attachments)
		i := slices.IndexFunc(want.Changes, func(c derive.Change) bool { return steps[c.Manager] < 2 && r.pacer.allows(seen.Key, c) })
		if i < 0 {
			return want, nil
		}
		change := want.Changes[i]
		steps[change.Manager]++
		next, err := r.writer.Ports(ctx, seen.Service, change.Manager, change.Ports)
		switch {
		case errors.Is(err, apply.ErrStale):
			return want, err
		case err != nil:
			log.FromContext(ctx).Error(err, "could not write ports", "manager", change.Manager)
		default:
			seen.Service = next
		}
		r.pacer.record(seen.Key, change, refusal(err, seen.Key.Name))
	}
}
