package derive

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model"
)

// Attached is what is wanted here for a global Service. Its zero value wants nothing.
type Attached struct {
	// Hold means that too little is known to change anything.
	Hold bool
	// Delegate is set when this cluster has no Service of its own.
	Delegate *corev1.Service
	Route
	// Conflict is true if the clusters' Services do not fit together.
	Conflict bool
	// Problems are told on the local Service.
	Problems []model.Problem
}

func deriveAttached(in Inputs, own Share, offers []Offer) Attached {
	switch {
	case in.Service == nil || Delegate(in.Service):
		return deriveDelegate(in, own, model.Filter(offers, func(o Offer) bool { return makesDelegates(in.federation(o.Federation)) }))
	case own.Definition == nil:
		if definitions := definitionsOf(sourcesOf(offers)); len(definitions) > 0 && own.Invalid == nil {
			return Attached{Problems: problem(model.Stalled(v1alpha1.ReasonNotGlobal,
				`cluster %s has a global Service of this name; this one is left alone unless you annotate it %s: "true"`,
				definitions[0].Cluster, v1alpha1.AnnotationGlobal))}
		}
		return Attached{}
	}
	offers = model.Filter(offers, func(o Offer) bool { return slices.Contains(own.takesFrom, in.federation(o.Federation)) })
	return attach(in, target{owner: GlobalOwner(in.Key.Name), service: in.Service, global: true}, own, offers)
}

func deriveDelegate(in Inputs, own Share, offers []Offer) Attached {
	sources := sourcesOf(offers)
	definitions := definitionsOf(sources)
	if len(definitions) == 0 {
		return Attached{Hold: unknown(sources)}
	}
	var headless *bool
	if in.Service != nil {
		headless = new(model.Headless(in.Service))
	}
	merged := merge(definitions, headless)
	delegate := serviceFor(in, in.Key.Name, &merged)
	delegate.Labels, delegate.Annotations = maps.Clone(merged.Labels), maps.Clone(merged.Annotations)
	owner := GlobalOwner(in.Key.Name)
	owner.Mark(delegate)
	delegate.Labels[v1alpha1.LabelDelegate] = "true"

	var definers []string
	for _, offer := range offers {
		if defines(offer.Definition) {
			definers = model.AddOnce(definers, offer.Federation)
			if !hasGlobalEndpoints(in.federation(offer.Federation)) {
				delegate.Annotations[v1alpha1.AnnotationCiliumGlobal] = "true"
				delegate.Annotations[v1alpha1.AnnotationCiliumGlobalLegacy] = "true"
			}
		}
	}
	slices.Sort(definers)
	delegate.Annotations[v1alpha1.AnnotationDelegateOf] = strings.Join(definers, ",")

	result := attach(in, target{owner: owner, service: delegate, live: in.Service, global: true, generated: true}, own, offers)
	result.Delegate = delegate
	return result
}

// attach places other clusters' endpoints behind a global Service, the user's or a delegate.
func attach(in Inputs, t target, own Share, offers []Offer) Attached {
	sources := sourcesOf(model.Filter(offers, func(o Offer) bool { return hasGlobalEndpoints(in.federation(o.Federation)) }))
	if own.Definition != nil {
		sources = append(sources, localSource(in, own))
	}
	definitions := definitionsOf(sources)
	if len(definitions) == 0 && !unknown(sources) {
		return Attached{} // delegates alone keep nothing alive
	}
	result := Attached{
		Route:    route(t, sources, preferenceOf(in.Cluster, own.annotations, definitions), in.GlobalSlices),
		Problems: t.problems(),
	}
	for _, s := range sources {
		if s.definition == nil {
			continue
		}
		if s.local {
			result.Problems = append(result.Problems, localPreferenceProblems(t, s, result.Preference)...)
			continue
		}
		misfit := mismatch(t, s.definition)
		result.Conflict = result.Conflict || len(misfit) > 0 || s.definition.Headless != t.headless()
		result.Problems = append(result.Problems, misfit...)
	}
	if invalid := result.Preference.Invalid; invalid != nil {
		result.Problems = append(result.Problems, *invalid)
	}
	return result
}

func localPreferenceProblems(t target, local source, preference Preference) []model.Problem {
	hasPods := slices.ContainsFunc(local.slices, func(s *Slice) bool { return len(s.Endpoints) > 0 })
	if t.headless() || preference.Invalid != nil || preference.tier(local) == 0 || t.generated && !hasPods {
		return nil
	}
	return problem(model.Stalled(v1alpha1.ReasonLocalNotWithheld,
		"the preference %q does not put this cluster first, but a global Service's local Pods always get traffic; use a ServiceExport to withhold them",
		strings.Join(preference.Tiers, ",")))
}

// mismatch says why a cluster's endpoints are of no use to the Service here.
func mismatch(t target, d *v1alpha1.Definition) []model.Problem {
	if t.headless() {
		return nil
	}
	if len(intersect(d.IPFamilies, t.service.Spec.IPFamilies)) == 0 {
		return problem(model.Stalled("IPFamilyNotSupported", "cluster %s gets no traffic: its Service is %v, and shares no IP family with this one", d.Cluster, d.IPFamilies))
	}
	offered := &Slice{}
	for _, port := range d.Ports {
		offered.Ports = append(offered.Ports, portTo(port, port.Port))
	}
	if slices.ContainsFunc(t.service.Spec.Ports, func(port corev1.ServicePort) bool { _, ok := t.dial(port, offered); return ok }) {
		return nil
	}
	return problem(model.Stalled(v1alpha1.ReasonPortMismatch, "cluster %s gets no traffic: none of its Service's ports has the number or the name of one here", d.Cluster))
}
