package inspect

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/utils/ptr"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"patchbay.dev/patchbay/api/v1alpha1"
	clusterset "patchbay.dev/patchbay/internal/feature/clusterset/derive"
	"patchbay.dev/patchbay/internal/feature/clusterset/derive/route"
	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/internal/model/policy"
)

// importSteps follows a Service from the peers' outboxes to its address here,
// and reports whether the path gets that far.
func (v *sharing) importSteps(t *trail) bool {
	v.peerSteps(t)
	if v.global() && v.share.Definition == nil && v.want.Attached.Delegate == nil {
		v.problems(t, LinkImport, v.want.Attached.Problems)
	}
	if !v.wanted() {
		if worst(t.steps) == nil && !v.isSource() {
			t.add(LinkImport, v.nothingArrives())
		}
		return false
	}
	v.conflictSteps(t)
	if len(v.want.Import.Blocked) > 0 && !v.global() {
		v.problems(t, LinkImport, v.want.Import.Blocked)
		return false
	}
	verdict, details := v.preferenceVerdict()
	t.add(LinkPreference, verdict, details...)
	problems := v.want.Import.Problems
	if v.global() {
		problems = v.want.Attached.Problems
	}
	v.problems(t, LinkImport, model.Filter(problems, func(p model.Problem) bool { return p.Reason != v1alpha1.ReasonInvalidPreference }))
	verdict, exists := v.importVerdict()
	if t.add(LinkImport, verdict); exists {
		t.add(LinkVirtualIP, v.addressVerdict())
	}
	return exists
}

// wanted reports whether the name should work in this cluster.
func (v *sharing) wanted() bool {
	if v.global() {
		return v.want.Attached.Delegate != nil || v.share.Definition != nil && !clusterset.Delegate(v.in.Service)
	}
	return v.want.Import.ServiceImport != nil || len(v.want.Import.Blocked) > 0
}

func (v *sharing) nothingArrives() Verdict {
	if len(v.imported) > 0 || v.share.Definition != nil {
		return v.pending("no cluster shares the Service any more, but its copy is still here").softened()
	}
	return Fail(ReasonNotShared, "no peer's definition has arrived").WithFix("mend the first broken link in the cluster that has the Service")
}

// peerSteps has a step for each other cluster that shares the Service, and one more if its offer is turned away.
func (v *sharing) peerSteps(t *trail) {
	through, arrived := map[string][]string{}, map[string]bool{}
	for _, offer := range v.offers {
		through[offer.Cluster], arrived[offer.Cluster] = model.AddOnce(through[offer.Cluster], offer.Federation), true
	}
	for _, p := range v.elsewhere {
		through[p.cluster] = model.AddOnce(through[p.cluster], p.federation)
	}
	var admitted []string
	for _, cluster := range slices.Sorted(maps.Keys(through)) {
		verdict, common := v.peerVerdict(cluster, through[cluster])
		if t.add(LinkPeer, verdict); len(common) == 0 {
			continue
		}
		switch refusal := v.refusal(cluster, common); {
		case refusal != nil:
			t.add(LinkAdmission, *refusal)
		case arrived[cluster]:
			admitted = append(admitted, cluster)
		case verdict.Health != HealthFailed:
			t.add(LinkAdmission, v.pending("%s publishes the Service, but it has not been accepted yet", cluster))
		}
	}
	if len(admitted) > 0 {
		t.add(LinkAdmission, OK("namespace %s accepts it from %s", v.key.Namespace, Some(admitted)))
	}
}

