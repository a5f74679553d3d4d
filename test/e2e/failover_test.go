//go:build e2e && linux

package e2e

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"patchbay.dev/patchbay/api/v1alpha1"
)

// The times in these tests are logged as "measured" and never asserted: they depend on the machine.

func TestFailoverWhenLocalBackendsGo(t *testing.T) {
	needJoined(t)
	namespace := newNamespace(t, "prefer")
	prefer := map[string]string{v1alpha1.AnnotationPrefer: "local,*"}
	east.podOf(t, east.exportBackend(t, service(namespace, "web"), prefer))
	local := west.exportBackend(t, service(namespace, "web"), prefer)
	loop := west.callOnceSettled(t, namespace, "west")

	west.edit(t, local, func() { local.Spec.Replicas = new(int32(0)) })
	gone := west.awaitEndpoints(t, namespace, "web")
	measure(t, "from the last local endpoint going to east's arriving", gone, west.awaitImported(t, namespace, "east"))
	loop.settle(t, "east")

	west.edit(t, local, func() { local.Spec.Replicas = new(int32(1)) })
	back := west.awaitEndpoints(t, namespace, "web", "west")
	measure(t, "from a local endpoint returning to east's leaving", back, west.awaitImported(t, namespace, "west"))
	loop.settle(t, "west")
	loop.finish(t)
}

func TestFailoverWhenAClusterIsCutOff(t *testing.T) {
	needJoined(t)
	staleAfter := shortenStaleAfter(t)
	namespace := newNamespace(t, "cut-off")
	for _, c := range both() {
		c.exportBackend(t, service(namespace, "web"), nil)
	}
	loop := west.callOnceSettled(t, namespace, "east", "west")

	healAtEnd(t, east)
	must(t, east.CutOff(t.Context(), west.Cluster))
	cut := time.Now()
	measure(t, "from the cut to east's endpoints leaving, with staleAfter "+staleAfter.String(), cut, west.awaitImported(t, namespace, "west"))
	west.awaitPeer(t, east, v1alpha1.PeerSilent)
	measure(t, "from the cut to all requests succeeding", cut, loop.settle(t, "west"))

	must(t, east.Heal(t.Context()))
	healed := time.Now()
	measure(t, "from the healing to east's endpoints returning", healed, west.awaitImported(t, namespace, "east", "west"))
	loop.settle(t, "east", "west")
	if loop.finish(t).failed == 0 {
		t.Error("no request failed, so east was never cut off")
	}
}

func TestFailoverKeepsTheOnlyExporterWhenItsAPIIsCutOff(t *testing.T) {
	needJoined(t)
	shortenStaleAfter(t)
	namespace := newNamespace(t, "api-cut-off")
	east.exportBackend(t, service(namespace, "web"), nil)
	loop := west.callOnceSettled(t, namespace, "east")

	healAtEnd(t, east)
	must(t, east.CutOffAPI(t.Context(), west.Cluster))
	west.awaitPeer(t, east, v1alpha1.PeerSilent)
	loop.settle(t, "east")

	t.Log("The importer restarts during the outage")
	west.restart(t, v1alpha1.SystemNamespace, "patchbay")
	loop.settle(t, "east")

	must(t, east.Heal(t.Context()))
	west.awaitPeer(t, east, v1alpha1.PeerLive)
	loop.settle(t, "east")
	loop.finishClean(t, "east")
}

func TestFailoverByDrain(t *testing.T) {
	needJoined(t)
	namespace := newNamespace(t, "drain")
	for _, c := range both() {
		c.exportBackend(t, service(namespace, "web"), nil)
	}
	loop := west.callOnceSettled(t, namespace, "east", "west")

	t.Cleanup(func() { east.patchbay(t, "undrain") })
	asked := time.Now()
	east.patchbay(t, "drain")
	measure(t, "from starting drain to east's endpoints leaving", asked, west.awaitImported(t, namespace, "west"))
	loop.settle(t, "west")

	asked = time.Now()
	east.patchbay(t, "undrain")
	measure(t, "from starting undrain to east's endpoints returning", asked, west.awaitImported(t, namespace, "east", "west"))
	loop.settle(t, "east", "west")
	loop.finishClean(t, "east", "west")
}

func TestFailoverIsNotCausedByARollingRestart(t *testing.T) {
	needJoined(t)
	namespace := newNamespace(t, "restart")
	// West's backend is a standby: an answer from it means that east was taken for dead.
	prefer := map[string]string{v1alpha1.AnnotationPrefer: "east,west"}
	east.exportBackend(t, service(namespace, "web"), prefer)
	west.podOf(t, west.exportBackend(t, service(namespace, "web"), prefer))
	loop := west.callOnceSettled(t, namespace, "east")

	for _, c := range both() {
		c.restart(t, v1alpha1.SystemNamespace, "patchbay")
	}
	// A new import shows that both new leaders are at work.
	east.create(t, service(namespace, "later"), &mcs.ServiceExport{ObjectMeta: named(namespace, "later")})
	eventually(t, func() error { return west.refresh(&mcs.ServiceImport{ObjectMeta: named(namespace, "later")}) })
	loop.settle(t, "east")
	loop.finishClean(t, "east")
}

