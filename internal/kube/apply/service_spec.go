package apply

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// withDefaults fills in the API server's defaults, so that an unchanged Service compares equal and causes no write.
func withDefaults(service *corev1.Service) *corev1.Service {
	service = service.DeepCopy()
	spec := &service.Spec
	spec.Type = cmp.Or(spec.Type, corev1.ServiceTypeClusterIP)
	spec.SessionAffinity = cmp.Or(spec.SessionAffinity, corev1.ServiceAffinityNone)
	if config := spec.SessionAffinityConfig; spec.SessionAffinity == corev1.ServiceAffinityNone {
		spec.SessionAffinityConfig = nil
	} else if config == nil || config.ClientIP == nil || config.ClientIP.TimeoutSeconds == nil {
		timeout := corev1.DefaultClientIPServiceAffinitySeconds
		spec.SessionAffinityConfig = &corev1.SessionAffinityConfig{ClientIP: &corev1.ClientIPConfig{TimeoutSeconds: &timeout}}
	}
	if spec.Type != corev1.ServiceTypeExternalName {
		spec.InternalTrafficPolicy = cmp.Or(spec.InternalTrafficPolicy, new(corev1.ServiceInternalTrafficPolicyCluster))
	}
	if hasNodePorts(spec) {
		spec.ExternalTrafficPolicy = cmp.Or(spec.ExternalTrafficPolicy, corev1.ServiceExternalTrafficPolicyCluster)
	}
	if spec.Type == corev1.ServiceTypeLoadBalancer {
		spec.AllocateLoadBalancerNodePorts = cmp.Or(spec.AllocateLoadBalancerNodePorts, new(true))
	}
	for i := range spec.Ports {
		port := &spec.Ports[i]
		port.Protocol = cmp.Or(port.Protocol, corev1.ProtocolTCP)
		if port.TargetPort.IntVal == 0 && port.TargetPort.StrVal == "" {
			port.TargetPort = intstr.FromInt32(port.Port)
		}
	}
	return service
}

func hasNodePorts(spec *corev1.ServiceSpec) bool {
	return spec.Type == corev1.ServiceTypeNodePort || spec.Type == corev1.ServiceTypeLoadBalancer
}

func mergeService(next, want *corev1.Service) {
	have := next.Spec
	next.Spec = *want.Spec.DeepCopy()
	spec := &next.Spec
	if have.Type != corev1.ServiceTypeExternalName && spec.Type != corev1.ServiceTypeExternalName {
		keepAddresses(spec, &have)
	}
	if hasNodePorts(spec) {
		keepNodePorts(spec.Ports, have.Ports)
	}
	if spec.Type == corev1.ServiceTypeLoadBalancer && have.Type == corev1.ServiceTypeLoadBalancer {
		// Admission may have chosen the class, and neither field can change once set.
		spec.LoadBalancerClass = have.LoadBalancerClass
		if spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal {
			spec.HealthCheckNodePort = cmp.Or(have.HealthCheckNodePort, spec.HealthCheckNodePort)
		}
	}
}

// keepAddresses keeps the primary family and its IP. A second family comes and goes as wanted.
func keepAddresses(spec, have *corev1.ServiceSpec) {
	families, policy := spec.IPFamilies, spec.IPFamilyPolicy
	spec.ClusterIP, spec.ClusterIPs = have.ClusterIP, have.ClusterIPs
	spec.IPFamilies, spec.IPFamilyPolicy = have.IPFamilies, cmp.Or(policy, have.IPFamilyPolicy)
	if len(have.IPFamilies) == 0 {
		return
	}
	if len(families) > 0 {
		spec.IPFamilyPolicy = new(corev1.IPFamilyPolicySingleStack)
		if other := slices.IndexFunc(families, func(f corev1.IPFamily) bool { return f != have.IPFamilies[0] }); other >= 0 {
			spec.IPFamilies = []corev1.IPFamily{have.IPFamilies[0], families[other]}
			spec.IPFamilyPolicy = new(corev1.IPFamilyPolicyRequireDualStack)
			if policy != nil && *policy == corev1.IPFamilyPolicyPreferDualStack {
				spec.IPFamilyPolicy = policy
			}
		} else if policy != nil && *policy == corev1.IPFamilyPolicyPreferDualStack {
			spec.IPFamilyPolicy = policy
		}
	}
	if spec.IPFamilyPolicy != nil && *spec.IPFamilyPolicy == corev1.IPFamilyPolicySingleStack {
		spec.IPFamilies, spec.ClusterIPs = spec.IPFamilies[:1], spec.ClusterIPs[:min(1, len(spec.ClusterIPs))]
	}
}

// keepNodePorts finds each port's node port by its name or, after a rename, by its number.
func keepNodePorts(ports, have []corev1.ServicePort) {
	byName := func(a, b corev1.ServicePort) bool { return a.Name == b.Name }
	byNumber := func(a, b corev1.ServicePort) bool { return a.Port == b.Port && a.Protocol == b.Protocol }
	for _, same := range []func(a, b corev1.ServicePort) bool{byName, byNumber} {
		for i := range ports {
			for _, old := range have {
				used := func(p corev1.ServicePort) bool {
					// TCP and UDP ports of one number share a node port.
					return p.NodePort == old.NodePort && (p.Protocol == ports[i].Protocol || p.Port != ports[i].Port)
				}
				if ports[i].NodePort == 0 && same(ports[i], old) && !slices.ContainsFunc(ports, used) {
					ports[i].NodePort = old.NodePort
				}
			}
		}
	}
}