// peerVerdict also returns those of the federations in which this cluster reads the peer.
func (v *sharing) peerVerdict(cluster string, published []string) (Verdict, []string) {
	if v.lacks(kindPeers, kindFederations) {
		for _, offer := range v.offers {
			if offer.Cluster == cluster && offer.State == v1alpha1.PeerSilent {
				return Fail(v1alpha1.ReasonPeerSilent, "%s is silent", cluster).WithFix("ask the cluster's admin to run: patchbay check"), published
			}
		}
		return Unknown("you may not read the Peer %s", cluster), published
	}
	peer := v.Peer(cluster)
	member := model.Filter(published, func(name string) bool { return v.Federation(name) != nil })
	common := model.Filter(member, func(name string) bool { return peer != nil && slices.Contains(peer.Spec.Federations, name) })
	switch {
	case len(member) == 0 && v.wanted():
		return OK("%s shares it only with %s, which this cluster is not in", cluster, federations(published)), nil
	case len(common) == 0:
		return Fail(ReasonNotJoined, "%s shares it with %s, in which this cluster does not read %[1]s", cluster, federations(published)).
			WithFix("%s", v.Join(ContextOf(v.others, cluster), published[:1])), nil
	}
	verdict := v.PeerVerdict(peer, v.others)
	live := slices.ContainsFunc(common, func(name string) bool {
		status, _ := peer.StatusIn(name)
		return status.State == v1alpha1.PeerLive
	})
	// A Peer's conditions cover all of its federations and Services, and may be about others.
	aboutOthers := verdict.Reason == ReasonDrained || verdict.Health == HealthFailed && peer.Status.State == v1alpha1.PeerSilent ||
		verdict.Reason == v1alpha1.ReasonRejectedData && v.readyFrom(cluster) && !strings.Contains(verdict.Message, v.key.Name)
	if verdict.Health == HealthOK || live && aboutOthers {
		return OK("%s is live in %s", cluster, federations(common)), common
	}
	if !strings.Contains(verdict.Message, cluster) {
		verdict.Message = cluster + ": " + verdict.Message
	}
	return verdict, common
}

func (v *sharing) readyFrom(cluster string) bool {
	return slices.ContainsFunc(v.route.Clusters, func(part route.ClusterRoute) bool {
		return part.Cluster == cluster && part.Ready+part.Withheld > 0
	})
}

// refusal says why this cluster's own policy turns a peer's offer away, or is nil.
func (v *sharing) refusal(cluster string, common []string) *Verdict {
	if v.lacks(kindFederations, kindNamespaces) {
		return nil
	}
	namespace := v.key.Namespace
	open := model.Filter(common, func(name string) bool {
		return policy.Selects(v.Federation(name).Spec.ImportInto, namespace, v.in.Namespace)
	})
	allows := func(field func(v1alpha1.FederationSpec) bool) bool {
		return slices.ContainsFunc(open, func(name string) bool { return field(v.Federation(name).Spec) })
	}
	edit := v.Command("kubectl", "edit", "federation", common[0])
	switch {
	case v.in.Namespace == nil && !allows(func(spec v1alpha1.FederationSpec) bool { return spec.CreateNamespaces }):
		return new(Fail(ReasonNoNamespace, "%s shares the Service, but there is no namespace %s here", cluster, namespace).
			WithFix("%s", v.Command("kubectl", "create", "namespace", namespace)))
	case v.in.Namespace != nil && v.in.Namespace.DeletionTimestamp != nil:
		return new(Fail(ReasonNoNamespace, "namespace %s is being deleted", namespace).WithFix("create it again once it has gone"))
	case len(open) == 0:
		return new(Fail(v1alpha1.ReasonNotPermitted, "%s shares the Service, but importInto of %s does not select namespace %s", cluster, federations(common), namespace).
			WithFix("label the namespace, or change spec.importInto: %s", edit))
	case v.global() && v.in.Service == nil && !allows(func(spec v1alpha1.FederationSpec) bool { return ptr.Deref(spec.Delegates, true) }):
		return new(Fail(v1alpha1.ReasonNotPermitted, "there is no Service %s here, and %s has delegates: false", v.key, federations(open)).
			WithFix("apply the global Service in this cluster too, or set spec.delegates: %s", edit))
	}
	return nil
}

func (v *sharing) conflictSteps(t *trail) {
	const fix = "make the Service the same in each cluster that shares it"
	switch {
	case v.global() && v.want.Attached.Conflict:
		t.add(LinkConflicts, Warn("Conflict", "the clusters' Services differ in ports, IP families or being headless").WithFix(fix))
	case !v.global() && len(v.want.Import.Conflicts) > 0:
		for _, conflict := range v.want.Import.Conflicts {
			t.add(LinkConflicts, failure(conflict, fix).softened())
		}
	default:
		t.add(LinkConflicts, OK("none"))
	}
}

func (v *sharing) leftToCilium() bool {
	return v.global() && slices.ContainsFunc(v.policies, func(f *v1alpha1.Federation) bool { return !ptr.Deref(f.Spec.GlobalEndpoints, true) })
}

