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
	sees := func(addresses ...string) func() error { return imports(west, ns, "web", addresses...) }
	harness.Eventually(t, all(sees("10.2.0.1"), imports(north, ns, "web", "10.3.0.1")))

	inWest.scale(t)
	harness.Eventually(t, sees("10.1.0.1"))
	inEast.scale(t)
	harness.Eventually(t, sees("10.3.0.1"))
	inEast.scale(t, "10.1.0.1")
	inWest.scale(t, "10.2.0.1")
	harness.Eventually(t, sees("10.2.0.1"))
	inWest.annotate(t, v1alpha1.AnnotationMinReady, "2")
	harness.Eventually(t, sees("10.2.0.1", "10.1.0.1"))

	// This cluster or nothing.
	inWest.annotate(t, v1alpha1.AnnotationPrefer, "east")
	harness.Eventually(t, sees("10.1.0.1"))
	inEast.scale(t)
	harness.Eventually(t, sees())

	inWest.annotate(t, v1alpha1.AnnotationPrefer, "east; west")
	harness.Eventually(t, inWest.says("Degraded", "True", "InvalidPreference"))
	env.Consistently(t, time.Second, sees())
	inEast.scale(t, "10.1.0.2")
	harness.Eventually(t, sees("10.1.0.2"))
}

func TestPreferenceOnAGlobalService(t *testing.T) {
	t.Parallel()
	ns := env.Namespace(t)
	inWest := serve(t, west, service(ns, "web"), "10.2.0.1")
	serve(t, east, global(ns, "web"), "10.1.0.1")
	inWest.annotate(t, v1alpha1.AnnotationCiliumGlobal, "true", v1alpha1.AnnotationCiliumAffinity, "local")
	harness.Eventually(t, all(east.HasAddresses(ns, "web", "10.1.0.1", "10.2.0.1"), west.HasAddresses(ns, "web", "10.2.0.1")))
	inWest.scale(t)
	harness.Eventually(t, west.HasAddresses(ns, "web", "10.1.0.1"))

	inWest.scale(t, "10.2.0.1")
	inWest.annotate(t, v1alpha1.AnnotationCiliumAffinity, "remote")
	harness.Eventually(t, all(warned(west, inWest.service, "LocalNotWithheld"), west.HasAddresses(ns, "web", "10.1.0.1", "10.2.0.1")))
}

// rotation is three Services that east exports: one with west, one alone, and a headless one with west.
type rotation struct{ ns string }

func newRotation(t *testing.T) rotation {
	r := rotation{env.Namespace(t)}
	for c, address := range map[*harness.Cluster]string{east: "10.1.0.1", west: "10.2.0.1"} {
		serve(t, c, service(r.ns, "both"), address).exported(t)
		headless := service(r.ns, "headless")
		headless.Spec.ClusterIP = corev1.ClusterIPNone
		serve(t, c, headless, address).exported(t)
	}
	serve(t, east, service(r.ns, "only"), "10.1.0.1").exported(t)
	harness.Eventually(t, r.eastIn())
	return r
}

func (r rotation) always() func() error {
	return all(imports(west, r.ns, "only", "10.1.0.1"), imports(west, r.ns, "headless", "10.1.0.1", "10.2.0.1"))
}

func (r rotation) eastIn() func() error {
	return all(r.always(), imports(west, r.ns, "both", "10.1.0.1", "10.2.0.1"))
}

func (r rotation) eastOut() func() error {
	return all(r.always(), imports(west, r.ns, "both", "10.2.0.1"))
}

