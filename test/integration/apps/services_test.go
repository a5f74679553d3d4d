package apps_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	apps "patchbay.dev/patchbay/internal/feature/apps/derive"
	"patchbay.dev/patchbay/test/harness"
)

const http8080 = "http=8080:http/TCP"

func TestExample(t *testing.T) {
	t.Parallel()
	ns := env.Namespace(t)
	harness.ExpectOutput(t, east.Kubectl(t, "", "apply", "-n", ns, "-f", "../../../examples/apps"), 0)
	for _, name := range []string{"shop", "shop-v1", "shop-v2"} {
		waitForPorts(t, ns, name, "http=80:http/TCP")
	}
}

func TestANamedPortReachesBothRevisionsAndKeepsItsNumber(t *testing.T) {
	t.Parallel()
	ns := env.Namespace(t)
	v1 := revision(ns, "shop", "v1", port("http", 8080), port("old", 7000))
	v2 := revision(ns, "shop", "v2", port("http", 9090), port("", 9100))
	pod1 := podOf(v1, "10.1.0.1")
	east.Add(t, v1, pod1)
	first := waitForPorts(t, ns, "shop", http8080, "old=7000:old/TCP")

	east.Add(t, v2, podOf(v2, "10.1.0.2"))
	waitForPorts(t, ns, "shop", http8080, "old=7000:old/TCP", "tcp-9100=9100:declared-only/TCP")
	harness.Eventually(t, func() error {
		var list discoveryv1.EndpointSliceList
		harness.Must(t, east.List(t.Context(), &list, client.InNamespace(ns),
			client.MatchingLabels{discoveryv1.LabelServiceName: "shop"}))
		got := map[string]int32{}
		for _, slice := range list.Items {
			for _, p := range slice.Ports {
				for _, endpoint := range slice.Endpoints {
					if *p.Name == "http" {
						got[endpoint.Addresses[0]] = *p.Port
					}
				}
			}
		}
		if want := map[string]int32{"10.1.0.1": 8080, "10.1.0.2": 9090}; !maps.Equal(got, want) {
			return fmt.Errorf("port http has the endpoints %v, want %v", got, want)
		}
		return nil
	})
	harness.Eventually(t, east.HasAddresses(ns, "shop-v1", "10.1.0.1"))
	harness.Eventually(t, east.HasAddresses(ns, "shop-v2", "10.1.0.2"))

	east.Remove(t, v1, pod1)
	expectNotRecreated(t, first, waitForPorts(t, ns, "shop", http8080, "tcp-9100=9100:9100/TCP"))
	harness.Eventually(t, east.Lacks(serviceOf(ns, "shop-v1")))

	east.Remove(t, v2, podOf(v2, "10.1.0.2"))
	harness.Eventually(t, east.Lacks(first))
	harness.Eventually(t, east.Lacks(serviceOf(ns, "shop-v2")))
}

func TestEveryWorkloadKindIsSupported(t *testing.T) {
	t.Parallel()
	ns := env.Namespace(t)
	deployment := revision(ns, "shop", "")
	east.Add(t, deployment)
	first := waitForPorts(t, ns, "shop", "default=80:80/TCP")

	template := revision(ns, "shop", "", port("db", 5432))
	statefulSet := &appsv1.StatefulSet{ObjectMeta: template.ObjectMeta, Spec: appsv1.StatefulSetSpec{
		Selector: template.Spec.Selector, Template: template.Spec.Template,
	}}
	east.Add(t, statefulSet)
	east.Remove(t, deployment)
	expectNotRecreated(t, first, waitForPorts(t, ns, "shop", "db=5432:db/TCP"))

	template = revision(ns, "shop", "", corev1.ContainerPort{ContainerPort: 53, Protocol: corev1.ProtocolUDP})
	template.Spec.Template.Spec.InitContainers = []corev1.Container{
		{Name: "init", Image: "x", Ports: []corev1.ContainerPort{port("setup", 1)}},
		{
			Name: "sidecar", Image: "x", Ports: []corev1.ContainerPort{port("metrics", 9090)},
			RestartPolicy: new(corev1.ContainerRestartPolicyAlways),
		},
	}
	daemonSet := &appsv1.DaemonSet{ObjectMeta: template.ObjectMeta, Spec: appsv1.DaemonSetSpec{
		Selector: template.Spec.Selector, Template: template.Spec.Template,
	}}
	east.Add(t, daemonSet)
	waitForPorts(t, ns, "shop", "db=5432:db/TCP", "metrics=9090:metrics/TCP", "udp-53=53:declared-only/UDP")

	east.Edit(t, daemonSet, func() {
		daemonSet.Labels[v1alpha1.LabelApp], daemonSet.Spec.Template.Labels[v1alpha1.LabelApp] = "other", "other"
	})
	waitForPorts(t, ns, "other", "metrics=9090:metrics/TCP", "udp-53=53:53/UDP")
	expectNotRecreated(t, first, waitForPorts(t, ns, "shop", "db=5432:db/TCP"))

	east.Edit(t, statefulSet, func() { delete(statefulSet.Labels, v1alpha1.LabelApp) })
	harness.Eventually(t, east.Lacks(first))
}