func (v *sharing) preferenceVerdict() (Verdict, []string) {
	var details, starved []string
	withheld := 0
	for _, part := range v.route.Clusters {
		details = append(details, part.Cluster+": "+describePart(part))
		if withheld += part.Withheld; part.Ready+part.Withheld == 0 {
			starved = append(starved, part.Cluster)
		}
	}
	preference := v.route.Preference
	rule := "all clusters together"
	if preference.From != "" {
		rule = fmt.Sprintf("prefers %s (set in %s)", strings.Join(preference.Tiers, ","), preference.From)
	}
	if preference.MinReady > 1 {
		rule += fmt.Sprintf(", with at least %d ready", preference.MinReady)
	}
	switch {
	case preference.Invalid != nil:
		return v.problem(*preference.Invalid), details
	case v.ready() > 0:
		return OK("%s", rule), details
	case v.leftToCilium():
		return Unknown("globalEndpoints is false, so other clusters' endpoints are left to Cilium"), details
	case withheld > 0 && preference.From != "":
		return Fail(ReasonWithheld, "%s, and no cluster that this allows has a ready endpoint", rule).
			WithFix("start Pods in a preferred cluster; or, to allow any, end %s in %s with ,*", v1alpha1.AnnotationPrefer, preference.From), details
	}
	first := v.Name
	if len(starved) > 0 {
		first = starved[0]
	}
	return Fail(ReasonNoEndpoints, "no cluster has a ready endpoint").
		WithFix("see why at the source: %s", Shell("patchbay", "explain", v.key.Name, "-n", v.key.Namespace, "--context", ContextOf(v.others, first))), details
}

func describePart(part route.ClusterRoute) string {
	text := fmt.Sprintf("%d ready", part.Ready)
	if part.NotReady > 0 {
		text += fmt.Sprintf(", %d not ready", part.NotReady)
	}
	if part.Withheld > 0 {
		text += fmt.Sprintf(", %d withheld (%s)", part.Withheld, strings.ToLower(cmp.Or(part.Why, "on some ports")))
	} else if part.State != v1alpha1.PeerLive && part.Ready > 0 {
		text += fmt.Sprintf(" (%s, and kept as the last resort)", strings.ToLower(string(part.State)))
	}
	return text
}

// importVerdict compares what is here with what should be, and reports whether the object exists.
func (v *sharing) importVerdict() (Verdict, bool) {
	what, exists := "ServiceImport "+v.key.String(), v.in.Import != nil
	if v.global() {
		what, exists = "Service "+v.key.String(), v.in.Service != nil
		if v.want.Attached.Delegate != nil {
			what = "delegate " + what
		}
	}
	have, want := serving(v.imported), serving(v.route.Slices)
	verdict := OK("%s has %s", what, have)
	switch {
	case !exists:
		return v.pending("there is no %s yet", what).WithFix("see whether a quota or an admission policy refuses it: %s; then run: %s",
			v.Command("kubectl", "events", "-n", v.key.Namespace), v.Command("patchbay", "check")), false
	case have != want:
		verdict = v.pending("%s has %s, and should have %s", what, have, want).softened()
	case v.global() && have.all == 0:
		verdict = OK("%s has no endpoints from other clusters", what)
	case v.global():
		verdict.Message += " from other clusters"
	}
	if !v.global() {
		verdict = v.complaint(v.in.Import.Status.Conditions, string(mcs.ServiceImportConditionReady), verdict)
	}
	return verdict, true
}

func (v *sharing) addressVerdict() Verdict {
	front := v.front()
	switch {
	case v.global() && model.Headless(front) || !v.global() && v.in.Import.Spec.Type == mcs.Headless:
		return OK("none: the Service is headless, so its name resolves to the endpoints")
	case front == nil || !v.global() && !slices.Equal(v.in.Import.Spec.IPs, front.Spec.ClusterIPs):
		return v.pending("Service %s, which holds the virtual IP, is missing or differs from the import", clusterset.DerivedName(v.key.Name))
	}
	return OK("%s on %s, held by Service %s", strings.Join(front.Spec.ClusterIPs, " and "), strings.Join(describePorts(front.Spec.Ports), ", "), front.Name)
}
