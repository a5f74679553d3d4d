package inspect

import (
	"testing"

	"patchbay.dev/patchbay/api/v1alpha1"
)

func TestJoinNamesTheDefaultFederationWhereThereAreOthers(t *testing.T) {
	for federations, want := range map[int]string{
		1: "patchbay join east west",
		2: "patchbay join east west --federation default",
	} {
		s := &Snapshot{Cluster: &Cluster{}, Name: "east", Federations: make([]*v1alpha1.Federation, federations)}
		if got := s.Join("west", []string{v1alpha1.DefaultFederation}); got != want {
			t.Errorf("in %d federations: got %q, want %q", federations, got, want)
		}
	}
}
