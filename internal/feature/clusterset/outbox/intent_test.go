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
		if digest := heartbeatOf(intent, "default", nil).Digest; !ptr.Equal(digest, step.want) {
			t.Fatalf("after step %d the digest is %.30v, want %.30v", i, digest, step.want)
		}
	}
	intent.markDeletionsSent(keyOf("web"))
	if len(intent.withdrawn) != 1 {
		t.Error("a withdrawal does not hurry the heartbeat")
	}
}

func heartbeatOf(intent *outboxIntent, federation string, before wire.Stuck) (heartbeat wire.Heartbeat) {
	intent.describe(&heartbeat, federation, before)
	return heartbeat
}

func TestAWriteThatStaysPendingIsNamedAsStuck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		intent := newOutboxIntent()
		intent.await("one", nil)
		intent.set(keyOf("db"), "one", publishing("db"))
		intent.markWritten(keyOf("db"), "default")
		onlyDB := heartbeatOf(intent, "default", nil).Digest
		for range 2 {
			intent.set(keyOf("web"), "one", publishing("web"))
			if stuck := heartbeatOf(intent, "default", nil).Stuck; stuck != nil {
				t.Fatalf("%v is stuck too soon", stuck)
			}
			time.Sleep(stuckAfter * 2 / 3)
		}
		heartbeat := heartbeatOf(intent, "default", nil)
		if heartbeat.Stuck.String() != "shop/web" || heartbeatOf(intent, "other", nil).Stuck != nil {
			t.Errorf("stuck in default: %v; in other: %v", heartbeat.Stuck, heartbeatOf(intent, "other", nil).Stuck)
		}
		if *heartbeat.Digest == *onlyDB || *heartbeat.DigestOfRest != *onlyDB {
			t.Error("the digest must have the stuck Service, and the digest of the rest must not")
		}
		intent.markWritten(keyOf("web"), "default")
		if after := heartbeatOf(intent, "default", heartbeat.Stuck); after.Stuck != nil || after.DigestOfRest != nil {
			t.Errorf("%v is stuck after the write", after.Stuck)
		}
	})
}

func TestAServiceStaysStuckAcrossARestart(t *testing.T) {
	intent, before := newOutboxIntent(), wire.Stuck{"shop/web"}
	for i, step := range []func(){
		func() {},
		func() { intent.await("one", []types.NamespacedName{keyOf("web"), keyOf("db")}) },
		func() { intent.set(keyOf("web"), "one", publishing("web")) },
		func() { intent.set(keyOf("db"), "one", publishing("db")) },
	} {
		step()
		if stuck := heartbeatOf(intent, "default", before).Stuck; stuck.String() != "shop/web" {
			t.Errorf("after step %d, %q are stuck", i, stuck)
		}
	}
}

func keyOf(name string) types.NamespacedName {
	return types.NamespacedName{Namespace: "shop", Name: name}
}
