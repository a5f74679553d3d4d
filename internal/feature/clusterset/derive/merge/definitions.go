package derive

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/internal/model/names"
)

// merge makes one definition of several, which are oldest first. The oldest
// wins, but ports and IP families are unions. If headless is not nil it is the
// type of what is live, which lasts while any cluster has it: so does its IP.
func merge(definitions []*v1alpha1.Definition, headless *bool) v1alpha1.Definition {
	merged := *definitions[0]
	merged.Ports, merged.IPFamilies = nil, nil
	for _, d := range definitions {
		if headless != nil && d.Headless == *headless {
			merged.Headless = *headless
		}
		for _, family := range d.IPFamilies {
			merged.IPFamilies = model.AddOnce(merged.IPFamilies, family)
		}
		for _, port := range d.Ports {
			if len(merged.Ports) < MaxPorts && !slices.ContainsFunc(merged.Ports, func(have v1alpha1.DefinitionPort) bool { return clash(have, port) }) {
				merged.Ports = append(merged.Ports, port)
			}
		}
	}
	// A Service with several ports must name them all.
	if i := indexOfPort(merged.Ports, ""); i >= 0 && len(merged.Ports) > 1 {
		name := fmt.Sprintf("%s-%d", strings.ToLower(string(merged.Ports[i].Protocol)), merged.Ports[i].Port)
		for indexOfPort(merged.Ports, name) >= 0 {
			name = names.Generate(name, name)
		}
		merged.Ports[i].Name = name
	}
	return merged
}

func indexOfPort(ports []v1alpha1.DefinitionPort, name string) int {
	return slices.IndexFunc(ports, func(port v1alpha1.DefinitionPort) bool { return port.Name == name })
}

// clash reports whether two ports cannot both be in one Service.
func clash(a, b v1alpha1.DefinitionPort) bool {
	return a.Name == b.Name || a.Port == b.Port && a.Protocol == b.Protocol
}

func affinityTimeout(d *v1alpha1.Definition) int32 {
	if config := d.SessionAffinityConfig; config != nil && config.ClientIP != nil && config.ClientIP.TimeoutSeconds != nil {
		return *config.ClientIP.TimeoutSeconds
	}
	return corev1.DefaultClientIPServiceAffinitySeconds
}

// properties are what exports can disagree on.
var properties = []struct {
	reason mcs.ServiceExportConditionReason
	name   string
	// outcome says how it is settled, if not by the oldest export.
	outcome string
	same    func(a, b *v1alpha1.Definition) bool
}{
	{mcs.ServiceExportReasonPortConflict, "ports", "the import has their union, and each port leads only to clusters that expose it",
		func(a, b *v1alpha1.Definition) bool {
			return sameSet(a.Ports, b.Ports, func(p, q v1alpha1.DefinitionPort) bool {
				return p.Name == q.Name && p.Port == q.Port && p.Protocol == q.Protocol && ptr.Equal(p.AppProtocol, q.AppProtocol)
			})
		}},
	{mcs.ServiceExportReasonTypeConflict, "being headless", "a new import follows the oldest export, and a live one keeps its type",
		func(a, b *v1alpha1.Definition) bool { return a.Headless == b.Headless }},
	{mcs.ServiceExportReasonSessionAffinityConflict, "sessionAffinity", "",
		func(a, b *v1alpha1.Definition) bool { return sticky(a) == sticky(b) }},
	{mcs.ServiceExportReasonSessionAffinityConfigConflict, "sessionAffinityConfig", "",
		func(a, b *v1alpha1.Definition) bool {
			return !sticky(a) || !sticky(b) || affinityTimeout(a) == affinityTimeout(b)
		}},
	{mcs.ServiceExportReasonLabelsConflict, "exportedLabels", "",
		func(a, b *v1alpha1.Definition) bool { return maps.Equal(a.Labels, b.Labels) }},
	{mcs.ServiceExportReasonAnnotationsConflict, "exportedAnnotations", "",
		func(a, b *v1alpha1.Definition) bool { return maps.Equal(a.Annotations, b.Annotations) }},
	{mcs.ServiceExportReasonInternalTrafficPolicyConflict, "internalTrafficPolicy", "",
		func(a, b *v1alpha1.Definition) bool { return nodeLocal(a) == nodeLocal(b) }},
	{mcs.ServiceExportReasonTrafficDistributionConflict, "trafficDistribution", "",
		func(a, b *v1alpha1.Definition) bool { return a.TrafficDistribution == b.TrafficDistribution }},
	{mcs.ServiceExportReasonIPFamilyConflict, "IP families", "each family leads only to clusters that have it",
		func(a, b *v1alpha1.Definition) bool {
			return sameSet(a.IPFamilies, b.IPFamilies, func(p, q corev1.IPFamily) bool { return p == q })
		}},
}

