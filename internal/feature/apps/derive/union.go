package derive

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model"
)

// revision is a workload whose Pods the app's Service selects, with the ports that it asks for.
type revision struct {
	Workload
	ports []port
	// unreadable is set if the ports annotation has a mistake. Then ports are the containers'.
	unreadable bool
}

func (r *Result) revision(w Workload) revision {
	ports, err := chosenPorts(w, w.GetAnnotations()[v1alpha1.AnnotationPorts])
	if err != nil {
		r.report(w, v1alpha1.ReasonInvalidPorts,
			`annotation %s is not used, and the Services keep the ports that they have: %v; write it as in "80:http, 9090, 53/udp"`, v1alpha1.AnnotationPorts, err)
	}
	if len(ports) == 0 {
		for _, p := range w.containerPorts() {
			ports = append(ports, port{Number: p.ContainerPort, Protocol: p.Protocol, Target: intstr.FromInt32(p.ContainerPort)}.named(p.Name))
		}
	}
	return revision{Workload: w, ports: ports, unreadable: err != nil}
}

// claim is one revision's wish for one port.
type claim struct {
	port
	by Workload
	// follows is set if the revision left the number open.
	follows bool
	// declared is set if the number is one that the Service remembers. It is the container's own.
	declared int32
	// quiet is set if the revision did not ask for the port, and is only keeping it.
	quiet bool
}

// claims lists what the revisions ask of a Service that has the served ports.
func claims(revisions []revision, served []port) []claim {
	var all []claim
	for _, rev := range revisions {
		// A typing mistake must not take ports away from clients.
		if rev.unreadable && len(served) > 0 {
			for _, p := range served {
				all = append(all, claim{port: p, by: rev.Workload, quiet: true})
			}
			continue
		}
		for _, p := range rev.ports {
			c := claim{port: p, by: rev.Workload, follows: p.ChosenBy == ""}
			if i := slices.IndexFunc(served, p.sameService); c.follows && i >= 0 && served[i].Number != p.Number {
				if chooser, stands := standing(served[i], revisions); stands {
					c.Number, c.ChosenBy, c.declared = served[i].Number, chooser, p.Number
				}
			}
			all = append(all, c)
		}
	}
	return all
}

// standing reports whether a served port keeps its number, and which revision
// chooses it, if one does. A number outlives the revision that chose it. It
// lapses only if that revision is still there, and none chooses it any more.
func standing(served port, revisions []revision) (chooser string, stands bool) {
	stands = true
	for _, rev := range revisions {
		if slices.ContainsFunc(rev.ports, func(p port) bool { return p.ChosenBy != "" && p.sameService(served) && p.Number == served.Number }) {
			return rev.String(), true
		}
		if rev.String() == served.ChosenBy && !rev.unreadable {
			stands = false
		}
	}
	return "", stands
}

// union returns the ports of a Service for its revisions, which are oldest first.
func (r *Result) union(service string, revisions []revision, served []port) []port {
	all := claims(revisions, served)
	var won []claim
	// A number that only the Service remembers is settled first, unless an older
	// revision speaks for that name. Or the going of the revision that brought
	// the number could hand it, and its clients, to another port.
	for i, c := range all {
		if c.declared != 0 && !slices.ContainsFunc(all[:i], c.sharesName) && !slices.ContainsFunc(won, c.sharesNumber) {
			won = append(won, c)
		}
	}
	for _, c := range all {
		rival := slices.IndexFunc(won, c.sharesName)
		if rival >= 0 && won[rival].sameService(c.port) && (c.follows || c.Number == won[rival].Number) {
			continue
		}
		if rival < 0 && c.declared != 0 && slices.ContainsFunc(won, c.sharesNumber) {
			c.Number, c.ChosenBy = c.declared, ""
		}
		if rival < 0 {
			rival = slices.IndexFunc(won, c.sharesNumber)
		}
		switch {
		case rival < 0 && len(won) < MaxPorts:
			won = append(won, c)
		case c.quiet:
		case rival < 0:
			r.report(c.by, v1alpha1.ReasonTooManyPorts, "Service %s has %d ports, which is the most; choose among them with the annotation %s",
				service, MaxPorts, v1alpha1.AnnotationPorts)
		default:
			r.report(c.by, v1alpha1.ReasonPortClash, "port %s is left out of Service %s, which has %s from %s; %s",
				c.port, service, won[rival].port, won[rival].by, clashFix(c.port, won[rival].port))
		}
	}
	ports := make([]port, len(won))
	for i, c := range won {
		ports[i] = c.port
	}
	slices.SortFunc(ports, func(a, b port) int { return cmp.Compare(a.Name, b.Name) })
	return ports
}

func (c claim) sharesName(other claim) bool { return c.sameName(other.port) }

func (c claim) sharesNumber(other claim) bool { return c.sameNumber(other.port) }

func clashFix(loser, winner port) string {
	switch {
	case loser.sameService(winner):
		return "that port reaches this revision too; choose one number in the annotation " + v1alpha1.AnnotationPorts + " of both"
	case loser.sameNumber(winner):
		return "give both container ports one name if they are one service, or choose another number with the annotation " + v1alpha1.AnnotationPorts
	}
	return "rename the container port"
}

func (r *Result) report(w Workload, reason, format string, args ...any) {
	problem := Problem{Workload: w, Problem: model.Stalled(reason, format, args...)}
	if !slices.Contains(r.Problems, problem) {
		r.Problems = append(r.Problems, problem)
	}
}
