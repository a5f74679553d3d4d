package clusterset_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/test/harness"
)

func port(name string, number, target int32, protocol corev1.Protocol) corev1.ServicePort {
	return corev1.ServicePort{Name: name, Port: number, TargetPort: intstr.FromInt32(target), Protocol: protocol}
}

func TestExportReachesEveryCluster(t *testing.T) {
	t.Parallel()
	ns, name := env.Namespace(t), strings.Repeat("w", 63)
	web := serve(t, east, service(ns, name), "10.1.0.1").exported(t)
	untouched := unchanged(t, east, web.service)
	harness.Eventually(t, all(
		web.exportHasCondition("Valid", "True", "Valid"),
		web.exportHasCondition("Ready", "True", "Exported"),
		web.exportHasCondition("Conflict", "False", "NoConflicts")))

	for _, c := range env.Clusters {
		imported := waitForImport(t, c, ns, name)
		derived := serviceOf(ns, imported.Annotations[v1alpha1.AnnotationDerivedService])
		harness.Eventually(t, all(
			c.Has(derived),
			c.HasAddresses(ns, derived.Name, "10.1.0.1"),
			imports(c, ns, name, "10.1.0.1:http=8080"),
			equals("the IPs", func() []string { return derived.Spec.ClusterIPs }, imported.Spec.IPs),
			equals("the selector", func() int { return len(derived.Spec.Selector) }, 0),
			equals("the families", func() []corev1.IPFamily { return imported.Spec.IPFamilies }, []corev1.IPFamily{"IPv4"}),
			equals("the clusters", func() []mcs.ClusterStatus { return imported.Status.Clusters },
				[]mcs.ClusterStatus{{Cluster: "east"}}),
			equals("the slices", func() mcs.EndpointSliceObjectsStatus { return imported.Status.EndpointSliceObjects },
				"Present")))
	}
	harness.Must(t, all(untouched, east.HasAddresses(ns, name, "10.1.0.1"), west.HasAddresses(ns, name))())

	west.Settle(t, time.Second, ns)
	since := time.Now()
	web.scale(t, "10.1.0.2", "10.1.0.3")
	harness.Eventually(t, imports(west, ns, name, "10.1.0.2", "10.1.0.3"))
	west.Settle(t, time.Second, ns)
	if writes := west.Writes(t, since, ns); len(writes) != 1 {
		t.Errorf("want one write by the importer for one changed slice, got %v", writes)
	}

	derived := serviceOf(ns, waitForImport(t, west, ns, name).Annotations[v1alpha1.AnnotationDerivedService])
	east.Remove(t, web.export)
	for _, c := range env.Clusters {
		harness.Eventually(t, all(
			c.Lacks(importOf(ns, name)),
			c.Lacks(derived),
			hasEndpoints(c, ns, mcs.LabelServiceName, name, nil)))
	}
}

func TestObjectsCanBeCreatedInAnyOrder(t *testing.T) {
	t.Parallel()
	ns := env.NamespaceName(t)
	east.Add(t, harness.Namespace(ns))
	web := (&backend{Cluster: east, service: service(ns, "web")}).exported(t)
	harness.Eventually(t, web.exportHasCondition("Valid", "False", "NoService"))

	serve(t, east, service(ns, "web"), "10.1.0.1")
	harness.Eventually(t, all(web.exportHasCondition("Ready", "True", "Exported"), imports(east, ns, "web", "10.1.0.1")))
	harness.Must(t, west.Lacks(harness.Namespace(ns))())
	west.Add(t, harness.Namespace(ns))
	harness.Eventually(t, imports(west, ns, "web", "10.1.0.1"))

	east.Remove(t, web.service)
	external := serviceOf(ns, "web")
	external.Spec = corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: "db.example.com"}
	east.Add(t, external)
	harness.Eventually(t, all(web.exportHasCondition("Valid", "False", "InvalidServiceType"), west.Lacks(importOf(ns, "web"))))

	east.Remove(t, external)
	east.Add(t, service(ns, "web"))
	harness.Eventually(t, all(web.exportHasCondition("Valid", "True", "Valid"), imports(west, ns, "web", "10.1.0.1")))
}

