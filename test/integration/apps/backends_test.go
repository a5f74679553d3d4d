package apps_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	clusterset "patchbay.dev/patchbay/internal/feature/clusterset/derive"
	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/test/harness"
)

// sendsTo checks where kube-proxy would send a Service's traffic, as "PORT-NAME ADDRESS:NUMBER".
func sendsTo(t *testing.T, c *harness.Cluster, namespace, service string, want ...string) func() error {
	return func() error {
		var list discoveryv1.EndpointSliceList
		err := c.List(t.Context(), &list, client.InNamespace(namespace), client.MatchingLabels{discoveryv1.LabelServiceName: service})
		var have []string
		for _, slice := range list.Items {
			for _, endpoint := range model.Filter(slice.Endpoints, model.Ready) {
				for _, p := range slice.Ports {
					have = model.AddOnce(have, fmt.Sprintf("%s %s:%d", *p.Name, endpoint.Addresses[0], *p.Port))
				}
			}
		}
		if slices.Sort(have); err == nil && !slices.Equal(have, want) {
			return fmt.Errorf("%s sends to %q, want %q", service, have, want)
		}
		return err
	}
}

func TestAnUnnamedPortGoesOnlyToRevisionsThatDeclareIt(t *testing.T) {
	t.Parallel()
	ns := env.Namespace(t)
	v1, v2, v3 := revision(ns, "web", "v1", port("", 8080)), revision(ns, "web", "v2", port("", 9090)), revision(ns, "web", "v3")
	v3.Annotations[v1alpha1.AnnotationPorts] = "8080"
	first, second := podOf(v1, "10.1.1.1"), podOf(v2, "10.1.1.2")
	east.Add(t, v1, first, harness.Export(ns, "web"))
	harness.Eventually(t, sendsTo(t, east, ns, "web", "tcp-8080 10.1.1.1:8080"))
	before := waitForPorts(t, ns, "web", "tcp-8080=8080:8080/TCP")

	east.Add(t, v2, second, v3, podOf(v3, "10.1.1.3"))
	split := []string{"tcp-8080 10.1.1.1:8080", "tcp-8080 10.1.1.3:8080", "tcp-9090 10.1.1.2:9090"}
	harness.Eventually(t, sendsTo(t, east, ns, "web", split...))
	harness.Eventually(t, sendsTo(t, west, ns, clusterset.DerivedName("web"), split...))
	harness.ExpectOutput(t, east.Try("explain", "web", "-n", ns), 0, "3 of 3 endpoints ready")

	east.EditStatus(t, first, func() { first.Status.Conditions[0].Status = corev1.ConditionFalse })
	harness.Eventually(t, sendsTo(t, east, ns, "web", split[1:]...))

	// Once every revision has the port, it is Kubernetes' again.
	east.Remove(t, v2, second)
	expectNotRecreated(t, before, waitForPorts(t, ns, "web", "tcp-8080=8080:8080/TCP"))
	harness.Eventually(t, sendsTo(t, east, ns, "web", split[1]))
	harness.Eventually(t, func() error {
		var list discoveryv1.EndpointSliceList
		err := east.List(t.Context(), &list, client.InNamespace(ns),
			client.MatchingLabels{discoveryv1.LabelServiceName: "web", discoveryv1.LabelManagedBy: v1alpha1.Manager})
		if len(list.Items) > 0 {
			return fmt.Errorf("slice %s is left", list.Items[0].Name)
		}
		return err
	})
}

func TestAServiceStaysUntilItsLastPodIsGone(t *testing.T) {
	t.Parallel()
	ns := env.Namespace(t)
	web := revision(ns, "web", "v1", port("http", 8080))
	old := podOf(web, "10.1.2.1")
	east.Add(t, web, old)
	before := waitForPorts(t, ns, "web-v1", "http=8080:http/TCP")

	east.Edit(t, web, func() {
		web.Labels[v1alpha1.LabelVersion], web.Spec.Template.Labels[v1alpha1.LabelVersion] = "v2", "v2"
	})
	waitForPorts(t, ns, "web-v2", "http=8080:http/TCP")
	env.Consistently(t, time.Second, east.Has(serviceOf(ns, "web-v1")))
	harness.ExpectOutput(t, east.Try("explain", "web-v1", "-n", ns), 0, "stays while its Pods run: 1 Pod")

	// The same holds for a workload that is deleted without its Pods, to be made again.
	east.Remove(t, web)
	harness.Eventually(t, east.Lacks(serviceOf(ns, "web-v2")))
	expectNotRecreated(t, before, waitForPorts(t, ns, "web-v1", "http=8080:http/TCP"))
	harness.Must(t, east.HasAddresses(ns, "web", "10.1.2.1")())

	east.Remove(t, old)
	harness.Eventually(t, east.Lacks(serviceOf(ns, "web-v1")))
	harness.Eventually(t, east.Lacks(serviceOf(ns, "web")))
}

func TestATakeoverOutlastsARestore(t *testing.T) {
	t.Parallel()
	ns := env.Namespace(t)
	web := revision(ns, "web", "v1", port("http", 8080))
	east.Add(t, web)
	service := waitForPorts(t, ns, "web", "http=8080:http/TCP")
	east.TakeOver(t, service)
	east.DropManagedFields(t, service)
	waitForPorts(t, ns, "web-v1", "http=8080:http/TCP")
	east.Remove(t, web)
	harness.Eventually(t, east.Lacks(serviceOf(ns, "web-v1")))
	env.Consistently(t, time.Second, east.Has(service))
}
