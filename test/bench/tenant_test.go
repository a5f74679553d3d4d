//go:build bench

package bench

import (
	"errors"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/demo/sandbox"
	"patchbay.dev/patchbay/test/harness"
)

// BenchmarkTenantStatus times a load balancer address from the host's Service to the tenant's.
func BenchmarkTenantStatus(b *testing.B) {
	env := startClusters(b, "host", "tenant")
	host, tenant := env.Cluster("host"), env.Cluster("tenant")
	host.Install(b, "virtualClusters.secretAccess.all=true")
	controller := host.StartController(b)
	kubeconfig, err := sandbox.Kubeconfig("tenant", tenant.Config)
	harness.Must(b, err)
	virtual := &v1alpha1.VirtualCluster{ObjectMeta: harness.Meta(namespace, "tenant")}
	const spec = `{kubeconfigSecretRef: {name: tenant}, toHost: {allowedCIDRs: [10.0.0.0/8]}}`
	harness.Must(b, yaml.UnmarshalStrict([]byte(spec), &virtual.Spec))
	host.Add(b, virtual, &corev1.Secret{
		ObjectMeta: harness.Meta(namespace, "tenant"), Data: map[string][]byte{"kubeconfig": kubeconfig},
	})
	service := harness.Service(namespace, "web")
	service.Spec.Type = corev1.ServiceTypeLoadBalancer
	tenant.Add(b, service)

	var copies corev1.ServiceList
	harness.Eventually(b, func() error {
		if err := host.List(b.Context(), &copies, client.InNamespace(namespace)); err != nil || len(copies.Items) == 1 {
			return err
		}
		return errors.New("the host has no Service")
	})
	waitForLowCPU(b, controller.PID())
	watcher, err := tenant.Watch(b.Context(), &corev1.ServiceList{}, client.InNamespace(namespace))
	harness.Must(b, err)
	defer watcher.Stop()

	var times []time.Duration
	for _, address := range freshAddresses(100) {
		time.Sleep(100 * time.Millisecond) // a tenant's sync loop pauses after each pass
		copies.Items[0].Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: address}}
		began := time.Now()
		harness.Must(b, host.Status().Update(b.Context(), &copies.Items[0]))
		for arrived := false; !arrived; {
			seen, ok := (<-watcher.ResultChan()).Object.(*corev1.Service)
			if !ok {
				b.Fatal("the watch ended")
			}
			ingress := seen.Status.LoadBalancer.Ingress
			arrived = len(ingress) == 1 && ingress[0].IP == address
		}
		times = append(times, time.Since(began))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(milliseconds(percentile(times, 50)), "median-ms")
	b.ReportMetric(milliseconds(percentile(times, 99)), "p99-ms")
}
