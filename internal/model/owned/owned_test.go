package owned

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"patchbay.dev/patchbay/api/v1alpha1"
)

func TestOwnsAndMayRepair(t *testing.T) {
	owner := Owner{Role: Global, Name: "web"}
	applied := func(manager, subresource, fields string) func(*corev1.Service) {
		return func(s *corev1.Service) {
			s.ManagedFields = []metav1.ManagedFieldsEntry{{
				Manager: manager, Operation: "Apply", Subresource: subresource, FieldsV1: metav1.NewFieldsV1(fields),
			}}
		}
	}
	for _, test := range []struct {
		name           string
		change         func(*corev1.Service)
		delete, repair bool
	}{
		{"as made", func(*corev1.Service) {}, true, true},
		{"no marks", func(s *corev1.Service) { s.Labels, s.Annotations = nil, nil }, false, false},
		{"label lost", func(s *corev1.Service) { s.Labels = nil }, false, true},
		{"annotation lost", func(s *corev1.Service) { s.Annotations = nil }, false, true},
		{"another manager", func(s *corev1.Service) { s.Labels[v1alpha1.LabelManagedBy] = "Helm" }, false, false},
		{"another manager, set by admission", func(s *corev1.Service) {
			s.Labels[v1alpha1.LabelManagedBy] = "platform"
			applied(v1alpha1.Manager, "", `{"f:app.kubernetes.io/managed-by":{}}`)(s)
		}, true, true},
		{"another manager, set by a user", func(s *corev1.Service) {
			s.Labels[v1alpha1.LabelManagedBy] = "me"
			applied("kubectl-label", "", `{"f:app.kubernetes.io/managed-by":{}}`)(s)
		}, false, false},
		{"another owner", func(s *corev1.Service) { Owner{Role: App, Name: "web"}.Mark(s) }, false, false},
		{"client-side apply", func(s *corev1.Service) {
			s.Annotations[corev1.LastAppliedConfigAnnotation] = "{}"
		}, false, false},
		{"adopted by Helm 3", func(s *corev1.Service) { s.Annotations["meta.helm.sh/release-name"] = "web" }, false, false},
		{"server-side apply", applied("flux", "", `{"f:spec":{}}`), false, false},
		{"a label applied", applied("labeller", "", `{"f:metadata":{}}`), true, true},
		{"a status applied", applied("balancer", "status", `{"f:status":{}}`), true, true},
		{"our own apply", applied("patchbay.dev/attachment", "", `{"f:spec":{}}`), true, true},
	} {
		service := &corev1.Service{}
		owner.Mark(service)
		test.change(service)
		if owner.Owns(service) != test.delete || owner.MayRepair(service) != test.repair {
			t.Errorf("%s: Owns is %t, MayRepair is %t", test.name, owner.Owns(service), owner.MayRepair(service))
		}
	}
}

func TestWhichManifestsTakeAServiceOver(t *testing.T) {
	const (
		own      = `{"metadata":{"name":"web"}}`
		output   = `{"metadata":{"annotations":{"patchbay.dev/owner":"x"},"uid":"1"}}`
		stripped = `{"metadata":{"annotations":{"patchbay.dev/owner":"x"}}}`
	)
	for _, test := range []struct {
		role     Role
		manifest string
		// specBy are the field managers of the spec.
		specBy    []string
		takenOver bool
	}{
		{Import, own, nil, true},
		{Import, stripped, []string{"kubectl"}, false},
		{Host, output, nil, false},
		{Tenant, output, nil, false},
		{Global, output, []string{v1alpha1.Manager}, true},
		{App, output, []string{v1alpha1.Manager}, false},
		{App, output, []string{v1alpha1.Manager, "kubectl"}, true},
		{App, output, nil, true},
		{App, stripped, []string{v1alpha1.Manager}, true},
	} {
		service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{UID: "1"}}
		Owner{Role: test.role, Name: "web"}.Mark(service)
		service.Annotations[corev1.LastAppliedConfigAnnotation] = test.manifest
		for _, manager := range test.specBy {
			service.ManagedFields = append(service.ManagedFields,
				metav1.ManagedFieldsEntry{Manager: manager, Operation: "Update", FieldsV1: metav1.NewFieldsV1(`{"f:spec":{}}`)})
		}
		if TakenOver(service) != test.takenOver {
			t.Errorf("%+v: TakenOver is %t", test, !test.takenOver)
		}
	}
}

func TestASliceThatInheritsOurServicesMarksIsNotOurs(t *testing.T) {
	owner, service := Owner{Role: App, Name: "web"}, &corev1.Service{}
	owner.Mark(service)
	slice := &discoveryv1.EndpointSlice{ObjectMeta: service.ObjectMeta}
	slice.Labels[discoveryv1.LabelManagedBy] = "endpointslice-controller.k8s.io"
	if owner.Owns(slice) || owner.MayRepair(slice) {
		t.Error("Kubernetes' own slice is taken for ours")
	}
}
