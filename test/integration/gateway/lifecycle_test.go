//go:build linux

package gateway_test

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/demo/sandbox"
	"patchbay.dev/patchbay/test/harness"
)

// TestTheLifeOfAnIPv6Gateway has a cluster of its own, which it installs and uninstalls.
func TestTheLifeOfAnIPv6Gateway(t *testing.T) {
	t.Parallel()
	own := harness.StartWith(t, sandbox.Options{Name: "six", Families: sandbox.IPv6}, sandbox.Options{Name: "dual", Families: sandbox.DualStack})
	six, dual := &cluster{Cluster: own.Cluster("six")}, &cluster{Cluster: own.Cluster("dual")}
	six.Install(t)
	dual.Install(t, "gateway.enabled=true")
	harness.ExpectOutput(t, own.Try("join", "six", "dual", "--via=gateway"), 1, "the gateway is off in six")
	six.Install(t, "gateway.enabled=true", "gateway.service.type=NodePort", "gateway.service.nodePort=30443")
	six.controller, dual.controller = six.StartController(t), dual.StartController(t)
	six.replicas = []*harness.Gateway{six.StartGateway(t, sandbox.ControllerOptions{}, netip.MustParseAddr("fd00::10"))}
	dual.replicas = []*harness.Gateway{dual.StartGateway(t, sandbox.ControllerOptions{}, harness.PodAddress(t), netip.MustParseAddr("fd00::11"))}

	// No card with these made-up addresses is given to a peer.
	harness.ExpectOutput(t, dual.Try("card", "--timeout=1s"), 1, "has no load balancer address")
	balanced := &corev1.Service{ObjectMeta: harness.Meta(v1alpha1.SystemNamespace, v1alpha1.GatewayName)}
	dual.EditStatus(t, balanced, func() {
		balanced.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{Hostname: "gw.example.test"}}
	})
	harness.ExpectOutput(t, dual.Try("card"), 0, "address: gw.example.test:7443")
	six.Add(t, harness.Node("worker", "2001:db8::7"))
	harness.ExpectOutput(t, six.Try("card"), 0, "[2001:db8::7]:30443")
	own.Join(t, "six", "dual", "--via=gateway", "--address=six="+six.replicas[0].PeerAddress(), "--address=dual="+dual.replicas[0].PeerAddress())
	own.Join(t, "six", "dual")

	ns := own.Namespace(t)
	service := harness.Service(ns, "web")
	port := serveTCP(t, "pod", netip.AddrPortFrom(netip.IPv6Loopback(), 0))
	service.Spec.IPFamilies, service.Spec.Ports[0].TargetPort = []corev1.IPFamily{corev1.IPv6Protocol}, intstr.FromInt(port)
	dual.Add(t, service, harness.Slice(service, "a", "fd00::20"), harness.Export(ns, "web"))
	web := six.imported(ns, "web")
	harness.Eventually(t, all(six.HasAddresses(ns, web.service, "fd00::10"), web.reaches(fmt.Sprint("pod ", port))))

	leadsNowhere := func() error {
		var slices discoveryv1.EndpointSliceList
		if err := six.List(t.Context(), &slices, client.HasLabels{v1alpha1.LabelVia}); err != nil || len(slices.Items) > 0 {
			return errors.Join(err, errors.New("slices still lead to the gateway"))
		}
		return six.Lacks(&v1alpha1.GatewayState{ObjectMeta: harness.Meta("", v1alpha1.GatewayName)})()
	}
	harness.ExpectOutput(t, six.Try("install", "--set=gateway.enabled=false"), 1, "would stop", "dual")
	six.Run(t, "install", "--set=gateway.enabled=false", "--force")
	six.controller.Restart(t)
	harness.Eventually(t, leadsNowhere)
	harness.Eventually(t, func() error {
		if result := six.Try("check"); !strings.Contains(result.Stdout, "gateway.enabled=true") {
			return errors.New(result.String())
		}
		return nil
	})
	six.Install(t, "gateway.enabled=true")
	six.controller.Restart(t)
	six.replicas[0].Kill(t)
	six.replicas[0].Start(t)
	harness.Eventually(t, web.reaches(fmt.Sprint("pod ", port)))

	harness.ExpectOutput(t, six.Try("uninstall"), 1, "would stop", "dual")
	six.controller.Stop(t)
	six.Run(t, "uninstall", "--force")
	harness.Must(t, leadsNowhere())
	six.replicas[0].Kill(t)
	harness.Must(t, six.replicas[0].RemovePod())
	six.Run(t, "uninstall", "--purge", "--yes")
	harness.Must(t, six.Lacks(harness.Namespace(v1alpha1.SystemNamespace))())
}
