// Package derive computes the ports that PortAttachments add to one Service, and each attachment's status. Each
// attachment's ports are written by server-side apply, under its own field manager.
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

// Result holds the changes to make to a Service, and the state of its attachments before those changes.
type Result struct {
	// NeedsRelease is true if the result of ReleaseTakenPorts must be written before any of the Changes.
	NeedsRelease bool
	// Changes are each valid for the current Service only. After applying one, call Ports again.
	Changes []Change
	// Outcomes has one entry for each attachment, oldest first.
	Outcomes []Outcome
}

// Change is one server-side apply: all the ports that a field manager should have.
type Change struct {
	Manager string
	Ports   []corev1.ServicePort
}

// Outcome is the state of one attachment.
type Outcome struct {
	Attachment *v1alpha1.PortAttachment
	// Service is the attachment's status.service. It is nil while none of its ports is attached.
	Service *v1alpha1.AttachedService
	// Problems say why ports cannot be attached or removed.
	Problems []model.Problem
}

// Ports compares a Service with all the attachments that refer to it. service is nil if it does not exist.
// Otherwise its managed fields must include the Apply entries.
func Ports(service *corev1.Service, attachments []*v1alpha1.PortAttachment) Result {
	attachments = slices.SortedFunc(slices.Values(attachments), func(a, b *v1alpha1.PortAttachment) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	if service == nil {
		return withoutService(attachments)
	}
	p := plan{
		portOwners: readPortOwners(service), service: service, wanted: map[string][]corev1.ServicePort{},
		problems: map[string][]model.Problem{},
	}
	// Creation times are in whole seconds. In a tie, an attachment that already has ports counts as older.
	slices.SortStableFunc(attachments, func(a, b *v1alpha1.PortAttachment) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(p.tieBreak(a), p.tieBreak(b)))
	})
	for _, attachment := range attachments {
		if attachment.DeletionTimestamp == nil {
			p.assignPorts(attachment)
		}
	}
	result := Result{NeedsRelease: len(p.taken) > 0, Changes: p.changes()}
	for _, attachment := range attachments {
		manager := FieldManager(attachment.Name)
		result.Outcomes = append(result.Outcomes, Outcome{
			attachment, attachedStatus(service, p.attached[manager]), p.problems[manager],
		})
	}
	return result
}

func withoutService(attachments []*v1alpha1.PortAttachment) Result {
	var result Result
	for _, attachment := range attachments {
		result.Outcomes = append(result.Outcomes, Outcome{Attachment: attachment, Problems: []model.Problem{
			model.Waiting(v1alpha1.ReasonServiceMissing,
				"there is no Service %s in namespace %s; create it, or correct spec.serviceName",
				attachment.Spec.ServiceName, attachment.Namespace),
		}})
	}
	return result
}

// plan assigns a Service's free port names and numbers to attachments. Its maps are keyed by field manager.
type plan struct {
	portOwners
	service  *corev1.Service
	assigned []*v1alpha1.PortAttachment
	wanted   map[string][]corev1.ServicePort
	problems map[string][]model.Problem
}

// tieBreak sorts attachments that already have ports before those that have none.
func (p *plan) tieBreak(attachment *v1alpha1.PortAttachment) int {
	if len(p.attached[FieldManager(attachment.Name)]) > 0 {
		return 0
	}
	return 1
}

