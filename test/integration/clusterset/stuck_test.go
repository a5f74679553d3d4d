package clusterset_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/clusterset/wire"
	"patchbay.dev/patchbay/test/harness"
)

// inOutboxOf is a webhook on one Service's objects in east's default outbox.
func inOutboxOf(b *backend, resource string, handle admission.HandlerFunc) harness.Webhook {
	owner := wire.PublishedOwner(client.ObjectKeyFromObject(b.service)).String()
	return harness.Webhook{
		Namespace: outbox, Resources: []string{resource}, Handle: handle,
		Match: fmt.Sprintf(`(object != null ? object : oldObject).metadata.?annotations[?%q].orValue("") == %q`, v1alpha1.AnnotationOwner, owner),
	}
}

// neighbourOf returns another name in the namespace whose Service has the same bucket of the digest.
func neighbourOf(b *backend) string {
	for i := 0; ; i++ {
		var digest wire.Digest
		name := fmt.Sprint("n", i)
		digest.Toggle(client.ObjectKey{Namespace: b.service.Namespace, Name: name}, "any")
		if !digest.AgreesOn(client.ObjectKeyFromObject(b.service), &wire.Digest{}) {
			return name
		}
	}
}

// stuckInEast checks the Services that east's heartbeat names, and that it is complete.
func stuckInEast(want ...string) func() error {
	lease := &coordinationv1.Lease{ObjectMeta: harness.Meta(outbox, v1alpha1.HeartbeatLease)}
	return all(east.Has(lease),
		equals("the stuck Services", func() string { return lease.Annotations[v1alpha1.AnnotationStuck] }, strings.Join(want, ",")),
		equals("there is a digest", func() bool { return lease.Annotations[v1alpha1.AnnotationDigest] != "" }, true))
}

// watchLastEndpoints returns a function that waits for a Service's slice to be deleted from east's outbox, and says how
// many endpoints it had by then. That is all that a peer which cannot confirm the deletion has.
func watchLastEndpoints(t *testing.T, b *backend) func() int {
	ctx, cancel := context.WithTimeout(t.Context(), harness.Timeout)
	t.Cleanup(cancel)
	events, err := east.Watch(ctx, &discoveryv1.EndpointSliceList{}, client.InNamespace(outbox),
		client.MatchingLabels{discoveryv1.LabelServiceName: definitionInOutbox(b).Name})
	harness.Must(t, err)
	t.Cleanup(events.Stop)
	return func() int {
		for event := range events.ResultChan() {
			if slice, ok := event.Object.(*discoveryv1.EndpointSlice); ok && event.Type == watch.Deleted {
				return len(slice.Endpoints)
			}
		}
		t.Fatal("the slice was not deleted")
		return 0
	}
}

func TestOnlyTheServiceThatTheOutboxRefusesIsStuck(t *testing.T) {
	f, other := newFailoverFixture(t), env.Namespace(t)
	shortStaleAfter(t)
	bastion := serve(t, east, service(other, "bastion"), "10.1.0.5").exported(t)
	serve(t, west, service(other, "bastion"), "10.2.0.5").exported(t)
	neighbour := serve(t, east, service(other, neighbourOf(bastion)), "10.1.0.6").exported(t)
	harness.Eventually(t, all(imports(west, other, "bastion", "10.1.0.5", "10.2.0.5"), imports(west, other, neighbour.service.Name, "10.1.0.6")))

	allow := east.AddWebhook(t, inOutboxOf(bastion, "endpointslices", harness.Deny("no bastions")))
	bastion.scale(t, "10.1.0.7")
	east.Add(t, harness.Slice(bastion.service, "more", "10.1.0.8"))
	restAreVouchedFor := all(f.westUsesEast(), peerHasCondition(west, "east", "Ready", "True", "Ready"))
	reported := all(
		bastion.exportSays("Ready", "no bastions"), hasEvent(east, bastion.export, v1alpha1.ReasonWriteFailed),
		federationHasCondition(east, "Ready", "True", "Ready"), federationHasCondition(east, "Degraded", "True", "ServicesStuck"),
		peerHasCondition(west, "east", "Degraded", "True", "ServicesStuck"))
	withheld := imports(west, other, "bastion", "10.2.0.5")
	harness.Eventually(t, all(stuckInEast(other+"/bastion"), withheld, reported))
	env.Consistently(t, 6*time.Second, restAreVouchedFor)
	harness.Must(t, controllers[east].MetricIs(`patchbay_stuck_services{federation="default"}`, 1)())

	t.Log("the commands know")
	harness.ExpectOutput(t, env.Try("explain", "bastion", "-n", other, "--contexts=east,west"), 0,
		"First broken link: Outbox in east", "no bastions", "east cannot keep "+other+"/bastion up to date")
	harness.ExpectOutput(t, west.Try("status", "-n", other), 0, "east=0/1(silent)")
	if out := west.Try("status", "-n", f.ns, "-o", "json").Stdout; strings.Count(out, "ServicesStuck") != 1 {
		t.Errorf("only the Peer should be said to have stuck Services: %s", out)
	}

	t.Log("it holds up no withdrawal in its bucket")
	lastEndpoints := watchLastEndpoints(t, neighbour)
	east.Remove(t, neighbour.export)
	harness.Eventually(t, west.Lacks(importOf(other, neighbour.service.Name)))
	if n := lastEndpoints(); n > 0 {
		t.Errorf("the slice was deleted with %d endpoints, which a peer that reads only the first digest would keep", n)
	}

	t.Log("restarts do not bring the old endpoints back")
	since := west.Settle(t, time.Second, other)
	restart(t, east)
	restart(t, west)
	env.Consistently(t, 2*time.Second, all(withheld, west.NoWrites(t, since, other)))

	allow()
	harness.Eventually(t, all(
		stuckInEast(), imports(west, other, "bastion", "10.1.0.7", "10.1.0.8", "10.2.0.5"),
		bastion.exportHasCondition("Ready", "True", "Exported"), restAreVouchedFor))
}

