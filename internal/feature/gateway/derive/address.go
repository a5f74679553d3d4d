package derive

import (
	"cmp"
	"net"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/internal/model/identity"
)

// ownAddress returns the address for this cluster's card. Peers hold copies, so it keeps the current one while that works.
func ownAddress(in Inputs, current string) (string, []model.Problem) {
	if in.Settings.DialsOnly() {
		return "", nil
	}
	if given := model.Trim(in.Settings.Address); given != "" {
		if err := identity.CheckAddress(given); err != nil {
			return "", []model.Problem{model.Stalled(v1alpha1.ReasonInvalidCard, "gateway.address: %v", err)}
		}
		return given, nil
	}
	switch addresses := serviceAddresses(in.Service, in.Nodes); {
	case slices.Contains(addresses, current):
		return current, nil
	case len(addresses) > 0:
		return addresses[0], nil
	}
	return "", []model.Problem{model.Waiting(v1alpha1.ReasonAddressPending,
		"Service %s has no load balancer address or node port that peers could dial; where there is no load balancer, "+
			"set gateway.service.type to NodePort or None, or give gateway.address", v1alpha1.GatewayName)}
}

// serviceAddresses returns those at which a Service can be dialled from outside, best first.
func serviceAddresses(service *corev1.Service, nodes []*corev1.Node) (addresses []string) {
	if service == nil || len(service.Spec.Ports) == 0 {
		return nil
	}
	add := func(host string, port int32) {
		if host != "" && port != 0 {
			addresses = append(addresses, net.JoinHostPort(host, strconv.Itoa(int(port))))
		}
	}
	port := service.Spec.Ports[0]
	if service.Spec.Type == corev1.ServiceTypeLoadBalancer {
		for _, ingress := range service.Status.LoadBalancer.Ingress {
			add(ingress.Hostname, port.Port)
			add(ingress.IP, port.Port)
		}
		return addresses
	}
	nodes = slices.SortedFunc(slices.Values(nodes), func(a, b *corev1.Node) int { return cmp.Compare(a.Name, b.Name) })
	// A cluster of one node has only a control plane node, which is excluded from load balancers and serves all the same.
	for _, kind := range []corev1.NodeAddressType{corev1.NodeExternalIP, corev1.NodeInternalIP} {
		for _, node := range model.Filter(nodes, model.NodeReady) {
			for _, listed := range node.Status.Addresses {
				address, ok := model.ParseAddress(listed.Address)
				if ok && listed.Type == kind && slices.Contains(service.Spec.IPFamilies, corev1.IPFamily(model.AddressType(address))) {
					add(address.String(), port.NodePort)
				}
			}
		}
	}
	return addresses
}
