//go:build e2e && linux

package e2e

import (
	"fmt"
	"strings"
	"testing"
)

// TestLab does not use Patchbay. If it fails, the problem is in the lab or the machine.
func TestLab(t *testing.T) {
	namespace := newNamespace(t, "lab")
	east.create(t, service(namespace, "web"))
	backend := east.waitForPod(t, east.createBackend(t, namespace))
	local := east.newClient(t, namespace)
	local.waitForAnswers(t, clusterLocalName(namespace), "east")
	unused := east.DNSIP.Next().String()
	if _, err := local.query(fetch, unused); err == nil || !strings.Contains(err.Error(), "connection refused") {
		t.Errorf("a request to %s, which no Service has, was not refused: %v", unused, err)
	}

	remote := west.newClient(t, namespace)
	remote.waitFor(t, fetch, fmt.Sprintf("%s:%d", backend.ip, probePort), "east")
	eventually(t, func() error { return remote.checkNXDomain("outside.test") })
}
