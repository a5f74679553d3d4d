package inspect

import (
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	ports "patchbay.dev/patchbay/internal/feature/ports/derive"
	"patchbay.dev/patchbay/internal/model"
)

func (s *Snapshot) attachmentStatus(attachment *v1alpha1.PortAttachment) AttachmentStatus {
	steps, attached := s.attachmentSteps(attachment)
	return AttachmentStatus{Subject{attachment.Namespace, attachment.Name, summary(steps)}, attachment.Spec.ServiceName, attached}
}

// attachmentSteps also returns the ports that are on the Service.
func (s *Snapshot) attachmentSteps(attachment *v1alpha1.PortAttachment) (steps []Step, attached []string) {
	t, own := s.trail(), client.ObjectKeyFromObject(attachment)
	service := find(s.services, client.ObjectKey{Namespace: own.Namespace, Name: attachment.Spec.ServiceName})
	rivals := model.Filter(s.attachments, func(other *v1alpha1.PortAttachment) bool {
		return other.Namespace == own.Namespace && other.Spec.ServiceName == attachment.Spec.ServiceName
	})
	outcome := model.Filter(ports.Ports(service, rivals).Outcomes, func(o ports.Outcome) bool { return o.Attachment.Name == own.Name })[0]
	edit, link := s.kubectl("edit", "portattachment", own), LinkService
	if service != nil {
		t.add(LinkService, OK("%s", describeService(service)))
		link = LinkPorts
	}
	for _, problem := range outcome.Problems {
		fix := edit
		if problem.Reason == v1alpha1.ReasonUnnamedPort {
			fix = s.kubectl("edit", "service", client.ObjectKeyFromObject(service))
		}
		t.add(link, failure(problem, fix))
	}
	attached = []string{}
	if outcome.Service != nil {
		attached = describePorts(outcome.Service.Ports)
		t.add(LinkPorts, OK("attached: %s", strings.Join(attached, ", ")))
	}
	// A refused node port, or an owner that strips ports, shows only in what the controller reports.
	if len(outcome.Problems) == 0 {
		verdict := s.reported(attachment.Generation, attachment.Status.Conditions, edit)
		if verdict.Health == HealthOK && len(attached) < len(attachment.Spec.Ports) {
			verdict = s.pending("%d of %s are on the Service", len(attached), Count(len(attachment.Spec.Ports), "port"))
		}
		t.add(LinkStatus, verdict)
	}
	return t.steps, attached
}

func (s *Snapshot) explainAttachments(key client.ObjectKey) []Path {
	var paths []Path
	for _, attachment := range s.attachments {
		if attachment.Namespace == key.Namespace && (attachment.Name == key.Name || attachment.Spec.ServiceName == key.Name) {
			steps, _ := s.attachmentSteps(attachment)
			paths = append(paths, Path{FeatureAttachment, "PortAttachment " + key.Namespace + "/" + attachment.Name, append(s.vitals().steps, steps...)})
		}
	}
	return paths
}
