// Package controller keeps the ports of PortAttachments on Services that others own.
package controller

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature"
	"patchbay.dev/patchbay/internal/feature/ports/derive"
	"patchbay.dev/patchbay/internal/feature/ports/inputs"
	"patchbay.dev/patchbay/internal/kube/queue"
)

// Register adds the feature's controller to the manager. Its key is a Service's,
// so that one pass handles all the attachments that share it.
func Register(_ context.Context, env feature.Env) error {
	r := &reconciler{cache: env.Client, uncached: env.Uncached, writer: env.Writer, pacer: newPacer(clock.RealClock{})}
	informers := env.Manager.GetCache()
	return env.Controller("ports", 4).
		WatchesRawSource(source.Kind(informers, &v1alpha1.PortAttachment{}, enqueueServices(r.servicesOfAttachment))).
		WatchesRawSource(source.Kind(informers, &corev1.Service{}, enqueueServices(r.servicesAffectedBy))).
		Complete(env.Reporter.Reconciler(r.pass))
}

// servicesOfAttachment returns the Service that an attachment names, and any that still has its ports.
func (r *reconciler) servicesOfAttachment(ctx context.Context, attachment *v1alpha1.PortAttachment) ([]string, error) {
	names, err := inputs.FormerServices(ctx, r.cache, attachment)
	return append(names, attachment.Spec.ServiceName), err
}

// servicesAffectedBy returns a Service itself if it has to do with attachments,
// and the Services named by attachments that are waiting for their ports to leave it.
func (r *reconciler) servicesAffectedBy(ctx context.Context, service *corev1.Service) ([]string, error) {
	var names []string
	managers := derive.Managers(service)
	attachments, err := inputs.AttachmentsNaming(ctx, r.cache, client.ObjectKeyFromObject(service))
	if len(managers)+len(attachments) > 0 {
		names = append(names, service.Name)
	}
	for _, manager := range managers {
		attachments, listErr := inputs.AttachmentsOfManager(ctx, r.cache, service.Namespace, manager)
		for _, attachment := range attachments {
			names = append(names, attachment.Spec.ServiceName)
		}
		err = errors.Join(err, listErr)
	}
	return names, err
}

// enqueueServices queues the Services of some names in an object's namespace.
func enqueueServices[T client.Object](services func(context.Context, T) ([]string, error)) handler.TypedEventHandler[T, reconcile.Request] {
	return handler.TypedEnqueueRequestsFromMapFunc(func(ctx context.Context, object T) []reconcile.Request {
		names, err := services(ctx, object)
		if err != nil {
			log.FromContext(ctx).Error(err, "could not find the Services that a change affects",
				"object", client.ObjectKeyFromObject(object))
		}
		requests := make([]reconcile.Request, len(names))
		for i, name := range names {
			requests[i] = queue.Request(object.GetNamespace(), name)
		}
		return requests
	})
}
