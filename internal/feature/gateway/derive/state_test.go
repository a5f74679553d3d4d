package derive

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model"
)

var fromEast = LinkID{"east", v1alpha1.LinkImport}

// working is a gateway of one replica, which has dialled east. Its state is stored.
func working(t *testing.T) Inputs {
	authority, ca := newCA(t, "ca")
	in := Inputs{
		Cluster: "west", Settings: model.GatewaySettings{Enabled: true, Address: "gw.example.com:7443"},
		Cards:        map[LinkID]Card{fromEast: {Address: "192.0.2.1:7443"}},
		Certificates: PlanCertificates("west", append(leavesFrom(t, authority), ca), epoch),
		Replicas:     []Replica{{GatewayReplica: v1alpha1.GatewayReplica{Name: "a", Serving: true}}},
		Reports: map[string]Report{"a": {
			Listening: Ranges([]int32{10000}), Links: []LinkReport{{LinkID: fromEast, Up: true, Dialled: true, RoundTrip: 50 * time.Millisecond}},
		}},
	}
	in.Have = &v1alpha1.GatewayState{Status: DeriveState(in).GatewayStatus}
	return in
}

func TestWhatIsSaidOfALink(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*Inputs)
		want   string
	}{
		"up":                            {func(*Inputs) {}, "west 50ms"},
		"a little slower":               {func(in *Inputs) { in.Reports["a"].Links[0].RoundTrip = 70 * time.Millisecond }, "west 50ms"},
		"much slower":                   {func(in *Inputs) { in.Reports["a"].Links[0].RoundTrip = 80 * time.Millisecond }, "west 80ms"},
		"dialled by the peer":           {func(in *Inputs) { in.Reports["a"].Links[0].Dialled = false }, "east 50ms"},
		"after the controller restarts": {func(in *Inputs) { in.Reports = nil }, "west 50ms"},
		"once it has given up":          {func(in *Inputs) { in.Reports, in.Unheard = nil, map[string]model.Problem{"a": {}} }, "GatewayDown"},
		"with no Pod":                   {func(in *Inputs) { in.Reports, in.Replicas = nil, nil }, "GatewayDown"},
		"not yet made":                  {func(in *Inputs) { in.Reports["a"] = Report{} }, "Connecting"},
		"for the peer to make":          {func(in *Inputs) { in.Reports["a"], in.Cards[fromEast] = Report{}, Card{} }, "NotDialled"},
		"that neither can make": {func(in *Inputs) {
			in.Reports["a"], in.Cards[fromEast], in.Settings.Service.Type = Report{}, Card{}, "None"
		}, "NobodyDials"},
	} {
		in := working(t)
		test.change(&in)
		state := DeriveState(in)
		got := state.Links[0].Reason
		if state.Links[0].Up {
			got = fmt.Sprint(state.Links[0].DialledBy, " ", state.Links[0].RoundTrip.Duration)
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
		// Whatever the controller can hear, clients may still reach the replica.
		if _, heard := in.Reports["a"]; !heard && len(state.Replicas) > 0 && !state.Replicas[0].ListensOn(10000) {
			t.Errorf("%s: the replica's port is forgotten", name)
		}
	}
}

func TestTheCardKeepsItsAddressWhileThatWorks(t *testing.T) {
	node := func(name, address string) *corev1.Node {
		return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: corev1.NodeStatus{
			Addresses:  []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address}},
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		}}
	}
	in := Inputs{Service: &corev1.Service{Spec: corev1.ServiceSpec{
		Type: corev1.ServiceTypeNodePort, IPFamilies: []corev1.IPFamily{corev1.IPv4Protocol}, Ports: []corev1.ServicePort{{Port: 7443, NodePort: 30443}},
	}}, Nodes: []*corev1.Node{node("b", "192.0.2.2"), node("a", "192.0.2.1")}}
	expect := func(current, want string) {
		t.Helper()
		if got, problems := ownAddress(in, current); got != want || len(problems) > 0 != (want == "") {
			t.Errorf("from %q: got %q and %v, want %q", current, got, problems, want)
		}
	}
	expect("", "192.0.2.1:30443")
	expect("192.0.2.2:30443", "192.0.2.2:30443")
	expect("192.0.2.3:30443", "192.0.2.1:30443")
	in.Service.Spec.Type = corev1.ServiceTypeLoadBalancer
	expect("192.0.2.1:30443", "")
	in.Service.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: "2001:db8::1"}, {Hostname: "lb.example.com"}}
	expect("", "[2001:db8::1]:7443")
	expect("lb.example.com:7443", "lb.example.com:7443")
}
