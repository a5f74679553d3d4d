package outbox

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/clusterset/derive"
	"patchbay.dev/patchbay/internal/feature/clusterset/derive/export"
)

func TestHowLongAServiceStaysInTheFederationThatItLeaves(t *testing.T) {
	type step struct {
		after time.Duration
		// held are the outboxes that hold the Service, and want those that should.
		held []string
		want string
	}
	old, both := []string{"old"}, []string{"old", "new"}
	for name, test := range map[string]struct {
		forbidden bool
		steps     []step
	}{
		"it is in the other already": {false, []step{{0, both, "[new]"}}},
		"the other refuses it": {false, []step{
			{0, old, "[new old]"}, {time.Hour, old, "[new old]"}, {0, both, "[new old]"}, {moveOverlap, both, "[new]"},
		}},
		"the policy has changed": {true, []step{{0, old, "[new old]"}, {time.Second, old, "[new old]"}, {time.Minute, old, "[new]"}}},
	} {
		synctest.Test(t, func(t *testing.T) {
			meta := metav1.ObjectMeta{Namespace: "shop", Name: "web"}
			in := derive.Inputs{
				Key: keyOf("web"), Cluster: "east", Namespace: &corev1.Namespace{},
				Service: &corev1.Service{ObjectMeta: meta}, Export: &mcs.ServiceExport{ObjectMeta: meta},
			}
			for _, name := range both {
				in.Federations = append(in.Federations, &v1alpha1.Federation{ObjectMeta: metav1.ObjectMeta{Name: name}})
			}
			published := export.Derive(in).Outboxes
			if test.forbidden {
				in.Federations[0].Spec.ExportFrom = &metav1.LabelSelector{MatchLabels: map[string]string{"team": "other"}}
			} else {
				in.Export.Annotations = map[string]string{v1alpha1.AnnotationFederations: "new"}
			}
			var m moves
			for i, step := range test.steps {
				time.Sleep(step.after)
				in.Published = nil
				for _, federation := range step.held {
					in.Published = append(in.Published, published[federation].Definitions...)
				}
				want := export.Derive(in)
				lookAgain := m.keepOld(in, &want)
				if got := fmt.Sprint(slices.Sorted(maps.Keys(want.Outboxes))); got != step.want || len(want.Outboxes) > 1 && lookAgain <= 0 {
					t.Errorf("%s, step %d: it is in %s for %s, want %s", name, i, got, lookAgain, step.want)
				}
			}
		})
	}
}
