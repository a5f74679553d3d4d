package derive

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"pgregory.net/rapid"

	"patchbay.dev/patchbay/api/v1alpha1"
)

func TestMain(m *testing.M) {
	// A fixed seed unless -rapid.seed names another.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func TestTerminatingPodsAreUsedOnlyIfNoneIsReady(t *testing.T) {
	slice := &discoveryv1.EndpointSlice{
		Ports: []discoveryv1.EndpointPort{{Name: new("http"), Port: new(int32(8080)), Protocol: new(corev1.ProtocolTCP)}},
		Endpoints: []discoveryv1.Endpoint{
			{Addresses: []string{"10.1.0.1"}},
			{Addresses: []string{"10.1.0.2"}, Conditions: discoveryv1.EndpointConditions{Ready: new(false), Serving: new(true), Terminating: new(true)}},
			{Addresses: []string{"10.1.0.3"}, Conditions: discoveryv1.EndpointConditions{Ready: new(false)}, Hostname: new("db-0")},
		},
	}
	expect := func(hostname string, protocol corev1.Protocol, want string) {
		t.Helper()
		if got := fmt.Sprint(BackendsOf([]*discoveryv1.EndpointSlice{slice}, "http", protocol).For(hostname)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	expect("", corev1.ProtocolTCP, "[10.1.0.1:8080]")
	expect("", corev1.ProtocolUDP, "[]")
	expect("db-0", corev1.ProtocolTCP, "[10.1.0.3:8080]")
	expect("db-1", corev1.ProtocolTCP, "[]")
	slice.Endpoints = slice.Endpoints[1:]
	expect("", corev1.ProtocolTCP, "[10.1.0.2:8080]")
}

func TestAffinityMovesOnlyTheClientsOfAPodThatGoes(t *testing.T) {
	same := func(name string) string { return name }
	rapid.Check(t, func(t *rapid.T) {
		client := rapid.String().Draw(t, "client")
		pods := rapid.SliceOfNDistinct(rapid.String(), 2, 9, same).Draw(t, "pods")
		want := slices.DeleteFunc(ByAffinity(client, pods, same), func(pod string) bool { return pod == pods[0] })
		if got := ByAffinity(client, rapid.Permutation(pods[1:]).Draw(t, "the rest"), same); !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
	firsts := map[string]bool{}
	for client := range 50 {
		firsts[ByAffinity(fmt.Sprint(client), []string{"a", "b", "c"}, same)[0]] = true
	}
	if len(firsts) != 3 {
		t.Errorf("fifty clients reach only %v", firsts)
	}
}

func TestRangesHoldJustTheirPorts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ports := rapid.SliceOf(rapid.Int32Range(1, 20)).Draw(t, "ports")
		replica := v1alpha1.GatewayReplica{Listening: Ranges(ports)}
		for port := range int32(22) {
			if replica.ListensOn(port) != slices.Contains(ports, port) {
				t.Fatalf("%v is wrong about %d", replica.Listening, port)
			}
		}
	})
}
