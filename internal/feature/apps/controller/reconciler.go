package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature"
	"patchbay.dev/patchbay/internal/feature/apps/derive"
	"patchbay.dev/patchbay/internal/kube/apply"
	"patchbay.dev/patchbay/internal/kube/report"
)

// remind is how often a lasting problem is looked at again, since its event expires.
const remind = 15 * time.Minute

type reconciler struct {
	cache  client.Reader
	live   client.Reader
	writer *apply.Writer
	events *report.Events
}

func (r *reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	seen, err := r.gather(ctx, req.NamespacedName, r.cache, client.MatchingFields{byApp: req.Name}, client.UnsafeDisableDeepCopy)
	if err != nil {
		return reconcile.Result{}, err
	}
	want := derive.Services(seen)
	if loses(seen, want) {
		// Each kind has its own watch. When a StatefulSet replaces a Deployment,
		// the cache can show neither, and a Service that is deleted loses its IP.
		if seen, err = r.gather(ctx, req.NamespacedName, r.live, client.MatchingLabels{v1alpha1.LabelApp: req.Name}); err != nil {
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

// gather reads an app's workloads from a source, and its Services from the cache.
func (r *reconciler) gather(ctx context.Context, app client.ObjectKey, source client.Reader, selecting ...client.ListOption) (in derive.Input, err error) {
	in.Namespace, in.App = app.Namespace, app.Name
	if in.Workloads, err = listWorkloads(ctx, source, append(selecting, client.InNamespace(app.Namespace))...); err != nil {
		return in, fmt.Errorf("listing workloads: %w", err)
	}
	if in.Services, err = feature.OwnedServices(ctx, r.cache, app.Namespace, derive.Owner(app.Name)); err != nil {
		return in, err
	}
	for _, name := range derive.ServiceNames(app.Name, in.Workloads) {
		if derive.Named(in.Services, name) != nil {
			continue
		}
		service, err := feature.Find[corev1.Service](ctx, r.cache, client.ObjectKey{Namespace: app.Namespace, Name: name})
		if err != nil {
			return in, err
		}
		if service != nil {
			in.Services = append(in.Services, service)
		}
	}
	return in, nil
}

func listWorkloads(ctx context.Context, source client.Reader, options ...client.ListOption) ([]derive.Workload, error) {
	var (
		deployments  appsv1.DeploymentList
		statefulSets appsv1.StatefulSetList
		daemonSets   appsv1.DaemonSetList
	)
	for _, list := range []client.ObjectList{&deployments, &statefulSets, &daemonSets} {
		if err := source.List(ctx, list, options...); err != nil {
			return nil, err
		}
	}
	return derive.Workloads(deployments.Items, statefulSets.Items, daemonSets.Items), nil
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
