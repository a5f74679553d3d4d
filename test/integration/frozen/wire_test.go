package frozen

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	coordinationv1 "k8s.io/api/coordination/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/clusterset/wire"
	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/test/harness"
)

// frozenOutbox is what one release wrote to one cluster's outbox.
type frozenOutbox struct {
	wire.Outbox
	lease *coordinationv1.Lease
}

func readFrozenOutbox(t *testing.T, path string) (frozen frozenOutbox) {
	text, err := os.ReadFile(path)
	harness.Must(t, err)
	decoder := serializer.NewCodecFactory(kube.Scheme).UniversalDeserializer()
	for _, document := range strings.Split("\n"+string(text), "\n---\n")[1:] {
		decoded, _, err := decoder.Decode([]byte(document), nil, nil)
		harness.Must(t, err)
		object := decoded.(client.Object)
		if object.GetNamespace() != v1alpha1.OutboxNamespace(v1alpha1.DefaultFederation) {
			continue
		}
		// The API server sets these.
		object.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
		object.SetUID("")
		switch object := object.(type) {
		case *v1alpha1.PublishedService:
			frozen.Definitions = append(frozen.Definitions, object)
		case *discoveryv1.EndpointSlice:
			frozen.Slices = append(frozen.Slices, object)
		case *coordinationv1.Lease:
			frozen.lease = object
		}
	}
	if len(frozen.Definitions) == 0 || len(frozen.Slices) == 0 || frozen.lease == nil {
		t.Fatalf("%s lacks a definition, a slice or a heartbeat", path)
	}
	return frozen
}

func TestWireDecodesAndEncodesEachReleasedOutboxUnchanged(t *testing.T) {
	paths, err := filepath.Glob("testdata/*/*-generated.yaml")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no frozen sets: %v", err)
	}
	for _, path := range paths {
		t.Run(path, func(t *testing.T) {
			frozen := readFrozenOutbox(t, path)
			heartbeat := wire.DecodeHeartbeat(frozen.lease)
			var again wire.Outbox
			var digest wire.Digest
			for _, object := range frozen.Definitions {
				definition, err := wire.DecodeDefinition(heartbeat.Cluster, object)
				harness.Must(t, err)
				again.Definitions = append(again.Definitions, wire.EncodeDefinition(v1alpha1.DefaultFederation, definition))
				digest.Toggle(wire.ServiceOf(definition), wire.DefinitionName(object.Name))
			}
			for _, object := range frozen.Slices {
				slice, err := wire.DecodeSlice(heartbeat.Cluster, object)
				harness.Must(t, err)
				encoded := wire.EncodeSlice(heartbeat.Cluster, v1alpha1.DefaultFederation, slice)
				wire.Stamp(encoded, wire.PublishedAt(object))
				again.Slices = append(again.Slices, encoded)
				digest.Toggle(slice.Service, wire.SliceName(object.Name))
			}
			heartbeat.Digest = &digest
			lease := &coordinationv1.Lease{}
			wire.EncodeHeartbeat(lease, v1alpha1.DefaultFederation, heartbeat)
			if diff := cmp.Diff(frozen.Outbox, again, cmpopts.EquateEmpty()) + cmp.Diff(frozen.lease, lease); diff != "" {
				t.Errorf("(-frozen +encoded again):\n%s", diff)
			}
		})
	}
}
