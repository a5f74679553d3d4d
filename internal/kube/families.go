package kube

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model"
)

// ServiceFamilies returns the IP families that a cluster's Services can have, primary first.
func ServiceFamilies(ctx context.Context, reader client.Reader, writer client.Writer) ([]corev1.IPFamily, error) {
	var ranges networkingv1.ServiceCIDRList
	if err := reader.List(ctx, &ranges); err != nil && !apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("listing ServiceCIDRs: %w", err)
	}
	if i := slices.IndexFunc(ranges.Items, func(r networkingv1.ServiceCIDR) bool { return r.Name == "kubernetes" }); i >= 0 {
		return FamiliesOf(&ranges.Items[i]), nil
	}
	// Before Kubernetes 1.33 there are no ServiceCIDRs, so create a dual-stack Service as a dry run and see what it
	// gets.
	probe := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha1.SystemNamespace, GenerateName: "families-"},
		Spec:       corev1.ServiceSpec{IPFamilyPolicy: new(corev1.IPFamilyPolicyPreferDualStack), Ports: []corev1.ServicePort{{Port: 80}}},
	}
	if err := writer.Create(ctx, probe, client.DryRunAll); err != nil {
		return nil, fmt.Errorf("asking for the cluster's IP families: %w", err)
	}
	return probe.Spec.IPFamilies, nil
}

// FamiliesOf returns the IP families of a ServiceCIDR's ranges, in order.
func FamiliesOf(ranges *networkingv1.ServiceCIDR) (families []corev1.IPFamily) {
	for _, cidr := range ranges.Spec.CIDRs {
		if prefix, err := netip.ParsePrefix(cidr); err == nil {
			families = append(families, corev1.IPFamily(model.AddressType(prefix.Addr())))
		}
	}
	return families
}
