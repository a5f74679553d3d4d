package clusterset_test

import (
	"errors"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/test/harness"
)

func TestPreference(t *testing.T) {
	t.Parallel()
	ns := env.Namespace(t)
	inEast := serve(t, east, service(ns, "web"), "10.1.0.1").exported(t, v1alpha1.AnnotationPrefer, "local, East, *")
	inWest := serve(t, west, service(ns, "web"), "10.2.0.1").exported(t)
	serve(t, north, service(ns, "web"), "10.3.0.1").exported(t)
	westImports := func(addresses ...string) func() error { return imports(west, ns, "web", addresses...) }
	harness.Eventually(t, all(westImports("10.2.0.1"), imports(north, ns, "web", "10.3.0.1")))

	inWest.scale(t)
	harness.Eventually(t, westImports("10.1.0.1"))
	inEast.scale(t)
	harness.Eventually(t, westImports("10.3.0.1"))
	inEast.scale(t, "10.1.0.1")
	inWest.scale(t, "10.2.0.1")
	harness.Eventually(t, westImports("10.2.0.1"))
	inWest.annotate(t, v1alpha1.AnnotationMinReady, "2")
	harness.Eventually(t, westImports("10.2.0.1", "10.1.0.1"))

	// Without "*" in the preference, there is no fallback to other clusters.
	inWest.annotate(t, v1alpha1.AnnotationPrefer, "east")
	harness.Eventually(t, westImports("10.1.0.1"))
	inEast.scale(t)
	harness.Eventually(t, westImports())

	inWest.annotate(t, v1alpha1.AnnotationPrefer, "east; west")
	harness.Eventually(t, inWest.exportHasCondition("Degraded", "True", "InvalidPreference"))
	env.Consistently(t, time.Second, westImports())
	inEast.scale(t, "10.1.0.2")
	harness.Eventually(t, westImports("10.1.0.2"))
}

func TestPreferenceOnAGlobalService(t *testing.T) {
	t.Parallel()
	ns := env.Namespace(t)
	inWest := serve(t, west, service(ns, "web"), "10.2.0.1")
	serve(t, east, globalService(ns, "web"), "10.1.0.1")
	inWest.annotate(t, v1alpha1.AnnotationCiliumGlobal, "true", v1alpha1.AnnotationCiliumAffinity, "local")
	harness.Eventually(t, all(east.HasAddresses(ns, "web", "10.1.0.1", "10.2.0.1"), west.HasAddresses(ns, "web", "10.2.0.1")))
	inWest.scale(t)
	harness.Eventually(t, west.HasAddresses(ns, "web", "10.1.0.1"))

	inWest.scale(t, "10.2.0.1")
	inWest.annotate(t, v1alpha1.AnnotationCiliumAffinity, "remote")
	harness.Eventually(t, all(
		hasEvent(west, inWest.service, "LocalNotWithheld"),
		west.HasAddresses(ns, "web", "10.1.0.1", "10.2.0.1")))
}

// failoverFixture has three Services that east exports: "both" and "headless", which west exports too, and "only".
type failoverFixture struct{ ns string }

func newFailoverFixture(t *testing.T) failoverFixture {
	f := failoverFixture{env.Namespace(t)}
	for c, address := range map[*harness.Cluster]string{east: "10.1.0.1", west: "10.2.0.1"} {
		serve(t, c, service(f.ns, "both"), address).exported(t)
		headless := service(f.ns, "headless")
		headless.Spec.ClusterIP = corev1.ClusterIPNone
		serve(t, c, headless, address).exported(t)
	}
	serve(t, east, service(f.ns, "only"), "10.1.0.1").exported(t)
	harness.Eventually(t, f.westUsesEast())
	return f
}

// neverWithheld checks the endpoints that west keeps even while east is silent or drained: those of a Service with no
// other exporter, and those of a headless Service.
func (f failoverFixture) neverWithheld() func() error {
	return all(imports(west, f.ns, "only", "10.1.0.1"), imports(west, f.ns, "headless", "10.1.0.1", "10.2.0.1"))
}

func (f failoverFixture) westUsesEast() func() error {
	return all(f.neverWithheld(), imports(west, f.ns, "both", "10.1.0.1", "10.2.0.1"))
}

func (f failoverFixture) westAvoidsEast() func() error {
	return all(f.neverWithheld(), imports(west, f.ns, "both", "10.2.0.1"))
}

// shortStaleAfter makes west call east silent after 5 s, until the test ends.
func shortStaleAfter(t *testing.T) {
	editPeer(t, west, "east", func(spec *v1alpha1.PeerSpec) { spec.StaleAfter = &metav1.Duration{Duration: 5 * time.Second} })
}

func TestASilentPeersEndpointsAreWithheld(t *testing.T) {
	f := newFailoverFixture(t)
	shortStaleAfter(t)
	ip := waitForImport(t, west, f.ns, "both").Spec.IPs
	for _, outage := range []struct {
		name, reason string
		begin, end   func(harness.T)
	}{
		{"connections are refused", "Unreachable", eastProxy.Refuse, eastProxy.Heal},
		{"packets are dropped", "Unreachable", eastProxy.Hang, eastProxy.Heal},
		{"only the controller dies", "NoHeartbeat", controllers[east].Kill, controllers[east].Start},
	} {
		t.Log(outage.name)
		outage.begin(t)
		harness.Eventually(t, all(f.westAvoidsEast(), peerHasCondition(west, "east", "Ready", "False", outage.reason)))
		outage.end(t)
		harness.Eventually(t, all(f.westUsesEast(), peerHasCondition(west, "east", "Ready", "True", "Ready")))
	}
	p, both := peerNamed("east"), importOf(f.ns, "both")
	harness.Must(t, west.Reload(p))
	harness.Eventually(t, all(
		hasEvent(west, p, "PeerSilent"),
		west.Has(both),
		equals("the IP", func() []string { return both.Spec.IPs }, ip)))
}

