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

// tenant builds a Service with the one port api, 6443.
func tenant(namespace string, serviceType corev1.ServiceType) *corev1.Service {
	return &corev1.Service{
		ObjectMeta: harness.Meta(namespace, "tenant"),
		Spec:       corev1.ServiceSpec{Type: serviceType, Ports: []corev1.ServicePort{{Name: "api", Port: 6443}}},
	}
}

func port(name string, number int32) v1alpha1.AttachedPort {
	return v1alpha1.AttachedPort{Name: name, Port: number}
}

func attach(service *corev1.Service, name string, ports ...v1alpha1.AttachedPort) *v1alpha1.PortAttachment {
	return &v1alpha1.PortAttachment{
		ObjectMeta: harness.Meta(service.Namespace, name),
		Spec:       v1alpha1.PortAttachmentSpec{ServiceName: service.Name, Ports: ports},
	}
}

// awaitPorts waits for a Service to have just these ports, each NAME:NUMBER, in any order.
func awaitPorts(t *testing.T, service *corev1.Service, want ...string) {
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
		if slices.Sort(got); !slices.Equal(got, want) {
			return fmt.Errorf("%s has the ports %v, want %v", service.Name, got, want)
		}
		return nil
	})
}

// awaitReason waits for an up-to-date Ready condition with a reason, and with some words in its message.
func awaitReason(t *testing.T, attachment *v1alpha1.PortAttachment, reason string, words ...string) {
	t.Helper()
	harness.Eventually(t, func() error {
		if err := host.Reload(attachment); err != nil {
			return err
		}
		ready := meta.FindStatusCondition(attachment.Status.Conditions, v1alpha1.ConditionReady)
		if ready == nil || ready.Reason != reason || attachment.Status.ObservedGeneration != attachment.Generation ||
			slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(ready.Message, word) }) {
			return fmt.Errorf("%s at generation %d has %+v, want %s with %q", attachment.Name, attachment.Generation, ready, reason, words)
		}
		return nil
	})
}

func awaitReady(t *testing.T, attachments ...*v1alpha1.PortAttachment) {
	t.Helper()
	for _, attachment := range attachments {
		awaitReason(t, attachment, v1alpha1.ReasonReady)
	}
}

// detach deletes an attachment, and waits for it to go.
func detach(t *testing.T, attachment *v1alpha1.PortAttachment) {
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

func succeed(t *testing.T, result harness.Result) {
	t.Helper()
	if result.Code != 0 {
		t.Fatal(result)
	}
}
