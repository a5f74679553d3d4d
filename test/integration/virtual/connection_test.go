package virtual_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/test/harness"
)

func hasConnections(proxy *harness.Proxy, want int) func() error {
	return func() error { return equal("connections to the tenant", proxy.Connections(), want) }
}

func TestAnUnreachableTenantLosesOnlyEndpointsOfDeletedPods(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	proxy := f.useProxy()
	f.start()
	deletedPod := harness.Pod(f.ns, "goes", tenantPodLabels, "10.1.0.1")
	host.Add(t, deletedPod, harness.Pod(f.ns, "stays", tenantPodLabels, "10.1.0.2"))
	web, deleted := f.loadBalancer("web"), f.loadBalancer("deleted")
	hostService, stale := f.createAndSync(web, "10.1.0.1", "10.1.0.2", "10.9.0.1"), f.createAndSync(deleted, "10.9.0.2")

	proxy.Refuse(t)
	f.waitFor(f.hasCondition(v1alpha1.ConditionReady, v1alpha1.ReasonUnreachable, proxy.URL))
	tenant.Remove(t, deleted)
	host.Remove(t, deletedPod)
	f.waitFor(host.HasAddresses(f.ns, hostService.Name, "10.1.0.2", "10.9.0.1"))
	env.Consistently(t, quietPeriod, host.HasAddresses(f.ns, stale.Name, "10.9.0.2"))

	proxy.Heal(t)
	f.waitFor(host.Lacks(stale), noSlices(t, host, stale), f.hasCondition(v1alpha1.ConditionReady, v1alpha1.ReasonReady, ""))

	proxy.Refuse(t)
	f.remove()
	harness.Must(t, host.Lacks(hostService)())
}

func TestCredentialsChangeWithoutARestart(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	old, next := f.useProxy(), tenant.Proxy(t)
	f.start()
	hostService := f.createAndSync(f.loadBalancer("web"), "10.9.0.1")
	f.waitFor(hasConnections(old, 1))

	host.Edit(t, f.secret, func() { f.secret.Data["kubeconfig"] = kubeconfig(t, next.URL) })
	f.waitFor(hasConnections(next, 1), hasConnections(old, 0))
	f.createAndSync(f.loadBalancer("later"), "10.9.0.2")

	host.Edit(t, f.secret, func() { f.secret.Data = map[string][]byte{"config": nil} })
	f.waitFor(f.hasCondition(v1alpha1.ConditionStalled, v1alpha1.ReasonSecretMissing, "its keys are [config]"),
		hasConnections(next, 0))
	host.Remove(t, f.secret)
	f.waitFor(f.hasCondition(v1alpha1.ConditionReady, v1alpha1.ReasonSecretMissing, "does not exist"))
	harness.Must(t, host.HasAddresses(f.ns, hostService.Name, "10.9.0.1")())
}

// One group of tenants drops all packets, and another never answers a write. Each group is larger than the
// controller's pool of workers. The healthy tenant must be synced while every one of those writes is still waiting.
func TestHungAndFloodingTenantsDoNotBlockOthers(t *testing.T) {
	t.Parallel()
	const groupSize = 8
	hung, stalled, flooding, healthy := newFixture(t), newFixture(t), newFixture(t), newFixture(t)

	faultProxy := tenant.FaultProxy(t)
	stalled.secret.Data["kubeconfig"] = kubeconfig(t, faultProxy.URL)
	host.Add(t, stalled.secret)
	stalledClusters := stalled.addClusters(groupSize)
	held := faultProxy.HoldWrites(t)
	// Each VirtualCluster tries to write its load balancer's address to this Service.
	unwritten := stalled.loadBalancer("unwritten")
	tenant.Add(t, unwritten)
	allHeld := func() error { return equal("writes that are held", held.Waiting(), groupSize) }
	stalled.waitFor(allHeld)

	proxy := hung.useProxy()
	host.Add(t, hung.secret)
	hungClusters := hung.addClusters(groupSize)
	proxy.Hang(t)
	tenant.Add(t, hung.loadBalancer("unseen"))

	flooding.start()
	noisy := flooding.loadBalancer("noisy")
	flooding.createAndSync(noisy, "10.9.0.1")
	flood, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(func() {
		for i := 0; flood.Err() == nil; i++ {
			patch := fmt.Appendf(nil, `[{"op":"replace","path":"/endpoints/0/addresses/0","value":"10.9.1.%d"}]`, i%250+1)
			err := tenant.Patch(flood, harness.Slice(noisy, "a"), client.RawPatch("application/json-patch+json", patch))
			if err != nil && flood.Err() == nil {
				t.Errorf("flooding: %v", err)
				return
			}
		}
	})

	healthy.start()
	web := healthy.loadBalancer("web")
	healthy.waitFor(statusCopied(web, healthy.createAndSync(web, "10.9.0.1")))
	harness.Must(t, allHeld())
	harness.Must(t, equal("writes that timed out before the healthy tenant was synced", held.Abandoned(), 0))

	stop()
	tenant.Remove(t, unwritten)
	held.Release()
	stalled.removeClusters(stalledClusters)
	hung.removeClusters(hungClusters)
}

