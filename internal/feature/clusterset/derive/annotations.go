package derive

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/internal/model/owned"
)

// first returns the first of several annotations that mean the same.
func first(annotations map[string]string, keys ...string) (key, value string) {
	for _, key := range keys {
		if value, ok := annotations[key]; ok {
			return key, value
		}
	}
	return "", ""
}

// Global reports whether a Service's owner has made it global.
func Global(service *corev1.Service) bool {
	on, _ := globalSwitch(service)
	return on
}

// Delegate reports whether a Service is Patchbay's copy of a global Service.
func Delegate(service *corev1.Service) bool {
	return service != nil && GlobalOwner(service.Name).MayRepair(service) &&
		(service.Annotations[v1alpha1.AnnotationOwner] != "" || service.Labels[v1alpha1.LabelDelegate] != "")
}

// UsesGlobalMode reports whether a Service has any part in global Services, even a mistyped one.
func UsesGlobalMode(service *corev1.Service) bool {
	on, problems := globalSwitch(service)
	return on || len(problems) > 0 || Delegate(service)
}

func admiraltyDelegate(service *corev1.Service) bool {
	_, labelled := service.Labels[v1alpha1.KeyAdmiraltyDelegate]
	_, annotated := service.Annotations[v1alpha1.KeyAdmiraltyDelegate]
	return labelled || annotated
}

func globalSwitch(service *corev1.Service) (bool, []model.Problem) {
	if service == nil || Delegate(service) {
		return false, nil
	}
	key, value := first(service.Annotations, v1alpha1.AnnotationGlobal, v1alpha1.AnnotationCiliumGlobal, v1alpha1.AnnotationCiliumGlobalLegacy)
	if key == "" || inherited(service, key) {
		return false, nil
	}
	on, err := model.Bool(value)
	if err != nil {
		return false, problem(model.Stalled(v1alpha1.ReasonInvalidAnnotation, "%s: %v, so the Service is not global", key, err))
	}
	return on, nil
}

// inherited reports whether an annotation is only left over from when a Service was a delegate.
func inherited(service *corev1.Service, key string) bool {
	_, wasDelegate := service.Annotations[v1alpha1.AnnotationDelegateOf]
	return wasDelegate && strings.Contains(service.Annotations[v1alpha1.AnnotationCopiedKeys], `"`+key+`"`) && !owned.Applied(service, key)
}

// publishesEndpoints is false for a global Service that only takes others' endpoints.
func publishesEndpoints(service *corev1.Service) (bool, []model.Problem) {
	key, value := first(service.Annotations, v1alpha1.AnnotationCiliumShared, v1alpha1.AnnotationCiliumSharedLegacy)
	if key == "" {
		return true, nil
	}
	on, err := model.Bool(value)
	if err != nil {
		return false, problem(model.Stalled(v1alpha1.ReasonInvalidAnnotation, "%s: %v, so nothing is published", key, err))
	}
	return on, nil
}

// chosenFederations returns the federations that an object's annotation leaves.
// No value that it can have gives more than its absence does.
func chosenFederations(in Inputs, annotations map[string]string) ([]*v1alpha1.Federation, []model.Problem) {
	key, value := first(annotations, v1alpha1.AnnotationFederations, v1alpha1.AnnotationAdmiraltyFederation)
	if key == "" {
		return in.Federations, nil
	}
	listed := model.List(strings.ToLower(value))
	if len(listed) == 0 {
		return nil, problem(model.Stalled(v1alpha1.ReasonUnknownFederation, "%s is empty, so nothing is shared; name a federation or remove the annotation", key))
	}
	chosen := model.Filter(in.Federations, func(f *v1alpha1.Federation) bool { return slices.Contains(listed, f.Name) })
	if unknown := model.Filter(listed, func(name string) bool { return in.federation(name) == nil }); len(unknown) > 0 {
		return chosen, problem(model.Stalled(v1alpha1.ReasonUnknownFederation,
			"%s names %.200q, which this cluster is not in; correct the name or join that federation", key, strings.Join(unknown, ",")))
	}
	return chosen, nil
}

// reachOverride returns an object's own reach, or "" if it has none.
func reachOverride(annotations map[string]string) (v1alpha1.Reach, []model.Problem) {
	value, ok := annotations[v1alpha1.AnnotationReach]
	if !ok {
		return "", nil
	}
	for _, reach := range []v1alpha1.Reach{v1alpha1.ReachPods, v1alpha1.ReachLoadBalancer, v1alpha1.ReachNodePort} {
		if strings.EqualFold(model.Trim(value), string(reach)) {
			return reach, nil
		}
	}
	return "", problem(model.Stalled(v1alpha1.ReasonInvalidAnnotation,
		"%s: %.40q is not Pods, LoadBalancer or NodePort; until it is corrected, what is published keeps its reach", v1alpha1.AnnotationReach, value))
}
