package clusterset_test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/clusterset/derive"
	"patchbay.dev/patchbay/test/harness"
)

func TestATakeoverOutlastsARestore(t *testing.T) {
	t.Parallel()
	ns := env.Namespace(t)
	global, exported := serve(t, east, globalService(ns, "global"), "10.1.0.1"), serve(t, east, service(ns, "web"), "10.1.0.2").exported(t)
	taken := []*corev1.Service{serviceOf(ns, "global"), serviceOf(ns, derive.DerivedName("web"))}
	for _, service := range taken {
		harness.Eventually(t, west.Has(service))
		west.TakeOver(t, service)
		west.DropManagedFields(t, service)
	}

	// A delegate whose own manifest was applied goes on getting endpoints.
	applied := serviceOf(ns, "global")
	harness.Eventually(t, north.Has(applied))
	manifest := north.Kubectl(t, "", "get", "service", "global", "-n", ns, "-o=yaml").Stdout
	harness.ExpectOutput(t, north.Kubectl(t, manifest, "apply", "--server-side", "--field-manager=git", "-f-"), 0)
	harness.Eventually(t, north.HasRecordedTakeover(applied))
	north.DropManagedFields(t, applied)
	global.scale(t, "10.1.0.3")
	harness.Eventually(t, north.HasAddresses(ns, "global", "10.1.0.3"))

	east.Remove(t, global.service, exported.export)
	harness.Eventually(t, all(west.Lacks(importOf(ns, "web")), north.HasAddresses(ns, "global")))
	env.Consistently(t, time.Second, all(west.Has(taken[0]), west.Has(taken[1]), north.Has(applied)))
}

func TestAPeersAddressThatIsThisClustersOwnIsWithheld(t *testing.T) {
	ns := env.Namespace(t)
	pod, node, local := harness.Pod(ns, "unrelated", nil, "10.77.0.1"), harness.Node("own", "10.77.0.2"), service(ns, "local")
	node.Spec.PodCIDRs = []string{"10.77.0.0/24"}
	proxy := harness.Pod(ns, "proxy", nil, "10.77.0.3")
	proxy.Spec.SchedulerName = "admiralty-proxy"
	west.Add(t, pod, node, local, proxy)
	every := []string{"10.77.0.1", "10.77.0.2", "10.77.0.3", "10.77.0.4", local.Spec.ClusterIP}
	web := serve(t, east, service(ns, "web"), every...).exported(t)
	harness.Eventually(t, all(imports(west, ns, "web", "10.77.0.3", "10.77.0.4"),
		peerHasCondition(west, "east", "Degraded", "True", v1alpha1.ReasonRejectedData)))
	harness.ExpectOutput(t, west.Try("explain", "web", "-n", ns), 0, "a Pod, node or Service here has it too")

	later := harness.Pod(ns, "later", nil, "10.77.0.4")
	west.Add(t, later)
	west.Remove(t, pod, node)
	harness.Eventually(t, imports(west, ns, "web", every[:3]...))
	since := west.Settle(t, time.Second, ns)
	controllers[west].Restart(t)
	harness.Eventually(t, controllers[west].MetricIs(`patchbay_peer_up{federation="default",peer="east"}`, 1))
	env.Consistently(t, time.Second, west.NoWrites(t, since, ns))

	toEast := peerNamed("east")
	west.Edit(t, toEast, func() { toEast.Spec.AllowedCIDRs = []string{"0.0.0.0/0", "::/0"} })
	harness.Eventually(t, imports(west, ns, "web", every...))
	east.Remove(t, web.export)
	harness.Eventually(t, west.Lacks(importOf(ns, "web")))
	west.Edit(t, toEast, func() { toEast.Spec.AllowedCIDRs = nil })
}

func TestADelegateShadowsAnOutsideNameOnlyIfSomeoneChoseItsNamespace(t *testing.T) {
	federation := &v1alpha1.Federation{ObjectMeta: harness.Meta("", v1alpha1.DefaultFederation)}
	west.Edit(t, federation, func() { federation.Spec.CreateNamespaces = true })
	defer west.Edit(t, federation, func() { federation.Spec.CreateNamespaces, federation.Spec.ImportInto = false, nil })
	east.Add(t, harness.Namespace("com"), harness.Namespace("org"))
	west.Add(t, harness.Namespace("org"))
	refused, chosen := serve(t, east, globalService("com", "example")), serve(t, east, globalService("org", "example"))
	harness.Eventually(t, all(west.Has(serviceOf("org", "example")), federationSays(west, "Degraded", "answer for example.com")))
	harness.Must(t, west.Lacks(harness.Namespace("com"))())
	harness.ExpectOutput(t, west.Try("explain", "example", "-n", "com"), 0, "ShadowsOutsideName")

	// An import makes the namespace, which changes nothing.
	api := serve(t, east, service("com", "api")).exported(t)
	waitForImport(t, west, "com", "api")
	west.DropManagedFields(t, harness.Namespace("com"))
	env.Consistently(t, time.Second, west.Lacks(serviceOf("com", "example")))

	west.Edit(t, federation, func() {
		federation.Spec.ImportInto = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpIn, Values: []string{"com", "org"}},
		}}
	})
	harness.Eventually(t, all(west.Has(serviceOf("com", "example")), federationSays(west, "Degraded", "")))
	if result := west.Try("check"); !strings.Contains(result.Stdout, "answers for example.com") ||
		!strings.Contains(result.Stdout, "answers for example.org") {
		t.Errorf("check does not list both delegates: %s", result)
	}

	// One that exists stays.
	west.Edit(t, federation, func() { federation.Spec.ImportInto = nil })
	env.Consistently(t, time.Second, west.Has(serviceOf("com", "example")))
	east.Remove(t, refused.service, chosen.service, api.export)
}

func TestLeaveDoesNotCountADrainedClustersBackends(t *testing.T) {
	ns := env.Namespace(t)
	serve(t, west, service(ns, "web"), "10.2.0.1").exported(t)
	serve(t, north, service(ns, "web"), "10.3.0.1").exported(t)
	harness.Eventually(t, imports(east, ns, "web", "10.2.0.1", "10.3.0.1"))
	if result := east.Run(t, "leave", "west", "--dry-run"); strings.Contains(result.Stderr, ns+"/web") {
		t.Errorf("north would serve it: %s", result)
	}
	north.Run(t, "drain")
	defer north.Run(t, "undrain")
	harness.Eventually(t, imports(east, ns, "web", "10.2.0.1"))
	harness.ExpectOutput(t, east.Try("leave", "west", "--dry-run"), 0, ns+"/web (ServiceImport), only those of north")
}
