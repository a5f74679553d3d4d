package controller

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature"
	"patchbay.dev/patchbay/internal/feature/apps/derive"
	"patchbay.dev/patchbay/internal/feature/apps/inputs"
	"patchbay.dev/patchbay/internal/kube/apply"
	"patchbay.dev/patchbay/internal/kube/report"
)

// remind is how often a lasting problem is looked at again, since its event expires.
const remind = 15 * time.Minute

type reconciler struct {
	cache   client.Reader
	confirm client.Reader
	writer  *apply.Writer
	events  *report.Events
}

func (r *reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	seen, err := inputs.Gather(ctx, r.cache, req.NamespacedName)
	if err != nil {
		return reconcile.Result{}, err
	}
	want := derive.Services(seen)
	if loses(seen, want) {
		// Each kind has its own watch. When a StatefulSet replaces a Deployment,
		// the cache can show neither, and a Service that is deleted loses its IP.
		if seen, err = inputs.Gather(ctx, r.confirm, req.NamespacedName); err != nil {
			return reconcile.Result{}, err
		}
		want = derive.Services(seen)
	}

	err = r.write(ctx, seen, want)
	for _, problem := range want.Problems {
		r.events.Warn(ctx, problem.Workload.Object, problem.Problem)
	}
	if err == nil && len(want.Problems) > 0 {
		return reconcile.Result{RequeueAfter: remind}, nil
	}
	return feature.Result(err)
}

// loses reports whether one of the app's Services, or a port of one, would go.
func loses(seen derive.Input, want derive.Result) bool {
	return slices.ContainsFunc(seen.Services, func(have *corev1.Service) bool {
		next := derive.Named(want.Services, have.Name)
		return derive.Owner(seen.App).Owns(have) && (next == nil || slices.ContainsFunc(have.Spec.Ports, func(port corev1.ServicePort) bool {
			return !slices.ContainsFunc(next.Spec.Ports, func(p corev1.ServicePort) bool { return p.Name == port.Name })
		}))
	})
}

func (r *reconciler) write(ctx context.Context, seen derive.Input, want derive.Result) error {
	var errs []error
	for _, service := range want.Services {
		err := r.writer.ServiceFrom(ctx, derive.Named(seen.Services, service.Name), service)
		for _, workload := range seen.Workloads {
			if version := service.Spec.Selector[v1alpha1.LabelVersion]; version == "" || version == workload.Version() {
				r.events.Warn(ctx, workload.Object, report.Refused(err)...)
			}
		}
		errs = append(errs, err)
	}
	return errors.Join(append(errs, apply.Prune(ctx, r.writer, derive.Owner(seen.App), seen.Services, want.Services))...)
}
