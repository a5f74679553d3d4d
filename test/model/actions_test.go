package model_test

import (
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/test/harness"
)

// An action is done in a cluster whose API server is up. It returns what it did, or "" if it does not apply there.
var actions = []struct {
	name   string
	weight int
	do     func(w *world, s *site) string
}{
	{"apply a Service", 18, (*world).applyService},
	{"delete a Service", 6, (*world).deleteService},
	{"edit endpoints", 18, (*world).editEndpoints},
	{"export", 9, (*world).export},
	{"unexport", 4, (*world).unexport},
	{"relabel a namespace", 2, (*world).relabel},
	{"drain or undrain", 2, (*world).drain},
	{"join or leave", 2, (*world).joinOrLeave},
	{"edit a workload", 5, (*world).editWorkload},
	{"edit an attachment", 5, (*world).editAttachment},
	{"add or remove a VirtualCluster", 2, (*world).toggleVirtualCluster},
	{"assign a load balancer address", 6, (*world).assignAddress},
	{"roll steady backends", 10, (*world).rollSteady},
	{"move steady traffic", 8, (*world).moveSteady},
	{"tamper with a copy", 10, (*world).tamper},
}

func (w *world) act() {
	var drum []int
	for i, action := range actions {
		drum = append(drum, slices.Repeat([]int{i}, action.weight)...)
	}
	for {
		action, s := actions[pick(w, drum...)], pick(w, w.sites...)
		if s.down {
			continue
		}
		if did := action.do(w, s); did != "" {
			w.actions[action.name]++
			w.note("%s: %s: %s", s.Name, action.name, did)
			return
		}
	}
}

func pick[T any](w *world, choices ...T) T { return choices[w.rng.IntN(len(choices))] }

func (w *world) oneIn(n int) bool { return w.rng.IntN(n) == 0 }

func (w *world) somePorts() []corev1.ServicePort {
	return pick(w, []corev1.ServicePort{httpPort}, []corev1.ServicePort{webPort}, []corev1.ServicePort{httpPort, metricsPort}, []corev1.ServicePort{metricsPort})
}

// someService picks a name for a Service that users of the cluster may have.
func (w *world) someService(s *site) (namespace, name string) {
	namespaces := []string{shop, shop, shop, shop, depot, depot, ports}
	switch s {
	case w.east:
		namespaces = append(namespaces, team, team)
	case w.west:
		namespaces = append(namespaces, apps)
	case w.north:
		namespaces = append(namespaces, tenant, tenant, tenant, tenant, data)
	}
	namespace = pick(w, namespaces...)
	return namespace, pick(w, names[namespace]...)
}

func (w *world) somePreference(annotations map[string]string) {
	if w.oneIn(2) {
		annotations[v1alpha1.AnnotationPrefer] = pick(w, "local,*", "west,*", "north,east", "east", "*,local")
	}
	if w.oneIn(5) {
		annotations[v1alpha1.AnnotationMinReady] = "3"
	}
}

// applyService creates, edits or retypes a Service, or takes over one of Patchbay's.
func (w *world) applyService(s *site) string {
	namespace, name := w.someService(s)
	kinds := []corev1.ServiceType{corev1.ServiceTypeClusterIP, corev1.ServiceTypeClusterIP, corev1.ServiceTypeNodePort}
	switch namespace {
	case tenant:
		kinds = append(kinds, slices.Repeat([]corev1.ServiceType{corev1.ServiceTypeLoadBalancer}, 4)...)
	case shop, depot, team:
		kinds = append(append(kinds, kinds...), headless, headless, corev1.ServiceTypeExternalName)
	}
	kind := pick(w, kinds...)
	next := service(namespace, name, kind)
	next.Spec.Ports = w.somePorts()
	if (namespace == shop || namespace == depot) && w.oneIn(2) {
		next.Annotations[v1alpha1.AnnotationGlobal] = "true"
		w.somePreference(next.Annotations)
	}
	if namespace == tenant && !w.oneIn(5) {
		next.Labels[hostLabel] = "true"
	}
	if old := find[*corev1.Service](s, namespace, name); old != nil && isHeadless(old) != isHeadless(next) {
		s.drop(old)
	}
	s.put(next)
	return fmt.Sprintf("%s/%s %s %v %v %v", namespace, name, kind, numbers(next), next.Labels, next.Annotations)
}

func (w *world) deleteService(s *site) string {
	namespace, name := w.someService(s)
	s.drop(harness.Service(namespace, name))
	return namespace + "/" + name
}

func (w *world) editEndpoints(s *site) string {
	namespace, name := w.someService(s)
	if namespace == data || namespace == apps {
		return ""
	}
	slice := w.slice(s, namespace, name, pick(w, "a", "b"), w.rng.IntN(3), w.rng.IntN(2))
	if w.oneIn(5) {
		s.drop(slice)
		return "delete " + namespace + "/" + slice.Name
	}
	s.put(slice)
	return fmt.Sprint(namespace, "/", slice.Name, " ", readyAddresses(slice))
}

func (w *world) export(s *site) string {
	namespace := pick(w, shop, shop, depot)
	export := harness.Export(namespace, pick(w, names[namespace]...))
	w.somePreference(export.Annotations)
	if w.oneIn(5) {
		export.Annotations[v1alpha1.AnnotationReach] = string(v1alpha1.ReachNodePort)
	}
	s.put(export)
	return fmt.Sprint(namespace, "/", export.Name, " ", export.Annotations)
}

