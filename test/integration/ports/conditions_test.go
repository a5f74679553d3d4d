package ports_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model/owned"
	"patchbay.dev/patchbay/test/harness"
)

func TestEachConditionClearsOnceFixed(t *testing.T) {
	t.Parallel()
	service := tenantService(env.Namespace(t), "")
	attachment := newAttachment(service, "addon", port("agent", 8132))
	host.Add(t, attachment)
	waitForReason(t, attachment, v1alpha1.ReasonServiceMissing, "create it")
	harness.Must(t, host.Lacks(service)())

	service.Spec.Ports[0].Name = ""
	host.Add(t, service)
	waitForReason(t, attachment, v1alpha1.ReasonUnnamedPort, "name it")
	if !meta.IsStatusConditionTrue(attachment.Status.Conditions, v1alpha1.ConditionStalled) {
		t.Errorf("want Stalled=True, got %+v", attachment.Status.Conditions)
	}

	host.Edit(t, service, func() { service.Spec.Ports[0].Name = "agent" })
	waitForReason(t, attachment, v1alpha1.ReasonPortNameClash, "rename")

	host.Edit(t, service, func() {
		service.Spec.Ports[0] = corev1.ServicePort{Name: "api", Port: 8132, Protocol: corev1.ProtocolUDP}
	})
	waitForReason(t, attachment, v1alpha1.ReasonPortNumberClash, "8132/UDP", "another number")
	waitForPorts(t, service, "api:8132")

	host.Edit(t, service, func() { service.Spec.Ports[0].Port = 6443 })
	waitForReady(t, attachment)
	waitForPorts(t, service, "api:6443", "agent:8132")
	if len(attachment.Status.Conditions) != 1 {
		t.Errorf("want only Ready: %+v", attachment.Status.Conditions)
	}

	// If a change cannot be applied, the old port stays.
	host.Edit(t, attachment, func() { attachment.Spec.Ports[0].Port = 6443 })
	waitForReason(t, attachment, v1alpha1.ReasonPortNumberClash)
	waitForPorts(t, service, "api:6443", "agent:8132")
}

func TestOldestAttachmentWins(t *testing.T) {
	t.Parallel()
	service := tenantService(env.Namespace(t), "")
	older := newAttachment(service, "a-older", port("a", 8001))
	newer := newAttachment(service, "b-younger", port("b", 8002), port("c", 8003))
	host.Add(t, service, older, newer)
	waitForReady(t, older, newer)

	host.Edit(t, older, func() { older.Spec.Ports = append(older.Spec.Ports, port("d", 8002)) })
	waitForReason(t, newer, v1alpha1.ReasonPortNumberClash, "a-older")
	waitForPorts(t, service, "api:6443", "a:8001", "d:8002", "c:8003")

	deleteAndWait(t, older)
	waitForReady(t, newer)
	waitForPorts(t, service, "api:6443", "b:8002", "c:8003")
}

func TestARejectedPortDoesNotBlockOthers(t *testing.T) {
	t.Parallel()
	service := tenantService(env.Namespace(t), "")
	bad, good := newAttachment(service, "a-bad", port("a", 8001)), newAttachment(service, "b-good", port("b", 8002))
	bad.Spec.Ports[0].TargetPort = intstr.FromString("8001")
	host.Add(t, service, bad, good)
	waitForReason(t, bad, v1alpha1.ReasonWriteFailed, "targetPort")
	waitForReady(t, good)
	deleteAndWait(t, bad)
}

func TestGeneratedServiceTakesNoAttachment(t *testing.T) {
	t.Parallel()
	service := tenantService(env.Namespace(t), "")
	// No controller manages Services with this owner role, so none deletes this one as an orphan.
	owned.Owner{Role: owned.Outbox, Name: "tenant"}.Mark(service)
	attachment := newAttachment(service, "addon", port("agent", 8132))
	host.Add(t, service, attachment)
	waitForReason(t, attachment, v1alpha1.ReasonGeneratedService)
	waitForPorts(t, service, "api:6443")
}

func TestTheLastPortIsKeptUntilThereIsAnother(t *testing.T) {
	t.Parallel()
	service := tenantService(env.Namespace(t), "")
	attachment := newAttachment(service, "addon", port("agent", 8132))
	host.Add(t, service, attachment)
	waitForReady(t, attachment)
	host.Edit(t, service, func() { service.Spec.Ports = service.Spec.Ports[1:] })

	host.Remove(t, attachment)
	waitForReason(t, attachment, v1alpha1.ReasonLastPort)
	host.Edit(t, service, func() {
		service.Spec.Ports = append(service.Spec.Ports, corev1.ServicePort{Name: "api", Port: 443})
	})
	harness.Eventually(t, host.Lacks(attachment))
	waitForPorts(t, service, "api:443")
}

func TestWhatAdmissionDoesIsShownOrAccepted(t *testing.T) {
	t.Parallel()
	service := tenantService(env.Namespace(t), "")
	host.Add(t, service)
	onWrites := func(resource string, handle admission.HandlerFunc) (remove func()) {
		return host.AddWebhook(t, harness.Webhook{
			Namespace: service.Namespace, Resources: []string{resource}, Match: harness.ByController, Handle: handle,
		})
	}
	allowFinalizer, allowPorts := onWrites("portattachments", harness.Deny("no finalizers")), onWrites("services", harness.Deny("no ports"))
	onWrites("services", harness.Mutate(func(s *corev1.Service) {
		for i := range s.Spec.Ports {
			s.Spec.Ports[i].AppProtocol = new("tcp")
		}
	}))
	attachment := newAttachment(service, "addon", port("agent", 8132))
	host.Add(t, attachment)
	harness.Eventually(t, host.HasWarning(attachment, v1alpha1.ReasonWriteFailed, "no finalizers"))
	allowFinalizer()
	waitForReason(t, attachment, v1alpha1.ReasonWriteFailed, "no ports")
	allowPorts()
	waitForReady(t, attachment)
	since := time.Now()
	env.Consistently(t, 2*time.Second, host.NoWrites(t, since, service.Namespace))
}
