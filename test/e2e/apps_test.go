//go:build e2e && linux

package e2e

import (
	"fmt"
	"maps"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"patchbay.dev/patchbay/api/v1alpha1"
)

func TestAppAcrossTwoRevisions(t *testing.T) {
	needJoined(t)
	namespace := newNamespace(t, "app")
	caller := east.newClient(t, namespace)
	old := revision(namespace, "v1", 8080)
	east.create(t, old)
	caller.awaitAnswers(t, "shop:8080", "v1")
	loop := caller.call(t, "shop:8080")

	t.Log("A second revision listens on another port; clients keep theirs")
	east.create(t, revision(namespace, "v2", 9090))
	loop.settle(t, "v1", "v2")
	for _, version := range []string{"v1", "v2"} {
		own := &corev1.Service{ObjectMeta: named(namespace, "shop-"+version)}
		eventually(t, func() error { return east.refresh(own) })
		caller.awaitAnswers(t, fmt.Sprintf("%s:%d", own.Name, own.Spec.Ports[0].Port), version)
	}

	t.Log("The first revision goes")
	must(t, east.Delete(t.Context(), old))
	east.awaitGone(t, &corev1.Service{ObjectMeta: named(namespace, "shop-v1")})
	loop.settle(t, "v2")
	loop.finishClean(t, "v1", "v2")
}

// revision is a version of the app shop, which answers with that version.
func revision(namespace, version string, port int32) *appsv1.Deployment {
	d := deployment(namespace, "shop-"+version, probe(port, version))
	d.Labels = map[string]string{v1alpha1.LabelApp: "shop", v1alpha1.LabelVersion: version}
	maps.Copy(d.Spec.Template.Labels, d.Labels)
	return d
}
