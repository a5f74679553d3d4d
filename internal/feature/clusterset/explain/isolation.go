package explain

import (
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"patchbay.dev/patchbay/internal/model"
)

// isolation is what a namespace's policies do to clients outside the cluster.
type isolation struct {
	// policies are those that select a backend for ingress.
	policies []string
	// open means that every backend accepts every address on every port.
	open bool
	// closed means that some backend accepts no address outside the cluster on some port.
	closed bool
	// refused are the clients' ranges that some backend turns away on some port.
	refused []netip.Prefix
}

func evaluatePolicies(
	policies []networkingv1.NetworkPolicy, pods []corev1.Pod, ports []corev1.ServicePort, clients []netip.Prefix,
) isolation {
	result := isolation{open: true}
	if len(ports) == 0 {
		ports = []corev1.ServicePort{{}} // only a rule for all ports matches this
	}
	for i := range pods {
		var rules []networkingv1.NetworkPolicyIngressRule
		isolated := false
		for _, policy := range policies {
			selector, err := metav1.LabelSelectorAsSelector(&policy.Spec.PodSelector)
			ingress := len(policy.Spec.PolicyTypes) == 0 || slices.Contains(policy.Spec.PolicyTypes, networkingv1.PolicyTypeIngress)
			if err == nil && ingress && selector.Matches(labels.Set(pods[i].Labels)) {
				isolated, rules, result.policies = true, append(rules, policy.Spec.Ingress...), model.AddOnce(result.policies, policy.Name)
			}
		}
		for _, port := range ports {
			blocks, all := blocksFor(rules, &pods[i], port)
			if !isolated || all {
				continue
			}
			result.open, result.closed = false, result.closed || len(blocks) == 0
			result.refused = model.AddOnce(result.refused, model.Filter(clients, func(r netip.Prefix) bool {
				return !covers(blocks, r)
			})...)
		}
	}
	return result
}

// blocksFor returns the ipBlocks that may reach a Pod on one of the Service's ports. all is true if any address may.
func blocksFor(
	rules []networkingv1.NetworkPolicyIngressRule, pod *corev1.Pod, port corev1.ServicePort,
) (blocks []*networkingv1.IPBlock, all bool) {
	for _, rule := range rules {
		admits := func(p networkingv1.NetworkPolicyPort) bool { return admitsPort(p, pod, port) }
		if len(rule.Ports) > 0 && !slices.ContainsFunc(rule.Ports, admits) {
			continue
		}
		if len(rule.From) == 0 {
			return nil, true
		}
		for _, from := range rule.From {
			if from.IPBlock != nil {
				blocks = append(blocks, from.IPBlock)
			}
		}
	}
	return blocks, false
}

func admitsPort(rule networkingv1.NetworkPolicyPort, pod *corev1.Pod, port corev1.ServicePort) bool {
	if ptr.Deref(rule.Protocol, corev1.ProtocolTCP) != port.Protocol {
		return false
	}
	if rule.Port == nil || *rule.Port == port.TargetPort {
		return true
	}
	first, target := portNumber(*rule.Port, pod), portNumber(port.TargetPort, pod)
	return first != 0 && first <= target && target <= ptr.Deref(rule.EndPort, first)
}

// portNumber is 0 for a name that the Pod does not declare.
func portNumber(port intstr.IntOrString, pod *corev1.Pod) int32 {
	for _, container := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		for _, declared := range container.Ports {
			if port.Type == intstr.String && declared.Name == port.StrVal {
				return declared.ContainerPort
			}
		}
	}
	return port.IntVal
}
