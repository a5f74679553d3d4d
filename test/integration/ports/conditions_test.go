package ports_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/intstr"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model/owned"
	"patchbay.dev/patchbay/test/harness"
)

func TestEachConditionResolvesOnceMended(t *testing.T) {
	t.Parallel()
	service := tenant(env.Namespace(t), "")
	attachment := attach(service, "addon", port("agent", 8132))
	host.Add(t, attachment)
	awaitReason(t, attachment, v1alpha1.ReasonServiceMissing, "create it")
	harness.Must(t, host.Lacks(service)())

	service.Spec.Ports[0].Name = ""
	host.Add(t, service)
	awaitReason(t, attachment, v1alpha1.ReasonUnnamedPort, "name it")
	if !meta.IsStatusConditionTrue(attachment.Status.Conditions, v1alpha1.ConditionStalled) {
		t.Errorf("not stalled: %+v", attachment.Status.Conditions)
	}

	host.Edit(t, service, func() { service.Spec.Ports[0].Name = "agent" })
	awaitReason(t, attachment, v1alpha1.ReasonPortNameClash, "rename")

	host.Edit(t, service, func() {
		service.Spec.Ports[0] = corev1.ServicePort{Name: "api", Port: 8132, Protocol: corev1.ProtocolUDP}
	})
	awaitReason(t, attachment, v1alpha1.ReasonPortNumberClash, "8132/UDP", "another number")
	awaitPorts(t, service, "api:8132")

	host.Edit(t, service, func() { service.Spec.Ports[0].Port = 6443 })
	awaitReady(t, attachment)
	awaitPorts(t, service, "api:6443", "agent:8132")
	if len(attachment.Status.Conditions) != 1 {
		t.Errorf("want only Ready: %+v", attachment.Status.Conditions)
	}

	// A change that cannot be made leaves the port serving.
	host.Edit(t, attachment, func() { attachment.Spec.Ports[0].Port = 6443 })
	awaitReason(t, attachment, v1alpha1.ReasonPortNumberClash)
	awaitPorts(t, service, "api:6443", "agent:8132")
}

func TestOldestAttachmentWins(t *testing.T) {
	t.Parallel()
	service := tenant(env.Namespace(t), "")
	older, younger := attach(service, "a-older", port("a", 8001)), attach(service, "b-younger", port("b", 8002), port("c", 8003))
	host.Add(t, service, older, younger)
	awaitReady(t, older, younger)

	host.Edit(t, older, func() { older.Spec.Ports = append(older.Spec.Ports, port("d", 8002)) })
	awaitReason(t, younger, v1alpha1.ReasonPortNumberClash, "a-older")
	awaitPorts(t, service, "api:6443", "a:8001", "d:8002", "c:8003")

	detach(t, older)
	awaitReady(t, younger)
	awaitPorts(t, service, "api:6443", "b:8002", "c:8003")
}

func TestRefusedPortDoesNotHoldUpOthers(t *testing.T) {
	t.Parallel()
	service := tenant(env.Namespace(t), "")
	bad, good := attach(service, "a-bad", port("a", 8001)), attach(service, "b-good", port("b", 8002))
	bad.Spec.Ports[0].TargetPort = intstr.FromString("8001")
	host.Add(t, service, bad, good)
	awaitReason(t, bad, v1alpha1.ReasonWriteFailed, "targetPort")
	awaitReady(t, good)
	detach(t, bad)
}

func TestGeneratedServiceTakesNoAttachment(t *testing.T) {
	t.Parallel()
	service := tenant(env.Namespace(t), "")
	// No controller looks after this role's Services, so none sweeps this one.
	owned.Owner{Role: owned.Outbox, Name: "tenant"}.Mark(service)
	attachment := attach(service, "addon", port("agent", 8132))
	host.Add(t, service, attachment)
	awaitReason(t, attachment, v1alpha1.ReasonGeneratedService)
	awaitPorts(t, service, "api:6443")
}

func TestLastPortWaitsForAnother(t *testing.T) {
	t.Parallel()
	service := tenant(env.Namespace(t), "")
	attachment := attach(service, "addon", port("agent", 8132))
	host.Add(t, service, attachment)
	awaitReady(t, attachment)
	host.Edit(t, service, func() { service.Spec.Ports = service.Spec.Ports[1:] })

	host.Remove(t, attachment)
	awaitReason(t, attachment, v1alpha1.ReasonLastPort)
	host.Edit(t, service, func() { service.Spec.Ports = append(service.Spec.Ports, corev1.ServicePort{Name: "api", Port: 443}) })
	harness.Eventually(t, host.Lacks(attachment))
	awaitPorts(t, service, "api:443")
}
