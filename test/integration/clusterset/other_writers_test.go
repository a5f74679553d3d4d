package clusterset_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/test/harness"
)

func mutate[T any](t *testing.T, c *harness.Cluster, namespace, resource string, change func(*T)) (remove func()) {
	return c.AddWebhook(t, harness.Webhook{Namespace: namespace, Resources: []string{resource}, Handle: harness.Mutate(change)})
}

// noServicesLeft checks that a namespace has no Service and no slice.
func noServicesLeft(c *harness.Cluster, namespace string) func() error {
	return func() error {
		var services corev1.ServiceList
		var endpoints discoveryv1.EndpointSliceList
		in := client.InNamespace(namespace)
		err := errors.Join(c.List(context.Background(), &services, in), c.List(context.Background(), &endpoints, in))
		if err == nil && len(services.Items)+len(endpoints.Items) > 0 {
			return fmt.Errorf("%s still has %v and %v", c.Name, services.Items, endpoints.Items)
		}
		return err
	}
}

func TestWhatAWebhookFillsInCausesNoWritesAtRest(t *testing.T) {
	ns := env.Namespace(t)
	appProtocol := func(slice *discoveryv1.EndpointSlice) {
		for i := range slice.Ports {
			slice.Ports[i].AppProtocol = new("http")
		}
	}
	web := serve(t, east, service(ns, "web"), "10.1.0.1")
	east.AddWebhook(t, inOutboxOf(web, "endpointslices", harness.Mutate(appProtocol)))
	mutate(t, west, ns, "endpointslices", appProtocol)
	mutate(t, west, ns, "services", func(s *corev1.Service) { s.Spec.Ports[0].AppProtocol = new("http") })
	web.exported(t)
	atRest := func(address string) {
		t.Helper()
		harness.Eventually(t, all(imports(west, ns, "web", address), importSays(west, ns, "web", "Degraded", ""), web.exportSays("Degraded", "")))
		sinceEast, sinceWest := east.Settle(t, time.Second, ns, outbox), west.Settle(t, time.Second, ns)
		// These cause passes, which must write nothing.
		for _, c := range []*harness.Cluster{east, west} {
			namespace := harness.Namespace(ns)
			c.Edit(t, namespace, func() { namespace.Labels["address"] = address })
		}
		env.Consistently(t, 2*time.Second, all(east.NoWrites(t, sinceEast, ns, outbox), west.NoWrites(t, sinceWest, ns)))
	}
	atRest("10.1.0.1")
	web.scale(t, "10.1.0.2")
	atRest("10.1.0.2")

	t.Log("an edit is still repaired")
	imported, err := listSlices(west, ns, mcs.LabelServiceName, "web")
	harness.Must(t, err)
	west.Edit(t, &imported[0], func() { imported[0].Ports[0].Port = new(int32(1)) })
	harness.Eventually(t, imports(west, ns, "web", "10.1.0.2:http=8080"))

	t.Log("a restart changes nothing")
	same := unchanged(t, east, outboxObjects(t, web)[0])
	restart(t, east)
	env.Consistently(t, time.Second, same)
	east.Remove(t, web.export)
	harness.Eventually(t, noServicesLeft(west, ns))
}

func TestWhatAWebhookAltersIsReported(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		change          func(*corev1.Service)
		condition, text string
	}{
		"a field":       {func(s *corev1.Service) { s.Spec.Ports[0].Name = "other" }, "Degraded", "does not store spec.ports"},
		"a fixed one":   {func(s *corev1.Service) { s.Spec.ClusterIP, s.Spec.ClusterIPs = "None", nil }, "Degraded", "changed its clusterIP"},
		"the ownership": {func(s *corev1.Service) { delete(s.Annotations, v1alpha1.AnnotationOwner) }, "Ready", "changes the marks"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ns := env.Namespace(t)
			mutate(t, west, ns, "services", test.change)
			web := serve(t, east, service(ns, "web"), "10.1.0.1").exported(t)
			harness.Eventually(t, importSays(west, ns, "web", test.condition, test.text))
			harness.ExpectOutput(t, west.Try("status", "-n", ns, "-o", "json"), 0, test.text)
			west.Settle(t, 3*time.Second, ns)
			east.Remove(t, web.export)
			harness.Eventually(t, all(west.Lacks(importOf(ns, "web")), noServicesLeft(west, ns)))
		})
	}
}

func TestAPolicyThatSetsManagedByChangesNothing(t *testing.T) {
	ns := env.Namespace(t)
	before := serve(t, east, service(ns, "before"), "10.1.0.1").exported(t)
	harness.Eventually(t, imports(west, ns, "before", "10.1.0.1"))
	mutate(t, west, ns, "services", func(s *corev1.Service) { s.Labels[v1alpha1.LabelManagedBy] = "platform" })
	mutate(t, west, ns, "serviceimports", func(i *mcs.ServiceImport) { i.Labels[v1alpha1.LabelManagedBy] = "platform" })
	exported, global := serve(t, east, service(ns, "web"), "10.1.0.2").exported(t), serve(t, east, globalService(ns, "global"), "10.1.0.3")
	east.Edit(t, before.service, func() { before.service.Spec.Ports[0].Port = 81 })
	works := all(imports(west, ns, "before", "10.1.0.1"), imports(west, ns, "web", "10.1.0.2"), west.HasAddresses(ns, "global", "10.1.0.3"),
		importSays(west, ns, "web", "Ready", "is imported"), importSays(west, ns, "web", "Degraded", ""))
	harness.Eventually(t, works)
	since := west.Settle(t, 2*time.Second, ns)
	restart(t, west)
	env.Consistently(t, time.Second, all(works, west.NoWrites(t, since, ns)))
	harness.ExpectOutput(t, west.Try("uninstall", "--purge", "--dry-run"), 0, "Service "+ns+"/global", "ServiceImport "+ns+"/web")

	east.Remove(t, before.export, exported.export, global.service)
	harness.Eventually(t, all(noServicesLeft(west, ns), west.Lacks(importOf(ns, "web")), west.Lacks(importOf(ns, "before"))))
}

