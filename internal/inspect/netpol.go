package inspect

import (
	"context"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/internal/setup/podrange"
)

// maxBlocks bounds the ranges that a fix spells out.
const maxBlocks = 16

// networkPolicyStep says whether clients in other clusters may reach the
// backends. No Pod or namespace selector matches them: only an ipBlock does.
func (v *sharing) networkPolicyStep(ctx context.Context, t *trail) {
	if !v.isSource() || v.share.Definition == nil || len(v.share.Federations) == 0 {
		return
	}
	var policies networkingv1.NetworkPolicyList
	var pods []corev1.Pod
	err := v.List(ctx, &policies, client.InNamespace(v.key.Namespace))
	if err == nil && len(policies.Items) > 0 {
		pods, err = v.backendPods(ctx)
	}
	if err != nil {
		t.add(LinkNetworkPolicy, Unknown("%v", err))
		return
	}
	if len(isolate(policies.Items, pods, v.in.Service.Spec.Ports, nil).policies) == 0 {
		t.add(LinkNetworkPolicy, OK("none isolates the backends"))
		return
	}
	clients, complete := v.clientRanges(ctx)
	found := isolate(policies.Items, pods, v.in.Service.Spec.Ports, clients)
	who := "NetworkPolicy " + Some(found.policies)
	var verdict Verdict
	switch {
	case found.open || complete && len(found.refused) == 0 && !found.shut:
		t.add(LinkNetworkPolicy, OK("%s isolates the backends, and lets other clusters in", who))
		return
	case len(found.refused) > 0:
		clients = found.refused
		verdict = Fail(ReasonIsolated, "%s isolates the backends, and no ipBlock admits %s", who, Some(Each(clients, netip.Prefix.String)))
	case found.shut:
		verdict = Fail(ReasonIsolated, "%s isolates the backends, and no Pod or namespace selector matches a client in another cluster", who)
	default:
		clients = nil
		verdict = Warn(ReasonIsolated, "%s isolates the backends; make sure that its ipBlocks cover the other clusters", who)
	}
	fix := "add this rule under spec.ingress: " + v.kubectl("edit", "networkpolicy", client.ObjectKey{Namespace: v.key.Namespace, Name: found.policies[0]})
	if !v.reachesPods() {
		// The source address is then a node's, here or there, and plugins differ on whether policy applies.
		verdict = verdict.softened()
	}
	t.add(LinkNetworkPolicy, verdict.WithFix("%s", fix), ingressRule(clients, v.in.Service.Spec.Ports, v.reachesPods())...)
}

// backendPods are the Service's Pods; if it has none yet, one that stands for those to come.
func (v *sharing) backendPods(ctx context.Context) ([]corev1.Pod, error) {
	selector := v.in.Service.Spec.Selector
	var pods corev1.PodList
	if err := v.List(ctx, &pods, client.InNamespace(v.key.Namespace), client.MatchingLabels(selector)); err != nil {
		return nil, err
	}
	if len(selector) == 0 {
		listed := map[string]bool{}
		for _, slice := range v.share.Slices {
			for _, endpoint := range slice.Endpoints {
				listed[endpoint.Addresses[0]] = true
			}
		}
		pods.Items = model.Filter(pods.Items, func(pod corev1.Pod) bool {
			return slices.ContainsFunc(pod.Status.PodIPs, func(ip corev1.PodIP) bool { return listed[ip.IP] })
		})
	}
	if len(pods.Items) == 0 {
		return []corev1.Pod{{ObjectMeta: metav1.ObjectMeta{Labels: selector}}}, nil
	}
	return model.Filter(pods.Items, func(pod corev1.Pod) bool { return !pod.Spec.HostNetwork }), nil
}

func (v *sharing) reachesPods() bool {
	asker := v.in.Service.Annotations
	if !v.global() {
		asker = v.in.Export.Annotations
	}
	if reach := model.Trim(asker[v1alpha1.AnnotationReach]); reach != "" {
		return strings.EqualFold(reach, string(v1alpha1.ReachPods))
	}
	return slices.ContainsFunc(v.policies, func(f *v1alpha1.Federation) bool {
		return slices.Contains(v.share.Federations, f.Name) && (f.Spec.Reach == "" || f.Spec.Reach == v1alpha1.ReachPods)
	})
}

