// Package inputs reads what attached ports are derived from, for the controller and the CLI alike.
package inputs

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/ports/derive"
	"patchbay.dev/patchbay/internal/kube"
)

var (
	attachmentsByService = kube.NewIndex("patchbay.attached-service", func(attachment *v1alpha1.PortAttachment) []string {
		return []string{attachment.Spec.ServiceName}
	})
	attachmentsByManager = kube.NewIndex("patchbay.attachment-manager", func(attachment *v1alpha1.PortAttachment) []string {
		return []string{derive.FieldManager(attachment.Name)}
	})
	servicesByManager = kube.NewIndex("patchbay.attachment-manager", derive.Managers)
)

// Kinds are what the feature reads.
var Kinds = []kube.Kind{
	kube.Services.WithIndexes(servicesByManager),
	{Object: &v1alpha1.PortAttachment{}, Indexes: []kube.Index{attachmentsByService, attachmentsByManager}},
}

// Inputs are a Service, which is nil if it does not exist, and the attachments that name it.
type Inputs struct {
	Key         client.ObjectKey
	Service     *corev1.Service
	Attachments []*v1alpha1.PortAttachment
}

// Gather reads a Service and its attachments.
func Gather(ctx context.Context, reader client.Reader, service client.ObjectKey) (in Inputs, err error) {
	in.Key = service
	if in.Service, err = kube.Find[corev1.Service](ctx, reader, service); err != nil {
		return in, fmt.Errorf("reading the Service: %w", err)
	}
	if in.Attachments, err = AttachmentsNaming(ctx, reader, service); err != nil {
		return in, fmt.Errorf("listing PortAttachments: %w", err)
	}
	return in, nil
}

// AttachmentsNaming returns the attachments that name a Service.
func AttachmentsNaming(ctx context.Context, reader client.Reader, service client.ObjectKey) ([]*v1alpha1.PortAttachment, error) {
	return kube.List[v1alpha1.PortAttachment](ctx, reader, client.InNamespace(service.Namespace), attachmentsByService.Is(service.Name))
}

// AttachmentsOfManager returns the attachments that write as a field manager.
func AttachmentsOfManager(ctx context.Context, reader client.Reader, namespace, manager string) ([]*v1alpha1.PortAttachment, error) {
	return kube.List[v1alpha1.PortAttachment](ctx, reader, client.InNamespace(namespace), attachmentsByManager.Is(manager))
}

// FormerServices names the Services that still have an attachment's ports, though it now names another.
func FormerServices(ctx context.Context, reader client.Reader, attachment *v1alpha1.PortAttachment) ([]string, error) {
	services, err := kube.List[corev1.Service](ctx, reader,
		client.InNamespace(attachment.Namespace), servicesByManager.Is(derive.FieldManager(attachment.Name)))
	var names []string
	for _, service := range services {
		if service.Name != attachment.Spec.ServiceName && derive.HasAttachedPort(service, attachment.Name) {
			names = append(names, service.Name)
		}
	}
	slices.Sort(names)
	return names, err
}