func TestImportedEndpointsKeepOnlyPortableFields(t *testing.T) {
	t.Parallel()
	ns := env.Namespace(t)
	db := service(ns, "db")
	db.Spec.ClusterIP = corev1.ClusterIPNone
	db.Spec.Ports = []corev1.ServicePort{
		port("tcp", 53, 5353, "TCP"), port("udp", 53, 5354, "UDP"), port("sctp", 9, 99, "SCTP"),
	}
	b := serve(t, east, db, "10.1.0.1").exported(t)
	east.Edit(t, b.slice, func() {
		b.slice.Endpoints[0] = discoveryv1.Endpoint{
			Addresses: []string{"10.1.0.1"}, Hostname: new("db-0"), Zone: new("a"), NodeName: new("n1"),
			TargetRef:  &corev1.ObjectReference{Kind: "Pod", Name: "db-0"},
			Hints:      &discoveryv1.EndpointHints{ForZones: []discoveryv1.ForZone{{Name: "b"}}},
			Conditions: discoveryv1.EndpointConditions{Ready: new(false), Serving: new(true), Terminating: new(true)},
		}
	})
	for c, want := range map[*harness.Cluster]string{
		east: "db-0 a node=true ref=true hints=false false/true/true ports=3 east",
		west: "db-0 a node=false ref=false hints=false false/true/true ports=3 east",
	} {
		harness.Eventually(t, equals("the endpoint in "+c.Name, func() string {
			list, _ := listSlices(c, ns, mcs.LabelServiceName, "db")
			if len(list) != 1 || list[0].Endpoints[0].Hostname == nil {
				return fmt.Sprint(list)
			}
			e := list[0].Endpoints[0]
			return fmt.Sprintf("%s %s node=%t ref=%t hints=%t %t/%t/%t ports=%d %s",
				*e.Hostname, *e.Zone, e.NodeName != nil, e.TargetRef != nil, e.Hints != nil,
				*e.Conditions.Ready, *e.Conditions.Serving, *e.Conditions.Terminating, len(list[0].Ports),
				list[0].Labels[mcs.LabelSourceCluster])
		}, want))
	}
	imported := waitForImport(t, west, ns, "db")
	if spec := imported.Spec; spec.Type != mcs.Headless || len(spec.IPs) != 0 || fmt.Sprint(spec.IPFamilies) != "[IPv4]" {
		t.Errorf("the headless import is %+v", spec)
	}
}

func TestTrafficPoliciesAndLabelsAreSynced(t *testing.T) {
	t.Parallel()
	ns := env.Namespace(t)
	s := service(ns, "web")
	s.Labels = map[string]string{"private": "x"}
	s.Spec.SessionAffinity, s.Spec.TrafficDistribution = corev1.ServiceAffinityClientIP, new("PreferClose")
	web := serve(t, east, s, "10.1.0.1").exported(t)
	east.Edit(t, web.slice, func() { web.slice.Endpoints[0].Zone = new("a") })
	east.Edit(t, web.export, func() {
		web.export.Spec.ExportedLabels = map[string]string{"team": "shop", "app.kubernetes.io/instance": "argo"}
	})
	imported := waitForImport(t, west, ns, "web")
	derived := serviceOf(ns, imported.Annotations[v1alpha1.AnnotationDerivedService])
	labels := func() map[string]string { return imported.Labels }
	harness.Eventually(t, all(web.exportHasCondition("Degraded", "True", "KeysDropped"), west.Has(imported), west.Has(derived),
		equals("the labels", labels, map[string]string{"team": "shop", v1alpha1.LabelManagedBy: v1alpha1.Manager}),
		equals("the affinity", func() corev1.ServiceAffinity { return derived.Spec.SessionAffinity }, "ClientIP"),
		equals("the hints", func() string {
			list, _ := listSlices(west, ns, mcs.LabelServiceName, "web")
			if len(list) == 0 || list[0].Endpoints[0].Hints == nil {
				return "none"
			}
			return fmt.Sprint(list[0].Endpoints[0].Hints.ForZones)
		}, "[{a}]")))

	west.Edit(t, imported, func() { imported.Labels["theirs"] = "stays" })
	east.Edit(t, web.export, func() { web.export.Spec.ExportedLabels = nil })
	east.Edit(t, s, func() { s.Spec.InternalTrafficPolicy = new(corev1.ServiceInternalTrafficPolicyLocal) })
	harness.Eventually(t, all(web.exportHasCondition("Degraded", "True", "LocalTrafficPolicy"), west.Has(imported),
		equals("the labels", labels, map[string]string{"theirs": "stays", v1alpha1.LabelManagedBy: v1alpha1.Manager})))
}

func TestFamiliesDifferBetweenClusters(t *testing.T) {
	t.Parallel()
	ns := env.Namespace(t)
	ipv6 := harness.Service(ns, "web")
	web := serve(t, north, ipv6, "fd00:1::1").exported(t)
	inWest := importOf(ns, "web")
	harness.Eventually(t, all(imports(east, ns, "web", "fd00:1::1"), west.Has(inWest),
		func() error { return hasCondition(inWest.Status.Conditions, "Ready", "False", "IPFamilyNotSupported") }))
	inEast := waitForImport(t, east, ns, "web")
	first := inEast.Spec.IPs[0]

	north.Edit(t, ipv6, func() { ipv6.Spec.IPFamilyPolicy = new(corev1.IPFamilyPolicyRequireDualStack) })
	north.Add(t, harness.Slice(ipv6, "four", "10.3.0.1"))
	harness.Eventually(t, all(
		imports(east, ns, "web", "fd00:1::1", "10.3.0.1"),
		imports(west, ns, "web", "10.3.0.1"),
		east.Has(inEast),
		equals("east's families", func() []corev1.IPFamily { return inEast.Spec.IPFamilies },
			[]corev1.IPFamily{"IPv6", "IPv4"}),
		equals("east's first IP", func() string { return inEast.Spec.IPs[0] }, first)))

	serve(t, west, service(ns, "web"), "10.2.0.1").exported(t)
	harness.Eventually(t, web.exportHasCondition("Conflict", "True", "IPFamilyConflict"))

	north.Remove(t, web.export)
	harness.Eventually(t, all(
		imports(east, ns, "web", "10.2.0.1"),
		east.Has(inEast),
		equals("east's first IP", func() string { return inEast.Spec.IPs[0] }, first)))
}

