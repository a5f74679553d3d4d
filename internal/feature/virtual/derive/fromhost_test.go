package derive

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"patchbay.dev/patchbay/api/v1alpha1"
)

var entry = v1alpha1.FromHost{Service: "shop/db", To: "data/sql"}

func TestConsent(t *testing.T) {
	absent := FromHost(clusterKey, FromHostInput{Entry: entry})
	for value, want := range map[string]bool{
		"team-a/tenant": true, "team-a/*": true, "team-a": true, "*": true, "\uFEFFother/x ,\r\n Team-A/tenant , ,": true,
		"": false, "true": false, "tenant": false, "team-a/tenant2": false, "team-*": false, "*/tenant": false,
		"team-b/*": false,
	} {
		db := loadBalancer("db")
		db.Annotations = map[string]string{v1alpha1.AnnotationAllowVirtualClusters: value}
		got := FromHost(clusterKey, FromHostInput{Entry: entry, Source: db})
		check(t, value, got.Service != nil, want)
		if !want {
			check(t, "what a refusal reveals", got, absent)
		}
	}
}

func TestACopyIsAPlainServiceWithLiveEndpoints(t *testing.T) {
	db := loadBalancer("db")
	db.Annotations = map[string]string{v1alpha1.AnnotationAllowVirtualClusters: "*"}
	db.Labels, db.Spec.Selector, db.Spec.ExternalIPs = podLabels, podLabels, list("192.0.2.1")
	db.Spec.ExternalTrafficPolicy = corev1.ServiceExternalTrafficPolicyLocal
	db.Spec.InternalTrafficPolicy = new(corev1.ServiceInternalTrafficPolicyLocal)
	withheld := sliceOf(db, "10.2.0.1")
	withheld.Annotations = map[string]string{v1alpha1.AnnotationWithheld: "Silent"}

	got := FromHost(clusterKey, FromHostInput{Entry: entry, Source: db, Slices: list(sliceOf(db, "10.1.0.1"), withheld)})
	check(t, "spec", got.Service.Spec, corev1.ServiceSpec{
		Type: corev1.ServiceTypeClusterIP, IPFamilies: db.Spec.IPFamilies,
		IPFamilyPolicy: new(corev1.IPFamilyPolicySingleStack),
		Ports:          list(corev1.ServicePort{Name: "http", Protocol: corev1.ProtocolTCP, Port: 80}),
	})
	check(t, "labels", got.Service.Labels, map[string]string{v1alpha1.LabelManagedBy: v1alpha1.Manager})
	check(t, "addresses", addressesOf(got.Slices), list("10.1.0.1"))
}