func TestVersionsThatAreNotDNSLabelsGetServices(t *testing.T) {
	t.Parallel()
	ns := env.Namespace(t)
	for i, version := range []string{
		"1.2.0", "1-2-0", "1_2_0", "RC1", "rc1", strings.Repeat("f", 62) + "0", strings.Repeat("f", 62) + "1",
	} {
		d := revision(ns, "shop", fmt.Sprint(i))
		d.Labels[v1alpha1.LabelVersion], d.Spec.Template.Labels[v1alpha1.LabelVersion] = version, version
		east.Add(t, d)
		created := waitForPorts(t, ns, apps.ServiceName("shop", version), "default=80:80/TCP")
		if got := created.Spec.Selector[v1alpha1.LabelVersion]; got != version {
			t.Errorf("the Service of %s selects %s", version, got)
		}
	}
}

func TestPortsAnnotation(t *testing.T) {
	t.Parallel()
	ns := env.Namespace(t)
	d := revision(ns, "shop", "", port("http", 8080), port("debug", 6060))
	d.Annotations[v1alpha1.AnnotationPorts] = "80:http, 9090, 53/udp"
	east.Add(t, d)
	chosen := []string{"http=80:http/TCP", "tcp-9090=9090:9090/TCP", "udp-53=53:53/UDP"}
	first := waitForPorts(t, ns, "shop", chosen...)

	east.Edit(t, d, func() { d.Annotations[v1alpha1.AnnotationPorts] = "80:htp, 9090, 53/udp" })
	waitForWarning(t, east, d, v1alpha1.ReasonInvalidPorts, `"htp"`)
	if now := waitForPorts(t, ns, "shop", chosen...); now.ResourceVersion != first.ResourceVersion {
		t.Error("an invalid annotation changed the Service")
	}

	east.Edit(t, d, func() { delete(d.Annotations, v1alpha1.AnnotationPorts) })
	expectNotRecreated(t, first, waitForPorts(t, ns, "shop", "debug=6060:debug/TCP", http8080))
}

func TestEditedAndDeletedServicesAreRepaired(t *testing.T) {
	t.Parallel()
	ns := env.Namespace(t)
	east.Add(t, revision(ns, "shop", "", port("http", 8080)))
	s := waitForPorts(t, ns, "shop", http8080)

	east.Edit(t, s, func() {
		s.Spec.Ports[0].Port, s.Spec.Selector, s.Spec.Type = 1, nil, corev1.ServiceTypeNodePort
		s.Labels["team"] = "sales"
		delete(s.Labels, v1alpha1.LabelManagedBy)
	})
	repaired := waitForPorts(t, ns, "shop", http8080)
	expectNotRecreated(t, s, repaired)
	if repaired.Spec.Type != corev1.ServiceTypeClusterIP || len(repaired.Spec.Selector) != 1 ||
		repaired.Labels["team"] != "sales" {
		t.Errorf("the repaired Service is %+v", repaired)
	}

	east.Remove(t, repaired)
	waitForPorts(t, ns, "shop", http8080)
}

func TestARestartWritesNothingAndDeletesOrphans(t *testing.T) {
	idle, busy := env.Namespace(t), env.Namespace(t)
	old := revision(idle, "shop", "v1", port("http", 8080))
	clashing := revision(idle, "shop", "v2", port("http", 9090), port("admin", 8080))
	gone, replaced := revision(busy, "gone", "v1"), revision(busy, "shop", "v1", port("http", 8080))
	east.Add(t, old, clashing, gone, replaced)
	waitForWarning(t, east, clashing, v1alpha1.ReasonPortClash, "Deployment/shop-v1")
	waitForPorts(t, idle, "shop", http8080)
	waitForPorts(t, idle, "shop-v1", http8080)
	waitForPorts(t, idle, "shop-v2", "admin=8080:admin/TCP", "http=9090:http/TCP")
	waitForPorts(t, busy, "gone-v1", "default=80:80/TCP")
	first := waitForPorts(t, busy, "shop", http8080)
	since := east.Settle(t, time.Second, idle)

	controller.Stop(t)
	east.Remove(t, gone, replaced)
	east.Add(t, revision(busy, "shop", "v2", port("http", 9090), port("new", 1)))
	controller.Start(t)

	for _, name := range []string{"gone", "gone-v1", "shop-v1"} {
		harness.Eventually(t, east.Lacks(serviceOf(busy, name)))
	}
	expectNotRecreated(t, first, waitForPorts(t, busy, "shop", http8080, "new=1:new/TCP"))
	env.Consistently(t, time.Second, east.NoWrites(t, since, idle))
}
