package merge

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/clusterset/wire"
	"patchbay.dev/patchbay/internal/model"
)

// conflictChecks are what exports can disagree on.
var conflictChecks = []struct {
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
		func(a, b *v1alpha1.Definition) bool { return hasAffinity(a) == hasAffinity(b) }},
	{mcs.ServiceExportReasonSessionAffinityConfigConflict, "sessionAffinityConfig", "",
		func(a, b *v1alpha1.Definition) bool {
			return !hasAffinity(a) || !hasAffinity(b) || wire.AffinityTimeout(a) == wire.AffinityTimeout(b)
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
	for _, check := range conflictChecks {
		var differing []string
		for _, d := range definitions[1:] {
			if !check.same(definitions[0], d) {
				differing = append(differing, d.Cluster)
			}
		}
		if len(differing) > 0 {
			found = append(found, model.Stalled(string(check.reason), "on %s, the oldest export (%s) differs from %s: %s",
				check.name, definitions[0].Cluster, strings.Join(differing, ", "), cmp.Or(check.outcome, "the oldest wins")))
		}
	}
	return found
}

func hasAffinity(d *v1alpha1.Definition) bool {
	return d.SessionAffinity == corev1.ServiceAffinityClientIP
}

func nodeLocal(d *v1alpha1.Definition) bool {
	return d.InternalTrafficPolicy == corev1.ServiceInternalTrafficPolicyLocal
}

func sameSet[T any](a, b []T, same func(p, q T) bool) bool {
	return len(a) == len(b) && !slices.ContainsFunc(a, func(p T) bool {
		return !slices.ContainsFunc(b, func(q T) bool { return same(p, q) })
	})
}
