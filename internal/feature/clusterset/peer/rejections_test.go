package peer

import (
	"errors"
	"fmt"
	"net/netip"
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"patchbay.dev/patchbay/internal/feature/clusterset/wire"
)

func TestUnconfirmedDeletionsCannotGrowWithoutBound(t *testing.T) {
	in := newInbox()
	in.maxSize = 100 << 10
	add := func(name string) *entry {
		slice := &wire.Slice{Service: keyOf(name), Endpoints: make([]discoveryv1.Endpoint, 100)}
		in.observe(wire.SliceName(name), content{slice: slice}, nil, keyOf(name))
		return in.entries[wire.SliceName(name)]
	}
	for i := range 1000 {
		in.markMissing(add(fmt.Sprint("web-", i)).name)
	}
	if len(in.entries) > 10 || in.size > in.maxSize || !errors.Is(add("last").refused, errInboxFull) || !in.overflowed {
		t.Fatalf("the inbox has %d entries, of %d bytes", len(in.entries), in.size)
	}
	in.confirmDeletions(wire.Heartbeat{Digest: new(in.present)})
	if in.size != 0 || add("last").refused != nil {
		t.Errorf("once the deletions are confirmed, %d bytes are still counted", in.size)
	}
}

func TestAnAddressIsOwnWhileAnythingHasIt(t *testing.T) {
	own, address := newOwnAddresses(), netip.MustParseAddr("10.1.0.1")
	pod := &corev1.Pod{Status: corev1.PodStatus{PodIPs: []corev1.PodIP{{IP: address.String()}}}}
	node := &corev1.Node{Status: corev1.NodeStatus{Addresses: []corev1.NodeAddress{{Address: "node-1"}, {Address: address.String()}}}}
	own.replace(nil, addressesOf(pod))
	own.replace(nil, addressesOf(node))
	own.replace(nil, addressesOf(&corev1.Service{Spec: corev1.ServiceSpec{ExternalIPs: []string{address.String()}}}))
	own.takeChanged()
	own.replace(addressesOf(node), nil)
	if !own.has(address) || len(own.takeChanged()) > 0 {
		t.Error("the address went with the first of its two holders")
	}
	finished := pod.DeepCopy()
	finished.Status.Phase = corev1.PodSucceeded
	own.replace(addressesOf(pod), addressesOf(finished))
	if own.has(address) || !own.takeChanged().Has(address) {
		t.Error("a finished Pod, or an external IP, still holds the address")
	}
}
