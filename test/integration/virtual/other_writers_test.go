package virtual_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/test/harness"
)

// keepChanging stands in for another controller. change returns false if the object is as that controller wants it.
func keepChanging(t *testing.T, c *harness.Cluster, object *corev1.Service, change func(*corev1.Service) bool) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		key := client.ObjectKeyFromObject(object)
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			if service := (&corev1.Service{}); c.Get(ctx, key, service) == nil && change(service) {
				_ = c.Update(ctx, service, client.FieldOwner("balancer")) // a conflict only means that it tries again
			}
		}, 20*time.Millisecond)
	})
	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	return stop
}

func TestAnAnnotationThatTheHostsControllerSetsIsLeftAlone(t *testing.T) {
	t.Parallel()
	const pool, id = "lb.example.com/pool", "lb.example.com/id"
	f := newFixture(t)
	f.toHost.AllowedAnnotations = []string{"lb.example.com/*"}
	f.start()
	web := f.loadBalancer("web")
	web.Annotations[pool] = "tenant's"
	hostService := f.createAndSync(web, "10.9.0.1")
	annotation := func(key, want string) func() error {
		return fieldEquals(host, hostService, func() string { return hostService.Annotations[key] }, want)
	}

	t.Log("one edit is repaired")
	host.Edit(t, hostService, func() { hostService.Annotations[pool], hostService.Annotations[id] = "edited", "host's" })
	f.waitFor(annotation(pool, "tenant's"))

	t.Log("a key that the host set first is never written")
	tenant.Edit(t, web, func() { web.Annotations[id] = "tenant's" })
	f.waitFor(f.hasCondition(v1alpha1.ConditionDegraded, v1alpha1.ReasonOverridden, id), annotation(id, "host's"))

	t.Log("a key that the host keeps setting is given up")
	stop := keepChanging(t, host, hostService, func(s *corev1.Service) bool {
		differs := s.Annotations[pool] != "host's"
		s.Annotations[pool] = "host's"
		return differs
	})
	f.waitFor(f.hasCondition(v1alpha1.ConditionDegraded, v1alpha1.ReasonOverridden, id+", "+pool),
		tenant.HasWarning(web, v1alpha1.ReasonOverridden, id+", "+pool))
	stop()
	tenant.Edit(t, web, func() { web.Spec.Ports[0].Port, web.Annotations[pool] = 81, "another" })
	f.waitFor(fieldEquals(host, hostService, func() int32 { return hostService.Spec.Ports[0].Port }, 81), annotation(pool, "host's"))

	tenant.Edit(t, web, func() { web.Annotations = nil })
	f.waitFor(f.hasCondition(v1alpha1.ConditionDegraded, "", ""), annotation(pool, "host's"), annotation(id, "host's"))
}

func TestPatchbayBacksOffFromAWriterInTheTenant(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	db := harness.Service(f.ns, "db")
	host.Add(t, db)
	f.cluster.Spec.FromHost = []v1alpha1.FromHost{{Service: "db", To: f.ns + "/db"}}
	f.start()
	keepChanging(t, tenant, db, func(s *corev1.Service) bool {
		differs := s.Spec.Ports[0].Port != 1
		s.Spec.Ports[0].Port = 1
		return differs
	})
	f.waitFor(f.hasCondition(v1alpha1.ConditionDegraded, v1alpha1.ReasonOverridden, "keeps changing spec.ports"))
}

func TestApplyingAHostServicesOwnOutputChangesNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.start()
	web := f.loadBalancer("web")
	hostService := f.createAndSync(web, "10.9.0.1")
	f.waitFor(statusCopied(web, hostService))
	output := host.Kubectl(t, "", "get", "services", "-n", f.ns, "-o", "yaml")
	harness.ExpectOutput(t, host.Kubectl(t, output.Stdout, "apply", "-f", "-"), 0)
	tenant.Add(t, harness.Slice(web, "b", "10.9.0.2"))
	f.waitFor(host.HasAddresses(f.ns, hostService.Name, "10.9.0.1", "10.9.0.2"))
	tenant.Remove(t, web)
	f.waitFor(host.Lacks(hostService))
}

func TestARefusedFinalizerIsShown(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	allow := host.AddWebhook(t, harness.Webhook{
		Namespace: f.ns, Resources: []string{"virtualclusters"}, Match: harness.ByController, Handle: harness.Deny("no finalizers"),
	})
	f.create()
	f.waitFor(host.HasWarning(f.cluster, v1alpha1.ReasonWriteFailed, "no finalizers"))
	allow()
	f.waitFor(f.hasCondition(v1alpha1.ConditionReady, v1alpha1.ReasonReady, ""))
}

func TestAHostServiceIsNotReplacedForAClassThatAdmissionWouldChange(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.toHost.LoadBalancerClass = manual
	f.start()
	hostService := f.createAndSync(f.loadBalancer("web"), "10.9.0.1")
	uid := hostService.UID
	host.AddWebhook(t, harness.Webhook{Namespace: f.ns, Resources: []string{"services"}, Handle: harness.Mutate(func(s *corev1.Service) {
		s.Spec.LoadBalancerClass = new(manual)
	})})
	f.edit(func(spec *v1alpha1.VirtualClusterSpec) { spec.ToHost.LoadBalancerClass = "example.com/other" })
	f.waitFor(f.hasCondition(v1alpha1.ConditionDegraded, v1alpha1.ReasonOverridden, "loadBalancerClass"))
	harness.Must(t, fieldEquals(host, hostService, func() string { return string(hostService.UID) }, string(uid))())
}

func TestATakeoverOutlastsARestoreInBothDirections(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	host.Add(t, harness.Service(f.ns, "db"))
	f.cluster.Spec.FromHost = []v1alpha1.FromHost{{Service: "db", To: f.ns + "/copy"}}
	f.start()
	onHost, inTenant := f.createAndSync(f.loadBalancer("web")), harness.Service(f.ns, "copy")
	f.waitFor(tenant.Has(inTenant))
	copies := map[*harness.Cluster]*corev1.Service{host: onHost, tenant: inTenant}
	for c, service := range copies {
		c.TakeOver(t, service)
		c.DropManagedFields(t, service)
	}
	f.remove()
	for c, service := range copies {
		expectToStay(t, c, service)
	}
}

func TestAHostServiceWithItsMarksRemovedOutlastsTheVirtualCluster(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.start()
	onHost := f.createAndSync(f.loadBalancer("web"))
	host.Edit(t, onHost, func() { onHost.Labels, onHost.Annotations = nil, nil })
	f.waitFor(func() error {
		if err := host.Reload(f.cluster); err != nil || f.cluster.Status.ServicesToHost > 0 {
			return errors.Join(err, errors.New("the Service is still counted"))
		}
		return nil
	})
	f.remove()
	expectToStay(t, host, onHost)
}

// expectToStay looks at the owners too, since the garbage collector takes its time.
func expectToStay(t *testing.T, c *harness.Cluster, service *corev1.Service) {
	t.Helper()
	if err := c.Reload(service); err != nil || len(service.OwnerReferences) > 0 {
		t.Errorf("%s has the owners %v: %v", service.Name, service.OwnerReferences, err)
	}
}
