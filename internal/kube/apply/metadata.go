package apply

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model/copyfilter"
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

// theirKeys are labels and annotations that Patchbay would copy to an object, with the other values that someone else
// has given them. They are left alone, and out of the record, for as long as they differ.
type theirKeys struct{ labels, annotations map[string]string }

// keysOfOthers returns the keys that someone else set first and, if contested, those that someone keeps changing.
func keysOfOthers(have, want client.Object, contested bool) theirKeys {
	if have.GetAnnotations()[v1alpha1.AnnotationCopiedKeys] == "" {
		return theirKeys{} // without a record, nothing shows who set a key
	}
	find := func(have, want map[string]string, ours func() []string) map[string]string {
		theirs := map[string]string{}
		for key, wanted := range want {
			value, set := have[key]
			if set && value != wanted && !copyfilter.IsOwnershipKey(key) && (contested || !slices.Contains(ours(), key)) {
				theirs[key] = value
			}
		}
		return theirs
	}
	return theirKeys{
		labels:      find(have.GetLabels(), want.GetLabels(), func() []string { return recordedKeys(have).Labels }),
		annotations: find(have.GetAnnotations(), want.GetAnnotations(), func() []string { return recordedKeys(have).Annotations }),
	}
}

func (t theirKeys) report(object client.Object) Writes {
	keys := slices.Concat(slices.Sorted(maps.Keys(t.labels)), slices.Sorted(maps.Keys(t.annotations)))
	if len(keys) == 0 {
		return nil
	}
	return Writes{newWrite(object, Overridden, fmt.Errorf(
		"%s: another writer has set %s to another value, which is left alone; set it in one place only",
		describe(object), strings.Join(keys, ", ")))}
}
