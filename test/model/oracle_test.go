package model_test

import (
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"patchbay.dev/patchbay/api/v1alpha1"
)

// The oracle works out from the users' records what the docs promise. It uses none of the controller's code.

// expectation has, for each subject that a cluster should have, the facts that may be true of it.
type expectation map[string][]string

func (e expectation) set(subject, fact string) { e[subject] = []string{fact} }

// expect is given the addresses that the host's load balancer has assigned, by the name of the tenant's Service.
func (w *world) expect(s *site, balancers map[string]string) expectation {
	e := expectation{}
	expectApps(e, s)
	w.expectVirtual(e, s, balancers)
	// A user's own Service overrides whatever Patchbay would have made of that name.
	for _, namespace := range []string{shop, depot, steady, apps, ports, tenant, team, data} {
		for _, service := range all[*corev1.Service](s, namespace) {
			e.set("Service "+namespace+"/"+service.Name, describe(service, s.ownRoutes(service)))
		}
	}
	expectAttachments(e, s)
	for namespace, list := range map[string][]string{shop: names[shop], depot: names[depot], steady: {"sole", "both", "bare", "global"}} {
		for _, name := range list {
			w.expectImport(e, s, namespace, name)
			w.expectGlobal(e, s, namespace, name)
		}
	}
	for _, other := range w.sites {
		if w.peers(s, other) {
			e.set("Peer "+other.Name, map[bool]string{false: "Live", true: "Drained"}[other.drained()])
		}
	}
	return e
}

func (s *site) backing(namespace, name string) []*discoveryv1.EndpointSlice {
	return labelled(all[*discoveryv1.EndpointSlice](s, namespace), namespace, discoveryv1.LabelServiceName, name)
}

func (s *site) ownRoutes(service *corev1.Service) routes {
	return routesOf(service.Spec.Ports, s.backing(service.Namespace, service.Name))
}

func (s *site) drained() bool {
	drained, _ := strconv.ParseBool(find[*v1alpha1.Federation](s, "", v1alpha1.DefaultFederation).Annotations[v1alpha1.AnnotationDrain])
	return drained
}

func expectApps(e expectation, s *site) {
	services := map[string]*corev1.Service{}
	for _, d := range all[*appsv1.Deployment](s, apps) {
		app, version := d.Labels[v1alpha1.LabelApp], d.Labels[v1alpha1.LabelVersion]
		if app == "" {
			continue
		}
		for name, selector := range map[string]map[string]string{app: {v1alpha1.LabelApp: app}, app + "-" + version: d.Labels} {
			if services[name] == nil {
				services[name] = &corev1.Service{Spec: corev1.ServiceSpec{Selector: selector}}
			}
			p := d.Spec.Template.Spec.Containers[0].Ports[0]
			services[name].Spec.Ports = append(services[name].Spec.Ports, port(p.Name, p.ContainerPort))
		}
	}
	for name, service := range services {
		e.set("Service "+apps+"/"+name, describe(service, routesOf(service.Spec.Ports, nil)))
	}
}

func expectAttachments(e expectation, s *site) {
	attachments := all[*v1alpha1.PortAttachment](s, ports)
	for _, a := range attachments {
		e.set("PortAttachment "+a.Name, "ServiceMissing")
	}
	for _, service := range all[*corev1.Service](s, ports) {
		service = service.DeepCopy()
		service.Spec.Ports = slices.DeleteFunc(service.Spec.Ports, isAttached)
		for _, a := range attachments {
			if a.Spec.ServiceName == service.Name {
				service.Spec.Ports = append(service.Spec.Ports, port(a.Name, a.Spec.Ports[0].Port))
				e.set("PortAttachment "+a.Name, "Ready")
			}
		}
		e.set("Service "+ports+"/"+service.Name, describe(service, s.ownRoutes(service)))
	}
}

func (w *world) expectVirtual(e expectation, s *site, balancers map[string]string) {
	switch s {
	case w.east:
		for _, virtual := range append(all[*v1alpha1.VirtualCluster](s, team), all[*v1alpha1.VirtualCluster](s, spare)...) {
			e.set("VirtualCluster in "+virtual.Namespace, "exists")
			for _, service := range all[*corev1.Service](w.north, tenant) {
				if service.Labels[hostLabel] != "" && service.Spec.Type == virtual.Spec.ToHost.Types[0] {
					e.set("host Service in "+virtual.Namespace+" for "+service.Name, describe(service, w.north.ownRoutes(service)))
				}
			}
		}
	case w.north:
		for name, address := range balancers {
			e.set("load balancer of "+name, address)
		}
		for _, service := range all[*corev1.Service](w.east, team) {
			e.set("Service "+data+"/"+service.Name, describe(service, w.east.ownRoutes(service)))
		}
	}
}
