package clusterset_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/test/harness"
)

func TestDelegatesFollowTheirSource(t *testing.T) {
	t.Parallel()
	ns := env.Namespace(t)
	s := annotated(service(ns, "web"), v1alpha1.AnnotationCiliumGlobalLegacy, " True ", "note", "kept",
		"external-dns.alpha.kubernetes.io/hostname", "web.example.com")
	s.Labels = map[string]string{"team": "shop", "app.kubernetes.io/instance": "argo"}
	s.Spec.Type, s.Spec.Selector = corev1.ServiceTypeLoadBalancer, map[string]string{"app": "web"}
	serve(t, east, s, "10.1.0.1")

	delegate := serviceOf(ns, "web")
	summary := func() string {
		return fmt.Sprintf("%s %v %d %v note=%s dns=%s",
			delegate.Spec.Type, delegate.Spec.Selector, delegate.Spec.Ports[0].NodePort, delegate.Labels,
			delegate.Annotations["note"], delegate.Annotations["external-dns.alpha.kubernetes.io/hostname"])
	}
	harness.Eventually(t, all(
		west.HasAddresses(ns, "web", "10.1.0.1"),
		north.HasAddresses(ns, "web", "10.1.0.1"),
		west.Has(delegate),
		equals("the delegate", summary,
			"ClusterIP map[app:web] 0 "+
				"map[app.kubernetes.io/managed-by:patchbay.dev patchbay.dev/delegate:true team:shop] note=kept dns=")))
	ip := delegate.Spec.ClusterIP

	east.Edit(t, s, func() { delete(s.Annotations, "note") })
	harness.Eventually(t, all(
		west.Has(delegate),
		equals("the note", func() string { return delegate.Annotations["note"] }, "")))
	east.Edit(t, s, func() { s.Spec.SessionAffinity = corev1.ServiceAffinityClientIP })
	harness.Eventually(t, all(
		west.Has(delegate),
		equals("the affinity", func() corev1.ServiceAffinity { return delegate.Spec.SessionAffinity }, "ClientIP"),
		equals("the IP", func() string { return delegate.Spec.ClusterIP }, ip)))

	// A local Pod is an endpoint of the delegate. By default it is not shared with other clusters.
	west.Add(t, harness.Pod(ns, "web", s.Spec.Selector, "10.2.0.1"))
	harness.Eventually(t, west.HasAddresses(ns, "web", "10.1.0.1", "10.2.0.1"))
	env.Consistently(t, time.Second, east.HasAddresses(ns, "web", "10.1.0.1"))

	east.Edit(t, s, func() { s.Annotations[v1alpha1.AnnotationCiliumGlobalLegacy] = "false" })
	harness.Eventually(t, all(west.Lacks(delegate), north.Lacks(serviceOf(ns, "web")), west.HasAddresses(ns, "web")))
}

func TestUsersServicesAreNeverEdited(t *testing.T) {
	t.Parallel()
	ns := env.Namespace(t)
	renamed := globalService(ns, "web")
	renamed.Spec.Ports[0].Name = "web"
	ordinary := serve(t, north, service(ns, "web"), "10.3.0.1")
	inEast := serve(t, east, service(ns, "web"), "10.1.0.1")
	inWest := serve(t, west, renamed, "10.2.0.1")
	untouched := all(unchanged(t, west, renamed), unchanged(t, north, ordinary.service))
	inEast.annotate(t, v1alpha1.AnnotationGlobal, "true")
	inEast.exported(t)

	harness.Eventually(t, all(
		hasEndpoints(west, ns, discoveryv1.LabelServiceName, "web", []string{"10.1.0.1:web=8080", "10.2.0.1:web=8080"}),
		hasEndpoints(east, ns, discoveryv1.LabelServiceName, "web", []string{"10.1.0.1:http=8080", "10.2.0.1:http=8080"}),
		hasEvent(north, ordinary.service, "NotGlobal"), north.HasAddresses(ns, "web", "10.3.0.1"),
		// East also exports the Service. The export must not include the endpoints that east received from west.
		imports(north, ns, "web", "10.1.0.1"), untouched))

	ordinary.annotate(t, v1alpha1.AnnotationCiliumGlobal, "true")
	for _, c := range env.Clusters {
		harness.Eventually(t, hasEndpoints(c, ns, discoveryv1.LabelServiceName, "web",
			[]string{"10.1.0.1", "10.2.0.1", "10.3.0.1"}))
	}

	inWest.annotate(t, v1alpha1.AnnotationCiliumShared, "false")
	harness.Eventually(t, all(
		east.HasAddresses(ns, "web", "10.1.0.1", "10.3.0.1"),
		west.HasAddresses(ns, "web", "10.1.0.1", "10.2.0.1", "10.3.0.1")))
}

