package clusterset_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/demo/sandbox"
	"patchbay.dev/patchbay/test/harness"
)

// importSlots is how many of one namespace's imports are written at once.
const importSlots = 16

func TestImportsThatHangDelayNeitherExportsNorOtherNamespaces(t *testing.T) {
	hanging, healthy := env.Namespace(t), env.Namespace(t)
	stop(t, west)
	proxy := west.FaultProxy(t)
	west.StartControllerWith(t, sandbox.ControllerOptions{Server: proxy.URL})
	web := serve(t, west, service(healthy, "web"), "10.2.0.1").exported(t)
	harness.Eventually(t, imports(east, healthy, "web", "10.2.0.1"))

	held := proxy.HoldWritesIn(t, hanging)
	for i := range 64 {
		serve(t, east, service(hanging, fmt.Sprint("s", i)), "10.1.0.1").exported(t)
	}
	everySlotHangs := equals("the writes that are held", held.Waiting, importSlots)
	harness.Eventually(t, everySlotHangs)

	web.scale(t, "10.2.0.2")
	fresh := serve(t, west, service(healthy, "fresh"), "10.2.0.3").exported(t)
	serve(t, east, service(healthy, "arrives"), "10.1.0.4").exported(t)
	harness.Eventually(t, all(
		imports(east, healthy, "web", "10.2.0.2"), imports(east, healthy, "fresh", "10.2.0.3"), fresh.exportHasCondition("Ready", "True", "Exported"),
		imports(west, healthy, "web", "10.2.0.2"), imports(west, healthy, "arrives", "10.1.0.4")))
	// No held write has timed out, so none of this waited for one.
	harness.Must(t, all(everySlotHangs, equals("the writes that were abandoned", held.Abandoned, 0))())

	held.Release()
	harness.Eventually(t, imports(west, hanging, "s63", "10.1.0.1"))
	unexportAll(t, east, hanging)
}

// unexportAll keeps many Services from slowing later tests.
func unexportAll(t *testing.T, c *harness.Cluster, namespace string) {
	harness.Must(t, c.DeleteAllOf(t.Context(), &mcs.ServiceExport{}, client.InNamespace(namespace)))
}

func TestALiveChangeOvertakesAPeerThatJoins(t *testing.T) {
	const services = 300
	ns := env.NamespaceName(t)
	north.Add(t, harness.Namespace(ns))
	west.Add(t, harness.Namespace(ns))
	live := serve(t, west, service(ns, "live"), "10.2.0.1").exported(t)
	harness.Eventually(t, imports(west, ns, "live", "10.2.0.1"))
	editPeer(t, west, "north", func(spec *v1alpha1.PeerSpec) { spec.Federations = []string{"none"} })
	harness.Eventually(t, peerHasCondition(west, "north", "Ready", "False", "NotAMember"))
	for i := range services {
		serve(t, north, service(ns, fmt.Sprint("s", i)), "10.3.0.1").exported(t)
	}
	north.Settle(t, time.Second, outbox)

	// West takes one new Service for each token, so the test decides how far the join has come.
	var created atomic.Int64
	tokens := make(chan struct{}, services)
	allow := west.AddWebhook(t, harness.Webhook{
		Namespace: ns, Resources: []string{"services"}, Match: harness.ByController,
		Handle: func(ctx context.Context, _ admission.Request) admission.Response {
			select {
			case <-tokens:
				created.Add(1)
			case <-ctx.Done():
			}
			return admission.Allowed("")
		},
	})
	p := peerNamed("north")
	west.Edit(t, p, func() { p.Spec.Federations = []string{v1alpha1.DefaultFederation} })
	harness.Eventually(t, peerHasCondition(west, "north", "Ready", "True", "Ready"))
	live.scale(t, "10.2.0.2")
	harness.Eventually(t, func() error {
		if len(tokens) == 0 {
			tokens <- struct{}{}
		}
		return imports(west, ns, "live", "10.2.0.2")()
	})
	if n := created.Load(); n > 2*importSlots {
		t.Errorf("the change waited for %d of the %d Services", n, services)
	}
	unexportAll(t, north, ns)
	allow()
	west.Settle(t, 2*time.Second, ns)
}
