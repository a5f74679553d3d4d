package model_test

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/test/harness"
)

// These actions work on objects that Patchbay generated. Which of those exist depends on timing, so each action draws
// the same random numbers whatever it finds. That keeps a seed repeatable.

// tamper edits or deletes an object that Patchbay generated, unless it belongs to a steady Service.
func (s *scenario) tamper(c *cluster) string {
	list := pick[client.ObjectList](s,
		&corev1.ServiceList{}, &corev1.ServiceList{}, &discoveryv1.EndpointSliceList{}, &discoveryv1.EndpointSliceList{},
		&mcs.ServiceImportList{}, &v1alpha1.PublishedServiceList{}, &v1alpha1.ReceivedServiceList{}, &v1alpha1.GatewayPortList{})
	draw, deleting, address := s.rng.Int(), s.oneIn(2), s.nextAddress()
	generated := slices.DeleteFunc(c.listGenerated(list), func(o client.Object) bool {
		return strings.Contains(o.GetNamespace()+o.GetName(), steady)
	})
	if len(generated) == 0 {
		return fmt.Sprintf("found nothing in a %T", list)
	}
	target := generated[draw%len(generated)]
	if deleting {
		c.ignoreRace(c.Delete(s.t.Context(), target))
		return "delete " + idOf(target).String()
	}
	wrong := []v1alpha1.DefinitionPort{{Name: metricsPort.Name, Protocol: metricsPort.Protocol, Port: metricsPort.Port}}
	switch target := target.(type) {
	case *corev1.Service:
		target.Spec.Ports = []corev1.ServicePort{metricsPort}
	case *discoveryv1.EndpointSlice:
		if target.AddressType == discoveryv1.AddressTypeIPv6 {
			address = netip.MustParseAddr("fd00::" + address).String()
		}
		target.Endpoints = harness.Endpoints(address)
	case *mcs.ServiceImport:
		target.Spec.Ports = []mcs.ServicePort{{Port: 1}}
	case *v1alpha1.PublishedService:
		target.Spec.Ports = wrong
	case *v1alpha1.GatewayPort:
		target.Spec.Peers = nil
	case *v1alpha1.ReceivedService:
		target.Spec.Ports = wrong
	}
	c.ignoreRace(c.Update(s.t.Context(), target))
	return "edit " + idOf(target).String()
}

// assignAddress stands in for the host's load balancer.
func (s *scenario) assignAddress(c *cluster) string {
	if c != s.east {
		return ""
	}
	draw, address := s.rng.Int(), s.nextAddress()
	generated := c.listGenerated(&corev1.ServiceList{}, client.InNamespace(team))
	synced := harness.Service(k3k, "synced")
	harness.Eventually(s.t, c.Has(synced))
	generated = append(generated, synced)
	service, _ := generated[draw%len(generated)].(*corev1.Service)
	service.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: address}}
	c.ignoreRace(c.Status().Update(s.t.Context(), service))
	return service.Name + " " + address
}

// listGenerated lists the objects of a kind that Patchbay generated and no user has taken over.
func (c *cluster) listGenerated(list client.ObjectList, options ...client.ListOption) (generated []client.Object) {
	harness.Eventually(c.t, func() error { return c.List(c.t.Context(), list, options...) })
	harness.Must(c.t, meta.EachListItem(list, func(item runtime.Object) error {
		object, _ := item.(client.Object)
		if object.GetAnnotations()[v1alpha1.AnnotationOwner] != "" && c.userObjects[idOf(object)] == nil {
			generated = append(generated, object)
		}
		return nil
	}))
	return generated
}

// ignoreRace ends the test on an error, unless it only means that the controller changed or deleted the object first.
func (c *cluster) ignoreRace(err error) {
	c.t.Helper()
	if !apierrors.IsConflict(err) {
		harness.Must(c.t, client.IgnoreNotFound(err))
	}
}
