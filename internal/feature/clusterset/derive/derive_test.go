package derive_test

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
	"patchbay.dev/patchbay/internal/feature/clusterset/derive"
	"patchbay.dev/patchbay/internal/feature/clusterset/derive/merge"
)

func TestEachConflictHasItsReason(t *testing.T) {
	sticky := func(seconds int32) func(*derive.Inputs) {
		return func(in *derive.Inputs) {
			in.Service.Spec.SessionAffinity = corev1.ServiceAffinityClientIP
			in.Service.Spec.SessionAffinityConfig = &corev1.SessionAffinityConfig{
				ClientIP: &corev1.ClientIPConfig{TimeoutSeconds: &seconds},
			}
		}
	}
	for reason, differ := range map[string]func(*derive.Inputs){
		"PortConflict":                  func(in *derive.Inputs) { in.Service.Spec.Ports[0].AppProtocol = new("grpc") },
		"TypeConflict":                  func(in *derive.Inputs) { in.Service.Spec.ClusterIP = "None" },
		"SessionAffinityConflict":       func(in *derive.Inputs) { in.Service.Spec.SessionAffinity = corev1.ServiceAffinityNone },
		"SessionAffinityConfigConflict": sticky(20),
		"LabelsConflict":                func(in *derive.Inputs) { in.Export.Spec.ExportedLabels = map[string]string{"a": "b"} },
		"AnnotationsConflict":           func(in *derive.Inputs) { in.Export.Spec.ExportedAnnotations = map[string]string{"a": "b"} },
		"InternalTrafficPolicyConflict": func(in *derive.Inputs) {
			in.Service.Spec.InternalTrafficPolicy = new(corev1.ServiceInternalTrafficPolicyLocal)
		},
		"TrafficDistributionConflict": func(in *derive.Inputs) { in.Service.Spec.TrafficDistribution = new("PreferClose") },
		"IPFamilyConflict":            func(in *derive.Inputs) { in.Service.Spec.IPFamilies = []corev1.IPFamily{"IPv6"} },
	} {
		// They are of one age, so east wins by its name.
		in, newer := exporter("east", 0, nil), exporter("west", 0, nil)
		sticky(10)(&in)
		sticky(10)(&newer)
		alone := deriveAll(in).Import.ServiceImport
		differ(&newer)
		receive(t, &in, newer, live)
		got := deriveAll(in).Import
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
	receive(t, &in, exporter("east", 1, []string{"10.1.0.1"}, tcp("http", 80), tcp("admin", 90)), live)
	wantTraffic(t, deriveAll(in).Import.Route, "10.1.0.1:admin", "10.1.0.1:tcp-80", "10.2.0.1:tcp-80")
}

func TestALiveImportKeepsItsType(t *testing.T) {
	in, older := exporter("west", 1, nil), exporter("east", 0, nil)
	older.Service.Spec.ClusterIP = "None"
	derived := deriveAll(in).Import.Derived
	receive(t, &in, older, live)
	if got := deriveAll(in).Import.ServiceImport.Spec.Type; got != mcs.Headless {
		t.Errorf("a new import is %s", got)
	}
	in.Derived = derived
	if got := deriveAll(in).Import.ServiceImport.Spec.Type; got != mcs.ClusterSetIP {
		t.Errorf("a live import became %s", got)
	}
}

func TestSlicesWithoutTheirDefinitionHoldEverything(t *testing.T) {
	in := cluster("west")
	receive(t, &in, exporter("east", 0, []string{"10.1.0.1"}), silent)
	in.Offers[0].Definition = nil
	if got := deriveAll(in).Import; got.LeaveAsIs || got.ServiceImport != nil {
		t.Errorf("slices that came first gave %+v", got)
	}
	in.Offers[0].Restored = true
	if !deriveAll(in).Import.LeaveAsIs {
		t.Error("restored slices whose record was lost do not hold the import")
	}
}

func TestWhatWasImportedIsNeverPublished(t *testing.T) {
	in := exporter("west", 0, []string{"10.2.0.1"})
	peer := exporter("east", 0, []string{"10.1.0.1"})
	in.Service.Annotations[v1alpha1.AnnotationGlobal], peer.Service.Annotations[v1alpha1.AnnotationGlobal] = "true", "true"
	receive(t, &in, peer, live)
	another := peer.Slices[0].DeepCopy()
	another.Labels = map[string]string{mcs.LabelSourceCluster: "cilium-peer"}
	in.Slices = slices.Concat(in.Slices, deriveAll(in).Attached.Slices, []*discoveryv1.EndpointSlice{another})
	want := []string{"10.2.0.1:http", "10.2.0.1:http"}
	if got := traffic(deriveAll(in).Outboxes["default"].Slices); len(in.Slices) != 3 || !slices.Equal(got, want) {
		t.Errorf("of %d slices, the two modes publish %v", len(in.Slices), got)
	}
}

func TestACiliumAnnotationLeftFromADelegateDoesNotMakeItGlobal(t *testing.T) {
	service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{
		v1alpha1.AnnotationDelegateOf: "default", v1alpha1.AnnotationCiliumGlobal: "true",
		v1alpha1.AnnotationCopiedKeys:      `{"annotations":["service.cilium.io/global"]}`,
		corev1.LastAppliedConfigAnnotation: `{}`,
	}}}
	if derive.Global(service) {
		t.Error("an ordinary Service applied over a delegate is global")
	}
	service.Annotations[corev1.LastAppliedConfigAnnotation] = `{"metadata":{"annotations":{"service.cilium.io/global":"true"}}}`
	if !derive.Global(service) {
		t.Error("a global Service applied over a delegate is not")
	}
}