func TestAServiceThatAUserRelabelsIsLeftAloneAndTheCauseNamed(t *testing.T) {
	t.Parallel()
	ns := env.Namespace(t)
	web := serve(t, east, service(ns, "web"), "10.1.0.1").exported(t)
	derived := serviceOf(ns, waitForImport(t, west, ns, "web").Annotations[v1alpha1.AnnotationDerivedService])
	west.Edit(t, derived, func() { derived.Labels[v1alpha1.LabelManagedBy] = "me" })
	harness.Eventually(t, importSays(west, ns, "web", "Ready", `app.kubernetes.io/managed-by to "me"`))
	untouched := unchanged(t, west, derived)
	east.Remove(t, web.export)
	harness.Eventually(t, west.Lacks(importOf(ns, "web")))
	env.Consistently(t, time.Second, untouched)
}

func TestApplyingServicesOwnOutputMovesNoTraffic(t *testing.T) {
	t.Parallel()
	for _, flag := range []string{"--server-side=false", "--server-side=true"} {
		t.Run(flag, func(t *testing.T) {
			t.Parallel()
			ns := env.Namespace(t)
			web, global := serve(t, east, service(ns, "web"), "10.1.0.1").exported(t), serve(t, east, globalService(ns, "global"), "10.1.0.2")
			derived, delegate := serviceOf(ns, waitForImport(t, west, ns, "web").Annotations[v1alpha1.AnnotationDerivedService]), serviceOf(ns, "global")
			works := all(imports(west, ns, "web", "10.1.0.1"), west.HasAddresses(ns, "global", "10.1.0.2"))
			harness.Eventually(t, works)
			since := west.Settle(t, time.Second, ns)

			output := west.Kubectl(t, "", "get", "services", "-n", ns, "-o", "yaml")
			harness.ExpectOutput(t, west.Kubectl(t, output.Stdout, "apply", flag, "-f", "-"), 0)
			harness.Eventually(t, west.HasRecordedTakeover(delegate))
			env.Consistently(t, time.Second, works)
			if writes := west.Writes(t, since, ns); len(writes) != 1 || writes[0].Name != delegate.Name {
				t.Errorf("want only the record of the delegate's takeover, got %v", writes)
			}
			takenOver := unchanged(t, west, delegate)
			global.scale(t, "10.1.0.3")
			east.Edit(t, web.service, func() { web.service.Spec.Ports[0].Port = 81 })
			harness.Eventually(t, all(west.HasAddresses(ns, "global", "10.1.0.3"),
				west.Has(derived), equals("the port", func() int32 { return derived.Spec.Ports[0].Port }, 81)))

			east.Remove(t, web.export, global.service)
			harness.Eventually(t, all(west.Lacks(derived), west.HasAddresses(ns, "global")))
			env.Consistently(t, time.Second, takenOver)
		})
	}
}

func TestPatchbayBacksOffFromAnotherWriter(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		undo            func(context.Context, *discoveryv1.EndpointSlice) error
		condition, text string
	}{
		"that edits": {func(ctx context.Context, slice *discoveryv1.EndpointSlice) error {
			slice.Ports[0].Port = new(int32(1))
			return west.Update(ctx, slice)
		}, "Degraded", "keeps changing ports"},
		"that deletes": {func(ctx context.Context, slice *discoveryv1.EndpointSlice) error {
			return west.Delete(ctx, slice)
		}, "Ready", "keeps deleting it"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ns := env.Namespace(t)
			serve(t, east, service(ns, "web"), "10.1.0.1").exported(t)
			waitForImport(t, west, ns, "web")
			ctx, stopUndoing := context.WithCancel(t.Context())
			var undoing sync.WaitGroup
			defer undoing.Wait()
			defer stopUndoing()
			began := time.Now()
			undoing.Go(func() {
				wait.UntilWithContext(ctx, func(ctx context.Context) {
					if imported, _ := listSlices(west, ns, mcs.LabelServiceName, "web"); len(imported) > 0 {
						_ = test.undo(ctx, &imported[0]) // a conflict only means that it tries again
					}
				}, 50*time.Millisecond)
			})
			harness.Eventually(t, importSays(west, ns, "web", test.condition, test.text))
			west.Settle(t, 3*time.Second, ns)
			repairs := 0
			for _, write := range west.Writes(t, began, ns) {
				if write.Resource == "endpointslices" && write.Code < 300 {
					repairs++
				}
			}
			// After three repairs the pauses are 2, 4, 8, 16, 32 and 60 s, which is longer than a test may wait.
			if repairs > 9 {
				t.Errorf("the slice was repaired %d times", repairs)
			}

			stopUndoing()
			harness.Eventually(t, all(imports(west, ns, "web", "10.1.0.1:http=8080"),
				importSays(west, ns, "web", "Ready", "is imported"), importSays(west, ns, "web", "Degraded", "")))
		})
	}
}
