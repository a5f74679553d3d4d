package wire

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"patchbay.dev/patchbay/api/v1alpha1"
)

func FuzzStoredEndpoints(f *testing.F) {
	f.Add(`[{"a":"10.1.0.1","h":"db-0","z":"a","c":3},{"a":"10.1.0.2","c":6}]`)
	f.Add(`[{}]`)
	f.Fuzz(func(t *testing.T, text string) {
		stored := &discoveryv1.EndpointSlice{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{v1alpha1.AnnotationEndpoints: text}}}
		first, err := withStoredEndpoints(stored)
		if err != nil {
			return
		}
		want := first.DeepCopy().Endpoints
		StoreEndpoints(first)
		second, err := withStoredEndpoints(first)
		if err != nil || len(first.Endpoints) > 0 {
			t.Fatalf("%d endpoints are left in the slice, and reading it gives %v", len(first.Endpoints), err)
		}
		for i := range want {
			if second.Endpoints[i].Zone == nil {
				want[i].Zone = nil // one that is no label's value is dropped
			}
		}
		if diff := cmp.Diff(want, second.Endpoints); diff != "" {
			t.Error(diff)
		}
	})
}