func TestAFailedLookupOrAMistypedReachKeepsWhatIsPublished(t *testing.T) {
	in := exporter("east", 0, []string{"10.1.0.1"})
	in.Export.Annotations[v1alpha1.AnnotationReach] = "LoadBalancer"
	in.Service.Spec.Type = corev1.ServiceTypeLoadBalancer
	in.Service.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{Hostname: "lb"}}
	in.Resolved = map[string][]netip.Addr{"lb": {netip.MustParseAddr("10.9.0.1"), netip.MustParseAddr("169.254.0.1")}}
	in.OutboxSlices = deriveAll(in).Outboxes["default"].Slices

	for _, fault := range []func(){
		func() { in.Resolved = nil },
		func() { in.Export.Annotations[v1alpha1.AnnotationReach] = "LoadBalanser" },
	} {
		fault()
		if got := fmt.Sprint(traffic(deriveAll(in).Outboxes["default"].Slices)); got != "[10.9.0.1:http]" {
			t.Errorf("the outbox leads to %s", got)
		}
	}
}

func TestAdmitNamesTheFirstCheckThatFails(t *testing.T) {
	onlyOther := &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: "other"}}
	named := &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: "shop"}}
	for name, test := range map[string]struct {
		spec      v1alpha1.FederationSpec
		namespace *corev1.Namespace
		want      merge.Admission
	}{
		"by default":                   {namespace: &corev1.Namespace{}, want: merge.Admitted},
		"no namespace":                 {want: merge.NoNamespace},
		"it may be created":            {spec: v1alpha1.FederationSpec{CreateNamespaces: true, ImportInto: named}, want: merge.Admitted},
		"but .shop is a public suffix": {spec: v1alpha1.FederationSpec{CreateNamespaces: true}, want: merge.ShadowsOutsideName},
		"made by format 1": {
			namespace: &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{ManagedFields: []metav1.ManagedFieldsEntry{{Manager: v1alpha1.Manager}}}},
			want:      merge.ShadowsOutsideName,
		},
		"but only if selected": {spec: v1alpha1.FederationSpec{CreateNamespaces: true, ImportInto: onlyOther}, want: merge.NoNamespace},
		"not selected":         {v1alpha1.FederationSpec{ImportInto: onlyOther}, &corev1.Namespace{}, merge.NotSelected},
		"no delegates":         {v1alpha1.FederationSpec{Delegates: new(false)}, &corev1.Namespace{}, merge.NoDelegates},
		"terminating": {
			namespace: &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{DeletionTimestamp: &metav1.Time{}}},
			want:      merge.NamespaceTerminating,
		},
	} {
		in, peer := cluster("west"), exporter("east", 0, nil)
		in.Federations[0].Spec, in.Namespace = test.spec, test.namespace
		peer.Service.Annotations[v1alpha1.AnnotationGlobal], peer.Export = "true", nil
		receive(t, &in, peer, live)
		got := deriveAll(in)
		used := got.CreateNamespace || got.Attached.Delegate != nil
		if admission := merge.Admit(in, "default", v1alpha1.ModeGlobal); admission != test.want || used != (test.want == merge.Admitted) {
			t.Errorf("%s: the admission is %d, want %d; the offer is used: %t", name, admission, test.want, used)
		}
	}
}
