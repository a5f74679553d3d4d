package derive

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/utils/ptr"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model"
)

// backends returns the endpoints through which the host reaches a tenant's Service.
func (p *Policy) backends(
	source *corev1.Service, sourceSlices []*discoveryv1.EndpointSlice, nodes []*corev1.Node, allowed allowlist,
) *backendSet {
	if p.UsesNodes() {
		return nodeBackends(source, sourceSlices, nodes, allowed)
	}
	set := &backendSet{}
	for _, slice := range sourceSlices {
		group := set.group(slice.AddressType, slice.Ports)
		for _, from := range slice.Endpoints {
			// Only an endpoint's first address has a defined meaning in Kubernetes.
			if len(from.Addresses) == 0 {
				continue
			}
			endpoint, ok := allowed.endpoint(from.Addresses[0])
			switch {
			case ok && slice.AddressType != discoveryv1.AddressTypeFQDN:
				endpoint.Conditions, endpoint.Hostname = from.Conditions, from.Hostname
				group.add(endpoint)
			case model.Ready(from):
				// Report only ready endpoints. An unready one is probably a Pod that is starting or has finished.
				set.reject(from.Addresses[0])
			}
		}
	}
	return set
}

func nodeBackends(
	source *corev1.Service, sourceSlices []*discoveryv1.EndpointSlice, nodes []*corev1.Node, allowed allowlist,
) *backendSet {
	set := &backendSet{}
	var ports []discoveryv1.EndpointPort
	for _, port := range source.Spec.Ports {
		if port.NodePort == 0 {
			set.problems = append(set.problems, model.Waiting(v1alpha1.ReasonMissingNodePort,
				"the host reaches this cluster by node ports, and port %d has none; "+
					"set allocateLoadBalancerNodePorts to true", port.Port))
			continue
		}
		ports = append(ports, discoveryv1.EndpointPort{
			Name: new(port.Name), Protocol: new(port.Protocol), Port: new(port.NodePort), AppProtocol: port.AppProtocol,
		})
	}
	if len(ports) == 0 {
		return set
	}
	local := source.Spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal
	serving := servingNodes(sourceSlices)
	for _, node := range nodes {
		addresses := allowedAddresses(node, allowed)
		if all := model.NodeAddresses(node); len(addresses) == 0 && len(all) > 0 {
			set.reject(all[0].String())
		}
		for _, address := range addresses {
			// A node port is open only in the Service's own families.
			families := source.Spec.IPFamilies
			if len(families) > 0 && !slices.Contains(families, corev1.IPFamily(address.addressType)) {
				continue
			}
			ready, serves := serving[nodeFamily{node.Name, address.addressType}]
			if local && !serves {
				continue
			}
			ready = ready || !local
			address.endpoint.Conditions = discoveryv1.EndpointConditions{
				Ready: new(ready), Serving: new(true), Terminating: new(!ready),
			}
			set.group(address.addressType, ports).add(address.endpoint)
		}
	}
	return set
}

type nodeAddress struct {
	addressType discoveryv1.AddressType
	endpoint    discoveryv1.Endpoint
}

// allowedAddresses returns a node's allowed addresses, one for each IP family. It filters before it chooses, so
// that the external address is used if the internal one is not allowed.
func allowedAddresses(node *corev1.Node, allowed allowlist) []nodeAddress {
	filtered := *node
	filtered.Status.Addresses = slices.DeleteFunc(slices.Clone(node.Status.Addresses), func(listed corev1.NodeAddress) bool {
		_, ok := allowed.endpoint(listed.Address)
		return !ok
	})
	var addresses []nodeAddress
	for _, address := range model.NodeAddresses(&filtered) {
		endpoint, _ := allowed.endpoint(address.String())
		addresses = append(addresses, nodeAddress{model.AddressType(address), endpoint})
	}
	return addresses
}

type nodeFamily struct {
	node        string
	addressType discoveryv1.AddressType
}

// servingNodes returns the nodes that serve a Service with externalTrafficPolicy: Local. The value is true if the
// node has a ready endpoint, and false if it only has terminating ones.
func servingNodes(sourceSlices []*discoveryv1.EndpointSlice) map[nodeFamily]bool {
	nodes := map[nodeFamily]bool{}
	for _, slice := range sourceSlices {
		for _, endpoint := range slice.Endpoints {
			draining := ptr.Deref(endpoint.Conditions.Serving, true) && ptr.Deref(endpoint.Conditions.Terminating, false)
			if endpoint.NodeName != nil && (model.Ready(endpoint) || draining) {
				key := nodeFamily{*endpoint.NodeName, slice.AddressType}
				nodes[key] = nodes[key] || model.Ready(endpoint)
			}
		}
	}
	return nodes
}
