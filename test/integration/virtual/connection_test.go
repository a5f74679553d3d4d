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

func connections(proxy *harness.Proxy, want int) func() error {
	return func() error { return same("connections to the tenant", proxy.Connections(), want) }
}

func TestAnUnreachableTenantLosesOnlyGonePods(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	proxy := f.throughProxy()
	f.start()
	goes := harness.Pod(f.ns, "goes", tenantPods, "10.1.0.1")
	host.Add(t, goes, harness.Pod(f.ns, "stays", tenantPods, "10.1.0.2"))
	web, deleted := f.loadBalancer("web"), f.loadBalancer("deleted")
	twin, swept := f.serve(web, "10.1.0.1", "10.1.0.2", "10.9.0.1"), f.serve(deleted, "10.9.0.2")

	proxy.Refuse(t)
	f.await(f.condition(v1alpha1.ConditionReady, v1alpha1.ReasonUnreachable, proxy.URL))
	tenant.Remove(t, deleted)
	host.Remove(t, goes)
	f.await(host.HasAddresses(f.ns, twin.Name, "10.1.0.2", "10.9.0.1"))
	env.Consistently(t, quiet, host.HasAddresses(f.ns, swept.Name, "10.9.0.2"))

	proxy.Heal(t)
	f.await(host.Lacks(swept), noSlices(t, host, swept), f.condition(v1alpha1.ConditionReady, v1alpha1.ReasonReady, ""))

	proxy.Refuse(t)
	f.remove()
	harness.Must(t, host.Lacks(twin)())
}

func TestCredentialsChangeLive(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	old, next := f.throughProxy(), tenant.Proxy(t)
	f.start()
	twin := f.serve(f.loadBalancer("web"), "10.9.0.1")
	f.await(connections(old, 1))

	host.Edit(t, f.secret, func() { f.secret.Data["kubeconfig"] = kubeconfig(t, next.URL) })
	f.await(connections(next, 1), connections(old, 0))
	f.serve(f.loadBalancer("later"), "10.9.0.2")

	host.Edit(t, f.secret, func() { f.secret.Data = map[string][]byte{"config": nil} })
	f.await(f.condition(v1alpha1.ConditionStalled, v1alpha1.ReasonSecretMissing, "its keys are [config]"), connections(next, 0))
	host.Remove(t, f.secret)
	f.await(f.condition(v1alpha1.ConditionReady, v1alpha1.ReasonSecretMissing, "does not exist"))
	harness.Must(t, host.HasAddresses(f.ns, twin.Name, "10.9.0.1")())
}

// One group of tenants drops all packets, and another never answers a write. Each group is larger than the
// controller's pool of workers. The healthy tenant must be synced while every one of those writes is still waiting.
func TestHungAndFloodingTenantsDelayNoOther(t *testing.T) {
	t.Parallel()
	const groupSize = 8
	hung, stalled, flooding, healthy := newFixture(t), newFixture(t), newFixture(t), newFixture(t)

	faultProxy := tenant.FaultProxy(t)
	stalled.secret.Data["kubeconfig"] = kubeconfig(t, faultProxy.URL)
	host.Add(t, stalled.secret)
	stalledClusters := stalled.addMany(groupSize)
	held := faultProxy.HoldWrites(t)
	// Each VirtualCluster tries to write its load balancer's address to this Service.
	unwritten := stalled.loadBalancer("unwritten")
	tenant.Add(t, unwritten)
	allHeld := func() error { return same("writes that are held", held.Waiting(), groupSize) }
	stalled.await(allHeld)

	proxy := hung.throughProxy()
	host.Add(t, hung.secret)
	hungClusters := hung.addMany(groupSize)
	proxy.Hang(t)
	tenant.Add(t, hung.loadBalancer("unseen"))

	flooding.start()
	noisy := flooding.loadBalancer("noisy")
	flooding.serve(noisy, "10.9.0.1")
	flood, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(func() {
		for i := 0; flood.Err() == nil; i++ {
			patch := fmt.Appendf(nil, `[{"op":"replace","path":"/endpoints/0/addresses/0","value":"10.9.1.%d"}]`, i%250+1)
			if err := tenant.Patch(flood, harness.Slice(noisy, "a"), client.RawPatch("application/json-patch+json", patch)); err != nil && flood.Err() == nil {
				t.Errorf("flooding: %v", err)
				return
			}
		}
	})

	healthy.start()
	web := healthy.loadBalancer("web")
	healthy.await(mirrors(web, healthy.serve(web, "10.9.0.1")))
	harness.Must(t, allHeld())
	harness.Must(t, same("writes that timed out before the healthy tenant was synced", held.Abandoned(), 0))

	stop()
	tenant.Remove(t, unwritten)
	held.Release()
	stalled.removeMany(stalledClusters)
	hung.removeMany(hungClusters)
}

