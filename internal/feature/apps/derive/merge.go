package derive

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model"
)

// revision is a workload that belongs to the app, with the ports that it asks for.
type revision struct {
	Workload
	ports []port
	// invalidAnnotation is true if the ports annotation is invalid. In that case ports holds the container ports.
	invalidAnnotation bool
}

func (r *Result) newRevision(w Workload) revision {
	ports, err := annotatedPorts(w, w.GetAnnotations()[v1alpha1.AnnotationPorts])
	if err != nil {
		r.report(w, v1alpha1.ReasonInvalidPorts,
			`annotation %s is not used, and the Services keep the ports that they have: %v; `+
				`write it as in "80:http, 9090, 53/udp"`, v1alpha1.AnnotationPorts, err)
	}
	if len(ports) == 0 {
		for _, p := range w.containerPorts() {
			unnamed := port{Number: p.ContainerPort, Protocol: p.Protocol, Target: intstr.FromInt32(p.ContainerPort)}
			ports = append(ports, unnamed.withName(p.Name))
		}
	}
	return revision{Workload: w, ports: ports, invalidAnnotation: err != nil}
}

// portRequest is one revision's request for one Service port.
type portRequest struct {
	port
	workload Workload
	// anyNumber is true if the revision's annotation did not choose a number, so any will do.
	anyNumber bool
	// containerNumber is set if Number was replaced by the number that the Service already uses for this port. It
	// holds the container's own number, to fall back on.
	containerNumber int32
	// keepOnly is true if the revision did not ask for the port and only keeps it in place. No problem is reported
	// if the port is left out.
	keepOnly bool
}

// portRequests lists the ports that the revisions ask for. served are the Service's current ports.
func portRequests(revisions []revision, served []port) []portRequest {
	var all []portRequest
	for _, rev := range revisions {
		// Keep the current ports, so that a typo in the annotation does not break clients.
		if rev.invalidAnnotation && len(served) > 0 {
			for _, p := range served {
				all = append(all, portRequest{port: p, workload: rev.Workload, keepOnly: true})
			}
			continue
		}
		for _, p := range rev.ports {
			request := portRequest{port: p, workload: rev.Workload, anyNumber: p.ChosenBy == ""}
			i := slices.IndexFunc(served, p.sameExceptNumber)
			if request.anyNumber && i >= 0 && served[i].Number != p.Number {
				if chooser, keep := keepsNumber(served[i], revisions); keep {
					request.Number, request.ChosenBy = served[i].Number, chooser
					request.containerNumber = p.Number
				}
			}
			all = append(all, request)
		}
	}
	return all
}

// keepsNumber reports whether a current port keeps its number, and which revision's annotation chooses that number,
// if any. The number stays even after the revision that chose it is deleted. It is given up only if that revision
// still exists and no revision chooses the number any more.
func keepsNumber(served port, revisions []revision) (chooser string, keep bool) {
	choosesNumber := func(p port) bool {
		return p.ChosenBy != "" && p.sameExceptNumber(served) && p.Number == served.Number
	}
	keep = true
	for _, rev := range revisions {
		if slices.ContainsFunc(rev.ports, choosesNumber) {
			return rev.String(), true
		}
		if rev.String() == served.ChosenBy && !rev.invalidAnnotation {
			keep = false
		}
	}
	return "", keep
}

// mergePorts returns the union of the revisions' ports. revisions must be oldest first: in a conflict, the older
// one wins.
func (r *Result) mergePorts(service string, revisions []revision, served []port) []port {
	all := portRequests(revisions, served)
	var accepted []portRequest
	// First accept the ports that keep their current number although their container uses another, unless an older
	// revision asks for the same name. Otherwise, deleting the revision that introduced a number could give that
	// number, and its clients, to a different port.
	for i, request := range all {
		if request.containerNumber != 0 && !slices.ContainsFunc(all[:i], request.sharesName) &&
			!slices.ContainsFunc(accepted, request.sharesNumber) {
			accepted = append(accepted, request)
		}
	}
	for _, request := range all {
		conflict := slices.IndexFunc(accepted, request.sharesName)
		// Skip a request that an accepted port already satisfies.
		if conflict >= 0 && accepted[conflict].sameExceptNumber(request.port) &&
			(request.anyNumber || request.Number == accepted[conflict].Number) {
			continue
		}
		// If another port has taken the current number, fall back to the container's own.
		if conflict < 0 && request.containerNumber != 0 && slices.ContainsFunc(accepted, request.sharesNumber) {
			request.Number, request.ChosenBy = request.containerNumber, ""
		}
		if conflict < 0 {
			conflict = slices.IndexFunc(accepted, request.sharesNumber)
		}
		switch {
		case conflict < 0 && len(accepted) < MaxPorts:
			accepted = append(accepted, request)
		case request.keepOnly:
		case conflict < 0:
			r.report(request.workload, v1alpha1.ReasonTooManyPorts,
				"Service %s has %d ports, which is the most; choose among them with the annotation %s",
				service, MaxPorts, v1alpha1.AnnotationPorts)
		default:
			r.report(request.workload, v1alpha1.ReasonPortClash,
				"port %s is left out of Service %s, which has %s from %s; %s",
				request.port, service, accepted[conflict].port, accepted[conflict].workload,
				clashAdvice(request.port, accepted[conflict].port))
		}
	}
	ports := make([]port, len(accepted))
	for i, request := range accepted {
		ports[i] = request.port
	}
	slices.SortFunc(ports, func(a, b port) int { return cmp.Compare(a.Name, b.Name) })
	return ports
}

func (p portRequest) sharesName(other portRequest) bool { return p.sameName(other.port) }

func (p portRequest) sharesNumber(other portRequest) bool { return p.sameNumber(other.port) }

func clashAdvice(loser, winner port) string {
	switch {
	case loser.sameExceptNumber(winner):
		return "that port reaches this revision too; choose one number in the annotation " +
			v1alpha1.AnnotationPorts + " of both"
	case loser.sameNumber(winner):
		return "give both container ports one name if they are one service, " +
			"or choose another number with the annotation " + v1alpha1.AnnotationPorts
	}
	return "rename the container port"
}

func (r *Result) report(w Workload, reason, format string, args ...any) {
	problem := Problem{Workload: w, Problem: model.Stalled(reason, format, args...)}
	if !slices.Contains(r.Problems, problem) {
		r.Problems = append(r.Problems, problem)
	}
}
