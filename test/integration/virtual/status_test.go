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
	return metav1.Condition{
		Type: kind, Status: metav1.ConditionTrue, Reason: "Because", LastTransitionTime: metav1.NewTime(time.Unix(1e9, 0)),
	}
}

func fullStatus() corev1.ServiceStatus {
	return corev1.ServiceStatus{
		LoadBalancer: corev1.LoadBalancerStatus{Ingress: []corev1.LoadBalancerIngress{
			{IP: "192.0.2.1", IPMode: new(corev1.LoadBalancerIPModeProxy), Ports: []corev1.PortStatus{
				{Port: 80, Protocol: corev1.ProtocolTCP, Error: new("Busy")},
			}},
			{Hostname: "lb.example.com"},
		}},
		Conditions: []metav1.Condition{condition("example.com/Provisioned")},
	}
}

func TestStatusIsCopiedRepairedAndCleared(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.toHost.LoadBalancerClass = manual
	f.start()
	web := f.loadBalancer("web")
	hostService := f.createAndSync(web)
	provision := func() {
		t.Helper()
		f.waitFor(host.Has(hostService))
		host.EditStatus(t, hostService, func() { hostService.Status = fullStatus() })
		f.waitFor(hasStatus(web, fullStatus()))
	}
	provision()

	tenant.EditStatus(t, web, func() {
		web.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: "192.0.2.99"}}
		web.Status.Conditions[0].Reason = "Forged"
	})
	f.waitFor(hasStatus(web, fullStatus()))

	host.EditStatus(t, hostService, func() { hostService.Status = corev1.ServiceStatus{} })
	f.waitFor(hasStatus(web, corev1.ServiceStatus{}))

	provision()
	tenant.Edit(t, web, func() { web.Labels = nil })
	f.waitFor(host.Lacks(hostService), hasStatus(web, corev1.ServiceStatus{}))

	tenant.Edit(t, web, func() { web.Labels = map[string]string{"test": f.ns} })
	provision()
	own := condition("tenant.example/Own")
	tenant.EditStatus(t, web, func() { web.Status.Conditions = append(web.Status.Conditions, own) })
	f.remove()
	harness.Must(t, host.Lacks(hostService)())
	harness.Must(t, hasStatus(web, corev1.ServiceStatus{Conditions: []metav1.Condition{own}})())
}

func TestOnlyALoadBalancerGetsStatus(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.toHost.Types, f.toHost.LoadBalancerClass = allTypes, manual
	f.start()
	web := f.loadBalancer("web")
	hostService := f.createAndSync(web)
	host.EditStatus(t, hostService, func() { hostService.Status = fullStatus() })
	f.waitFor(hasStatus(web, fullStatus()))

	tenant.Edit(t, web, func() { web.Spec.Type = corev1.ServiceTypeNodePort })
	hostType := func() corev1.ServiceType { return hostService.Spec.Type }
	f.waitFor(fieldEquals(host, hostService, hostType, corev1.ServiceTypeNodePort), hasStatus(web, corev1.ServiceStatus{}))
	harness.Must(t, equal("the host's conditions", len(hostService.Status.Conditions), 1))
	env.Consistently(t, quietPeriod, hasStatus(web, corev1.ServiceStatus{}))
}

func TestAnotherLoadBalancersStatusIsLeftAlone(t *testing.T) {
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

func TestARecreatedServiceDoesNotInheritTheAddress(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	proxy := f.useProxy()
	f.start()
	web := f.loadBalancer("web")
	hostService := f.createAndSync(web)
	f.waitFor(statusCopied(web, hostService))
	old := hostService.Status.LoadBalancer.Ingress[0].IP
	// A cloud's finalizer keeps the old host Service, and its address, for a while.
	host.Edit(t, hostService, func() { hostService.Finalizers = []string{"example.com/cleanup"} })

	proxy.Refuse(t)
	f.waitFor(f.hasCondition(v1alpha1.ConditionReady, v1alpha1.ReasonUnreachable, ""))
	tenant.Remove(t, web)
	web = f.loadBalancer("web")
	tenant.Add(t, web)
	created := web.ResourceVersion
	proxy.Heal(t)

	f.waitFor(fieldEquals(host, hostService, func() bool { return hostService.DeletionTimestamp != nil }, true),
		f.hasCondition(v1alpha1.ConditionReady, v1alpha1.ReasonReady, ""))
	harness.Must(t, fieldEquals(tenant, web, func() string { return web.ResourceVersion }, created)())
	host.Edit(t, hostService, func() { hostService.Finalizers = nil })
	f.waitFor(statusCopied(web, hostService))
	if web.Status.LoadBalancer.Ingress[0].IP == old {
		t.Errorf("the new Service has the old one's address, %s", old)
	}
}