func TestTheImporterRestartsDuringAnOutage(t *testing.T) {
	f := newFailoverFixture(t)
	serve(t, east, globalService(f.ns, "shared"), "10.1.0.9")
	harness.Eventually(t, west.HasAddresses(f.ns, "shared", "10.1.0.9"))
	shortStaleAfter(t)
	eastProxy.Refuse(t)
	defer eastProxy.Heal(t)
	harness.Eventually(t, f.westAvoidsEast())

	since := west.Settle(t, 2*time.Second)
	restart(t, west)
	env.Consistently(t, 6*time.Second, all(f.westAvoidsEast(), west.NoWrites(t, since)))

	// East's withheld endpoints are still stored, and are used again when no others are left.
	west.Remove(t, harness.Slice(service(f.ns, "both"), "own", "10.2.0.1"))
	harness.Eventually(t, all(imports(west, f.ns, "both", "10.1.0.1"), west.HasAddresses(f.ns, "shared", "10.1.0.9")))

	east.Remove(t, harness.Export(f.ns, "only"))
	eastProxy.Heal(t)
	harness.Eventually(t, all(
		west.Lacks(importOf(f.ns, "only")),
		peerHasCondition(west, "east", "Ready", "True", "Ready"),
		peerHasCondition(north, "east", "Ready", "True", "Ready")))
}

func TestDrain(t *testing.T) {
	f := newFailoverFixture(t)
	east.Run(t, "drain")
	harness.Eventually(t, all(f.westAvoidsEast(), imports(east, f.ns, "both", "10.1.0.1", "10.2.0.1")))
	east.Run(t, "undrain")
	harness.Eventually(t, f.westUsesEast())
}

func TestReach(t *testing.T) {
	t.Parallel()
	ns := env.Namespace(t)
	down := harness.Node("down", "10.200.0.3")
	down.Status.Conditions[0].Status = corev1.ConditionFalse
	east.Add(t, harness.Node("one", "10.200.0.1"), harness.Node("two", "10.200.0.2"), down)
	s := service(ns, "web")
	web := serve(t, east, s, "10.1.0.1").exported(t, v1alpha1.AnnotationReach, "nodeport")
	east.Edit(t, web.slice, func() { web.slice.Endpoints[0].NodeName = new("two") })
	harness.Eventually(t, web.exportHasCondition("Ready", "False", "ReachMismatch"))

	east.Edit(t, s, func() { s.Spec.Type, s.Spec.Ports[0].NodePort = corev1.ServiceTypeLoadBalancer, 30080 })
	harness.Eventually(t, all(
		imports(west, ns, "web", "10.200.0.1:http=30080", "10.200.0.2:http=30080"),
		imports(east, ns, "web", "10.1.0.1")))

	// A global Service's node ports also lead to other clusters, unless its policy is Local.
	east.Edit(t, s, func() { annotated(s, v1alpha1.AnnotationGlobal, "true", v1alpha1.AnnotationReach, "NodePort") })
	harness.Eventually(t, all(hasEvent(east, s, "ReachMismatch"), imports(west, ns, "web")))
	east.Edit(t, s, func() { s.Spec.ExternalTrafficPolicy = corev1.ServiceExternalTrafficPolicyLocal })
	harness.Eventually(t, all(imports(west, ns, "web", "10.200.0.2"), west.HasAddresses(ns, "web", "10.200.0.2")))

	web.annotate(t, v1alpha1.AnnotationReach, "LoadBalancer")
	harness.Eventually(t, web.exportHasCondition("Ready", "False", "AddressPending"))
	dns.records.Store("lb.example.test.", "10.201.0.2")
	east.EditStatus(t, s, func() {
		s.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: "10.201.0.1"}, {Hostname: "lb.example.test"}}
	})
	harness.Eventually(t, imports(west, ns, "web", "10.201.0.1:http=80", "10.201.0.2:http=80"))
	dns.records.Store("lb.example.test.", "10.201.0.3")
	harness.Eventually(t, imports(west, ns, "web", "10.201.0.1", "10.201.0.3"))
	dns.records.Delete("lb.example.test.")
	harness.Eventually(t, all(web.exportHasCondition("Degraded", "True", "LookupFailed"), imports(west, ns, "web", "10.201.0.1", "10.201.0.3")))

	web.scale(t)
	harness.Eventually(t, all(imports(west, ns, "web"), west.HasAddresses(ns, "web")))
}

// restart restarts a controller, and waits until it has reconciled every shared Service.
// Until then, its heartbeat has an empty digest.
func restart(t *testing.T, c *harness.Cluster) {
	t.Helper()
	controllers[c].Stop(t)
	stopped := time.Now()
	controllers[c].Start(t)
	lease := &coordinationv1.Lease{ObjectMeta: harness.Meta(outbox, v1alpha1.HeartbeatLease)}
	harness.Eventually(t, all(c.Has(lease), func() error {
		if !lease.Spec.RenewTime.After(stopped) {
			return errors.New("the new process has not renewed the heartbeat")
		}
		if lease.Annotations[v1alpha1.AnnotationDigest] == "" {
			return errors.New("the heartbeat has no digest")
		}
		return nil
	}))
}
