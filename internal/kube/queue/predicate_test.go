package queue

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/event"

	"patchbay.dev/patchbay/api/v1alpha1"
)

func TestIgnoreStatusDropsOnlyStatusWrites(t *testing.T) {
	type federation = v1alpha1.Federation
	filter := ignoreStatus(func(f *federation) v1alpha1.FederationSpec { return f.Spec })
	for name, c := range map[string]struct {
		edit   func(*federation)
		queued bool
	}{
		"a status write":                {func(f *federation) { f.Status.Conditions = []metav1.Condition{{Type: "Ready"}} }, false},
		"an edit":                       {func(f *federation) { f.Generation++ }, true},
		"a restore, and then an edit":   {func(f *federation) { f.Spec.ShareDelegateEndpoints = true }, true},
		"a deletion, and then a create": {func(f *federation) { f.UID = "second" }, true},
		"a deletion that is held":       {func(f *federation) { f.DeletionTimestamp = new(metav1.Unix(1, 0)) }, true},
		"a label":                       {func(f *federation) { f.Labels = map[string]string{"a": "b"} }, true},
		"an annotation":                 {func(f *federation) { f.Annotations = map[string]string{"a": "b"} }, true},
	} {
		before := &federation{ObjectMeta: metav1.ObjectMeta{UID: "first", Generation: 1, ResourceVersion: "1"}}
		after := before.DeepCopy()
		after.ResourceVersion = "2"
		c.edit(after)
		if queued := filter.Update(event.UpdateEvent{ObjectOld: before, ObjectNew: after}); queued != c.queued {
			t.Errorf("%s: queued is %t, want %t", name, queued, c.queued)
		}
	}
}
