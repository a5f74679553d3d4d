package derive

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model"
)

func TestMain(m *testing.M) {
	// A fixed seed unless -rapid.seed names another.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func difference[T any](a, b T) string {
	return cmp.Diff(a, b, cmpopts.EquateEmpty(), cmpopts.IgnoreUnexported(Share{}))
}

func drawCluster(t *rapid.T, name string, network int) Inputs {
	var addresses []string
	for i := range rapid.IntRange(0, 3).Draw(t, "endpoints") {
		addresses = append(addresses, fmt.Sprintf("10.%d.0.%d", network, i+1))
	}
	in := exporter(name, rapid.IntRange(0, 2).Draw(t, "age"), addresses, rapid.SampledFrom([][]corev1.ServicePort{
		{tcp("", 80)}, {tcp("http", 80)}, {tcp("http", 81)}, {tcp("web", 80), tcp("admin", 90)}, {tcp("tcp-80", 90)},
	}).Draw(t, "ports")...)
	if rapid.IntRange(0, 4).Draw(t, "headless") == 0 {
		in.Service.Spec.ClusterIP = corev1.ClusterIPNone
	}
	prefer := rapid.SampledFrom([]string{"", "", "local,*", "east", "north,local"}).Draw(t, "prefer")
	in.Export.Annotations[v1alpha1.AnnotationPrefer], in.Service.Annotations[v1alpha1.AnnotationPrefer] = prefer, prefer
	in.Service.Annotations[v1alpha1.AnnotationGlobal] = rapid.SampledFrom([]string{"true", "false"}).Draw(t, "global")
	switch rapid.IntRange(0, 5).Draw(t, "has") {
	case 0:
		in.Service, in.Slices = nil, nil
	case 1:
		in.Export = nil
	}
	return in
}

// drawFleet is west's view of three peers.
func drawFleet(t *rapid.T) Inputs {
	in := drawCluster(t, "west", 2)
	for i, name := range []string{"east", "north", "south"} {
		in.hears(t, drawCluster(t, name, 3+i), rapid.SampledFrom([]v1alpha1.PeerState{live, drained, silent}).Draw(t, "state"))
	}
	return in
}

func TestOrderIsIrrelevantAndInputsAreUntouched(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		in := drawFleet(t)
		before, _ := json.Marshal(in)
		first := Derive(in)
		if after, _ := json.Marshal(in); string(before) != string(after) {
			t.Fatal("Derive changed its inputs")
		}
		in.Offers = rapid.Permutation(in.Offers).Draw(t, "order")
		if diff := difference(first, Derive(in)); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestWhatIsRecalledDerivesTheSame(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		in := drawFleet(t)
		first := Derive(in)
		states := map[string]v1alpha1.PeerState{}
		for _, offer := range in.Offers {
			states[offer.Cluster] = offer.State
		}
		in.Import, in.Derived = first.Import.ServiceImport, first.Import.Derived
		in.ImportSlices, in.GlobalSlices, in.Offers = first.Import.Slices, first.Attached.Slices, nil
		if first.Attached.Delegate != nil {
			in.Service, in.Export = first.Attached.Delegate, nil
		}
		for peer, memories := range Recall(first.Records, slices.Concat(in.ImportSlices, in.GlobalSlices)) {
			for _, m := range memories {
				in.Offers = append(in.Offers, Offer{Cluster: peer, Federation: "default", Mode: m.Mode, State: states[peer], Definition: m.Definition, Slices: m.Slices, Recalled: true})
			}
		}
		second := Derive(in)
		if diff := difference(first.Import, second.Import) + difference(first.Attached.Slices, second.Attached.Slices) +
			difference(first.Attached.Delegate, second.Attached.Delegate) + difference(first.Records, second.Records); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestNoStateOfThePeersEmptiesAPort(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		in := drawFleet(t)
		served := func() (ports []string) {
			for _, slice := range Derive(in).Import.Slices {
				for _, port := range slice.Ports {
					if len(slice.Endpoints) > 0 {
						ports = model.AddOnce(ports, *port.Name)
					}
				}
			}
			slices.Sort(ports)
			return ports
		}
		troubled := served()
		for i := range in.Offers {
			in.Offers[i].State = live
		}
		if healthy := served(); !slices.Equal(troubled, healthy) {
			t.Fatalf("ports %v have endpoints, and %v would with every peer live", troubled, healthy)
		}
	})
}

func TestTheMergeIsAValidService(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		in := drawFleet(t)
		if definitions := definitionsOf(sourcesOf(admitted(in, v1alpha1.ModeExport))); len(definitions) > 0 {
			if err := checkPorts(new(merge(definitions, nil))); err != nil {
				t.Fatal(err)
			}
		}
	})
}
