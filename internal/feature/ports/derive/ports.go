// Package derive derives what PortAttachments add to one Service, and what they
// report. Each attachment's ports are the fields of a field manager of its own.
package derive

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/intstr"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/internal/model/owned"
)

// Result is what to do to a Service, and how its attachments stand before that.
type Result struct {
	// NeedsRelease is set if the Service needs the result of ReleaseTakenPorts. That comes before any change.
	NeedsRelease bool
	// Changes are each valid for the Service as it stands. After making one, derive again.
	Changes []Change
	// Outcomes has one entry for each attachment, oldest first.
	Outcomes []Outcome
}

// Change is one server-side apply: all the ports that a field manager should have.
type Change struct {
	Manager string
	Ports   []corev1.ServicePort
}

// Outcome is how one attachment stands.
type Outcome struct {
	Attachment *v1alpha1.PortAttachment
	// Service is its status.service: nil while none of its ports is attached.
	Service *v1alpha1.AttachedService
	// Problems say why ports cannot be attached or removed.
	Problems []model.Problem
}

// Ports compares a Service, which is nil if it does not exist, with all the
// attachments that name it. It needs the Apply entries of the managed fields.
func Ports(service *corev1.Service, attachments []*v1alpha1.PortAttachment) Result {
	attachments = slices.SortedFunc(slices.Values(attachments), func(a, b *v1alpha1.PortAttachment) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	if service == nil {
		return withoutService(attachments)
	}
	p := plan{ledger: readLedger(service), service: service, wanted: map[string][]corev1.ServicePort{}, problems: map[string][]model.Problem{}}
	// Creation times have whole seconds. Of two that tie, the one that is attached came first.
	slices.SortStableFunc(attachments, func(a, b *v1alpha1.PortAttachment) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(p.newcomer(a), p.newcomer(b)))
	})
	for _, attachment := range attachments {
		if attachment.DeletionTimestamp == nil {
			p.admit(attachment)
		}
	}
	result := Result{NeedsRelease: len(p.ceded) > 0, Changes: p.changes()}
	for _, attachment := range attachments {
		manager := Manager(attachment.Name)
		result.Outcomes = append(result.Outcomes, Outcome{attachment, mirror(service, p.held[manager]), p.problems[manager]})
	}
	return result
}

func withoutService(attachments []*v1alpha1.PortAttachment) Result {
	var result Result
	for _, attachment := range attachments {
		result.Outcomes = append(result.Outcomes, Outcome{Attachment: attachment, Problems: []model.Problem{
			model.Waiting(v1alpha1.ReasonServiceMissing, "there is no Service %s in namespace %s; create it, or correct spec.serviceName",
				attachment.Spec.ServiceName, attachment.Namespace),
		}})
	}
	return result
}

// plan shares out a Service's free names and numbers. Its maps are by field manager.
type plan struct {
	ledger
	service  *corev1.Service
	admitted []*v1alpha1.PortAttachment
	wanted   map[string][]corev1.ServicePort
	problems map[string][]model.Problem
}

func (p *plan) newcomer(attachment *v1alpha1.PortAttachment) int {
	if len(p.held[Manager(attachment.Name)]) > 0 {
		return 0
	}
	return 1
}

// admit gives an attachment each of its ports that neither the owner nor an older attachment stands in the way of.
func (p *plan) admit(attachment *v1alpha1.PortAttachment) {
	manager := Manager(attachment.Name)
	if problem := refusal(p.service); problem != nil {
		p.report(manager, *problem)
		return
	}
	var wanted []corev1.ServicePort
	for _, spec := range attachment.Spec.Ports {
		port := servicePort(spec, attachment.Spec.NodePortFollowsPort, p.service.Spec.Type)
		if problem := p.clash(port); problem != nil {
			p.report(manager, *problem)
		} else {
			wanted = append(wanted, port)
		}
	}
	// A port that cannot be changed as asked keeps serving as it is.
	for _, port := range p.held[manager] {
		listed := slices.ContainsFunc(attachment.Spec.Ports, func(spec v1alpha1.AttachedPort) bool { return spec.Name == port.Name })
		replaced := slices.ContainsFunc(wanted, func(w corev1.ServicePort) bool {
			return w.Name == port.Name || w.Port == port.Port && w.Protocol == port.Protocol
		})
		if listed && !replaced && p.clash(port) == nil {
			wanted = append(wanted, port)
		}
	}
	p.wanted[manager], p.admitted = wanted, append(p.admitted, attachment)
}

