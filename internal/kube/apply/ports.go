package apply

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Ports sets the ports that a field manager has on a Service that is not
// Patchbay's, and returns the Service as it then is.
//
// It is a server-side apply, since other patches tell ports apart by number
// alone, and is never forced. It fails if the Service has changed since it was
// read, or is gone: without the UID, an apply would create it.
func (w *Writer) Ports(ctx context.Context, service *corev1.Service, manager string, ports []corev1.ServicePort) (*corev1.Service, Writes) {
	manifest := corev1apply.Service(service.Name, service.Namespace).WithUID(service.UID).WithResourceVersion(service.ResourceVersion)
	if len(ports) > 0 {
		manifest.Spec = corev1apply.ServiceSpec()
	}
	for _, port := range ports {
		item := corev1apply.ServicePort().WithName(port.Name).WithPort(port.Port).
			WithProtocol(port.Protocol).WithTargetPort(port.TargetPort)
		item.AppProtocol = port.AppProtocol
		if port.NodePort != 0 {
			item.WithNodePort(port.NodePort)
		}
		manifest.Spec.WithPorts(item)
	}
	body, err := json.Marshal(manifest)
	if err != nil {
		return nil, NotAttempted(err)
	}
	next := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: service.Namespace, Name: service.Name}}
	return ifWritten(next, w.send("apply", next, 0, func() error {
		err := w.client.Patch(ctx, next, client.RawPatch(types.ApplyPatchType, body), client.FieldOwner(manager))
		if apierrors.HasStatusCause(err, metav1.CauseTypeFieldManagerConflict) {
			// This conflict is with another manager. It must not be taken for a stale cache.
			return apierrors.NewBadRequest(err.Error() + "; unset that field on the Service, or in the attachment")
		}
		return err
	}))
}

// ManagedFields replaces the managed fields of a Service, and changes nothing
// else. They must have been read from the API server: the cache lacks some.
func (w *Writer) ManagedFields(
	ctx context.Context, service *corev1.Service, entries []metav1.ManagedFieldsEntry,
) (*corev1.Service, Writes) {
	next := clone(service)
	next.ManagedFields = entries
	return ifWritten(next, w.patch(ctx, service, next))
}
