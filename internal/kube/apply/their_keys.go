package apply

import (
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model/copyfilter"
)

// theirKeys are labels and annotations that Patchbay would copy to an object, and that someone else has set there.
// They keep that value, and stay out of the record of copied keys, so they are neither changed nor removed.
type theirKeys struct {
	labels, annotations map[string]string
	// differing are those whose value is not the wanted one.
	differing []string
	// givenUp is true if the record still has one of them.
	givenUp bool
}

// keysOfOthers returns the keys that someone else set first and, if contested, those that someone keeps changing.
func keysOfOthers(have, want client.Object, contested bool) (theirs theirKeys) {
	if have.GetAnnotations()[v1alpha1.AnnotationCopiedKeys] == "" {
		return theirs // without a record, nothing shows who set a key
	}
	ours := recordedKeys(have)
	theirs.labels = theirs.find(have.GetLabels(), want.GetLabels(), ours.Labels, contested)
	theirs.annotations = theirs.find(have.GetAnnotations(), want.GetAnnotations(), ours.Annotations, contested)
	slices.Sort(theirs.differing)
	return theirs
}

func (t *theirKeys) find(have, want map[string]string, recorded []string, contested bool) map[string]string {
	values := map[string]string{}
	for key, wanted := range want {
		value, set := have[key]
		ours := slices.Contains(recorded, key)
		if !set || ours && (!contested || value == wanted) || copyfilter.IsOwnershipKey(key) {
			continue
		}
		values[key], t.givenUp = value, t.givenUp || ours
		if value != wanted {
			t.differing = append(t.differing, key)
		}
	}
	return values
}

func (t *theirKeys) report(object client.Object) Writes {
	if len(t.differing) == 0 {
		return nil
	}
	return Writes{newWrite(object, Overridden, fmt.Errorf(
		"%s: another writer has set %s to another value, which is left alone; set it in one place only",
		describe(object), strings.Join(t.differing, ", ")))}
}
