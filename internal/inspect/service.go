package inspect

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model"
)

func describeService(service *corev1.Service) string {
	kind := string(cmp.Or(service.Spec.Type, corev1.ServiceTypeClusterIP))
	if model.Headless(service) {
		kind = "headless"
	}
	return fmt.Sprintf("%s Service %s with %s", kind, client.ObjectKeyFromObject(service),
		cmp.Or(strings.Join(describePorts(service.Spec.Ports), ", "), "no ports"))
}

// describePorts writes ports as kubectl does, after their names.
func describePorts(ports []corev1.ServicePort) []string {
	described := make([]string, len(ports))
	for i, port := range ports {
		text := fmt.Sprint(port.Port)
		if port.Name != "" {
			text = port.Name + "=" + text
		}
		if port.NodePort != 0 {
			text += fmt.Sprint(":", port.NodePort)
		}
		described[i] = text + "/" + string(cmp.Or(port.Protocol, corev1.ProtocolTCP))
	}
	return described
}

func (t tally) String() string {
	return fmt.Sprintf("%d of %s ready", t.ready, Count(t.all, "endpoint"))
}

// endpointsVerdict says whether a Service has anything to send traffic to.
func (s *Snapshot) endpointsVerdict(service *corev1.Service, endpoints tally) Verdict {
	selector := labels.Set(service.Spec.Selector).String()
	pods := func(verb string) string {
		return s.Command("kubectl", verb, "pods", "-n", service.Namespace, "-l", selector)
	}
	switch {
	case endpoints.ready > 0:
		return OK("%s", endpoints)
	case selector == "":
		return Fail(ReasonNoEndpoints, "the Service has no selector, and %s", endpoints).
			WithFix("give it a selector, or an EndpointSlice with a ready endpoint and the label kubernetes.io/service-name=%s", service.Name)
	case endpoints.all == 0:
		return Fail(ReasonNoEndpoints, "no running Pod matches the selector %s", selector).WithFix("start Pods, or correct the selector: %s", pods("get"))
	}
	return Fail(ReasonNoEndpoints, "%s", endpoints).WithFix("find why the Pods are not ready: %s", pods("describe"))
}

func (s *Snapshot) makeGlobal(key client.ObjectKey) string {
	return s.Command("kubectl", "annotate", "--overwrite", "service", key.Name, "-n", key.Namespace, v1alpha1.AnnotationGlobal+"=true")
}

// kubectl is the command that applies a verb to one object.
func (s *Snapshot) kubectl(verb, kind string, key client.ObjectKey) string {
	return s.Command("kubectl", verb, strings.ToLower(kind), key.Name, "-n", key.Namespace)
}
