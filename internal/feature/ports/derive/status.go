package derive

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"patchbay.dev/patchbay/api/v1alpha1"
)

// HasAttachedPort reports whether an attachment has a port on a Service.
func HasAttachedPort(service *corev1.Service, attachment string) bool {
	return len(readPortOwners(service).attached[FieldManager(attachment)]) > 0
}

// attachedStatus builds status.service for the attachment that owns the given ports.
func attachedStatus(service *corev1.Service, ports []corev1.ServicePort) *v1alpha1.AttachedService {
	if len(ports) == 0 {
		return nil
	}
	status := &v1alpha1.AttachedService{
		Name: service.Name, Type: service.Spec.Type, LoadBalancer: *service.Status.LoadBalancer.DeepCopy(),
	}
	for _, port := range service.Spec.Ports {
		if slices.ContainsFunc(ports, func(h corev1.ServicePort) bool { return h.Name == port.Name }) {
			status.Ports = append(status.Ports, *port.DeepCopy())
		}
	}
	for _, condition := range service.Status.Conditions {
		status.Conditions = append(status.Conditions, v1alpha1.ServiceCondition(condition))
	}
	return status
}
