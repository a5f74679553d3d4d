package explain

import (
	"slices"

	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/inspect"
	"patchbay.dev/patchbay/internal/model"
)

func (v *serviceView) addProblemSteps(steps *inspect.Steps, link inspect.Link, problems []model.Problem) {
	for _, problem := range problems {
		steps.Add(link, v.problemVerdict(problem))
	}
}

// problemVerdict turns one of the controller's problems into a verdict, with the command that fixes it.
func (v *serviceView) problemVerdict(p model.Problem) inspect.Verdict {
	service, annotated := v.Kubectl("edit", "service", v.key), v.Kubectl("edit", "serviceexport", v.key)
	if v.isGlobal() {
		annotated = service
	}
	switch p.Reason {
	case string(mcs.ServiceExportReasonNoService):
		return inspect.ProblemVerdict(p,
			"create the Service, or withdraw the export: "+v.Command("patchbay", "unexport", v.key.Name, "-n", v.key.Namespace))
	case string(mcs.ServiceExportReasonPending):
		return inspect.ProblemVerdict(p, v.Join("OTHER", nil))
	case v1alpha1.ReasonNotPermitted:
		return inspect.ProblemVerdict(p, "label the namespace, or change spec.exportFrom: "+v.Command("kubectl", "edit", "federations"))
	case v1alpha1.ReasonNotGlobal:
		return inspect.ProblemVerdict(p, v.MakeGlobalCommand(v.key))
	case v1alpha1.ReasonNameTaken:
		return inspect.ProblemVerdict(p, "see whose it is before you delete it: "+
			v.Command("kubectl", "get", "serviceimports,services", "-n", v.key.Namespace, "--show-labels"))
	case v1alpha1.ReasonAddressPending:
		return inspect.ProblemVerdict(p, "see what the load balancer's controller says: "+v.Kubectl("describe", "service", v.key))
	case v1alpha1.ReasonOverridden:
		return inspect.ProblemVerdict(p, "find the other writer with --show-managed-fields, or the policy: "+
			v.Command("kubectl", "get", "mutatingwebhookconfigurations"))
	case v1alpha1.ReasonLookupFailed:
		return inspect.ProblemVerdict(p, "see the hostname: "+v.Kubectl("describe", "service", v.key))
	case v1alpha1.ReasonWriteFailed, v1alpha1.ReasonMovePending, string(mcs.ServiceExportReasonFailed):
		return inspect.ProblemVerdict(p,
			"remove what refuses the write, such as a quota or an admission policy, then run: "+v.Command("patchbay", "check"))
	case v1alpha1.ReasonInvalidPreference:
		return inspect.ProblemVerdict(p,
			"correct the annotation in "+v.route.Preference.From+"; an example is "+v1alpha1.AnnotationPrefer+"=local,*")
	case v1alpha1.ReasonLocalNotWithheld:
		return inspect.ProblemVerdict(p, annotated).AsWarning()
	case string(mcs.ServiceImportReasonIPFamilyNotSupported):
		return inspect.ProblemVerdict(p, "give the Service an IP family that both clusters have, with spec.ipFamilyPolicy: PreferDualStack")
	case v1alpha1.ReasonLocalTrafficPolicy:
		return inspect.ProblemVerdict(p, "set spec.internalTrafficPolicy: Cluster on the Service, in each cluster that shares it")
	}
	fixedOnService := []string{string(mcs.ServiceExportReasonInvalidServiceType), v1alpha1.ReasonReachMismatch, v1alpha1.ReasonPortMismatch}
	if slices.Contains(fixedOnService, p.Reason) {
		return inspect.ProblemVerdict(p, service)
	}
	return inspect.ProblemVerdict(p, annotated)
}
