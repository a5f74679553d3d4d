package ports_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/test/harness"
)

func TestExample(t *testing.T) {
	t.Parallel()
	ns := env.Namespace(t)
	mustSucceed(t, host.Kubectl(t, "", "apply", "-n", ns, "-f", "../../../examples/port-attachments"))
	mustSucceed(t, host.Kubectl(t, "", "wait", "-n", ns, "--for=condition=Ready", "--timeout=2m",
		"portattachment/konnectivity"))
	waitForPorts(t, tenantService(ns, ""), "kube-apiserver:6443", "konnectivity-server:8132")
}

func TestAttachedPortsChangeByNameAndOwnerPortsAreKept(t *testing.T) {
	t.Parallel()
	service := tenantService(env.Namespace(t), corev1.ServiceTypeNodePort)
	service.Spec.Ports = append(service.Spec.Ports, corev1.ServicePort{Name: "dns", Port: 53, Protocol: corev1.ProtocolUDP})
	attachment := newAttachment(service, "addon", port("a", 8001), port("b", 8002), port("c", 8003))
	host.Add(t, service, attachment)
	waitForPorts(t, service, "api:6443", "dns:53", "a:8001", "b:8002", "c:8003")
	if got := portNamed(t, service, "a").TargetPort; got != intstr.FromInt32(8001) {
		t.Errorf("targetPort is %v, want the port's number", got)
	}

	host.Edit(t, service, func() {
		p := service.Spec.Ports
		service.Spec.Ports = []corev1.ServicePort{p[4], p[1], p[3], p[0], p[2]}
	})
	before := service.DeepCopy()
	ownerPorts := []corev1.ServicePort{*portNamed(t, before, "dns"), *portNamed(t, before, "api")}
	host.Edit(t, attachment, func() {
		attachment.Spec.Ports = []v1alpha1.AttachedPort{
			port("d", 8004), port("a", 9001),
			{Name: "c", Port: 8003, TargetPort: intstr.FromString("side"), AppProtocol: new("grpc")},
		}
	})
	waitForPorts(t, service, "api:6443", "dns:53", "a:9001", "c:8003", "d:8004")
	for _, name := range []string{"a", "c"} {
		if got, want := portNamed(t, service, name).NodePort, portNamed(t, before, name).NodePort; got != want {
			t.Errorf("the node port of %s moved from %d to %d", name, want, got)
		}
	}
	if c := portNamed(t, service, "c"); c.TargetPort.StrVal != "side" || c.AppProtocol == nil {
		t.Errorf("port c is %+v, want its new target and application protocol", c)
	}
	isAttached := func(p corev1.ServicePort) bool { return len(p.Name) == 1 }
	if diff := cmp.Diff(ownerPorts, slices.DeleteFunc(service.Spec.Ports, isAttached)); diff != "" {
		t.Errorf("the owner's ports changed:\n%s", diff)
	}

	deleteAndWait(t, attachment)
	harness.Must(t, host.Reload(service))
	before.Spec.Ports = ownerPorts
	if diff := cmp.Diff(before.Spec, service.Spec); diff != "" {
		t.Errorf("once the attachment is gone, the Service differs:\n%s", diff)
	}
	if len(service.Labels)+len(service.Annotations)+len(service.Finalizers)+len(service.OwnerReferences) > 0 ||
		len(service.ManagedFields) != 1 {
		t.Errorf("Patchbay left metadata on the Service: %+v", service.ObjectMeta)
	}
}

func TestStatusMirrorsTheService(t *testing.T) {
	t.Parallel()
	service := tenantService(env.Namespace(t), corev1.ServiceTypeLoadBalancer)
	attachment := newAttachment(service, "addon", port("agent", 8132))
	host.Add(t, service, attachment)
	waitForReady(t, attachment)

	host.EditStatus(t, service, func() {
		service.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{
			{IP: "192.0.2.1", Ports: []corev1.PortStatus{{Port: 8132, Protocol: corev1.ProtocolTCP}}},
			{Hostname: "lb.example.com", Ports: []corev1.PortStatus{
				{Port: 6443, Protocol: corev1.ProtocolTCP, Error: new("Pending")},
			}},
		}
		// A Service's condition may lack a reason and a time, which the usual condition schema would reject.
		service.Status.Conditions = []metav1.Condition{{Type: "example.com/Provisioned", Status: metav1.ConditionTrue}}
	})
	want := &v1alpha1.AttachedService{
		Name: "tenant", Type: corev1.ServiceTypeLoadBalancer, Ports: []corev1.ServicePort{*portNamed(t, service, "agent")},
		LoadBalancer: service.Status.LoadBalancer,
		Conditions:   []v1alpha1.ServiceCondition{{Type: "example.com/Provisioned", Status: metav1.ConditionTrue}},
	}
	mirrored := func() error {
		harness.Must(t, host.Reload(attachment))
		if diff := cmp.Diff(want, attachment.Status.Service); diff != "" {
			return fmt.Errorf("status.service:\n%s", diff)
		}
		return nil
	}
	harness.Eventually(t, mirrored)

	host.EditStatus(t, service, func() { service.Status = corev1.ServiceStatus{} })
	want.LoadBalancer, want.Conditions = corev1.LoadBalancerStatus{}, nil
	harness.Eventually(t, mirrored)

	host.Remove(t, service)
	want = nil
	harness.Eventually(t, mirrored)
	waitForReason(t, attachment, v1alpha1.ReasonServiceMissing)
	deleteAndWait(t, attachment)
	harness.Must(t, host.Lacks(service)())
}

