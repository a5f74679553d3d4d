package model_test

import (
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"patchbay.dev/patchbay/api/v1alpha1"
)

// The oracle computes, from the objects that users wrote, the state that the docs promise. It uses none of the
// controller's code.

// expectation maps each subject that a cluster should have, such as "Service shop/a", to its acceptable descriptions.
type expectation map[string][]string

func (e expectation) set(subject, fact string) { e[subject] = []string{fact} }

// expectedState returns what a cluster should contain. balancers has the addresses that the host's load balancer has
// assigned, by the name of the tenant's Service.
func (s *scenario) expectedState(c *cluster, balancers map[string]string) expectation {
	e := expectation{}
	expectApps(e, c)
	s.expectVirtual(e, c, balancers)
	// A user's own Service overrides whatever Patchbay would have made of that name.
	for _, namespace := range []string{shop, depot, steady, apps, ports, tenant, team, data} {
		for _, service := range userObjectsIn[*corev1.Service](c, namespace) {
			e.set("Service "+namespace+"/"+service.Name, describe(service, c.ownRoutes(service)))
		}
	}
	expectAttachments(e, c)
	for namespace, list := range map[string][]string{
		shop: serviceNames[shop], depot: serviceNames[depot], steady: {"sole", "both", "bare", "global"},
	} {
		for _, name := range list {
			s.expectImport(e, c, namespace, name)
			s.expectGlobal(e, c, namespace, name)
		}
	}
	for _, other := range s.clusters {
		if s.arePeers(c, other) {
			state := "Live"
			if other.drained() {
				state = "Drained"
			}
			e.set("Peer "+other.Name, state)
		}
	}
	return e
}

func (c *cluster) userSlices(namespace, name string) []*discoveryv1.EndpointSlice {
	return slicesWithLabel(userObjectsIn[*discoveryv1.EndpointSlice](c, namespace), namespace,
		discoveryv1.LabelServiceName, name)
}

func (c *cluster) ownRoutes(service *corev1.Service) routes {
	return routesOf(service.Spec.Ports, c.userSlices(service.Namespace, service.Name))
}

func (c *cluster) drained() bool {
	policy := userObject[*v1alpha1.Federation](c, "", v1alpha1.DefaultFederation)
	drained, _ := strconv.ParseBool(policy.Annotations[v1alpha1.AnnotationDrain])
	return drained
}

func expectApps(e expectation, c *cluster) {
	services := map[string]*corev1.Service{}
	for _, d := range userObjectsIn[*appsv1.Deployment](c, apps) {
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

func expectAttachments(e expectation, c *cluster) {
	attachments := userObjectsIn[*v1alpha1.PortAttachment](c, ports)
	for _, a := range attachments {
		e.set("PortAttachment "+a.Name, "ServiceMissing")
	}
	for _, service := range userObjectsIn[*corev1.Service](c, ports) {
		service = service.DeepCopy()
		service.Spec.Ports = slices.DeleteFunc(service.Spec.Ports, isAttached)
		for _, a := range attachments {
			if a.Spec.ServiceName == service.Name {
				service.Spec.Ports = append(service.Spec.Ports, port(a.Name, a.Spec.Ports[0].Port))
				e.set("PortAttachment "+a.Name, "Ready")
			}
		}
		e.set("Service "+ports+"/"+service.Name, describe(service, c.ownRoutes(service)))
	}
}

func (s *scenario) expectVirtual(e expectation, c *cluster, balancers map[string]string) {
	switch c {
	case s.east:
		inTeam := userObjectsIn[*v1alpha1.VirtualCluster](c, team)
		for _, virtual := range append(inTeam, userObjectsIn[*v1alpha1.VirtualCluster](c, spare)...) {
			e.set("VirtualCluster in "+virtual.Namespace, "exists")
			for _, service := range userObjectsIn[*corev1.Service](s.north, tenant) {
				if service.Labels[hostLabel] != "" && service.Spec.Type == virtual.Spec.ToHost.Types[0] {
					e.set("host Service in "+virtual.Namespace+" for "+service.Name,
						describe(service, s.north.ownRoutes(service)))
				}
			}
		}
	case s.north:
		for name, address := range balancers {
			e.set("load balancer of "+name, address)
		}
		for _, service := range userObjectsIn[*corev1.Service](s.east, team) {
			e.set("Service "+data+"/"+service.Name, describe(service, s.east.ownRoutes(service)))
		}
	}
}
