package derive

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"patchbay.dev/patchbay/api/v1alpha1"
)

// Clusters store these, so they may never change.
func TestStoredNames(t *testing.T) {
	web := loadBalancer("web")
	got := hosted(t, policyWith(t, nil), web, ToHostInput{Slices: list(sliceOf(web, "10.9.0.1"))})
	check(t, "names", list(got.Service.Name, got.Slices[0].Name, StatusManager(clusterKey), K3kManager(clusterKey)), list(
		"web-shop-tenant-mzhxs7thljb", "web-shop-tenant-mzhxs7thljb-wne3xqfp65b",
		"patchbay.dev/virtual-cluster-u4cjblpobax", "patchbay.dev/k3k-u4cjblpobax"))
}

func TestHostNamesAreValidAndDistinct(t *testing.T) {
	long := strings.Repeat("x", 62)
	seen := map[string]bool{}
	for _, parts := range [][3]string{
		{"c", "a-b", "c"}, {"c", "b", "c-a"}, {"b-c", "a", "c"}, {long + "a", long, long},
		{long + "b", long, long}, {"v1.2", "0", "9"},
	} {
		name := HostName(parts[0], types.NamespacedName{Namespace: parts[1], Name: parts[2]})
		if errs := validation.IsDNS1035Label(name); len(errs) > 0 || seen[name] {
			t.Errorf("%v gives %s, which is repeated or invalid: %v", parts, name, errs)
		}
		seen[name] = true
	}
}

func TestInvalidSpecGivesNoPolicy(t *testing.T) {
	bad := &metav1.LabelSelector{MatchLabels: map[string]string{"a b": "c"}}
	for text, change := range map[string]func(*v1alpha1.ToHost){
		"selector":          func(h *v1alpha1.ToHost) { h.Selector = bad },
		"podSelector":       func(h *v1alpha1.ToHost) { h.PodSelector = bad },
		"not a valid key":   func(h *v1alpha1.ToHost) { h.Annotations = map[string]string{"a b": ""} },
		"reserved":          func(h *v1alpha1.ToHost) { h.Annotations = map[string]string{v1alpha1.AnnotationOwner: ""} },
		"loadBalancerClass": func(h *v1alpha1.ToHost) { h.LoadBalancerClass = "a b" },
	} {
		policy, problem := NewPolicy(clusterWith(change))
		if policy != nil || problem == nil || !strings.Contains(problem.Message, text) {
			t.Errorf("%s: got %v, %v", text, policy, problem)
		}
	}
}

func TestWhatIsNotSelected(t *testing.T) {
	policy := policyWith(t, func(h *v1alpha1.ToHost) {
		h.Selector = &metav1.LabelSelector{
			MatchExpressions: []metav1.LabelSelectorRequirement{{
				Key: "private", Operator: metav1.LabelSelectorOpDoesNotExist,
			}},
		}
	})
	for name, change := range map[string]func(*corev1.Service){
		"another type":     func(s *corev1.Service) { s.Spec.Type = corev1.ServiceTypeNodePort },
		"other labels":     func(s *corev1.Service) { s.Labels = map[string]string{"private": ""} },
		"being deleted":    func(s *corev1.Service) { s.DeletionTimestamp = &metav1.Time{} },
		"from the host":    func(s *corev1.Service) { TenantOwner(clusterKey).Mark(s) },
		"the API server's": func(s *corev1.Service) { s.Namespace, s.Name = "default", "kubernetes" },
	} {
		service := loadBalancer("web")
		before := policy.Selects(service)
		change(service)
		check(t, name, list(before, policy.Selects(service)), list(true, false))
	}
}

// summarize sums up a plan as +hosted, !skipped and -stale.
func summarize(plan Plan) string {
	var words []string
	for _, h := range plan.Hosted {
		words = append(words, "+"+h.Source.Name)
	}
	for _, notice := range plan.Skipped {
		words = append(words, "!"+notice.Source.Name+":"+notice.Reason)
	}
	for _, service := range plan.Stale {
		words = append(words, "-"+service.Annotations[v1alpha1.AnnotationSourceName])
	}
	return strings.Join(words, " ")
}

