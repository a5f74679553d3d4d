//go:build e2e && linux

package e2e

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"patchbay.dev/patchbay/api/v1alpha1"
)

func TestGlobalService(t *testing.T) {
	ensureJoined(t)
	namespace := newNamespace(t, "global")
	web := service(namespace, "web")
	web.Annotations = map[string]string{v1alpha1.AnnotationGlobal: "true"}
	east.create(t, web)
	east.createBackend(t, namespace)
	caller := west.newClient(t, namespace)

	t.Log("With backends only in east, west reaches them by the ordinary name")
	caller.waitForAnswers(t, clusterLocalName(namespace), "east")

	t.Log("With backends in both, west reaches both")
	loop := caller.startTraffic(t, clusterLocalName(namespace))
	west.createBackend(t, namespace)
	loop.waitForBackends(t, "east", "west")
	loop.finishWithoutFailures(t, "east", "west")

	t.Log("Opting out deletes west's delegate")
	east.edit(t, web, func() { delete(web.Annotations, v1alpha1.AnnotationGlobal) })
	west.waitForDeletion(t, &corev1.Service{ObjectMeta: objectMeta(namespace, "web")})
}
