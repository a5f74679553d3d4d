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
	for i := range pods {
		rules, selecting := ingressOf(policies, &pods[i])
		result.policies = model.AddOnce(result.policies, selecting...)
		for _, port := range portsToCheck(ports) {
			blocks, all := blocksFor(rules, &pods[i], port)
			if len(selecting) == 0 || all {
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

func portsToCheck(ports []corev1.ServicePort) []corev1.ServicePort {
	if len(ports) == 0 {
		return []corev1.ServicePort{{}} // only a rule for all ports matches this
	}
	return ports
}

// ingressOf returns the names of the policies that isolate a Pod, and their rules.
func ingressOf(policies []networkingv1.NetworkPolicy, pod *corev1.Pod) (rules []networkingv1.NetworkPolicyIngressRule, names []string) {
	for _, policy := range policies {
		ingress := len(policy.Spec.PolicyTypes) == 0 || slices.Contains(policy.Spec.PolicyTypes, networkingv1.PolicyTypeIngress)
		if ingress && selects(&policy.Spec.PodSelector, pod.Labels) {
			rules, names = append(rules, policy.Spec.Ingress...), append(names, policy.Name)
		}
	}
	return rules, names
}

func selects(selector *metav1.LabelSelector, set labels.Set) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(set)
}

func rulesFor(rules []networkingv1.NetworkPolicyIngressRule, pod *corev1.Pod, port corev1.ServicePort) []networkingv1.NetworkPolicyIngressRule {
	return model.Filter(rules, func(rule networkingv1.NetworkPolicyIngressRule) bool {
		return len(rule.Ports) == 0 || slices.ContainsFunc(rule.Ports, func(p networkingv1.NetworkPolicyPort) bool { return admitsPort(p, pod, port) })
	})
}

// localClient is some Pods in another namespace of this cluster.
type localClient struct {
	namespaceLabels, labels map[string]string
	addresses               []string
}

// policiesRefusing names those that isolate a backend, if on some port nothing lets a client in.
func policiesRefusing(policies []networkingv1.NetworkPolicy, pods []corev1.Pod, ports []corev1.ServicePort, client localClient) (refusing []string) {
	admits := func(rule networkingv1.NetworkPolicyIngressRule) bool {
		return len(rule.From) == 0 || slices.ContainsFunc(rule.From, client.matches)
	}
	for i := range pods {
		rules, selecting := ingressOf(policies, &pods[i])
		for _, port := range portsToCheck(ports) {
			if !slices.ContainsFunc(rulesFor(rules, &pods[i], port), admits) {
				refusing = model.AddOnce(refusing, selecting...)
			}
		}
	}
	return refusing
}

func (c localClient) matches(from networkingv1.NetworkPolicyPeer) bool {
	if from.IPBlock == nil {
		return selects(from.NamespaceSelector, c.namespaceLabels) && (from.PodSelector == nil || selects(from.PodSelector, c.labels))
	}
	return slices.ContainsFunc(c.addresses, func(text string) bool {
		address, ok := model.ParseAddress(text)
		return ok && covers([]*networkingv1.IPBlock{from.IPBlock}, netip.PrefixFrom(address, address.BitLen()))
	})
}

// blocksFor returns the ipBlocks that may reach a Pod on one of the Service's ports. all is true if any address may.
func blocksFor(
	rules []networkingv1.NetworkPolicyIngressRule, pod *corev1.Pod, port corev1.ServicePort,
) (blocks []*networkingv1.IPBlock, all bool) {
	for _, rule := range rulesFor(rules, pod, port) {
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
