package explain

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"

	"patchbay.dev/patchbay/internal/model"
)

func rangesOf(list string) []netip.Prefix { return model.ParseRanges(model.SplitList(list)) }

func TestMergeRanges(t *testing.T) {
	for given, want := range map[string]string{
		"10.0.1.0/24,10.0.0.0/24":                         "[10.0.0.0/23]",
		"10.0.1.0/24,10.0.2.0/24":                         "[10.0.1.0/24 10.0.2.0/24]",
		"10.0.3.7/24,10.0.2.0/24,10.0.0.0/23,10.0.0.0/25": "[10.0.0.0/22]",
		"fd00::/64,0.0.0.0/1,128.0.0.0/1":                 "[0.0.0.0/0 fd00::/64]",
	} {
		if got := fmt.Sprint(mergeRanges(rangesOf(given))); got != want {
			t.Errorf("%s merges to %s, want %s", given, got, want)
		}
	}
}

// Within one /27, both functions can be compared with a check of each address.
func TestRangesAgreeWithTheirAddresses(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	address := func(i int) netip.Addr { return netip.AddrFrom4([4]byte{10, 0, 0, byte(i)}) }
	draw := func() netip.Prefix { return netip.PrefixFrom(address(random.IntN(32)), 27+random.IntN(6)).Masked() }
	for range 2000 {
		given := model.Ranges{draw(), draw(), draw()}
		except, clients := draw(), draw()
		blocks := []*networkingv1.IPBlock{{CIDR: given[0].String(), Except: []string{except.String()}}, {CIDR: given[1].String()}}
		allAdmitted := true
		for i := range 32 {
			a := address(i)
			if model.Ranges(mergeRanges(given)).Contains(a) != given.Contains(a) {
				t.Fatalf("%v merges to %v, which differs at %s", given, mergeRanges(given), a)
			}
			admitted := given[0].Contains(a) && !except.Contains(a) || given[1].Contains(a)
			allAdmitted = allAdmitted && (admitted || !clients.Contains(a))
		}
		if covers(blocks, clients) != allAdmitted {
			t.Fatalf("%v covers %s: got %t", blocks, clients, !allAdmitted)
		}
	}
}

func TestEvaluatePolicies(t *testing.T) {
	pod := corev1.Pod{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": "web"}}}
	pod.Spec.Containers = []corev1.Container{{Ports: []corev1.ContainerPort{{Name: "http", ContainerPort: 8080}}}}
	ports := []corev1.ServicePort{{Port: 80, Protocol: corev1.ProtocolTCP, TargetPort: intstr.FromString("http")}}
	const (
		notIsolated = "{[] true false []}"
		open        = "{[p] true false []}"
		admitted    = "{[p] false false []}"
		closed      = "{[p] false true [10.1.0.0/16]}"
		refused     = "{[p] false false [10.1.0.0/16]}"
	)
	for spec, want := range map[string]string{
		"{podSelector: {matchLabels: {app: db}}}": notIsolated,
		"{policyTypes: [Egress]}":                 notIsolated,
		"{}":                                      closed,
		"{ingress: [{}]}":                         open,
		"{ingress: [{from: [{namespaceSelector: {}}]}]}":                              closed,
		"{ingress: [{from: [{ipBlock: {cidr: 10.0.0.0/8}}]}]}":                        admitted,
		"{ingress: [{from: [{ipBlock: {cidr: 10.0.0.0/8, except: [10.1.2.0/24]}}]}]}": refused,
		"{ingress: [{from: [{ipBlock: {cidr: 10.1.0.0/17}}]}]}":                       refused,
		"{ingress: [{ports: [{port: 8080}]}]}":                                        open,
		"{ingress: [{ports: [{port: 8000, endPort: 9000}]}]}":                         open,
		"{ingress: [{ports: [{port: 80}]}]}":                                          closed,
		"{ingress: [{ports: [{port: http, protocol: UDP}]}]}":                         closed,
	} {
		policy := networkingv1.NetworkPolicy{ObjectMeta: metav1.ObjectMeta{Name: "p"}}
		if err := yaml.UnmarshalStrict([]byte(spec), &policy.Spec); err != nil {
			t.Fatal(err)
		}
		found := evaluatePolicies([]networkingv1.NetworkPolicy{policy}, []corev1.Pod{pod}, ports, rangesOf("10.1.0.0/16"))
		if got := fmt.Sprintf("{%v %t %t %v}", found.policies, found.open, found.closed, found.refused); got != want {
			t.Errorf("%s gives %s, want %s", spec, got, want)
		}
	}
}