// clientRanges are the Pod ranges of the peers that the Service is shared with:
// from their Nodes if their contexts were given, else from allowedCIDRs.
func (v *sharing) clientRanges(ctx context.Context) (ranges []netip.Prefix, complete bool) {
	peers := model.Filter(v.Peers, func(peer *v1alpha1.Peer) bool {
		return slices.ContainsFunc(peer.Spec.Federations, func(name string) bool { return slices.Contains(v.share.Federations, name) })
	})
	if !v.reachesPods() || len(peers) == 0 {
		return nil, false
	}
	complete = true
	for _, own := range Each(peers, func(peer *v1alpha1.Peer) []netip.Prefix {
		if other := Named(v.others, peer.Name); other != nil {
			if found, err := podrange.Read(ctx, other); err == nil && !found.Sampled {
				return found.Prefixes
			}
		}
		return model.ParseRanges(peer.Spec.AllowedCIDRs)
	}) {
		ranges, complete = append(ranges, own...), complete && len(own) > 0
	}
	// A client dials in one of the Service's families.
	return mergeRanges(model.Filter(ranges, func(r netip.Prefix) bool {
		return r.IsValid() && slices.Contains(v.share.Definition.IPFamilies, corev1.IPFamily(model.AddressType(r.Addr())))
	})), complete
}

// isolation is what a namespace's policies do to clients outside the cluster.
type isolation struct {
	// policies are those that select a backend for ingress.
	policies []string
	// open means that every backend takes every address on every port.
	open bool
	// shut means that some backend takes no outside address on some port.
	shut bool
	// refused are the clients' ranges that some backend turns away on some port.
	refused []netip.Prefix
}

func isolate(policies []networkingv1.NetworkPolicy, pods []corev1.Pod, ports []corev1.ServicePort, clients []netip.Prefix) isolation {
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
			result.open, result.shut = false, result.shut || len(blocks) == 0
			result.refused = model.AddOnce(result.refused, model.Filter(clients, func(r netip.Prefix) bool { return !covers(blocks, r) })...)
		}
	}
	return result
}

// blocksFor returns the ipBlocks that may reach a Pod on one of the Service's ports, or that everything may.
func blocksFor(rules []networkingv1.NetworkPolicyIngressRule, pod *corev1.Pod, port corev1.ServicePort) (blocks []*networkingv1.IPBlock, all bool) {
	for _, rule := range rules {
		if len(rule.Ports) > 0 && !slices.ContainsFunc(rule.Ports, func(p networkingv1.NetworkPolicyPort) bool { return admitsPort(p, pod, port) }) {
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

func ingressRule(clients []netip.Prefix, ports []corev1.ServicePort, podAddresses bool) []string {
	lines := []string{"- from:"}
	switch {
	case !podAddresses:
		lines = append(lines, "    - ipBlock: {cidr: NODE-RANGE}  # one for each cluster's nodes, this one's too")
	case len(clients) == 0:
		lines = append(lines, "    - ipBlock: {cidr: POD-RANGE}  # one for each peer; name them with --contexts to see the ranges")
	case len(clients) > maxBlocks:
		lines = append(lines, "    - ipBlock: {cidr: POD-RANGE}  # one for each peer, round its Nodes' ranges such as "+clients[0].String())
	default:
		lines[0] += "  # a cluster's whole Pod range would cover its future Nodes too"
		for _, r := range clients {
			lines = append(lines, `    - ipBlock: {cidr: "`+r.String()+`"}`)
		}
	}
	if len(ports) > 0 {
		lines = append(lines, "  ports:")
	}
	for _, port := range ports {
		lines = model.AddOnce(lines, "    - {protocol: "+string(port.Protocol)+", port: "+port.TargetPort.String()+"}")
	}
	return lines
}
