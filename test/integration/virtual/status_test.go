package virtual_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/test/harness"
)

func condition(kind string) metav1.Condition {
	return metav1.Condition{Type: kind, Status: metav1.ConditionTrue, Reason: "Because", LastTransitionTime: metav1.NewTime(time.Unix(1e9, 0))}
}

func fullStatus() corev1.ServiceStatus {
	return corev1.ServiceStatus{
		LoadBalancer: corev1.LoadBalancerStatus{Ingress: []corev1.LoadBalancerIngress{
			{IP: "192.0.2.1", IPMode: new(corev1.LoadBalancerIPModeProxy), Ports: []corev1.PortStatus{{Port: 80, Protocol: corev1.ProtocolTCP, Error: new("Busy")}}},
			{Hostname: "lb.example.com"},
		}},
		Conditions: []metav1.Condition{condition("example.com/Provisioned")},
	}
}

func TestStatusGoesBackAndIsRepairedAndCleared(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.toHost.LoadBalancerClass = manual
	f.start()
	web := f.loadBalancer("web")
	twin := f.serve(web)
	provision := func() {
		t.Helper()
		f.await(host.Has(twin))
		host.EditStatus(t, twin, func() { twin.Status = fullStatus() })
		f.await(hasStatus(web, fullStatus()))
	}
	provision()

	tenant.EditStatus(t, web, func() {
		web.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: "192.0.2.99"}}
		web.Status.Conditions[0].Reason = "Forged"
	})
	f.await(hasStatus(web, fullStatus()))

	host.EditStatus(t, twin, func() { twin.Status = corev1.ServiceStatus{} })
	f.await(hasStatus(web, corev1.ServiceStatus{}))

	provision()
	tenant.Edit(t, web, func() { web.Labels = nil })
	f.await(host.Lacks(twin), hasStatus(web, corev1.ServiceStatus{}))

	tenant.Edit(t, web, func() { web.Labels = map[string]string{"test": f.ns} })
	provision()
	own := condition("tenant.example/Own")
	tenant.EditStatus(t, web, func() { web.Status.Conditions = append(web.Status.Conditions, own) })
	f.remove()
	harness.Must(t, host.Lacks(twin)())
	harness.Must(t, hasStatus(web, corev1.ServiceStatus{Conditions: []metav1.Condition{own}})())
}

func TestOnlyALoadBalancerGetsStatus(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.toHost.Types, f.toHost.LoadBalancerClass = allTypes, manual
	f.start()
	web := f.loadBalancer("web")
	twin := f.serve(web)
	host.EditStatus(t, twin, func() { twin.Status = fullStatus() })
	f.await(hasStatus(web, fullStatus()))

	tenant.Edit(t, web, func() { web.Spec.Type = corev1.ServiceTypeNodePort })
	f.await(is(host, twin, func() corev1.ServiceType { return twin.Spec.Type }, corev1.ServiceTypeNodePort), hasStatus(web, corev1.ServiceStatus{}))
	harness.Must(t, same("the host's conditions", len(twin.Status.Conditions), 1))
	env.Consistently(t, quiet, hasStatus(web, corev1.ServiceStatus{}))
}

func TestAnotherLoadBalancersStatusStays(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	theirs := f.loadBalancer("theirs")
	theirs.Labels = nil
	tenant.Add(t, theirs)
	tenant.EditStatus(t, theirs, func() { theirs.Status = fullStatus() })
	f.start()
	f.remove()
	harness.Must(t, hasStatus(theirs, fullStatus())())
}

func TestASuccessorDoesNotInheritTheAddress(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	proxy := f.throughProxy()
	f.start()
	web := f.loadBalancer("web")
	twin := f.serve(web)
	f.await(mirrors(web, twin))
	old := twin.Status.LoadBalancer.Ingress[0].IP
	// A cloud's finalizer keeps the old host Service, and its address, for a while.
	host.Edit(t, twin, func() { twin.Finalizers = []string{"example.com/cleanup"} })

	proxy.Refuse(t)
	f.await(f.condition(v1alpha1.ConditionReady, v1alpha1.ReasonUnreachable, ""))
	tenant.Remove(t, web)
	web = f.loadBalancer("web")
	tenant.Add(t, web)
	created := web.ResourceVersion
	proxy.Heal(t)

	f.await(is(host, twin, func() bool { return twin.DeletionTimestamp != nil }, true), f.condition(v1alpha1.ConditionReady, v1alpha1.ReasonReady, ""))
	harness.Must(t, is(tenant, web, func() string { return web.ResourceVersion }, created)())
	host.Edit(t, twin, func() { twin.Finalizers = nil })
	f.await(mirrors(web, twin))
	if web.Status.LoadBalancer.Ingress[0].IP == old {
		t.Errorf("the new Service has the old one's address, %s", old)
	}
}