// refusal says why a Service can take no port at all, if that is so.
func refusal(service *corev1.Service) *model.Problem {
	if owner, ours := owned.Of(service); ours {
		fix := "attach the port to the Service that it is made from"
		if owner.Role == owned.App {
			fix = "declare the port on a container of the app, or in the annotation " + v1alpha1.AnnotationPorts
		}
		return new(model.Stalled(v1alpha1.ReasonGeneratedService, "Patchbay generates Service %s and all its ports; %s", service.Name, fix))
	}
	if ports := service.Spec.Ports; len(ports) == 1 && ports[0].Name == "" {
		return new(model.Stalled(v1alpha1.ReasonUnnamedPort,
			"port %d of Service %s has no name, and a Service with several ports must name them all; name it where the Service is defined", ports[0].Port, service.Name))
	}
	return nil
}

// servicePort is what to apply for a port on a Service of some type.
func servicePort(spec v1alpha1.AttachedPort, follows bool, serviceType corev1.ServiceType) corev1.ServicePort {
	port := corev1.ServicePort{
		Name: spec.Name, Protocol: cmp.Or(spec.Protocol, corev1.ProtocolTCP), AppProtocol: spec.AppProtocol, Port: spec.Port, TargetPort: spec.TargetPort,
	}
	if port.TargetPort.IntVal == 0 && port.TargetPort.StrVal == "" {
		port.TargetPort = intstr.FromInt32(spec.Port)
	}
	switch {
	case serviceType == corev1.ServiceTypeNodePort && follows:
		port.NodePort = spec.Port
	case serviceType == corev1.ServiceTypeNodePort, serviceType == corev1.ServiceTypeLoadBalancer:
		port.NodePort = spec.NodePort
	}
	return port
}

func (p *plan) clash(port corev1.ServicePort) *model.Problem {
	if problem := clashWith(port, p.owners, "Service "+p.service.Name); problem != nil {
		return problem
	}
	for _, older := range p.admitted {
		if problem := clashWith(port, p.wanted[Manager(older.Name)], "the older PortAttachment "+older.Name); problem != nil {
			return problem
		}
	}
	return nil
}

func clashWith(port corev1.ServicePort, others []corev1.ServicePort, whose string) *model.Problem {
	if i := slices.IndexFunc(others, func(other corev1.ServicePort) bool { return other.Name == port.Name }); i >= 0 {
		return new(model.Stalled(v1alpha1.ReasonPortNameClash,
			"%s has a port of its own named %s (%d/%s); rename this one, or remove either", whose, port.Name, others[i].Port, others[i].Protocol))
	}
	if i := slices.IndexFunc(others, func(other corev1.ServicePort) bool { return other.Port == port.Port }); i >= 0 {
		why := ""
		if others[i].Protocol != port.Protocol {
			why = ", and kubectl apply and Helm tell ports apart by number alone"
		}
		return new(model.Stalled(v1alpha1.ReasonPortNumberClash,
			"%s uses %d/%s for its port %s%s; give port %s another number", whose, port.Port, others[i].Protocol, others[i].Name, why, port.Name))
	}
	return nil
}

// changes returns each manager's next step. Ports of a manager that no attachment has any more are removed.
func (p *plan) changes() []Change {
	managers := slices.AppendSeq(slices.Collect(maps.Keys(p.held)), maps.Keys(p.wanted))
	slices.Sort(managers)
	var changes []Change
	for _, manager := range slices.Compact(managers) {
		held, next := p.held[manager], p.wanted[manager]
		if slices.ContainsFunc(next, inTheWayOf(p.held, manager)) {
			// Another must let go first. Letting go here too ends a wait for each other.
			next = slices.DeleteFunc(slices.Clone(held), inTheWayOf(p.wanted, manager))
			p.report(manager, model.Waiting(v1alpha1.ReasonDetaching, "another attachment's port is still to be removed from Service %s", p.service.Name))
		}
		switch {
		case samePorts(held, next):
		case len(next) == 0 && len(held) == len(p.service.Spec.Ports) && needsPort(p.service):
			p.report(manager, model.Stalled(v1alpha1.ReasonLastPort,
				"Service %s has no other port, and must have one; give it another, or delete it", p.service.Name))
		default:
			changes = append(changes, Change{Manager: manager, Ports: next})
		}
	}
	return changes
}

// inTheWayOf returns a test of whether a port shares a name or a number with one of another manager.
func inTheWayOf(ports map[string][]corev1.ServicePort, but string) func(corev1.ServicePort) bool {
	return func(port corev1.ServicePort) bool {
		for manager, others := range ports {
			if manager != but && clashWith(port, others, manager) != nil {
				return true
			}
		}
		return false
	}
}

func samePorts(a, b []corev1.ServicePort) bool {
	byName := func(a, b corev1.ServicePort) int { return cmp.Compare(a.Name, b.Name) }
	return equality.Semantic.DeepEqual(slices.SortedFunc(slices.Values(a), byName), slices.SortedFunc(slices.Values(b), byName))
}

func needsPort(service *corev1.Service) bool {
	return service.Spec.Type != corev1.ServiceTypeExternalName && !model.Headless(service)
}

func (p *plan) report(manager string, problem model.Problem) {
	p.problems[manager] = append(p.problems[manager], problem)
}
