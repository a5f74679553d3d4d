//go:build e2e && linux

package e2e

import (
	"fmt"
	"strings"
	"testing"
)

// TestLab needs no Patchbay. When it fails, the fault is the lab's or the machine's.
func TestLab(t *testing.T) {
	namespace := newNamespace(t, "lab")
	east.create(t, service(namespace, "web"))
	backend := east.podOf(t, east.backend(t, namespace))
	local := east.newClient(t, namespace)
	local.awaitAnswers(t, ordinaryName(namespace), "east")
	unused := east.DNSIP.Next().String()
	if _, err := local.ask(fetch, unused); err == nil || !strings.Contains(err.Error(), "connection refused") {
		t.Errorf("a request to %s, which no Service has, was not refused: %v", unused, err)
	}

	remote := west.newClient(t, namespace)
	remote.await(t, fetch, fmt.Sprintf("%s:%d", backend.ip, probePort), "east")
	eventually(t, func() error { return remote.checkUnknown("outside.test") })
}