func TestNodePortsCrossNetworksWithNoPodRoute(t *testing.T) {
	needJoined(t)
	namespace := newNamespace(t, "node-port")
	pods := map[*cluster]pod{}
	for c, other := range map[*cluster]*cluster{east: west, west: east} {
		t.Cleanup(func() { must(t, c.RoutePods(context.Background(), other.Cluster)) })
		must(t, c.UnroutePods(t.Context(), other.Cluster))
		web := service(namespace, "web")
		web.Spec.Type = corev1.ServiceTypeNodePort
		pods[c] = c.podOf(t, c.exportBackend(t, web, map[string]string{v1alpha1.AnnotationReach: "NodePort"}))
	}
	if _, err := pods[west].ask(fetch, fmt.Sprintf("%s:%d", pods[east].ip, probePort)); err == nil {
		t.Fatal("west's Pods still reach east's")
	}

	for _, c := range both() {
		loop := c.callOnceSettled(t, namespace, "east", "west")
		loop.settle(t, "east", "west")
		loop.finishClean(t, "east", "west")
	}
}

// exportBackend creates the Service, a backend for it, and an export with the annotations.
func (c *cluster) exportBackend(t *testing.T, web *corev1.Service, annotations map[string]string) *appsv1.Deployment {
	t.Helper()
	export := &mcs.ServiceExport{ObjectMeta: named(web.Namespace, web.Name)}
	export.Annotations = maps.Clone(annotations)
	c.create(t, web, export)
	return c.backend(t, web.Namespace)
}

// callOnceSettled starts a new client's loop once the import leads to the wanted
// clusters, so that the loop counts no failure from before the Service was there.
func (c *cluster) callOnceSettled(t *testing.T, namespace string, want ...string) *traffic {
	t.Helper()
	caller := c.newClient(t, namespace)
	caller.awaitAnswers(t, clustersetName(namespace), want...)
	return caller.call(t, clustersetName(namespace))
}

// awaitImported waits until the import of web has ready endpoints in exactly the wanted clusters.
func (c *cluster) awaitImported(t *testing.T, namespace string, want ...string) time.Time {
	t.Helper()
	imported := &mcs.ServiceImport{ObjectMeta: named(namespace, "web")}
	must(t, c.refresh(imported))
	return c.awaitEndpoints(t, namespace, imported.Annotations[v1alpha1.AnnotationDerivedService], want...)
}

// awaitEndpoints reads a Service's slices as kube-proxy does. Want is sorted.
func (c *cluster) awaitEndpoints(t *testing.T, namespace, name string, want ...string) time.Time {
	t.Helper()
	return eventually(t, func() error {
		var list discoveryv1.EndpointSliceList
		if err := c.List(t.Context(), &list, client.InNamespace(namespace), client.MatchingLabels{discoveryv1.LabelServiceName: name}); err != nil {
			return err
		}
		var got []string
		for _, source := range both() {
			if slices.ContainsFunc(list.Items, source.hasReadyPodIn) {
				got = append(got, source.Name)
			}
		}
		if !slices.Equal(got, want) {
			return fmt.Errorf("%s in %s has ready endpoints in %v, want %v", name, c.Name, got, want)
		}
		return nil
	})
}

func (c *cluster) hasReadyPodIn(slice discoveryv1.EndpointSlice) bool {
	_, unproxied := slice.Labels[corev1.IsHeadlessService]
	return !unproxied && slices.ContainsFunc(slice.Endpoints, func(e discoveryv1.Endpoint) bool {
		return (e.Conditions.Ready == nil || *e.Conditions.Ready) && c.PodCIDR.Contains(netip.MustParseAddr(e.Addresses[0]))
	})
}

func (c *cluster) awaitPeer(t *testing.T, other *cluster, want v1alpha1.PeerState) {
	t.Helper()
	eventually(t, func() error {
		peer := &v1alpha1.Peer{ObjectMeta: named("", other.Name)}
		if err := c.refresh(peer); err != nil {
			return err
		}
		if peer.Status.State != want {
			return fmt.Errorf("%s's Peer %s is not %s: %+v", c.Name, other.Name, want, peer.Status)
		}
		return nil
	})
}

// shortenStaleAfter makes west give up on east sooner, for the length of the test.
func shortenStaleAfter(t *testing.T) time.Duration {
	t.Helper()
	const short = 10 * time.Second
	peer := &v1alpha1.Peer{ObjectMeta: named("", east.Name)}
	west.edit(t, peer, func() { peer.Spec.StaleAfter = &metav1.Duration{Duration: short} })
	t.Cleanup(func() { west.edit(t, peer, func() { peer.Spec.StaleAfter = nil }) })
	return short
}

// healAtEnd leaves the next test two clusters that hear each other.
func healAtEnd(t *testing.T, c *cluster) {
	t.Cleanup(func() {
		must(t, c.Heal(context.Background()))
		west.awaitPeer(t, east, v1alpha1.PeerLive)
		east.awaitPeer(t, west, v1alpha1.PeerLive)
	})
}

func measure(t *testing.T, what string, from, to time.Time) {
	t.Helper()
	t.Logf("measured: %.2f s %s", to.Sub(from).Seconds(), what)
}