// assignPorts gives an attachment those of its ports that conflict with neither the Service's own ports nor an
// older attachment's.
func (p *plan) assignPorts(attachment *v1alpha1.PortAttachment) {
	manager := FieldManager(attachment.Name)
	if problem := unsupportedService(p.service); problem != nil {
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
	// If a port cannot be changed as requested, keep its current version.
	for _, port := range p.attached[manager] {
		listed := slices.ContainsFunc(attachment.Spec.Ports, func(spec v1alpha1.AttachedPort) bool {
			return spec.Name == port.Name
		})
		replaced := slices.ContainsFunc(wanted, func(w corev1.ServicePort) bool {
			return w.Name == port.Name || w.Port == port.Port && w.Protocol == port.Protocol
		})
		if listed && !replaced && p.clash(port) == nil {
			wanted = append(wanted, port)
		}
	}
	p.wanted[manager] = wanted
	p.assigned = append(p.assigned, attachment)
}

// unsupportedService explains why no port can be attached to a Service, or returns nil if ports can be.
func unsupportedService(service *corev1.Service) *model.Problem {
	if owner, ours := owned.Of(service); ours {
		fix := "attach the port to the Service that it is made from"
		if owner.Role == owned.App {
			fix = "declare the port on a container of the app, or in the annotation " + v1alpha1.AnnotationPorts
		}
		return new(model.Stalled(v1alpha1.ReasonGeneratedService,
			"Patchbay generates Service %s and all its ports; %s", service.Name, fix))
	}
	if ports := service.Spec.Ports; len(ports) == 1 && ports[0].Name == "" {
		return new(model.Stalled(v1alpha1.ReasonUnnamedPort,
			"port %d of Service %s has no name, and a Service with several ports must name them all; "+
				"name it where the Service is defined", ports[0].Port, service.Name))
	}
	return nil
}

// servicePort converts an attachment's port to the port to apply to a Service of the given type.
func servicePort(spec v1alpha1.AttachedPort, nodePortFollowsPort bool, serviceType corev1.ServiceType) corev1.ServicePort {
	port := corev1.ServicePort{
		Name: spec.Name, Protocol: cmp.Or(spec.Protocol, corev1.ProtocolTCP), AppProtocol: spec.AppProtocol,
		Port: spec.Port, TargetPort: spec.TargetPort,
	}
	if port.TargetPort.IntVal == 0 && port.TargetPort.StrVal == "" {
		port.TargetPort = intstr.FromInt32(spec.Port)
	}
	switch {
	case serviceType == corev1.ServiceTypeNodePort && nodePortFollowsPort:
		port.NodePort = spec.Port
	case serviceType == corev1.ServiceTypeNodePort, serviceType == corev1.ServiceTypeLoadBalancer:
		port.NodePort = spec.NodePort
	}
	return port
}

func (p *plan) clash(port corev1.ServicePort) *model.Problem {
	if problem := clashWith(port, p.unattached, "Service "+p.service.Name); problem != nil {
		return problem
	}
	for _, older := range p.assigned {
		if problem := clashWith(port, p.wanted[FieldManager(older.Name)], "the older PortAttachment "+older.Name); problem != nil {
			return problem
		}
	}
	return nil
}

func clashWith(port corev1.ServicePort, others []corev1.ServicePort, ownerName string) *model.Problem {
	if i := slices.IndexFunc(others, func(other corev1.ServicePort) bool { return other.Name == port.Name }); i >= 0 {
		return new(model.Stalled(v1alpha1.ReasonPortNameClash,
			"%s has a port of its own named %s (%d/%s); rename this one, or remove either",
			ownerName, port.Name, others[i].Port, others[i].Protocol))
	}
	if i := slices.IndexFunc(others, func(other corev1.ServicePort) bool { return other.Port == port.Port }); i >= 0 {
		why := ""
		if others[i].Protocol != port.Protocol {
			why = ", and kubectl apply and Helm tell ports apart by number alone"
		}
		return new(model.Stalled(v1alpha1.ReasonPortNumberClash,
			"%s uses %d/%s for its port %s%s; give port %s another number",
			ownerName, port.Port, others[i].Protocol, others[i].Name, why, port.Name))
	}
	return nil
}

// changes returns the next apply for each field manager. It removes the ports of managers whose attachment is gone.
func (p *plan) changes() []Change {
	managers := slices.AppendSeq(slices.Collect(maps.Keys(p.attached)), maps.Keys(p.wanted))
	slices.Sort(managers)
	var changes []Change
	for _, manager := range slices.Compact(managers) {
		attached, next := p.attached[manager], p.wanted[manager]
		if slices.ContainsFunc(next, conflictsWithOthers(p.attached, manager)) {
			// Another attachment has to give up a port first. Meanwhile give up any ports that others are waiting
			// for, so that two attachments that swap ports do not deadlock.
			next = slices.DeleteFunc(slices.Clone(attached), conflictsWithOthers(p.wanted, manager))
			p.report(manager, model.Waiting(v1alpha1.ReasonDetaching,
				"another attachment's port is still to be removed from Service %s", p.service.Name))
		}
		switch {
		case samePorts(attached, next):
		case len(next) == 0 && len(attached) == len(p.service.Spec.Ports) && needsPort(p.service):
			p.report(manager, model.Stalled(v1alpha1.ReasonLastPort,
				"Service %s has no other port, and must have one; give it another, or delete it", p.service.Name))
		default:
			changes = append(changes, Change{Manager: manager, Ports: next})
		}
	}
	return changes
}

// conflictsWithOthers returns a function that reports whether a port has the same name or number as a port of any
// manager other than except.
func conflictsWithOthers(ports map[string][]corev1.ServicePort, except string) func(corev1.ServicePort) bool {
	return func(port corev1.ServicePort) bool {
		for manager, others := range ports {
			if manager != except && clashWith(port, others, manager) != nil {
				return true
			}
		}
		return false
	}
}

func samePorts(a, b []corev1.ServicePort) bool {
	byName := func(a, b corev1.ServicePort) int { return cmp.Compare(a.Name, b.Name) }
	return equality.Semantic.DeepEqual(slices.SortedFunc(slices.Values(a), byName),
		slices.SortedFunc(slices.Values(b), byName))
}

func needsPort(service *corev1.Service) bool {
	return service.Spec.Type != corev1.ServiceTypeExternalName && !model.Headless(service)
}

func (p *plan) report(manager string, problem model.Problem) {
	p.problems[manager] = append(p.problems[manager], problem)
}
