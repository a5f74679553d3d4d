//go:build bench

package bench

import (
	"fmt"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/demo/sandbox"
	clusterset "patchbay.dev/patchbay/internal/feature/clusterset/derive"
	"patchbay.dev/patchbay/internal/feature/clusterset/derive/export"
	"patchbay.dev/patchbay/test/harness"
)

const servicesPerPeer = 10

// BenchmarkPeers times a change from an outbox to west, with one peer and with
// 50. Two control planes serve the outboxes, which the benchmark writes itself.
func BenchmarkPeers(b *testing.B) {
	for _, count := range []int{1, 50} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			env := startClusters(b, "west", "one", "two")
			west, hosts := env.Clusters[0], env.Clusters[1:]
			for _, c := range env.Clusters {
				c.Install(b)
			}
			controller := west.StartController(b)
			o := startObserver(b, west)
			var first *load
			for i := range count {
				l := addPeer(b, west, hosts[i%len(hosts)], fmt.Sprint("p", i))
				l.observer = o
				l.create(b, false)
				if i == 0 {
					first = l
				}
			}
			time.Sleep(3 * time.Second)
			began, before := time.Now(), cpuTime(b, controller.PID())
			time.Sleep(5 * time.Second)
			b.ReportMetric(milliseconds(cpuTime(b, controller.PID())-before)/time.Since(began).Seconds(), "rest-cpu-ms/s")
			times := first.changeEach(b)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(milliseconds(percentile(times, 50)), "median-ms")
			b.ReportMetric(milliseconds(percentile(times, 99)), "p99-ms")
			b.ReportMetric(peakMiB(b, controller.PID()), "peak-MiB")
		})
	}
}

// addPeer makes west read a peer whose outbox is in host, and returns that outbox's slices, not yet created.
func addPeer(b *testing.B, west, host *harness.Cluster, name string) *load {
	kubeconfig, err := sandbox.Kubeconfig(name, host.Config)
	harness.Must(b, err)
	federation := &v1alpha1.Federation{ObjectMeta: harness.Meta("", name)}
	lease := &coordinationv1.Lease{ObjectMeta: harness.Meta(v1alpha1.OutboxNamespace(name), v1alpha1.HeartbeatLease)}
	lease.Spec.HolderIdentity = &name
	host.Add(b, harness.Namespace(lease.Namespace), lease)
	go func() {
		for ctx := b.Context(); ctx.Err() == nil; time.Sleep(time.Second) {
			lease.Spec.RenewTime = new(metav1.NowMicro())
			_ = host.Update(ctx, lease) // a missed heartbeat does not affect the results
		}
	}()

	l := &load{source: host}
	for i := range servicesPerPeer {
		service := harness.Service(namespace, fmt.Sprint(name, "-s", i))
		service.Spec.ClusterIP, service.Spec.IPFamilies = corev1.ClusterIPNone, []corev1.IPFamily{corev1.IPv4Protocol}
		serviceExport := harness.Export(namespace, service.Name)
		serviceExport.CreationTimestamp = metav1.Now()
		outbox := export.Derive(clusterset.Inputs{
			Key: client.ObjectKeyFromObject(service), Cluster: name, Federations: []*v1alpha1.Federation{federation},
			Service: service, Export: serviceExport,
			Slices: []*discoveryv1.EndpointSlice{
				harness.Slice(service, "a", freshAddresses(10)...),
			},
		}).Outboxes[name]
		host.Add(b, outbox.Definitions[0])
		l.slices = append(l.slices, outbox.Slices...)
	}
	west.Add(b, federation,
		&corev1.Secret{ObjectMeta: harness.Meta(v1alpha1.SystemNamespace, name), Data: map[string][]byte{
			v1alpha1.KubeconfigKey: kubeconfig,
		}},
		&v1alpha1.Peer{ObjectMeta: harness.Meta("", name), Spec: v1alpha1.PeerSpec{
			SecretRef: v1alpha1.SecretReference{Name: name}, Federations: []string{name},
		}})
	return l
}
