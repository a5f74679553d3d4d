package derive

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model"
)

// requestFamilies requests the source's IP families in a way that a single-stack cluster also accepts. Only the
// create can be rejected, if the cluster lacks the primary family: see OtherFamily.
func requestFamilies(spec *corev1.ServiceSpec, source, have *corev1.Service) {
	families := source.Spec.IPFamilies
	if len(families) == 0 {
		return
	}
	spec.IPFamilyPolicy = new(corev1.IPFamilyPolicyPreferDualStack)
	if have == nil || len(have.Spec.IPFamilies) == 0 {
		spec.IPFamilies = []corev1.IPFamily{families[0]}
	} else if have.Spec.IPFamilies[0] != families[0] {
		return
	}
	if len(families) == 1 {
		spec.IPFamilyPolicy = new(corev1.IPFamilyPolicySingleStack)
	}
}

// OtherFamily returns the Service to retry with after a cluster rejected want because of its IP family. It returns
// nil if want names no family. One retry is enough, since every cluster has IPv4 or IPv6.
func OtherFamily(want, source *corev1.Service) *corev1.Service {
	if len(want.Spec.IPFamilies) == 0 {
		return nil
	}
	other := want.DeepCopy()
	spec := &other.Spec
	spec.IPFamilies, spec.IPFamilyPolicy, spec.ClusterIP = nil, new(corev1.IPFamilyPolicyPreferDualStack), ""
	if want.Spec.ClusterIP != "" && len(source.Spec.ClusterIPs) > 1 {
		spec.ClusterIP = source.Spec.ClusterIPs[1]
	}
	return other
}

// familyProblems reports a Service that has no IP family in common with its endpoints. kube-proxy does not
// translate between families.
func familyProblems(have *corev1.Service, want []*discoveryv1.EndpointSlice) []model.Problem {
	if have == nil || model.Headless(have) || len(have.Spec.IPFamilies) == 0 || len(want) == 0 {
		return nil
	}
	for _, slice := range want {
		if slices.Contains(have.Spec.IPFamilies, corev1.IPFamily(slice.AddressType)) {
			return nil
		}
	}
	return []model.Problem{model.Waiting(v1alpha1.ReasonNoCommonIPFamily,
		"its endpoints are %s and its copy is %s only, so kube-proxy has nowhere to send traffic; "+
			"give it endpoints of that family",
		want[0].AddressType, have.Spec.IPFamilies[0])}
}