// conflicts says on what the definitions, which are oldest first, disagree.
func conflicts(definitions []*v1alpha1.Definition) []model.Problem {
	var found []model.Problem
	for _, property := range properties {
		var dissenters []string
		for _, d := range definitions[1:] {
			if !property.same(definitions[0], d) {
				dissenters = append(dissenters, d.Cluster)
			}
		}
		if len(dissenters) > 0 {
			found = append(found, model.Stalled(string(property.reason), "on %s, the oldest export (%s) differs from %s: %s",
				property.name, definitions[0].Cluster, strings.Join(dissenters, ", "), cmp.Or(property.outcome, "the oldest wins")))
		}
	}
	return found
}

func sticky(d *v1alpha1.Definition) bool { return d.SessionAffinity == corev1.ServiceAffinityClientIP }

func nodeLocal(d *v1alpha1.Definition) bool {
	return d.InternalTrafficPolicy == corev1.ServiceInternalTrafficPolicyLocal
}

func sameSet[T any](a, b []T, same func(p, q T) bool) bool {
	return len(a) == len(b) && !slices.ContainsFunc(a, func(p T) bool {
		return !slices.ContainsFunc(b, func(q T) bool { return same(p, q) })
	})
}

// serviceFor returns a ClusterIP Service with a merged definition's ports and
// policies, in those of its families that the cluster has.
func serviceFor(in Inputs, name string, merged *v1alpha1.Definition) *corev1.Service {
	service := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: in.Key.Namespace, Name: name},
		Spec: corev1.ServiceSpec{
			Type:                  corev1.ServiceTypeClusterIP,
			Selector:              merged.Selector,
			SessionAffinity:       cmp.Or(merged.SessionAffinity, corev1.ServiceAffinityNone),
			InternalTrafficPolicy: new(cmp.Or(merged.InternalTrafficPolicy, corev1.ServiceInternalTrafficPolicyCluster)),
			IPFamilies:            intersect(in.Families, merged.IPFamilies),

			PublishNotReadyAddresses: merged.PublishNotReadyAddresses,
		},
	}
	spec := &service.Spec
	if sticky(merged) {
		spec.SessionAffinityConfig = &corev1.SessionAffinityConfig{ClientIP: &corev1.ClientIPConfig{TimeoutSeconds: new(affinityTimeout(merged))}}
	}
	if merged.TrafficDistribution != "" {
		spec.TrafficDistribution = &merged.TrafficDistribution
	}
	if merged.Headless {
		spec.ClusterIP = corev1.ClusterIPNone
	}
	spec.IPFamilyPolicy = familyPolicy(spec.IPFamilies)
	for _, port := range merged.Ports {
		own := corev1.ServicePort{Name: port.Name, Protocol: port.Protocol, AppProtocol: port.AppProtocol, Port: port.Port}
		if port.TargetPort != nil {
			own.TargetPort = *port.TargetPort
		}
		spec.Ports = append(spec.Ports, own)
	}
	return service
}

func familyPolicy(families []corev1.IPFamily) *corev1.IPFamilyPolicy {
	if len(families) > 1 {
		return new(corev1.IPFamilyPolicyRequireDualStack)
	}
	return new(corev1.IPFamilyPolicySingleStack)
}
