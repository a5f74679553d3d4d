package derive

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"patchbay.dev/patchbay/api/v1alpha1"
)

func TestEachConflictHasItsReason(t *testing.T) {
	sticky := func(seconds int32) func(*Inputs) {
		return func(in *Inputs) {
			in.Service.Spec.SessionAffinity = corev1.ServiceAffinityClientIP
			in.Service.Spec.SessionAffinityConfig = &corev1.SessionAffinityConfig{ClientIP: &corev1.ClientIPConfig{TimeoutSeconds: &seconds}}
		}
	}
	for reason, differ := range map[string]func(*Inputs){
		"PortConflict":                  func(in *Inputs) { in.Service.Spec.Ports[0].AppProtocol = new("grpc") },
		"TypeConflict":                  func(in *Inputs) { in.Service.Spec.ClusterIP = "None" },
		"SessionAffinityConflict":       func(in *Inputs) { in.Service.Spec.SessionAffinity = corev1.ServiceAffinityNone },
		"SessionAffinityConfigConflict": sticky(20),
		"LabelsConflict":                func(in *Inputs) { in.Export.Spec.ExportedLabels = map[string]string{"a": "b"} },
		"AnnotationsConflict":           func(in *Inputs) { in.Export.Spec.ExportedAnnotations = map[string]string{"a": "b"} },
		"InternalTrafficPolicyConflict": func(in *Inputs) {
			in.Service.Spec.InternalTrafficPolicy = new(corev1.ServiceInternalTrafficPolicyLocal)
		},
		"TrafficDistributionConflict": func(in *Inputs) { in.Service.Spec.TrafficDistribution = new("PreferClose") },
		"IPFamilyConflict":            func(in *Inputs) { in.Service.Spec.IPFamilies = []corev1.IPFamily{"IPv6"} },
	} {
		// They are of one age, so east wins by its name.
		in, newer := exporter("east", 0, nil), exporter("west", 0, nil)
		sticky(10)(&in)
		sticky(10)(&newer)
		alone := Derive(in).Import.ServiceImport
		differ(&newer)
		in.hears(t, newer, live)
		got := Derive(in).Import
		if !slices.Equal(reasons(got.Conflicts), []string{reason}) {
			t.Errorf("want %s, got %v", reason, got.Conflicts)
		}
		if diff := difference(alone.Spec, got.ServiceImport.Spec) + difference(alone.ObjectMeta, got.ServiceImport.ObjectMeta); diff != "" {
			t.Errorf("%s: the loser changed the import:\n%s", reason, diff)
		}
	}
}

func TestALoneUnnamedPortIsNamedInAUnion(t *testing.T) {
	in := exporter("west", 0, []string{"10.2.0.1"}, tcp("", 80))
	in.hears(t, exporter("east", 1, []string{"10.1.0.1"}, tcp("http", 80), tcp("admin", 90)), live)
	wantTraffic(t, Derive(in).Import.Route, "10.1.0.1:admin", "10.1.0.1:tcp-80", "10.2.0.1:tcp-80")
}

func TestALiveImportKeepsItsType(t *testing.T) {
	in, older := exporter("west", 1, nil), exporter("east", 0, nil)
	older.Service.Spec.ClusterIP = "None"
	derived := Derive(in).Import.Derived
	in.hears(t, older, live)
	if got := Derive(in).Import.ServiceImport.Spec.Type; got != mcs.Headless {
		t.Errorf("a new import is %s", got)
	}
	in.Derived = derived
	if got := Derive(in).Import.ServiceImport.Spec.Type; got != mcs.ClusterSetIP {
		t.Errorf("a live import became %s", got)
	}
}

func TestSlicesWithoutTheirDefinitionHoldEverything(t *testing.T) {
	in := cluster("west")
	in.hears(t, exporter("east", 0, []string{"10.1.0.1"}), silent)
	in.Offers[0].Definition = nil
	if got := Derive(in).Import; got.Hold || got.ServiceImport != nil {
		t.Errorf("slices that came first gave %+v", got)
	}
	in.Offers[0].Recalled = true
	if !Derive(in).Import.Hold {
		t.Error("recalled slices whose record was lost do not hold the import")
	}
}