func TestConflicts(t *testing.T) {
	t.Parallel()
	ns := env.Namespace(t)
	older := serve(t, east, service(ns, "web"), "10.1.0.1").exported(t)
	ip := waitForImport(t, west, ns, "web").Spec.IPs

	s := service(ns, "web")
	s.Spec.ClusterIP = corev1.ClusterIPNone
	s.Spec.Ports = []corev1.ServicePort{port("http", 81, 8081, "TCP"), port("admin", 90, 9090, "TCP")}
	newer := serve(t, west, s, "10.2.0.1").exported(t)
	imported := importOf(ns, "web")
	harness.Eventually(t, all(
		older.exportHasCondition("Conflict", "True", "PortConflict,TypeConflict"),
		newer.exportHasCondition("Conflict", "True", "PortConflict,TypeConflict"),
		imports(west, ns, "web", "10.1.0.1:http=8080", "10.2.0.1:admin=9090"),
		west.Has(imported),
		equals("the IP", func() []string { return imported.Spec.IPs }, ip),
		equals("the ports", func() int { return len(imported.Spec.Ports) }, 2)))

	derived := serviceOf(ns, imported.Annotations[v1alpha1.AnnotationDerivedService])
	east.Remove(t, older.export)
	harness.Eventually(t, all(
		newer.exportHasCondition("Conflict", "False", "NoConflicts"),
		west.Lacks(derived),
		west.Has(imported),
		equals("the type", func() mcs.ServiceImportType { return imported.Spec.Type }, mcs.Headless),
		imports(north, ns, "web", "10.2.0.1:http=8081", "10.2.0.1:admin=9090")))
}

func TestGeneratedObjectsAreRepaired(t *testing.T) {
	t.Parallel()
	ns := env.Namespace(t)
	serve(t, east, service(ns, "web"), "10.1.0.1").exported(t)
	imported := waitForImport(t, west, ns, "web")
	ips, derived := imported.Spec.IPs, serviceOf(ns, imported.Annotations[v1alpha1.AnnotationDerivedService])
	repaired := all(
		west.Has(imported),
		west.Has(derived),
		imports(west, ns, "web", "10.1.0.1:http=8080"),
		west.HasAddresses(ns, derived.Name, "10.1.0.1"),
		equals("the import's IP", func() []string { return imported.Spec.IPs }, ips),
		equals("the Service's IP", func() []string { return derived.Spec.ClusterIPs }, ips),
		equals("the port", func() int32 { return derived.Spec.Ports[0].Port }, 80))
	harness.Eventually(t, repaired)
	list, err := listSlices(west, ns, mcs.LabelServiceName, "web")
	harness.Must(t, err)
	slice := &list[0]

	for _, tamper := range []func(){
		func() { west.Remove(t, derived) },
		func() { west.Remove(t, imported) },
		func() { west.Remove(t, slice) },
		func() { west.Edit(t, slice, func() { slice.Endpoints = harness.Endpoints("10.9.9.9") }) },
		func() { west.Edit(t, slice, func() { slice.Labels = nil }) },
		func() { west.Edit(t, slice, func() { slice.Annotations = nil }) },
		func() { west.Edit(t, derived, func() { derived.Spec.Ports[0].Port = 1 }) },
		func() { west.Edit(t, imported, func() { imported.Spec.IPs = []string{"10.9.9.9"} }) },
	} {
		tamper()
		harness.Eventually(t, repaired)
	}
}

func TestAnotherImplementationsImportIsLeftAlone(t *testing.T) {
	t.Parallel()
	ns := env.Namespace(t)
	theirs := importOf(ns, "web")
	theirs.Spec = mcs.ServiceImportSpec{Type: mcs.Headless, Ports: []mcs.ServicePort{{Port: 1}}}
	west.Add(t, theirs)
	untouched := unchanged(t, west, theirs)
	web := serve(t, east, service(ns, "web"), "10.1.0.1").exported(t)
	harness.Eventually(t, all(
		hasEvent(west, theirs, "NameTaken"),
		imports(west, ns, "web"),
		imports(north, ns, "web", "10.1.0.1")))

	east.Remove(t, web.export)
	harness.Eventually(t, north.Lacks(importOf(ns, "web")))
	env.Consistently(t, time.Second, untouched)
}