// addClusters creates copies of the fixture's VirtualCluster, and waits until they are ready.
func (f *fixture) addClusters(count int) []*v1alpha1.VirtualCluster {
	var clusters []*v1alpha1.VirtualCluster
	for i := range count {
		cluster := f.cluster.DeepCopy()
		cluster.Name = fmt.Sprintf("tenant-%d", i)
		host.Add(f.t, cluster)
		clusters = append(clusters, cluster)
	}
	for _, cluster := range clusters {
		f.waitFor((&fixture{cluster: cluster}).hasCondition(v1alpha1.ConditionReady, v1alpha1.ReasonReady, ""))
	}
	return clusters
}

func (f *fixture) removeClusters(clusters []*v1alpha1.VirtualCluster) {
	for _, cluster := range clusters {
		host.Remove(f.t, cluster)
	}
	for _, cluster := range clusters {
		f.waitFor(host.Lacks(cluster))
	}
}

func countGoroutines(t *testing.T) int {
	t.Helper()
	var metrics harness.Metrics
	harness.Eventually(t, func() (err error) {
		metrics, err = controller.Metrics()
		return err
	})
	return int(metrics.Values("go_goroutines")[0])
}

// This test counts all the controller's goroutines, so it is not parallel.
func TestFiftyVirtualClustersLeakNothing(t *testing.T) {
	f := newFixture(t)
	proxy := f.useProxy()
	f.toHost.Types = []corev1.ServiceType{corev1.ServiceTypeClusterIP}
	web := f.loadBalancer("web")
	web.Spec.Type = corev1.ServiceTypeClusterIP
	tenant.Add(t, web, harness.Slice(web, "a", "10.9.0.1"))
	host.Add(t, f.secret)
	f.removeClusters(f.addClusters(1))
	f.waitFor(hasConnections(proxy, 0))
	before := countGoroutines(t)

	const count = 50
	clusters := f.addClusters(count)
	f.waitFor(hasConnections(proxy, count))
	during := countGoroutines(t)
	f.removeClusters(clusters)

	f.waitFor(hasConnections(proxy, 0), func() error {
		// The controller's other goroutines vary by a few. A leak would add a multiple of count.
		if after := countGoroutines(t); after > before+count/5 {
			return fmt.Errorf("%d goroutines before, %d with the VirtualClusters and %d after", before, during, after)
		}
		return nil
	})
	t.Logf("goroutines: %d before, %d with %d VirtualClusters, %d after", before, during, count, countGoroutines(t))
	var left corev1.ServiceList
	harness.Must(t, host.List(t.Context(), &left, client.InNamespace(f.ns)))
	harness.Must(t, equal("host Services left", len(left.Items), 0))
}

// This test stops the controller, so it is not parallel.
func TestARestartWritesNothingAndDeletesOrphans(t *testing.T) {
	f, forced := newFixture(t), newFixture(t)
	db := harness.Service(f.ns, "db")
	host.Add(t, db, harness.Slice(db, "a", "10.1.0.9"), harness.Pod(f.ns, "web", tenantPodLabels, "10.1.0.1"))
	f.cluster.Spec.FromHost = []v1alpha1.FromHost{{Service: "db", To: f.ns + "/db"}}
	f.start()
	forced.start()
	web, deleted, deselected := f.loadBalancer("web"), f.loadBalancer("deleted"), f.loadBalancer("deselected")
	for _, service := range []*corev1.Service{web, deleted, deselected} {
		f.waitFor(statusCopied(service, f.createAndSync(service, "10.1.0.1")))
	}
	orphan := forced.createAndSync(forced.loadBalancer("web"))
	tenant.Add(t, harness.Slice(web, "b", "10.2.0.1"))
	f.waitFor(tenant.HasWarning(web, v1alpha1.ReasonAddressNotAllowed, "10.2.0.1"),
		f.hasCondition(v1alpha1.ConditionDegraded, v1alpha1.ReasonAddressNotAllowed, "10.2.0.1"))
	host.Settle(t, quietPeriod, f.ns)

	controller.Stop(t)
	since := time.Now()
	controller.Start(t)
	forced.createAndSync(forced.loadBalancer("sign-of-life"))
	env.Consistently(t, 2*quietPeriod, f.noWrites(since))

	controller.Stop(t)
	tenant.Remove(t, deleted)
	tenant.Edit(t, deselected, func() { deselected.Labels = nil })
	host.Remove(t, f.hostServiceFor(deselected))
	host.Edit(t, forced.cluster, func() { forced.cluster.Finalizers = nil })
	host.Remove(t, forced.cluster)
	controller.Start(t)
	f.waitFor(host.Lacks(f.hostServiceFor(deleted)), hasStatus(deselected, corev1.ServiceStatus{}), host.Lacks(orphan),
		statusCopied(web, f.hostServiceFor(web)))
}
