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
	ensureJoined(t)
	namespace := newNamespace(t, "app")
	caller := east.newClient(t, namespace)
	old := revision(namespace, "v1", 8080)
	east.create(t, old)
	caller.waitForAnswers(t, "shop:8080", "v1")
	loop := caller.startTraffic(t, "shop:8080")

	t.Log("A second revision listens on another port; clients keep theirs")
	east.create(t, revision(namespace, "v2", 9090))
	loop.waitForBackends(t, "v1", "v2")
	for _, version := range []string{"v1", "v2"} {
		own := &corev1.Service{ObjectMeta: objectMeta(namespace, "shop-"+version)}
		eventually(t, func() error { return east.reload(own) })
		caller.waitForAnswers(t, fmt.Sprintf("%s:%d", own.Name, own.Spec.Ports[0].Port), version)
	}

	t.Log("The first revision is deleted")
	must(t, east.Delete(t.Context(), old))
	east.waitForDeletion(t, &corev1.Service{ObjectMeta: objectMeta(namespace, "shop-v1")})
	loop.waitForBackends(t, "v2")
	loop.finishWithoutFailures(t, "v1", "v2")
}

// revision is a version of the app shop, which answers with that version.
func revision(namespace, version string, port int32) *appsv1.Deployment {
	d := deployment(namespace, "shop-"+version, probe(port, version))
	d.Labels = map[string]string{v1alpha1.LabelApp: "shop", v1alpha1.LabelVersion: version}
	maps.Copy(d.Spec.Template.Labels, d.Labels)
	return d
}
