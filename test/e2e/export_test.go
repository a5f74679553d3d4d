//go:build e2e && linux

package e2e

import (
	"fmt"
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
	eastPod.await(t, reverse, eastPod.ip, ownName)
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

	t.Run("the exported Pod's reverse lookup is unchanged", func(t *testing.T) {
		// The old answer is cached, and would hide a new one.
		east.restart(t, "kube-system", "coredns")
		eastPod.await(t, fetch, clustersetName(shop), "east")
		eastPod.await(t, reverse, eastPod.ip, ownName)
	})

	t.Run("unexport withdraws the name", func(t *testing.T) {
		east.patchbay(t, "unexport", "--namespace", shop, "web")
		eventually(t, func() error { return westPod.checkUnknown(clustersetName(shop)) })
		must(t, eastPod.check(fetch, ordinaryName(shop), "east"))
	})
}