func TestASilentPeerLeavesTheRotation(t *testing.T) {
	r := newRotation(t)
	editPeer(t, west, "east", func(spec *v1alpha1.PeerSpec) { spec.StaleAfter = &metav1.Duration{Duration: 5 * time.Second} })
	ip := readyImport(t, west, r.ns, "both").Spec.IPs
	for _, outage := range []struct {
		name, reason string
		begin, end   func(harness.T)
	}{
		{"connections are refused", "Unreachable", toEast.Refuse, toEast.Heal},
		{"packets vanish", "Unreachable", toEast.Hang, toEast.Heal},
		{"only the controller dies", "NoHeartbeat", controllers[east].Kill, controllers[east].Start},
	} {
		t.Log(outage.name)
		outage.begin(t)
		harness.Eventually(t, all(r.eastOut(), peerSays(west, "east", "Ready", "False", outage.reason)))
		outage.end(t)
		harness.Eventually(t, all(r.eastIn(), peerSays(west, "east", "Ready", "True", "Ready")))
	}
	p, both := peer("east"), importOf(r.ns, "both")
	harness.Must(t, west.Reload(p))
	harness.Eventually(t, all(warned(west, p, "PeerSilent"), west.Has(both), is("the IP", func() []string { return both.Spec.IPs }, ip)))
}

func TestTheImporterRestartsDuringAnOutage(t *testing.T) {
	r := newRotation(t)
	serve(t, east, global(r.ns, "shared"), "10.1.0.9")
	harness.Eventually(t, west.HasAddresses(r.ns, "shared", "10.1.0.9"))
	editPeer(t, west, "east", func(spec *v1alpha1.PeerSpec) { spec.StaleAfter = &metav1.Duration{Duration: 5 * time.Second} })
	toEast.Refuse(t)
	defer toEast.Heal(t)
	harness.Eventually(t, r.eastOut())

	since := west.Settle(t, 2*time.Second)
	restart(t, west)
	env.Consistently(t, 6*time.Second, all(r.eastOut(), west.NoWrites(t, since)))

	// What was withheld is still at hand, and comes back as the last resort.
	west.Remove(t, harness.Slice(service(r.ns, "both"), "own", "10.2.0.1"))
	harness.Eventually(t, all(imports(west, r.ns, "both", "10.1.0.1"), west.HasAddresses(r.ns, "shared", "10.1.0.9")))

	east.Remove(t, harness.Export(r.ns, "only"))
	toEast.Heal(t)
	harness.Eventually(t, all(west.Lacks(importOf(r.ns, "only")), peerSays(west, "east", "Ready", "True", "Ready"), peerSays(north, "east", "Ready", "True", "Ready")))
}

func TestDrain(t *testing.T) {
	r := newRotation(t)
	east.Run(t, "drain")
	harness.Eventually(t, all(r.eastOut(), imports(east, r.ns, "both", "10.1.0.1", "10.2.0.1")))
	east.Run(t, "undrain")
	harness.Eventually(t, r.eastIn())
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
	harness.Eventually(t, web.says("Ready", "False", "ReachMismatch"))

	east.Edit(t, s, func() { s.Spec.Type, s.Spec.Ports[0].NodePort = corev1.ServiceTypeLoadBalancer, 30080 })
	harness.Eventually(t, all(imports(west, ns, "web", "10.200.0.1:http=30080", "10.200.0.2:http=30080"), imports(east, ns, "web", "10.1.0.1")))

	// A global Service's node ports also lead to other clusters, unless its policy is Local.
	east.Edit(t, s, func() { annotated(s, v1alpha1.AnnotationGlobal, "true", v1alpha1.AnnotationReach, "NodePort") })
	harness.Eventually(t, all(warned(east, s, "ReachMismatch"), imports(west, ns, "web")))
	east.Edit(t, s, func() { s.Spec.ExternalTrafficPolicy = corev1.ServiceExternalTrafficPolicyLocal })
	harness.Eventually(t, all(imports(west, ns, "web", "10.200.0.2"), west.HasAddresses(ns, "web", "10.200.0.2")))

	web.annotate(t, v1alpha1.AnnotationReach, "LoadBalancer")
	harness.Eventually(t, web.says("Ready", "False", "AddressPending"))
	dns.records.Store("lb.example.test.", "10.201.0.2")
	east.EditStatus(t, s, func() {
		s.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: "10.201.0.1"}, {Hostname: "lb.example.test"}}
	})
	harness.Eventually(t, imports(west, ns, "web", "10.201.0.1:http=80", "10.201.0.2:http=80"))
	dns.records.Store("lb.example.test.", "10.201.0.3")
	harness.Eventually(t, imports(west, ns, "web", "10.201.0.1", "10.201.0.3"))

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
