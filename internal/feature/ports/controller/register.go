// Package controller keeps the ports of PortAttachments on Services that others own.
package controller

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature"
	"patchbay.dev/patchbay/internal/feature/ports/derive"
	"patchbay.dev/patchbay/internal/kube/apply"
)

const (
	// byService indexes attachments by the Service that they name.
	byService = "patchbay.attached-service"
	// byManager indexes attachments by their field manager, and Services by those that they have.
	byManager = "patchbay.attachment-manager"
)

// Register adds the feature's controller to the manager. Its key is a Service's,
// so that one pass settles all the attachments that share it.
func Register(ctx context.Context, env feature.Env) error {
	mgr := env.Manager
	err := errors.Join(
		index(ctx, mgr.GetFieldIndexer(), &corev1.Service{}, byManager, derive.Managers),
		index(ctx, mgr.GetFieldIndexer(), &v1alpha1.PortAttachment{}, byManager, func(a *v1alpha1.PortAttachment) []string {
			return []string{derive.Manager(a.Name)}
		}),
		index(ctx, mgr.GetFieldIndexer(), &v1alpha1.PortAttachment{}, byService, func(a *v1alpha1.PortAttachment) []string {
			return []string{a.Spec.ServiceName}
		}),
	)
	if err != nil {
		return err
	}
	r := &reconciler{
		cache: mgr.GetClient(), live: mgr.GetAPIReader(), writer: apply.New(mgr.GetClient(), "ports"),
		pacer: newPacer(clock.RealClock{}),
	}
	return builder.ControllerManagedBy(mgr).Named("ports").WithOptions(feature.Options(4)).
		Watches(&v1alpha1.PortAttachment{}, enqueue(r.servicesOfAttachment)).
		Watches(&corev1.Service{}, enqueue(r.servicesAffectedBy)).
		Complete(r)
}

// servicesOfAttachment returns the Service that an attachment names, and any that still has its ports.
func (r *reconciler) servicesOfAttachment(ctx context.Context, attachment *v1alpha1.PortAttachment) ([]string, error) {
	names, err := r.holders(ctx, attachment)
	return append(names, attachment.Spec.ServiceName), err
}

// servicesAffectedBy returns a Service itself if it has to do with attachments,
// and the Services named by attachments that are waiting to be off it.
func (r *reconciler) servicesAffectedBy(ctx context.Context, service *corev1.Service) ([]string, error) {
	var names []string
	managers := derive.Managers(service)
	attachments, err := r.attachments(ctx, service.Namespace, byService, service.Name)
	if len(managers)+len(attachments) > 0 {
		names = append(names, service.Name)
	}
	for _, manager := range managers {
		attachments, listErr := r.attachments(ctx, service.Namespace, byManager, manager)
		for _, attachment := range attachments {
			names = append(names, attachment.Spec.ServiceName)
		}
		err = errors.Join(err, listErr)
	}
	return names, err
}

func index[T client.Object](ctx context.Context, indexer client.FieldIndexer, kind T, name string, values func(T) []string) error {
	return indexer.IndexField(ctx, kind, name, func(object client.Object) []string { return values(object.(T)) })
}

// enqueue queues the Services of some names in an object's namespace.
func enqueue[T client.Object](services func(context.Context, T) ([]string, error)) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, object client.Object) []reconcile.Request {
		names, err := services(ctx, object.(T))
		if err != nil {
			log.FromContext(ctx).Error(err, "could not find the Services that a change affects", "object", client.ObjectKeyFromObject(object))
		}
		requests := make([]reconcile.Request, len(names))
		for i, name := range names {
			requests[i].Namespace, requests[i].Name = object.GetNamespace(), name
		}
		return requests
	})
}