// These wait for the heartbeat to name a Service, so they do it together.
func TestEachWayToBeStuck(t *testing.T) {
	ns := env.Namespace(t)
	backends := map[string]*backend{}
	for _, name := range []string{"conflict", "hangs", "terminating", "undeletable"} {
		backends[name] = serve(t, east, service(ns, name), "10.1.0.1").exported(t)
		harness.Eventually(t, imports(west, ns, name, "10.1.0.1"))
	}
	asConflict := func(context.Context, admission.Request) admission.Response {
		response := admission.Denied("locked")
		response.Result.Code, response.Result.Reason = 409, ""
		return response
	}
	denyDeletes := func(_ context.Context, request admission.Request) admission.Response {
		return admission.ValidationResponse(request.Operation != admissionv1.Delete, "kept for the record")
	}
	fixes := []func(){
		east.AddWebhook(t, inOutboxOf(backends["conflict"], "endpointslices", asConflict)),
		east.AddWebhook(t, inOutboxOf(backends["hangs"], "endpointslices", harness.Hang)),
		east.AddWebhook(t, inOutboxOf(backends["undeletable"], "*", denyDeletes)),
		holdWithFinalizer(t, east, outboxObjects(t, backends["terminating"])...),
	}
	backends["conflict"].scale(t, "10.1.0.2")
	backends["hangs"].scale(t, "10.1.0.2")
	east.Remove(t, backends["undeletable"].export)
	east.Remove(t, outboxObjects(t, backends["terminating"])...)

	harness.Eventually(t, all(
		stuckInEast(ns+"/conflict", ns+"/hangs", ns+"/terminating", ns+"/undeletable"),
		backends["conflict"].exportSays("Ready", "locked"), backends["hangs"].exportSays("Ready", "failed calling webhook"),
		backends["terminating"].exportSays("Ready", "example.com/hold"), hasEvent(east, backends["undeletable"].service, "WriteFailed"),
		// A stuck Service is kept as the last resort, but not once it has been withdrawn.
		imports(west, ns, "conflict", "10.1.0.1"), imports(west, ns, "terminating", "10.1.0.1"), imports(west, ns, "undeletable")))
	for _, fix := range fixes {
		fix()
	}
	harness.Eventually(t, all(stuckInEast(), west.Lacks(importOf(ns, "undeletable")),
		imports(west, ns, "conflict", "10.1.0.2"), imports(west, ns, "hangs", "10.1.0.2"), imports(west, ns, "terminating", "10.1.0.1")))
}

func definitionInOutbox(b *backend) *v1alpha1.PublishedService {
	name := wire.PublishedName(client.ObjectKeyFromObject(b.service), v1alpha1.ModeExport)
	return &v1alpha1.PublishedService{ObjectMeta: harness.Meta(outbox, name)}
}

func outboxObjects(t *testing.T, b *backend) []client.Object {
	t.Helper()
	found, err := listSlices(east, outbox, discoveryv1.LabelServiceName, definitionInOutbox(b).Name)
	harness.Must(t, err)
	return []client.Object{&found[0], definitionInOutbox(b)}
}

// holdWithFinalizer keeps objects from going until release is called, or the test ends.
func holdWithFinalizer(t *testing.T, c *harness.Cluster, objects ...client.Object) (release func()) {
	t.Helper()
	objects = slices.Clone(objects)
	for _, object := range objects {
		c.Edit(t, object, func() { object.SetFinalizers([]string{"example.com/hold"}) })
	}
	release = func() {
		for _, object := range objects {
			c.Edit(t, object, func() { object.SetFinalizers(nil) })
		}
		objects = nil
	}
	t.Cleanup(func() { release() })
	return release
}

func TestAnObjectThatAFinalizerHoldsCountsAsGone(t *testing.T) {
	ns := env.Namespace(t)
	held := serve(t, east, service(ns, "held"), "10.1.0.1").exported(t)
	neighbour := serve(t, east, service(ns, neighbourOf(held)), "10.1.0.2").exported(t)
	harness.Eventually(t, all(imports(west, ns, "held", "10.1.0.1"), imports(west, ns, neighbour.service.Name, "10.1.0.2")))
	holdWithFinalizer(t, east, outboxObjects(t, held)...)
	// West's own copies are held too. Proxies use a slice until it has really gone.
	imported, err := listSlices(west, ns, v1alpha1.LabelSourceCluster, "east")
	harness.Must(t, err)
	var records v1alpha1.ReceivedServiceList
	harness.Eventually(t, all(func() error { return west.List(t.Context(), &records, client.InNamespace(ns)) },
		equals("the records", func() int { return len(records.Items) }, 2)))
	holdWithFinalizer(t, west, &imported[0], &imported[1], &records.Items[0], &records.Items[1])

	east.Remove(t, held.export)
	harness.Eventually(t, west.Lacks(importOf(ns, "held")))
	east.Remove(t, neighbour.export)
	gone := all(west.Lacks(importOf(ns, "held")), west.Lacks(importOf(ns, neighbour.service.Name)),
		hasEndpoints(west, ns, v1alpha1.LabelSourceCluster, "east", nil))
	harness.Eventually(t, gone)
	since := west.Settle(t, time.Second, ns)
	restart(t, west)
	env.Consistently(t, 2*time.Second, all(gone, west.NoWrites(t, since, ns), stuckInEast()))
}
