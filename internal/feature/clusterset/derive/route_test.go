package derive_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/clusterset/derive/route"
)

const (
	live    = v1alpha1.PeerLive
	drained = v1alpha1.PeerDrained
	silent  = v1alpha1.PeerSilent
)

func TestWhoGetsTraffic(t *testing.T) {
	type peer struct {
		state v1alpha1.PeerState
		ready int
		heard int
	}
	for _, test := range []struct {
		name, prefer, minReady string
		local                  int
		east, north            peer
		want                   string
	}{
		{"all together by default", "", "", 1, peer{live, 1, 0}, peer{live, 1, 0}, "[east north west]"},
		{"local first", "local,*", "", 1, peer{live, 1, 0}, peer{live, 1, 0}, "[west]"},
		{"the rest are one tier", "local,*", "", 0, peer{live, 1, 0}, peer{live, 1, 0}, "[east north]"},
		{"a cluster may name itself", "west,north,east", "", 1, peer{live, 1, 0}, peer{live, 1, 0}, "[west]"},
		{"tiers add up to min-ready", "local,east,north", "3", 1, peer{live, 2, 0}, peer{live, 1, 0}, "[east west]"},
		{"the star leaves out those named later", "*,local", "", 1, peer{live, 1, 0}, peer{live, 0, 0}, "[east]"},
		{"this cluster or nothing", "east", "", 1, peer{live, 0, 0}, peer{live, 1, 0}, "[]"},
		{"the only one allowed stays when silent", "east", "", 1, peer{silent, 1, 0}, peer{live, 1, 0}, "[east]"},
		{"a live lower tier beats a silent first", "east,*", "", 0, peer{silent, 1, 0}, peer{live, 1, 0}, "[north]"},
		{"drained beats silent", "", "", 0, peer{silent, 1, 0}, peer{drained, 1, 0}, "[north]"},
		{"min-ready does not bring back the drained", "", "5", 1, peer{drained, 9, 0}, peer{silent, 9, 0}, "[west]"},
		{"the silent one heard last", "", "", 0, peer{silent, 1, 1}, peer{silent, 1, 2}, "[north]"},
		{"unless it has nothing ready", "", "", 0, peer{silent, 1, 1}, peer{silent, 0, 2}, "[east]"},
	} {
		t.Run(test.name, func(t *testing.T) {
			addresses := func(network, count int) (list []string) {
				for i := range count {
					list = append(list, fmt.Sprintf("10.%d.0.%d", network, i+1))
				}
				return list
			}
			in := exporter("west", 0, addresses(2, test.local))
			in.Export.Annotations[v1alpha1.AnnotationPrefer] = test.prefer
			in.Export.Annotations[v1alpha1.AnnotationMinReady] = test.minReady
			receive(t, &in, exporter("east", 1, addresses(1, test.east.ready)), test.east.state)
			receive(t, &in, exporter("north", 2, addresses(3, test.north.ready)), test.north.state)
			in.Offers[0].LastHeard = epoch.Add(time.Duration(test.east.heard) * time.Second)
			in.Offers[1].LastHeard = epoch.Add(time.Duration(test.north.heard) * time.Second)

			got := []string{}
			for _, part := range deriveAll(in).Import.Clusters {
				if part.Ready > 0 {
					got = append(got, part.Cluster)
				}
			}
			if fmt.Sprint(got) != test.want {
				t.Errorf("traffic goes to %v, want %s", got, test.want)
			}
		})
	}
}

func wantTraffic(t *testing.T, got route.Route, want ...string) {
	t.Helper()
	if have := traffic(got.Slices); !slices.Equal(have, want) {
		t.Errorf("traffic goes to %v, want %v", have, want)
	}
}

func TestSilenceIsJudgedPortByPort(t *testing.T) {
	in := exporter("west", 0, []string{"10.2.0.1"})
	receive(t, &in, exporter("east", 1, []string{"10.1.0.1"}, tcp("http", 80), tcp("admin", 90)), silent)
	wantTraffic(t, deriveAll(in).Import.Route, "10.1.0.1:admin", "10.2.0.1:http")
}

func TestALocalTrafficPolicyKeepsLocalEndpoints(t *testing.T) {
	in := exporter("west", 0, []string{"10.2.0.1"})
	in.Service.Spec.InternalTrafficPolicy = new(corev1.ServiceInternalTrafficPolicyLocal)
	in.Export.Annotations[v1alpha1.AnnotationPrefer] = "east"
	receive(t, &in, exporter("east", 1, []string{"10.1.0.1"}), live)
	wantTraffic(t, deriveAll(in).Import.Route, "10.1.0.1:http", "10.2.0.1:http")
}

func TestAMistypedPreferenceSendsTrafficNowhereNew(t *testing.T) {
	for key, value := range map[string]string{v1alpha1.AnnotationPrefer: "local east", v1alpha1.AnnotationMinReady: "two"} {
		in := exporter("west", 0, []string{"10.2.0.1"})
		in.Export.Annotations[v1alpha1.AnnotationPrefer] = "local,*"
		receive(t, &in, exporter("east", 1, []string{"10.1.0.1"}), live)
		in.ImportSlices = deriveAll(in).Import.Slices

		in.Export.Annotations[key] = value
		wantTraffic(t, deriveAll(in).Import.Route, "10.2.0.1:http")
		in.Slices[0].Endpoints = nil
		got := deriveAll(in).Import
		wantTraffic(t, got.Route)
		if !slices.Equal(reasons(got.Problems), []string{v1alpha1.ReasonInvalidPreference}) {
			t.Errorf("%s: problems are %v", key, got.Problems)
		}
	}
}

func TestARenamedPortAnswersToBothNamesUntilTheServiceFollows(t *testing.T) {
	in := cluster("west")
	receive(t, &in, exporter("east", 0, []string{"10.1.0.1"}), live)
	in.Derived = deriveAll(in).Import.Derived

	in.Offers = nil
	receive(t, &in, exporter("east", 0, []string{"10.1.0.1"}, tcp("web", 80)), live)
	wantTraffic(t, deriveAll(in).Import.Route, "10.1.0.1:http", "10.1.0.1:web")
	in.Derived = deriveAll(in).Import.Derived
	wantTraffic(t, deriveAll(in).Import.Route, "10.1.0.1:web")
}

func TestEveryEndpointIsHintedOrNoneIs(t *testing.T) {
	for distribution, want := range map[string]string{
		"":               "[<nil> <nil>]",
		"PreferSameZone": "[{[{elsewhere.patchbay.dev}] []} {[{a}] []}]",
		"PreferSameNode": "[{[{elsewhere.patchbay.dev}] [{elsewhere.patchbay.dev}]} {[{a}] [{n1}]}]",
	} {
		in := exporter("west", 0, []string{"10.2.0.1"})
		in.Service.Spec.TrafficDistribution = &distribution
		in.Slices[0].Endpoints[0].Zone, in.Slices[0].Endpoints[0].NodeName = new("a"), new("n1")
		receive(t, &in, exporter("east", 1, []string{"10.1.0.1"}), live)
		var got []string
		for _, slice := range deriveAll(in).Import.Slices {
			if hints := slice.Endpoints[0].Hints; hints != nil {
				got = append(got, fmt.Sprint(*hints))
			} else {
				got = append(got, "<nil>")
			}
		}
		if fmt.Sprint(got) != want {
			t.Errorf("%q gives hints %v, want %s", distribution, got, want)
		}
	}
}
