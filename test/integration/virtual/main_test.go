// Package virtual_test runs the virtual cluster feature between an IPv4 host and a
// dual-stack tenant. Each test has a namespace of the same name in both, and a
// VirtualCluster that selects only that test's Services.
package virtual_test

import (
	"context"
	"net/netip"
	"path/filepath"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"patchbay.dev/patchbay/internal/demo/sandbox"
	"patchbay.dev/patchbay/test/harness"
)

// listedNamespace is the only namespace in which the chart grants access to Secrets. In others, tests bind the role.
const listedNamespace = "listed"

var (
	env          *harness.Env
	host, tenant *harness.Cluster
	controller   *harness.Controller
	// tenantCredential has only the permissions that the example tenant-rbac.yaml grants.
	tenantCredential *rest.Config
)

func TestMain(m *testing.M) {
	harness.Main(m, func(t harness.T) {
		env = harness.StartWith(t, sandbox.Options{Name: "host"}, sandbox.Options{Name: "tenant", Families: sandbox.DualStack})
		host, tenant = env.Cluster("host"), env.Cluster("tenant")
		host.Add(t, harness.Namespace(listedNamespace))
		host.Install(t, "virtualClusters.k3kDiscovery=true", "virtualClusters.secretAccess.namespaces={"+listedNamespace+"}")
		controller = host.StartController(t)

		harness.ExpectOutput(t, tenant.Kubectl(t, "", "apply", "-f", examplePath(t, "tenant-rbac.yaml")), 0)
		var err error
		tenantCredential, err = tenant.ServiceAccountConfig(context.Background(), "kube-system", "patchbay-host")
		harness.Must(t, err)
		startLoadBalancer(t)
	})
}

func examplePath(t harness.T, name string) string {
	return filepath.Join(harness.Root(t), "examples", "virtual-clusters", name)
}

// startLoadBalancer fakes the host's load balancer. Each LoadBalancer Service without a class gets a new address.
func startLoadBalancer(t harness.T) {
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	t.Cleanup(func() {
		stop()
		running.Wait()
	})
	address := netip.MustParseAddr("198.18.0.0")
	running.Go(func() {
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			list, err := host.Clientset.CoreV1().Services("").List(ctx,
				metav1.ListOptions{FieldSelector: "spec.type=LoadBalancer"})
			if err != nil {
				return
			}
			for _, service := range list.Items {
				if service.Spec.LoadBalancerClass == nil && len(service.Status.LoadBalancer.Ingress) == 0 {
					address = address.Next()
					service.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: address.String()}}
					// After a conflict, the next round tries again.
					_ = host.Status().Update(ctx, &service)
				}
			}
		}, 200*time.Millisecond)
	})
}
