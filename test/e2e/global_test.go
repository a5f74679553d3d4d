//go:build e2e && linux

package e2e

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"patchbay.dev/patchbay/api/v1alpha1"
)

func TestGlobalService(t *testing.T) {
	needJoined(t)
	namespace := newNamespace(t, "global")
	web := service(namespace, "web")
	web.Annotations = map[string]string{v1alpha1.AnnotationGlobal: "true"}
	east.create(t, web)
	east.backend(t, namespace)
	caller := west.newClient(t, namespace)

	t.Log("With backends only in east, west reaches them by the ordinary name")
	caller.awaitAnswers(t, ordinaryName(namespace), "east")

	t.Log("With backends in both, west reaches both")
	loop := caller.call(t, ordinaryName(namespace))
	west.backend(t, namespace)
	loop.settle(t, "east", "west")
	loop.finishClean(t, "east", "west")

	t.Log("Opting out takes west's copy away")
	east.edit(t, web, func() { delete(web.Annotations, v1alpha1.AnnotationGlobal) })
	west.awaitGone(t, &corev1.Service{ObjectMeta: named(namespace, "web")})
}