func TestProtectedNamespacesMustBeNamed(t *testing.T) {
	in := func(values ...string) *metav1.LabelSelector {
		return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: corev1.LabelMetadataName, Operator: "In", Values: values}}}
	}
	exists := &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: corev1.LabelMetadataName, Operator: "Exists"}}}
	for _, test := range []struct {
		selector  *metav1.LabelSelector
		namespace string
		want      bool
	}{
		{nil, "shop", true}, {nil, "kube-system", false}, {&metav1.LabelSelector{}, "patchbay-system", false},
		{exists, "shop", true}, {exists, "patchbay-fed-default", false}, {exists, "kube-public", false},
		{in("kube-system"), "kube-system", true}, {in("kube-system"), "shop", false},
		{&metav1.LabelSelector{MatchLabels: map[string]string{"not valid": "x"}}, "shop", false},
	} {
		if got := Selects(test.selector, test.namespace, nil); got != test.want {
			t.Errorf("Selects(%v, %s) = %t", test.selector, test.namespace, got)
		}
	}
}

func TestWhatWasImportedIsNeverPublished(t *testing.T) {
	in := exporter("west", 0, []string{"10.2.0.1"})
	peer := exporter("east", 0, []string{"10.1.0.1"})
	in.Service.Annotations[v1alpha1.AnnotationGlobal], peer.Service.Annotations[v1alpha1.AnnotationGlobal] = "true", "true"
	in.hears(t, peer, live)
	another := peer.Slices[0].DeepCopy()
	another.Labels = map[string]string{mcs.LabelSourceCluster: "cilium-peer"}
	in.Slices = slices.Concat(in.Slices, Derive(in).Attached.Slices, []*discoveryv1.EndpointSlice{another})
	if got := traffic(Derive(in).Outboxes["default"].Slices); len(in.Slices) != 3 || !slices.Equal(got, []string{"10.2.0.1:http", "10.2.0.1:http"}) {
		t.Errorf("of %d slices, the two modes publish %v", len(in.Slices), got)
	}
}

func TestACiliumAnnotationLeftFromADelegateDoesNotMakeItGlobal(t *testing.T) {
	service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{
		v1alpha1.AnnotationDelegateOf: "default", v1alpha1.AnnotationCiliumGlobal: "true",
		v1alpha1.AnnotationCopiedKeys:      `{"annotations":["service.cilium.io/global"]}`,
		corev1.LastAppliedConfigAnnotation: `{}`,
	}}}
	if Global(service) {
		t.Error("an ordinary Service applied over a delegate is global")
	}
	service.Annotations[corev1.LastAppliedConfigAnnotation] = `{"metadata":{"annotations":{"service.cilium.io/global":"true"}}}`
	if !Global(service) {
		t.Error("a global Service applied over a delegate is not")
	}
}

func TestDoubtKeepsWhatIsPublished(t *testing.T) {
	in := exporter("east", 0, []string{"10.1.0.1"})
	in.Export.Annotations[v1alpha1.AnnotationReach] = "LoadBalancer"
	in.Service.Spec.Type = corev1.ServiceTypeLoadBalancer
	in.Service.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{Hostname: "lb"}}
	in.Resolved = map[string][]netip.Addr{"lb": {netip.MustParseAddr("10.9.0.1"), netip.MustParseAddr("169.254.0.1")}}
	in.OutboxSlices = Derive(in).Outboxes["default"].Slices

	for _, doubt := range []func(){
		func() { in.Resolved = nil },
		func() { in.Export.Annotations[v1alpha1.AnnotationReach] = "LoadBalanser" },
	} {
		doubt()
		if got := fmt.Sprint(traffic(Derive(in).Outboxes["default"].Slices)); got != "[10.9.0.1:http]" {
			t.Errorf("the outbox leads to %s", got)
		}
	}
}
