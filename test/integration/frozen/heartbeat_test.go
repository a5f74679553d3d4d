package frozen

import (
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/clusterset/wire"
	"patchbay.dev/patchbay/test/harness"
)

// Format 2 adds only to the heartbeat. This one is of an outbox that should hold two exports with no endpoints, of
// which other/bastion is stuck.
func TestWireDecodesAndEncodesAHeartbeatWithAStuckServiceUnchanged(t *testing.T) {
	text, err := os.ReadFile("heartbeats/v2-stuck.yaml")
	harness.Must(t, err)
	frozen := &coordinationv1.Lease{}
	harness.Must(t, yaml.Unmarshal(text, frozen))
	heartbeat := wire.DecodeHeartbeat(frozen)

	web, bastion := types.NamespacedName{Namespace: "shop", Name: "web"}, types.NamespacedName{Namespace: "other", Name: "bastion"}
	if !heartbeat.Stuck.Has(bastion) || heartbeat.Stuck.Has(web) {
		t.Errorf("the stuck Services are %v", heartbeat.Stuck)
	}
	digestOf := func(services ...types.NamespacedName) *wire.Digest {
		digest := &wire.Digest{}
		for _, service := range services {
			digest.Toggle(service, wire.DefinitionName(wire.PublishedName(service, v1alpha1.ModeExport)))
		}
		return digest
	}
	heartbeat.Stuck = wire.NewStuck([]types.NamespacedName{bastion})
	heartbeat.Digest, heartbeat.DigestOfRest = digestOf(web, bastion), digestOf(web)
	again := &coordinationv1.Lease{TypeMeta: frozen.TypeMeta}
	wire.EncodeHeartbeat(again, v1alpha1.DefaultFederation, heartbeat)
	if diff := cmp.Diff(frozen, again); diff != "" {
		t.Errorf("(-frozen +encoded again):\n%s", diff)
	}
}