// addMany makes VirtualClusters like the fixture's, and waits until they are ready.
func (f *fixture) addMany(count int) []*v1alpha1.VirtualCluster {
	var clusters []*v1alpha1.VirtualCluster
	for i := range count {
		cluster := f.cluster.DeepCopy()
		cluster.Name = fmt.Sprintf("tenant-%d", i)
		host.Add(f.t, cluster)
		clusters = append(clusters, cluster)
	}
	for _, cluster := range clusters {
		f.await((&fixture{cluster: cluster}).condition(v1alpha1.ConditionReady, v1alpha1.ReasonReady, ""))
	}
	return clusters
}

func (f *fixture) removeMany(clusters []*v1alpha1.VirtualCluster) {
	for _, cluster := range clusters {
		host.Remove(f.t, cluster)
	}
	for _, cluster := range clusters {
		f.await(host.Lacks(cluster))
	}
}

func goroutines(t *testing.T) int {
	t.Helper()
	var metrics harness.Metrics
	harness.Eventually(t, func() (err error) {
		metrics, err = controller.Metrics()
		return err
	})
	return int(metrics.Values("go_goroutines")[0])
}

// It counts the whole controller's goroutines, so it is not parallel.
func TestFiftyVirtualClustersLeaveNothing(t *testing.T) {
	f := newFixture(t)
	proxy := f.throughProxy()
	f.toHost.Types = []corev1.ServiceType{corev1.ServiceTypeClusterIP}
	web := f.loadBalancer("web")
	web.Spec.Type = corev1.ServiceTypeClusterIP
	tenant.Add(t, web, harness.Slice(web, "a", "10.9.0.1"))
	host.Add(t, f.secret)
	f.removeMany(f.addMany(1))
	f.await(connections(proxy, 0))
	before := goroutines(t)

	const count = 50
	clusters := f.addMany(count)
	f.await(connections(proxy, count))
	during := goroutines(t)
	f.removeMany(clusters)

	f.await(connections(proxy, 0), func() error {
		// The rest of the controller varies by a few. A leak would be a multiple of count.
		if after := goroutines(t); after > before+count/5 {
			return fmt.Errorf("%d goroutines before, %d with the VirtualClusters and %d after", before, during, after)
		}
		return nil
	})
	t.Logf("goroutines: %d before, %d with %d VirtualClusters, %d after", before, during, count, goroutines(t))
	var left corev1.ServiceList
	harness.Must(t, host.List(t.Context(), &left, client.InNamespace(f.ns)))
	harness.Must(t, same("host Services left", len(left.Items), 0))
}

// It stops the controller, so it is not parallel.
func TestARestartWritesNothingAndSweepsWhatWent(t *testing.T) {
	f, forced := newFixture(t), newFixture(t)
	db := harness.Service(f.ns, "db")
	host.Add(t, db, harness.Slice(db, "a", "10.1.0.9"), harness.Pod(f.ns, "web", tenantPods, "10.1.0.1"))
	f.cluster.Spec.FromHost = []v1alpha1.FromHost{{Service: "db", To: f.ns + "/db"}}
	f.start()
	forced.start()
	web, deleted, deselected := f.loadBalancer("web"), f.loadBalancer("deleted"), f.loadBalancer("deselected")
	for _, service := range []*corev1.Service{web, deleted, deselected} {
		f.await(mirrors(service, f.serve(service, "10.1.0.1")))
	}
	orphan := forced.serve(forced.loadBalancer("web"))
	tenant.Add(t, harness.Slice(web, "b", "10.2.0.1"))
	f.await(warned(tenant, web, v1alpha1.ReasonAddressNotAllowed, "10.2.0.1"), f.condition(v1alpha1.ConditionDegraded, v1alpha1.ReasonAddressNotAllowed, "10.2.0.1"))
	host.Settle(t, quiet, f.ns)

	controller.Stop(t)
	since := time.Now()
	controller.Start(t)
	forced.serve(forced.loadBalancer("sign-of-life"))
	env.Consistently(t, 2*quiet, f.noWrites(since))

	controller.Stop(t)
	tenant.Remove(t, deleted)
	tenant.Edit(t, deselected, func() { deselected.Labels = nil })
	host.Remove(t, f.twin(deselected))
	host.Edit(t, forced.cluster, func() { forced.cluster.Finalizers = nil })
	host.Remove(t, forced.cluster)
	controller.Start(t)
	f.await(host.Lacks(f.twin(deleted)), hasStatus(deselected, corev1.ServiceStatus{}), host.Lacks(orphan), mirrors(web, f.twin(web)))
}
