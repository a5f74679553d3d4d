// Package ports_test runs PortAttachments against a real API server, kubectl and Helm.
package ports_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/test/harness"
)

var (
	env        *harness.Env
	host       *harness.Cluster
	controller *harness.Controller
)

func TestMain(m *testing.M) {
	harness.Main(m, func(t harness.T) {
		env = harness.Start(t, "host")
		host = env.Cluster("host")
		host.Install(t)
		controller = host.StartController(t)
	})
}

// tenantService builds a Service with one port, api: 6443.
func tenantService(namespace string, serviceType corev1.ServiceType) *corev1.Service {
	return &corev1.Service{
		ObjectMeta: harness.Meta(namespace, "tenant"),
		Spec:       corev1.ServiceSpec{Type: serviceType, Ports: []corev1.ServicePort{{Name: "api", Port: 6443}}},
	}
}

func port(name string, number int32) v1alpha1.AttachedPort {
	return v1alpha1.AttachedPort{Name: name, Port: number}
}

func newAttachment(service *corev1.Service, name string, ports ...v1alpha1.AttachedPort) *v1alpha1.PortAttachment {
	return &v1alpha1.PortAttachment{
		ObjectMeta: harness.Meta(service.Namespace, name),
		Spec:       v1alpha1.PortAttachmentSpec{ServiceName: service.Name, Ports: ports},
	}
}

// waitForPorts waits until a Service has exactly these ports, each NAME:NUMBER, in any order.
func waitForPorts(t *testing.T, service *corev1.Service, want ...string) {
	t.Helper()
	slices.Sort(want)
	harness.Eventually(t, func() error {
		if err := host.Reload(service); err != nil {
			return err
		}
		var got []string
		for _, p := range service.Spec.Ports {
			got = append(got, fmt.Sprintf("%s:%d", p.Name, p.Port))
		}
		slices.Sort(got)
		if !slices.Equal(got, want) {
			return fmt.Errorf("%s has the ports %v, want %v", service.Name, got, want)
		}
		return nil
	})
}

// waitForReason waits for an up-to-date Ready condition with this reason, whose message contains each phrase.
func waitForReason(t *testing.T, attachment *v1alpha1.PortAttachment, reason string, phrases ...string) {
	t.Helper()
	harness.Eventually(t, func() error {
		if err := host.Reload(attachment); err != nil {
			return err
		}
		ready := meta.FindStatusCondition(attachment.Status.Conditions, v1alpha1.ConditionReady)
		if ready == nil || ready.Reason != reason || attachment.Status.ObservedGeneration != attachment.Generation ||
			slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(ready.Message, phrase) }) {
			return fmt.Errorf("%s at generation %d has %+v, want %s with %q",
				attachment.Name, attachment.Generation, ready, reason, phrases)
		}
		return nil
	})
}

func waitForReady(t *testing.T, attachments ...*v1alpha1.PortAttachment) {
	t.Helper()
	for _, attachment := range attachments {
		waitForReason(t, attachment, v1alpha1.ReasonReady)
	}
}

// deleteAndWait deletes an attachment, and waits until it is gone.
func deleteAndWait(t *testing.T, attachment *v1alpha1.PortAttachment) {
	t.Helper()
	host.Remove(t, attachment)
	harness.Eventually(t, host.Lacks(attachment))
}

func portNamed(t *testing.T, service *corev1.Service, name string) *corev1.ServicePort {
	t.Helper()
	i := slices.IndexFunc(service.Spec.Ports, func(p corev1.ServicePort) bool { return p.Name == name })
	if i < 0 {
		t.Fatalf("%s has no port %s among %+v", service.Name, name, service.Spec.Ports)
	}
	return &service.Spec.Ports[i]
}

func mustSucceed(t *testing.T, result harness.Result) {
	t.Helper()
	if result.Code != 0 {
		t.Fatal(result)
	}
}