func TestWhoGetsAHostService(t *testing.T) {
	a, b, c := loadBalancer("a"), loadBalancer("b"), loadBalancer("c")
	hostCopy := func(source *corev1.Service, change func(*corev1.Service)) *corev1.Service {
		service := hosted(t, policyWith(t, nil), source, ToHostInput{}).Service
		if change != nil {
			change(service)
		}
		return service
	}
	deleting := func(s *corev1.Service) { s.DeletionTimestamp = &metav1.Time{} }
	for name, test := range map[string]struct {
		secret       string
		tenant, host []*corev1.Service
		want         string
	}{
		"over the limit":           {"", list(c, b, a), nil, "+a +b !c:TooManyServices"},
		"the served stay":          {"", list(a, b, c), list(hostCopy(b, nil), hostCopy(c, nil)), "+b +c !a:TooManyServices"},
		"a terminating one counts": {"", list(a, b), list(hostCopy(b, nil), hostCopy(c, deleting)), "+b -c"},
		"waits for a deletion":     {"", list(a), list(hostCopy(a, deleting)), "-a"},
		"a recreated Service": {"", list(a), list(hostCopy(a, func(s *corev1.Service) {
			s.Annotations[v1alpha1.AnnotationSourceUID] = "old"
		})), "-a"},
		"a lost annotation": {"", list(a), list(hostCopy(a, func(s *corev1.Service) {
			delete(s.Annotations, v1alpha1.AnnotationSourceUID)
		})), "+a"},
		"another's Service": {"", nil, list(hostCopy(a, func(s *corev1.Service) { HostOwner("other").Mark(s) })), ""},
		"k3k syncs it": {
			"k3k-blue-kubeconfig", list(a, b), list(madeByK3k("blue", a), hostCopy(a, nil)), "+b !a:SyncedByK3k -a",
		},
		"another k3k cluster's": {"k3k-blue-kubeconfig", list(a), list(madeByK3k("green", a)), "+a"},
		"perhaps k3k syncs it": {
			"", list(a, b), list(madeByK3k("blue", a), madeByK3k("blue", b), hostCopy(b, nil)), "+b !a:SyncedByK3k",
		},
	} {
		policy := policyWith(t, func(h *v1alpha1.ToHost) { h.MaxServices = new(int32(2)) })
		policy.cluster.Spec.KubeconfigSecretRef.Name = test.secret
		check(t, name, summarize(ToHost(policy, ToHostInput{Services: test.tenant, HostServices: test.host})), test.want)
	}
}

func TestWildcardCopiesNoOwnershipOrSharingAnnotation(t *testing.T) {
	web := loadBalancer("web")
	web.Annotations = map[string]string{"plain": "1", "pool": "1"}
	for _, key := range append(list(v1alpha1.AnnotationGlobal, v1alpha1.AnnotationSourceName,
		corev1.LastAppliedConfigAnnotation, "argocd.argoproj.io/tracking-id"), sharingKeys...) {
		web.Annotations[key] = "true"
	}
	policy := policyWith(t, func(h *v1alpha1.ToHost) {
		h.AllowedAnnotations, h.Annotations = list("*"), map[string]string{"pool": "host"}
	})
	check(t, "annotations", hosted(t, policy, web, ToHostInput{}).Service.Annotations, map[string]string{
		"plain": "1", "pool": "host", v1alpha1.AnnotationOwner: "host/tenant",
		v1alpha1.AnnotationSourceNamespace: "shop", v1alpha1.AnnotationSourceName: "web",
		v1alpha1.AnnotationSourceUID: "uid-web",
	})
}

func TestSourceRanges(t *testing.T) {
	web := loadBalancer("web")
	web.Annotations = map[string]string{corev1.AnnotationLoadBalancerSourceRangesKey: "10.0.0.0/8, 192.0.2.0/24"}
	ranges := func(policy *Policy) []string {
		return hosted(t, policy, web, ToHostInput{}).Service.Spec.LoadBalancerSourceRanges
	}
	check(t, "from the annotation", ranges(policyWith(t, nil)), list("10.0.0.0/8", "192.0.2.0/24"))
	web.Spec.LoadBalancerSourceRanges = list("0.0.0.0/0")
	check(t, "from the field", ranges(policyWith(t, nil)), list("0.0.0.0/0"))
	check(t, "enforced", ranges(policyWith(t, func(h *v1alpha1.ToHost) { h.Annotations = web.Annotations })), nil)
}

func TestFamilies(t *testing.T) {
	const v4, v6 = corev1.IPv4Protocol, corev1.IPv6Protocol
	for _, test := range []struct {
		source, have []corev1.IPFamily
		want         string
	}{
		{list(v6), nil, "SingleStack [IPv6]"},
		{list(v6, v4), nil, "PreferDualStack [IPv6]"},
		{list(v4), list(v4, v6), "SingleStack []"},
		{list(v4, v6), list(v4), "PreferDualStack []"},
		{list(v6), list(v4), "PreferDualStack []"},
	} {
		var spec corev1.ServiceSpec
		requestFamilies(&spec, &corev1.Service{Spec: corev1.ServiceSpec{IPFamilies: test.source}}, &corev1.Service{
			Spec: corev1.ServiceSpec{IPFamilies: test.have},
		})
		check(t, fmt.Sprint(test.source, test.have), fmt.Sprint(*spec.IPFamilyPolicy, " ", spec.IPFamilies), test.want)
	}

	dual := loadBalancer("web")
	dual.Spec.IPFamilies, dual.Spec.ClusterIP, dual.Spec.ClusterIPs = list(v6, v4), "fd00::1", list("fd00::1", "10.43.0.1")
	want := hosted(t, policyWith(t, func(h *v1alpha1.ToHost) {
		h.Preserve = list(v1alpha1.PreserveClusterIP)
	}), dual, ToHostInput{}).Service
	if got := list(want.Spec.ClusterIP, OtherFamily(want, dual).Spec.ClusterIP); !slices.Equal(got, dual.Spec.ClusterIPs) {
		t.Errorf("asked for %v, want each family's IP in turn", got)
	}
}
