package model_test

import (
	"fmt"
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

// The actions here work on Patchbay's own objects. Which exist depends on timing,
// so each draws the same random numbers whatever it finds.

// tamper edits or deletes something that Patchbay made, but never for a steady Service.
func (w *world) tamper(s *site) string {
	list := pick[client.ObjectList](w, &corev1.ServiceList{}, &corev1.ServiceList{}, &discoveryv1.EndpointSliceList{}, &discoveryv1.EndpointSliceList{},
		&mcs.ServiceImportList{}, &v1alpha1.PublishedServiceList{}, &v1alpha1.ReceivedServiceList{})
	draw, deleting, address := w.rng.Int(), w.oneIn(2), w.address()
	copies := slices.DeleteFunc(s.copies(list), func(o client.Object) bool { return strings.Contains(o.GetNamespace()+o.GetName(), steady) })
	if len(copies) == 0 {
		return fmt.Sprintf("found nothing in a %T", list)
	}
	victim := copies[draw%len(copies)]
	if deleting {
		s.tolerate(s.Delete(w.t.Context(), victim))
		return "delete " + idOf(victim).String()
	}
	wrong := []v1alpha1.DefinitionPort{{Name: metricsPort.Name, Protocol: metricsPort.Protocol, Port: metricsPort.Port}}
	switch victim := victim.(type) {
	case *corev1.Service:
		victim.Spec.Ports = []corev1.ServicePort{metricsPort}
	case *discoveryv1.EndpointSlice:
		victim.Endpoints = harness.Endpoints(address)
	case *mcs.ServiceImport:
		victim.Spec.Ports = []mcs.ServicePort{{Port: 1}}
	case *v1alpha1.PublishedService:
		victim.Spec.Ports = wrong
	case *v1alpha1.ReceivedService:
		victim.Spec.Ports = wrong
	}
	s.tolerate(s.Update(w.t.Context(), victim))
	return "edit " + idOf(victim).String()
}

// assignAddress stands in for the host's load balancer.
func (w *world) assignAddress(s *site) string {
	if s != w.east {
		return ""
	}
	draw, address := w.rng.Int(), w.address()
	copies := s.copies(&corev1.ServiceList{}, client.InNamespace(team))
	service, _ := copies[draw%len(copies)].(*corev1.Service)
	service.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: address}}
	s.tolerate(s.Status().Update(w.t.Context(), service))
	return service.Name + " " + address
}

// copies lists the objects of a kind that Patchbay made, and no user has taken over.
func (s *site) copies(list client.ObjectList, options ...client.ListOption) (copies []client.Object) {
	harness.Eventually(s.t, func() error { return s.List(s.t.Context(), list, options...) })
	harness.Must(s.t, meta.EachListItem(list, func(item runtime.Object) error {
		if object, _ := item.(client.Object); object.GetAnnotations()[v1alpha1.AnnotationOwner] != "" && s.record[idOf(object)] == nil {
			copies = append(copies, object)
		}
		return nil
	}))
	return copies
}

// tolerate allows for the controller getting there first.
func (s *site) tolerate(err error) {
	s.t.Helper()
	if !apierrors.IsConflict(err) {
		harness.Must(s.t, client.IgnoreNotFound(err))
	}
}
