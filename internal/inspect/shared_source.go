package inspect

import (
	"slices"
	"strings"

	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/clusterset/wire"
	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/internal/model/policy"
)

// sourceSteps follows a Service from its Pods to the outboxes.
func (v *sharing) sourceSteps(t *trail) {
	if !v.isSource() {
		return
	}
	if v.share.Invalid != nil {
		t.add(LinkService, v.problem(*v.share.Invalid))
		return
	}
	t.add(LinkService, OK("%s", describeService(v.in.Service)))
	if v.share.Definition == nil {
		v.problems(t, LinkPolicy, v.share.Problems)
		return
	}
	t.add(LinkEndpoints, v.ownEndpoints())
	if v.lacks(kindFederations, kindNamespaces) {
		t.add(LinkPolicy, v.exportCondition(Unknown("you may not read the policy")))
		return
	}

	outbox, policy := []model.Problem{}, []model.Problem{}
	for _, problem := range v.share.Blocked {
		if problem.Reason == v1alpha1.ReasonReachMismatch || problem.Reason == v1alpha1.ReasonAddressPending {
			outbox = append(outbox, problem)
		} else {
			policy = append(policy, problem)
		}
	}
	v.problems(t, LinkPolicy, policy)
	for _, problem := range v.share.Problems {
		t.add(LinkPolicy, v.problem(problem).softened())
	}
	switch {
	case len(v.share.Federations) > 0:
		t.add(LinkPolicy, OK("may be shared with %s", federations(v.share.Federations)))
	case len(policy) == 0:
		t.add(LinkPolicy, OK("takes other clusters' endpoints and publishes none, as %s asks", v1alpha1.AnnotationCiliumShared))
	}
	if v.problems(t, LinkOutbox, outbox); len(outbox) == 0 {
		for _, federation := range v.share.Federations {
			t.add(LinkOutbox, v.outboxVerdict(federation))
		}
	}
}

func (v *sharing) ownEndpoints() Verdict {
	var own tally
	for _, slice := range v.share.Slices {
		own.add(slice.Endpoints)
	}
	verdict := v.endpointsVerdict(v.in.Service, own)
	switch {
	case own.ready > 0 || v.ready() == 0 && !v.leftToCilium():
		return verdict
	case own.all == 0:
		return OK("none here; other clusters serve it")
	}
	return verdict.softened()
}

func (v *sharing) outboxVerdict(federation string) Verdict {
	outbox := v1alpha1.OutboxNamespace(federation)
	ofMode := func(slice *discoveryv1.EndpointSlice) bool {
		return slice.Namespace == outbox && slice.Annotations[v1alpha1.AnnotationMode] == string(v.mode)
	}
	have, want := serving(model.Filter(v.in.OutboxSlices, ofMode)), serving(model.Filter(v.want.Outboxes[federation].Slices, ofMode))
	switch {
	case v.lacks(kindOutboxes):
		return v.exportCondition(Unknown("you may not read %s", outbox))
	case find(v.published, client.ObjectKey{Namespace: outbox, Name: wire.PublishedName(v.key, v.mode)}) == nil:
		return v.exportCondition(v.pending("%s does not hold the Service yet", outbox))
	case have != want && !v.lacks(kindNodes):
		return v.pending("%s has %s, and should have %s", outbox, have, want).softened()
	case policy.Drained(v.Federation(federation)):
		return Warn(ReasonDrained, "%s has %s, but the cluster is drained", outbox, have).WithFix("%s", v.Command("patchbay", "undrain"))
	}
	return OK("%s has %s", outbox, have)
}

// exportCondition is the controller's own complaint about the export, if it has one.
func (v *sharing) exportCondition(otherwise Verdict) Verdict {
	if v.global() || v.in.Export == nil {
		return otherwise
	}
	return v.complaint(v.in.Export.Status.Conditions, string(mcs.ServiceExportConditionReady), otherwise)
}

func (v *sharing) complaint(conditions []metav1.Condition, conditionType string, otherwise Verdict) Verdict {
	if c := meta.FindStatusCondition(conditions, conditionType); c != nil && c.Status == metav1.ConditionFalse {
		return v.problem(model.Problem{Reason: c.Reason, Message: c.Message})
	}
	return otherwise
}

func (v *sharing) problems(t *trail, link Link, problems []model.Problem) {
	for _, problem := range problems {
		t.add(link, v.problem(problem))
	}
}

// problem adds to one of the controller's problems the command that mends it.
func (v *sharing) problem(p model.Problem) Verdict {
	service, asker := v.kubectl("edit", "service", v.key), v.kubectl("edit", "serviceexport", v.key)
	if v.global() {
		asker = service
	}
	switch p.Reason {
	case string(mcs.ServiceExportReasonNoService):
		return failure(p, "create the Service, or withdraw the export: "+v.Command("patchbay", "unexport", v.key.Name, "-n", v.key.Namespace))
	case string(mcs.ServiceExportReasonPending):
		return failure(p, v.Join("OTHER", nil))
	case v1alpha1.ReasonNotPermitted:
		return failure(p, "label the namespace, or change spec.exportFrom: "+v.Command("kubectl", "edit", "federations"))
	case v1alpha1.ReasonNotGlobal:
		return failure(p, v.makeGlobal(v.key))
	case v1alpha1.ReasonNameTaken:
		return failure(p, "see whose it is before you delete it: "+v.Command("kubectl", "get", "serviceimports,services", "-n", v.key.Namespace, "--show-labels"))
	case v1alpha1.ReasonAddressPending:
		return failure(p, "see what the load balancer's controller says: "+v.kubectl("describe", "service", v.key))
	case v1alpha1.ReasonWriteFailed:
		return failure(p, "remove what refuses the write, such as a quota or an admission policy, then run: "+v.Command("patchbay", "check"))
	case v1alpha1.ReasonInvalidPreference:
		return failure(p, "correct the annotation in "+v.route.Preference.From+"; an example is "+v1alpha1.AnnotationPrefer+"=local,*")
	case v1alpha1.ReasonLocalNotWithheld:
		return failure(p, asker).softened()
	case string(mcs.ServiceImportReasonIPFamilyNotSupported):
		return failure(p, "give the Service an IP family that both clusters have, with spec.ipFamilyPolicy: PreferDualStack")
	case v1alpha1.ReasonLocalTrafficPolicy:
		return failure(p, "set spec.internalTrafficPolicy: Cluster on the Service, in each cluster that shares it")
	}
	if slices.Contains([]string{string(mcs.ServiceExportReasonInvalidServiceType), v1alpha1.ReasonReachMismatch, v1alpha1.ReasonPortMismatch}, p.Reason) {
		return failure(p, service)
	}
	return failure(p, asker)
}

func federations(names []string) string {
	if len(names) == 1 {
		return "federation " + names[0]
	}
	return "federations " + strings.Join(names, ", ")
}
