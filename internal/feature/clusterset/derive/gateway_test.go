package derive_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/clusterset/derive"
	"patchbay.dev/patchbay/internal/feature/clusterset/derive/route"
)

// behindGateway moves some peers behind a gateway of one replica, 10.99.0.1, which has a link with each and no ports yet.
func behindGateway(in *derive.Inputs, peers ...string) {
	state := &v1alpha1.GatewayState{Status: v1alpha1.GatewayStatus{
		Replicas: []v1alpha1.GatewayReplica{{Name: "a", Addresses: []string{"10.99.0.1"}, Serving: true}},
	}}
	for _, peer := range peers {
		state.Status.Links = append(state.Status.Links, v1alpha1.GatewayLink{Peer: peer, Direction: v1alpha1.LinkImport, Up: true})
	}
	for i := range in.Offers {
		in.Offers[i].ViaGateway = slices.Contains(peers, in.Offers[i].Cluster)
	}
	in.Gateway.State = state
}

// settleGateway plays the writer, the API server and the replica, until the Service has all that it needs of the gateway.
func settleGateway(in *derive.Inputs) {
	want := deriveAll(*in)
	for i, spec := range slices.Concat(want.Import.Gateway.Ports, want.Attached.Gateway.Ports) {
		in.Gateway.Ports = append(in.Gateway.Ports, &v1alpha1.GatewayPort{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(10000 + i)}, Spec: spec})
	}
	in.Gateway.State.Status.Replicas[0].Listening = []v1alpha1.PortRange{{First: 10000, Last: 19999}}
	want = deriveAll(*in)
	in.Gateway.StandIns = map[v1alpha1.Mode][]*corev1.Service{
		v1alpha1.ModeExport: want.Import.Gateway.StandIns, v1alpha1.ModeGlobal: want.Attached.Gateway.StandIns,
	}
	for i, service := range slices.Concat(want.Import.Gateway.StandIns, want.Attached.Gateway.StandIns) {
		service.Spec.ClusterIPs = []string{fmt.Sprint("10.96.0.", i+1)}
	}
	want = deriveAll(*in)
	in.Gateway.StandInSlices = map[v1alpha1.Mode][]*discoveryv1.EndpointSlice{
		v1alpha1.ModeExport: want.Import.Gateway.StandInSlices, v1alpha1.ModeGlobal: want.Attached.Gateway.StandInSlices,
	}
}

func TestAPeerStaysDirectUntilTheGatewayCanTakeOver(t *testing.T) {
	in := cluster("west")
	receive(t, &in, exporter("east", 0, []string{"10.1.0.1"}), live)
	in.ImportSlices, in.Offers = deriveAll(in).Import.Slices, nil
	receive(t, &in, exporter("east", 0, []string{"10.1.0.1", "10.1.0.2"}), live)
	behindGateway(&in, "east")
	wantTraffic(t, deriveAll(in).Import.Route, "10.1.0.1:http")

	settleGateway(&in)
	in.Gateway.State.Status.Links[0].Up = false
	wantTraffic(t, deriveAll(in).Import.Route, "10.1.0.1:http")
	in.Gateway.State.Status.Links[0].Up = true
	wantTraffic(t, deriveAll(in).Import.Route, "10.99.0.1:http")
}

func TestTrafficLeavesAGatewayThatIsDownOrOff(t *testing.T) {
	in := exporter("west", 0, []string{"10.2.0.1"})
	in.Export.Annotations[v1alpha1.AnnotationPrefer] = "east,*"
	receive(t, &in, exporter("east", 1, []string{"10.1.0.1"}), live)
	behindGateway(&in, "east")
	wantTraffic(t, deriveAll(in).Import.Route, "10.2.0.1:http")
	settleGateway(&in)
	wantTraffic(t, deriveAll(in).Import.Route, "10.99.0.1:http")

	in.Gateway.State.Status.Replicas[0].Serving = false
	for _, reason := range []string{v1alpha1.ReasonGatewayDown, v1alpha1.ReasonGatewayOff} {
		got := deriveAll(in).Import
		wantTraffic(t, got.Route, "10.2.0.1:http")
		if !slices.Equal(reasons(got.Problems), []string{reason}) {
			t.Errorf("the problems are %v, want %s", got.Problems, reason)
		}
		in.Gateway.State = nil
	}
}

func TestAStatefulSetPastTheLimitKeepsItsFirstPods(t *testing.T) {
	var addresses []string
	for i := range route.MaxNamedPods + 2 {
		addresses = append(addresses, fmt.Sprint("10.1.0.", i+1))
	}
	east := exporter("east", 0, addresses)
	east.Service.Spec.ClusterIP = corev1.ClusterIPNone
	for i := range addresses {
		east.Slices[0].Endpoints[i].Hostname = new(fmt.Sprint("db-", i))
	}
	in := cluster("west")
	receive(t, &in, east, live)
	behindGateway(&in, "east")
	settleGateway(&in)
	got := deriveAll(in).Import
	named := map[string]string{}
	for _, slice := range got.Slices {
		for _, e := range slice.Endpoints {
			named[*e.Hostname] = e.Addresses[0]
		}
	}
	if len(named) != route.MaxNamedPods || named["db-99"] == "" || named["db-99"] == named["db-0"] ||
		!strings.Contains(fmt.Sprint(got.Problems), "2 Pods of cluster east are left out") {
		t.Errorf("the names are %v, and the problems %v", named, got.Problems)
	}
}

// The Pods of a peer behind the gateway may have the addresses of this cluster's own.
func TestNoSliceHasAnAddressFromBehindTheGateway(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		in := drawFleet(t)
		behindGateway(&in, "east", "north")
		switch rapid.IntRange(0, 3).Draw(t, "gateway") {
		case 0:
			in.Gateway.State = nil
		case 1:
		default:
			settleGateway(&in)
		}
		got := deriveAll(in)
		for _, slice := range slices.Concat(got.Import.Slices, got.Attached.Slices) {
			for _, e := range slice.Endpoints {
				if strings.HasPrefix(e.Addresses[0], "10.3.") || strings.HasPrefix(e.Addresses[0], "10.4.") {
					t.Fatalf("slice %s has %s", slice.Name, e.Addresses[0])
				}
			}
		}
	})
}
