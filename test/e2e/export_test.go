//go:build e2e && linux

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestExport(t *testing.T) {
	needJoined(t)
	const shop = "shop"
	for _, c := range both() {
		c.create(t, &corev1.Namespace{ObjectMeta: named("", shop)})
	}
	eastWeb, westWeb := service(shop, "web"), service(shop, "web")
	east.create(t, eastWeb)
	west.create(t, westWeb)
	eastBackend, westBackend := east.backend(t, shop), west.backend(t, shop)
	eastPod, westPod := east.podOf(t, eastBackend), west.podOf(t, westBackend)
	ownName := fmt.Sprintf("%s.%s.", strings.ReplaceAll(eastPod.ip, ".", "-"), ordinaryName(shop))

	westPod.awaitAnswers(t, ordinaryName(shop), "west")
	// A Pod finds its own address in its hosts file, so another must ask.
	neighbour := east.newClient(t, shop)
	neighbour.await(t, reverse, eastPod.ip, ownName)
	must(t, westPod.checkUnknown(clustersetName(shop)))

	east.patchbay(t, "export", "--namespace", shop, "web")
	westPod.awaitAnswers(t, "web.shop.svc.clusterset.local", "east")
	eastPod.awaitAnswers(t, "web.shop.svc.clusterset.local", "east")

	t.Run("cluster.local names are unchanged", func(t *testing.T) {
		must(t, eastPod.check(lookup, ordinaryName(shop), eastWeb.Spec.ClusterIP))
		must(t, westPod.check(lookup, ordinaryName(shop), westWeb.Spec.ClusterIP))
		loop := westPod.call(t, ordinaryName(shop))
		loop.settle(t, "west")
		loop.finishClean(t, "west")
	})

	t.Run("the exported Pod's reverse lookup still gives its name", func(t *testing.T) {
		// The old answer is cached, and would hide a new one.
		east.restart(t, "kube-system", "coredns")
		eastPod.await(t, fetch, clustersetName(shop), "east")
		eventually(t, func() error {
			// CoreDNS adds a name for each other slice that has the address.
			names, err := neighbour.ask(reverse, eastPod.ip)
			if err == nil && !slices.Contains(strings.Fields(names), ownName) {
				return fmt.Errorf("the reverse lookup gave %q, without %s", names, ownName)
			}
			return err
		})
	})

	t.Run("unexport withdraws the name", func(t *testing.T) {
		east.patchbay(t, "unexport", "--namespace", shop, "web")
		eventually(t, func() error { return westPod.checkUnknown(clustersetName(shop)) })
		must(t, eastPod.check(fetch, ordinaryName(shop), "east"))
	})
}
