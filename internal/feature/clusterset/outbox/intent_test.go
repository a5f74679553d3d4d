package outbox

import (
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/clusterset/wire"
)

func publishing(name string) map[string]wire.Outbox {
	return map[string]wire.Outbox{"default": {Definitions: []*v1alpha1.PublishedService{{ObjectMeta: metav1.ObjectMeta{Name: name}}}}}
}

func TestTheDigestIsSentOnlyForACompleteOutbox(t *testing.T) {
	intent := newOutboxIntent()
	var onlyWeb wire.Digest
	onlyWeb.Toggle(keyOf("web"), wire.DefinitionName("web"))
	steps := []struct {
		do   func()
		want *wire.Digest
	}{
		{func() {}, nil},
		{func() { intent.await("one", []types.NamespacedName{keyOf("web"), keyOf("db")}) }, nil},
		{func() { intent.set(keyOf("web"), "one", publishing("web")) }, nil},
		{func() { intent.set(keyOf("db"), "older", nil) }, nil},
		{func() { intent.set(keyOf("db"), "one", nil) }, &onlyWeb},
		{func() { intent.set(keyOf("web"), "one", publishing("web")) }, &onlyWeb},
		{func() { intent.set(keyOf("web"), "one", nil) }, &wire.Digest{}},
	}
	for i, step := range steps {
		step.do()
		if !ptr.Equal(intent.digest("default"), step.want) {
			t.Fatalf("after step %d the digest is %.30v, want %.30v", i, intent.digest("default"), step.want)
		}
	}
	intent.markDeletionsSent(keyOf("web"))
	if len(intent.withdrawn) != 1 {
		t.Error("a withdrawal does not hurry the heartbeat")
	}
}

func TestAWriteThatStaysPendingStopsTheHeartbeat(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		intent := newOutboxIntent()
		stuck := func(federation string) bool { _, stuck := intent.stuck(federation); return stuck }
		for range 2 {
			intent.set(keyOf("web"), "", publishing("web"))
			if stuck("default") {
				t.Fatal("stuck too soon")
			}
			time.Sleep(stuckAfter * 2 / 3)
		}
		if !stuck("default") || stuck("other") {
			t.Errorf("default is stuck: %t, other: %t", stuck("default"), stuck("other"))
		}
		intent.markWritten(keyOf("web"), "default")
		if stuck("default") {
			t.Error("still stuck after the write")
		}
	})
}

func keyOf(name string) types.NamespacedName {
	return types.NamespacedName{Namespace: "shop", Name: name}
}