// Kubernetes allocates node ports from the top of its range, so these tests can safely ask for the lowest.
func TestNodePortFollowsPort(t *testing.T) {
	t.Parallel()
	service := tenantService(env.Namespace(t), corev1.ServiceTypeClusterIP)
	attachment := newAttachment(service, "addon", port("agent", 8132))
	attachment.Spec.NodePortFollowsPort = true
	host.Add(t, service, attachment)
	waitForReady(t, attachment)

	host.Edit(t, service, func() { service.Spec.Type = corev1.ServiceTypeNodePort })
	waitForReason(t, attachment, v1alpha1.ReasonNodePortRefused, "8132", "30000-32767", "nodePortFollowsPort")
	waitForPorts(t, service, "api:6443", "agent:8132")

	portOwner := tenantService(env.Namespace(t), corev1.ServiceTypeNodePort)
	portOwner.Spec.Ports[0].NodePort = 30010
	host.Add(t, portOwner)
	host.Edit(t, attachment, func() { attachment.Spec.Ports[0].Port = 30010 })
	waitForReason(t, attachment, v1alpha1.ReasonNodePortRefused, "already allocated")
	host.Remove(t, portOwner)
	waitForReady(t, attachment)
	if got := attachment.Status.Service.Ports[0].NodePort; got != 30010 {
		t.Errorf("the node port is %d, want 30010", got)
	}

	host.Edit(t, attachment, func() { attachment.Spec.NodePortFollowsPort = false })
	waitForReady(t, attachment)
	if got := attachment.Status.Service.Ports[0].NodePort; got != 30010 {
		t.Errorf("unpinning moved the node port to %d", got)
	}

	host.Edit(t, attachment, func() { attachment.Spec.Ports[0].NodePort = 30011 })
	waitForReady(t, attachment)
	if got := attachment.Status.Service.Ports[0].NodePort; got != 30011 {
		t.Errorf("the node port is %d, want 30011", got)
	}
	host.Edit(t, service, func() { service.Spec.Type = corev1.ServiceTypeClusterIP })
	harness.Eventually(t, func() error {
		harness.Must(t, host.Reload(attachment))
		if got := attachment.Status.Service; got == nil || got.Type != corev1.ServiceTypeClusterIP ||
			got.Ports[0].NodePort != 0 {
			return fmt.Errorf("status.service is %+v, want a ClusterIP Service with no node port", got)
		}
		return nil
	})
	waitForReady(t, attachment)
}

func TestChangingServiceNameMovesThePorts(t *testing.T) {
	t.Parallel()
	ns := env.Namespace(t)
	first, second := tenantService(ns, ""), harness.Service(ns, "second")
	moving := newAttachment(first, strings.Repeat("long.", 50)+"a", port("a", 8001))
	staying := newAttachment(first, "staying", port("b", 8002))
	host.Add(t, first, second, moving, staying)
	waitForPorts(t, first, "api:6443", "a:8001", "b:8002")

	host.Edit(t, moving, func() { moving.Spec.ServiceName = "second" })
	waitForReady(t, moving)
	waitForPorts(t, first, "api:6443", "b:8002")
	waitForPorts(t, second, "http:80", "a:8001")

	host.Edit(t, moving, func() { moving.Spec.ServiceName = "missing" })
	waitForReason(t, moving, v1alpha1.ReasonServiceMissing)
	waitForPorts(t, second, "http:80")
	if moving.Status.Service != nil {
		t.Errorf("status.service is still %+v", moving.Status.Service)
	}
}

func TestTheSchemaRejectsInvalidSpecs(t *testing.T) {
	t.Parallel()
	ns := env.Namespace(t)
	for spec, want := range map[string]string{
		`ports: []`:                                       "at least 1",
		`ports: [{port: 1}]`:                              "name: Required",
		`ports: [{name: A, port: 1}]`:                     "should match",
		`ports: [{name: a, port: 65536}]`:                 "65535",
		`ports: [{name: a, port: 1}, {name: a, port: 2}]`: "Duplicate value",
		`ports: [{name: a, port: 1}, {name: b, port: 1, protocol: TCP}]`:              "same number and protocol",
		`ports: [{name: a, port: 30001, nodePort: 30002}], nodePortFollowsPort: true`: "leave nodePort out",
	} {
		manifest := "apiVersion: patchbay.dev/v1alpha1\nkind: PortAttachment\nmetadata: {name: a}\n" +
			"spec: {serviceName: s, " + spec + "}"
		result := host.Kubectl(t, manifest, "create", "-n", ns, "--dry-run=server", "--validate=false", "-f", "-")
		if !strings.Contains(result.Stderr, want) {
			t.Errorf("%s: want an error with %q, got %s", spec, want, result)
		}
	}
}

func TestARestartWritesNothingAndRemovesOrphanedPorts(t *testing.T) {
	idle, busy := tenantService(env.Namespace(t), corev1.ServiceTypeNodePort), tenantService(env.Namespace(t), "")
	kept, clashing := newAttachment(idle, "kept", port("a", 8001)), newAttachment(idle, "clashing", port("api", 8002))
	deleted, forced := newAttachment(busy, "deleted", port("a", 8001)), newAttachment(busy, "forced", port("b", 8002))
	host.Add(t, idle, busy, kept, clashing, deleted, forced)
	waitForReady(t, kept, deleted, forced)
	waitForReason(t, clashing, v1alpha1.ReasonPortNameClash)
	since := host.Settle(t, time.Second, idle.Namespace)

	controller.Stop(t)
	host.Edit(t, forced, func() { forced.Finalizers = nil })
	host.Remove(t, deleted, forced)
	controller.Start(t)

	waitForPorts(t, busy, "api:6443")
	harness.Eventually(t, host.Lacks(deleted))
	env.Consistently(t, time.Second, host.NoWrites(t, since, idle.Namespace))
}