func (w *world) unexport(s *site) string {
	namespace := pick(w, shop, shop, depot)
	name := pick(w, names[namespace]...)
	s.drop(harness.Export(namespace, name))
	return namespace + "/" + name
}

func (w *world) relabel(s *site) string {
	namespace := harness.Namespace(depot)
	if w.oneIn(2) {
		namespace.Labels[pick(w, noExport, noImport)] = "true"
	}
	s.put(namespace)
	return fmt.Sprint(namespace.Labels)
}

func (w *world) drain(s *site) string {
	drained := w.oneIn(3)
	s.put(federation(drained))
	return fmt.Sprint("drained=", drained)
}

func (w *world) joinOrLeave(s *site) string {
	if s == w.north || w.north.down {
		return ""
	}
	w.setJoined(s, !w.oneIn(3))
	return fmt.Sprint("north joined=", w.joined[s])
}

func (w *world) editWorkload(s *site) string {
	d := &appsv1.Deployment{ObjectMeta: harness.Meta(apps, pick(w, "a", "b", "c"))}
	if w.oneIn(4) {
		s.drop(d)
		return "delete " + d.Name
	}
	if !w.oneIn(6) {
		d.Labels[v1alpha1.LabelApp], d.Labels[v1alpha1.LabelVersion] = pick(w, "cart", "pay"), pick(w, "v1", "v2")
	}
	d.Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"workload": d.Name}}
	d.Spec.Template.Labels = maps.Clone(d.Labels)
	d.Spec.Template.Labels["workload"] = d.Name
	p := pick(w, httpPort, metricsPort)
	d.Spec.Template.Spec.Containers = []corev1.Container{{
		Name: "main", Image: "example.invalid/never-pulled", Ports: []corev1.ContainerPort{{Name: p.Name, ContainerPort: p.Port, Protocol: p.Protocol}},
	}}
	s.put(d)
	return fmt.Sprint(d.Name, " ", d.Labels, " ", p.Port)
}

func (w *world) editAttachment(s *site) string {
	n := w.rng.Int32N(3)
	a := &v1alpha1.PortAttachment{ObjectMeta: harness.Meta(ports, fmt.Sprint(attachedPrefix, n))}
	if w.oneIn(3) {
		s.drop(a)
		return "delete " + a.Name
	}
	a.Spec.ServiceName = pick(w, names[ports]...)
	a.Spec.Ports = []v1alpha1.AttachedPort{{Name: a.Name, Port: 7000 + 10*n + w.rng.Int32N(2)}}
	s.put(a)
	return fmt.Sprint(a.Name, " ", a.Spec.ServiceName, ":", a.Spec.Ports[0].Port)
}

func (w *world) toggleVirtualCluster(s *site) string {
	if s != w.east {
		return ""
	}
	virtual := virtualCluster(spare, corev1.ServiceTypeNodePort)
	if w.oneIn(3) {
		s.drop(virtual)
		return "remove"
	}
	s.put(virtual)
	return "add"
}

// someSteady picks a steady Service that the cluster's own users have.
func (w *world) someSteady(s *site) *corev1.Service {
	var choices []*corev1.Service
	if s != w.north {
		choices = all[*corev1.Service](s, steady)
	}
	for _, namespace := range []string{tenant, team} {
		if service := find[*corev1.Service](s, namespace, steady); service != nil {
			choices = append(choices, service)
		}
	}
	return pick(w, choices...)
}

// rollSteady replaces a steady Service's backends: in place, or by adding a slice and deleting the old one.
func (w *world) rollSteady(s *site) string {
	service := w.someSteady(s)
	next := w.slice(s, service.Namespace, service.Name, pick(w, "a", "b"), 1+w.rng.IntN(2), w.rng.IntN(2))
	s.put(next)
	for _, old := range all[*discoveryv1.EndpointSlice](s, service.Namespace) {
		if old.Name != next.Name && old.Labels[discoveryv1.LabelServiceName] == service.Name {
			s.drop(old)
		}
	}
	return fmt.Sprint(next.Namespace, "/", next.Name, " ", readyAddresses(next))
}

// moveSteady lets north draw a steady Service's traffic to itself, and then fail or withdraw.
func (w *world) moveSteady(s *site) string {
	if s != w.north {
		return ""
	}
	name, prefer := pick(w, "sole", "both", "global"), pick(w, "north,*", "north,local,*", "local,*")
	own, export := service(steady, name, corev1.ServiceTypeClusterIP), harness.Export(steady, name)
	if w.oneIn(3) {
		s.drop(export)
		s.drop(own)
		return "withdraw " + name
	}
	slice := w.slice(s, steady, name, "north", w.rng.IntN(2), 1)
	s.put(slice)
	if name == "global" {
		own.Annotations[v1alpha1.AnnotationGlobal], own.Annotations[v1alpha1.AnnotationPrefer] = "true", prefer
	} else {
		export.Annotations[v1alpha1.AnnotationPrefer] = prefer
		s.put(export)
	}
	s.put(own)
	return fmt.Sprint(name, " ", prefer, " ", readyAddresses(slice))
}
