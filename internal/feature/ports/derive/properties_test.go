package derive_test

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/ports/derive"
	"patchbay.dev/patchbay/internal/model"
)

// TestMain fixes the seed. Flags on the command line are parsed later, and win.
func TestMain(m *testing.M) {
	if flag.Set("rapid.seed", "1") != nil {
		os.Exit(2)
	}
	m.Run()
}

// drawPorts generates a valid list of ports. It uses few names and numbers, so that most lists conflict.
func drawPorts(t *rapid.T) string {
	numbers := rapid.SliceOfNDistinct(rapid.StringMatching(`[1-6](/UDP)?`), 1, 3, rapid.ID).Draw(t, "numbers")
	for i, name := range rapid.Permutation(strings.Split("abcdef", "")).Draw(t, "names")[:len(numbers)] {
		numbers[i] = name + "=" + numbers[i]
	}
	return strings.Join(numbers, " ")
}

func drawAttachments(t *rapid.T) []*v1alpha1.PortAttachment {
	var attachments []*v1alpha1.PortAttachment
	for _, age := range rapid.SliceOfNDistinct(rapid.IntRange(0, 3), 0, 4, rapid.ID).Draw(t, "ages") {
		a := attachment(age, drawPorts(t))
		a.CreationTimestamp = metav1.Unix(int64(age/3), 0) // Most tie.
		if rapid.IntRange(0, 7).Draw(t, "deleted") == 7 {
			a.DeletionTimestamp = &a.CreationTimestamp
		}
		attachments = append(attachments, a)
	}
	return attachments
}

func TestAnyHistoryLeavesTheOwnersPortsAlone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		service := newService(drawPorts(t))
		own := slices.Clone(service.Spec.Ports)
		for range 4 {
			attachments, before := drawAttachments(t), service.DeepCopy()
			shuffled := rapid.Permutation(attachments).Draw(t, "order")
			diff := cmp.Diff(derive.Ports(service, attachments), derive.Ports(service, shuffled)) +
				cmp.Diff(before, service)
			if diff != "" {
				t.Fatalf("the order of the input matters, or the input was changed:\n%s", diff)
			}
			var result derive.Result
			service, result = reconcileUntilStable(t, service, attachments...)

			rest := slices.Clone(service.Spec.Ports)
			for _, outcome := range result.Outcomes {
				var attached []corev1.ServicePort
				if outcome.Service != nil {
					attached = outcome.Service.Ports
				}
				checkOutcome(t, outcome, attached)
				rest = slices.DeleteFunc(rest, func(p corev1.ServicePort) bool { return slices.Contains(attached, p) })
			}
			if diff := cmp.Diff(own, rest); diff != "" {
				t.Fatalf("apart from what attachments report, the ports are not the owner's:\n%s", diff)
			}

			// Now and then the owner makes an attached port its own.
			i := rapid.IntRange(0, 2*len(service.Spec.Ports)).Draw(t, "taken")
			if i < len(service.Spec.Ports) && !slices.Contains(own, service.Spec.Ports[i]) {
				service = update(service, func(s *corev1.Service) { s.Spec.Ports[i].TargetPort.IntVal = 99 })
				own = slices.DeleteFunc(slices.Clone(service.Spec.Ports), func(p corev1.ServicePort) bool {
					return p != service.Spec.Ports[i] && !slices.Contains(own, p)
				})
			}
		}
		service, _ = reconcileUntilStable(t, service)
		if !slices.Equal(own, service.Spec.Ports) {
			t.Fatalf("with no attachment, the ports are %q, want %q", format(service.Spec.Ports), format(own))
		}
	})
}

// checkOutcome checks that an attachment has exactly the ports that it asks for, or else has a problem.
func checkOutcome(t *rapid.T, outcome derive.Outcome, attached []corev1.ServicePort) {
	var asked []corev1.ServicePort
	for _, p := range outcome.Attachment.Spec.Ports {
		if outcome.Attachment.DeletionTimestamp == nil {
			asked = append(asked, corev1.ServicePort{Name: p.Name, Port: p.Port, Protocol: p.Protocol})
		}
	}
	if met := format(asked) == format(attached); met != (len(outcome.Problems) == 0) {
		t.Fatalf("%s asks for %q and has %q, with the problems %v",
			outcome.Attachment.Name, format(asked), format(attached), outcome.Problems)
	}
	if slices.ContainsFunc(outcome.Problems, func(p model.Problem) bool { return !p.Stalled }) {
		t.Fatalf("%s waits for ever: %v", outcome.Attachment.Name, outcome.Problems)
	}
}