func TestHeadlessDelegate(t *testing.T) {
	t.Parallel()
	ns := env.Namespace(t)
	s := globalService(ns, "db", v1alpha1.AnnotationPrefer, "nowhere")
	s.Spec.ClusterIP = corev1.ClusterIPNone
	serve(t, east, s, "10.1.0.1")
	delegate := serviceOf(ns, "db")
	harness.Eventually(t, all(
		west.HasAddresses(ns, "db", "10.1.0.1"),
		west.Has(delegate),
		equals("the IP", func() string { return delegate.Spec.ClusterIP }, "None")))
}

func TestAnAdmiraltyDelegateIsNotShared(t *testing.T) {
	t.Parallel()
	ns := env.Namespace(t)
	theirs := serve(t, west, globalService(ns, "web", v1alpha1.KeyAdmiraltyDelegate, ""), "10.2.0.1")
	source := serve(t, east, globalService(ns, "web"), "10.1.0.1")
	harness.Eventually(t, all(west.HasAddresses(ns, "web", "10.1.0.1", "10.2.0.1"), north.HasAddresses(ns, "web", "10.1.0.1")))
	east.Remove(t, source.service)
	harness.Eventually(t, all(
		north.Lacks(serviceOf(ns, "web")),
		west.HasAddresses(ns, "web", "10.2.0.1"),
		west.Has(theirs.service),
		east.Lacks(source.service)))
}

func TestApplyingOverADelegateTakesOwnership(t *testing.T) {
	t.Parallel()
	const manifest = `apiVersion: v1
kind: Service
metadata:
  name: web
  annotations: {patchbay.dev/global: "%t"}
spec:
  selector: {app: mine}
  ports: [{name: http, port: 80, targetPort: 9090}]
`
	kubectl := func(flags ...string) func(*testing.T, string, string) harness.Result {
		return func(t *testing.T, ns, manifest string) harness.Result {
			return west.Kubectl(t, manifest, append([]string{"apply", "-n", ns, "-f", "-"}, flags...)...)
		}
	}
	helm := func(t *testing.T, ns, manifest string) harness.Result {
		chart := t.TempDir()
		harness.Must(t, os.Mkdir(filepath.Join(chart, "templates"), 0o700))
		harness.Must(t, os.WriteFile(filepath.Join(chart, "Chart.yaml"),
			[]byte("apiVersion: v2\nname: web\nversion: 1.0.0\n"), 0o600))
		harness.Must(t, os.WriteFile(filepath.Join(chart, "templates", "service.yaml"), []byte(manifest), 0o600))
		return west.Helm(t, "install", "web", chart, "-n", ns, "--take-ownership", "--force-conflicts")
	}
	for name, apply := range map[string]func(*testing.T, string, string) harness.Result{
		"client-side": kubectl(), "server-side": kubectl("--server-side", "--force-conflicts"), "helm": helm,
	} {
		for _, isGlobal := range []bool{true, false} {
			t.Run(fmt.Sprint(name, "-", isGlobal), func(t *testing.T) {
				t.Parallel()
				ns := env.Namespace(t)
				source := serve(t, east, globalService(ns, "web"), "10.1.0.1")
				mine := serviceOf(ns, "web")
				harness.Eventually(t, all(west.HasAddresses(ns, "web", "10.1.0.1"), west.Has(mine)))
				ip := mine.Spec.ClusterIP
				harness.ExpectOutput(t, apply(t, ns, fmt.Sprintf(manifest, isGlobal)), 0)
				harness.Eventually(t, west.HasRecordedTakeover(mine))
				untouched := all(unchanged(t, west, mine), equals("the IP", func() string { return mine.Spec.ClusterIP }, ip),
					equals("the selector", func() string { return mine.Spec.Selector["app"] }, "mine"))

				source.scale(t, "10.1.0.2")
				if isGlobal {
					harness.Eventually(t, west.HasAddresses(ns, "web", "10.1.0.2"))
				} else {
					harness.Eventually(t, west.HasAddresses(ns, "web"))
				}
				east.Remove(t, source.service, source.slice)
				harness.Eventually(t, all(west.HasAddresses(ns, "web"), north.HasAddresses(ns, "web")))
				env.Consistently(t, time.Second, untouched)
			})
		}
	}
}
