package apply

import (
	"encoding/json"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model/owned"
)

// copiedKeys is the value of the annotation that tells Patchbay's own labels
// and annotations from those that other tools added to its objects.
type copiedKeys struct {
	Labels      []string `json:"labels,omitempty"`
	Annotations []string `json:"annotations,omitempty"`
	// LoadBalancerIP is set if that field is Patchbay's: some load balancers write it themselves.
	LoadBalancerIP bool `json:"loadBalancerIP,omitempty"`
}

func recordedKeys(object client.Object) copiedKeys {
	var keys copiedKeys
	if value := object.GetAnnotations()[v1alpha1.AnnotationCopiedKeys]; value != "" {
		// A damaged record counts as none: nothing is removed.
		_ = json.Unmarshal([]byte(value), &keys)
	}
	return keys
}

// recordKeys notes on next which keys came from want. It skips EndpointSlices, because they are many and their keys
// never vary.
func recordKeys(next, want client.Object, theirs theirKeys) {
	if _, ok := want.(*discoveryv1.EndpointSlice); ok {
		return
	}
	keys := copiedKeys{
		Labels:      sortedKeysExcept(want.GetLabels(), v1alpha1.LabelManagedBy, theirs.labels),
		Annotations: sortedKeysExcept(want.GetAnnotations(), v1alpha1.AnnotationOwner, theirs.annotations),
	}
	if service, ok := want.(*corev1.Service); ok {
		keys.LoadBalancerIP = service.Spec.LoadBalancerIP != ""
	}
	if value, _ := json.Marshal(keys); string(value) != "{}" {
		next.GetAnnotations()[v1alpha1.AnnotationCopiedKeys] = string(value)
	} else {
		delete(next.GetAnnotations(), v1alpha1.AnnotationCopiedKeys)
	}
}

func sortedKeysExcept(values map[string]string, mark string, theirs map[string]string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(values)), func(key string) bool {
		_, isTheirs := theirs[key]
		return key == mark || isTheirs
	})
}

// mergeMetadata sets want's labels and annotations, removes those that Patchbay
// set earlier and no longer wants, and leaves the rest.
func mergeMetadata(next, want client.Object, theirs theirKeys) {
	earlier := recordedKeys(next)
	managedBy, relabelled := owned.Relabelled(next)
	next.SetLabels(mergeKeys(next.GetLabels(), want.GetLabels(), earlier.Labels, theirs.labels))
	next.SetAnnotations(mergeKeys(next.GetAnnotations(), want.GetAnnotations(), earlier.Annotations, theirs.annotations))
	if relabelled {
		next.GetLabels()[owned.ManagedByLabel(next)] = managedBy // by itself, that is no reason to write
	}
	recordKeys(next, want, theirs)
	if references := want.GetOwnerReferences(); len(references) > 0 {
		next.SetOwnerReferences(references)
	}
}

func mergeKeys(have, want map[string]string, earlier []string, theirs map[string]string) map[string]string {
	if have == nil {
		return maps.Clone(want)
	}
	for _, key := range earlier {
		delete(have, key)
	}
	maps.Copy(have, want)
	maps.Copy(have, theirs)
	return have
}
