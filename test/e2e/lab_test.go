//go:build e2e && linux

package e2e

import (
	"fmt"
	"testing"
)

// TestLab needs no Patchbay. When it fails, the fault is the lab's or the machine's.
func TestLab(t *testing.T) {
	namespace := newNamespace(t, "lab")
	east.create(t, service(namespace, "web"))
	backend := east.podOf(t, east.backend(t, namespace))
	east.newClient(t, namespace).awaitAnswers(t, ordinaryName(namespace), "east")

	remote := west.newClient(t, namespace)
	remote.await(t, fetch, fmt.Sprintf("%s:%d", backend.ip, probePort), "east")
	eventually(t, func() error { return remote.checkUnknown("outside.test") })
}
