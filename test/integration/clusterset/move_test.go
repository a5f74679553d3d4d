package clusterset_test

import (
	"fmt"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/demo/sandbox"
	"patchbay.dev/patchbay/test/harness"
)

// joinSecondFederation joins east and west in one more federation until the test ends.
func joinSecondFederation(t *testing.T, name string) {
	for c, peer := range map[*harness.Cluster]string{east: "west", west: "east"} {
		editPeer(t, c, peer, func(*v1alpha1.PeerSpec) {})
		t.Cleanup(func() { c.Remove(t, &v1alpha1.Federation{ObjectMeta: harness.Meta("", name)}) })
	}
	env.Join(t, "east", "west", "--federation", name, "--address", "east="+eastProxy.URL)
}

func TestAnExportIsPublishedInItsNewFederationBeforeItLeavesTheOld(t *testing.T) {
	joinSecondFederation(t, "next")
	ns := env.Namespace(t)
	web := serve(t, east, service(ns, "web"), "10.1.0.1").exported(t, v1alpha1.AnnotationFederations, "default")
	harness.Eventually(t, all(imports(west, ns, "web", "10.1.0.1"), imports(north, ns, "web", "10.1.0.1")))
	imported := waitForImport(t, west, ns, "web")
	sameImport := unchanged(t, west, imported)

	allow := east.AddWebhook(t, harness.Webhook{
		Namespace: v1alpha1.OutboxNamespace("next"), Resources: []string{"endpointslices"}, Handle: harness.Deny("not yet"),
	})
	web.annotate(t, v1alpha1.AnnotationFederations, "next")
	harness.Eventually(t, all(web.exportSays("Ready", "not yet"), web.exportHasCondition("Degraded", "True", "MovePending")))
	web.scale(t, "10.1.0.2")
	harness.Eventually(t, imports(west, ns, "web", "10.1.0.2"))
	served := all(sameImport, imports(west, ns, "web", "10.1.0.2"))
	env.Consistently(t, 5*time.Second, served)

	allow()
	harness.Eventually(t, func() error {
		harness.Must(t, served())
		return all(east.Lacks(definitionInOutbox(web)), north.Lacks(importOf(ns, "web")), web.exportHasCondition("Ready", "True", "Exported"))()
	})
	env.Consistently(t, time.Second, served)
}

func TestAMoveDuringAnOutageKeepsTheImport(t *testing.T) {
	joinSecondFederation(t, "later")
	ns := env.Namespace(t)
	web := serve(t, east, service(ns, "web"), "10.1.0.1").exported(t, v1alpha1.AnnotationFederations, "default")
	served := imports(west, ns, "web", "10.1.0.1")
	harness.Eventually(t, all(served, imports(north, ns, "web", "10.1.0.1")))
	sameImport := unchanged(t, west, waitForImport(t, west, ns, "web"))

	eastProxy.Refuse(t)
	web.annotate(t, v1alpha1.AnnotationFederations, "later")
	harness.Eventually(t, east.Lacks(definitionInOutbox(web)))
	// The old outbox is read again well before the new one.
	eastProxy.Delay(v1alpha1.OutboxNamespace("later")+"/endpointslices", 2*time.Second)
	defer eastProxy.Delay("", 0)
	eastProxy.Heal(t)
	record := func() error {
		var records v1alpha1.ReceivedServiceList
		harness.Must(t, all(served, sameImport)())
		harness.Must(t, west.List(t.Context(), &records, client.InNamespace(ns)))
		return equals("the record's federations", func() []string { return records.Items[0].Spec.Federations }, []string{"later"})()
	}
	harness.Eventually(t, all(record, north.Lacks(importOf(ns, "web"))))
}

func TestAnOutboxThatHangsDelaysNoOtherHeartbeat(t *testing.T) {
	joinSecondFederation(t, "slow")
	stop(t, east)
	proxy := east.FaultProxy(t)
	controller := east.StartControllerWith(t, sandbox.ControllerOptions{Server: proxy.URL})
	harness.Eventually(t, all(controller.Ready, controller.MetricIs(`patchbay_heartbeat_up{federation="slow"}`, 1)))

	held := proxy.HoldWritesIn(t, v1alpha1.OutboxNamespace("slow"))
	lease := &coordinationv1.Lease{ObjectMeta: harness.Meta(outbox, v1alpha1.HeartbeatLease)}
	// Count the default outbox's renewals during one attempt in the other.
	renewals, attempt := map[string]bool{}, 0
	harness.Eventually(t, all(east.Has(lease), func() error {
		if abandoned := held.Abandoned(); abandoned != attempt || held.Waiting() == 0 {
			renewals, attempt = map[string]bool{}, abandoned
		}
		if renewals[lease.ResourceVersion] = true; len(renewals) < 4 {
			return fmt.Errorf("%d renewals while one write hung", len(renewals)-1)
		}
		return nil
	}))

	slow := &v1alpha1.Federation{ObjectMeta: harness.Meta("", "slow")}
	harness.Eventually(t, all(
		east.Has(slow), func() error { return hasCondition(slow.Status.Conditions, "Ready", "False", "OutboxPending") },
		controller.NotReady("heartbeat"), controller.MetricIs(`patchbay_heartbeat_up{federation="slow"}`, 0),
		controller.MetricIs(`patchbay_heartbeat_up{federation="default"}`, 1)))
	held.Release()
	harness.Eventually(t, controller.Ready)
}
