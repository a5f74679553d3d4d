//go:build linux

package gateway_test

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/test/harness"
)

func TestEachPortOfAnExportWorksInBothDirections(t *testing.T) {
	t.Parallel()
	for _, pair := range [][2]*cluster{{east, west}, {west, east}} {
		from, to, ns := pair[0], pair[1], env.Namespace(t)
		slice := share(t, from, newService(ns, "web"), "a", "b")
		// The Pod ranges are the same.
		to.Add(t, harness.Pod(ns, "unrelated", nil, slice.Endpoints[0].Addresses[0]))
		web := to.imported(ns, "web")
		harness.Eventually(t, all(web.hasEndpoints(2),
			web.reaches("a 8080", "b 8080"), web.on("admin").reaches("a 9090", "b 9090"), web.on("dns").reaches("a 5353", "b 5353")))

		sent := make([]byte, 10<<20)
		_, _ = rand.Read(sent)
		c := web.open(t)
		go func() { _, _ = c.Write(sent); _ = c.Conn.(*net.TCPConn).CloseWrite() }()
		if got, err := io.ReadAll(c.reader); err != nil || !bytes.Equal(got, sent) {
			t.Errorf("after a half close, got %d of %d bytes and %v", len(got), len(sent), err)
		}
		series := fmt.Sprintf(`{direction="Import",peer=%q,shared_service="%s/web"}`, from.Name, ns)
		if out, in := to.metric(t, "patchbay_gateway_sent_bytes_total"+series), to.metric(t, "patchbay_gateway_received_bytes_total"+series); out != 10<<20 || in < out {
			t.Errorf("%v bytes are counted as sent, and %v as received", out, in)
		}

		datagram, udp := strings.Repeat("x", 60_000), web.on("dns").open(t)
		_, _ = fmt.Fprint(udp, datagram)
		got := make([]byte, 1<<16)
		if n, err := udp.Read(got); err != nil || string(got[:n]) != udp.answer+"\n"+datagram {
			t.Errorf("a large datagram came back as %d bytes, with %v", n, err)
		}

		var slices discoveryv1.EndpointSliceList
		harness.Must(t, to.List(t.Context(), &slices, client.InNamespace(ns)))
		for _, imported := range slices.Items {
			if text := fmt.Sprint(imported.Endpoints); strings.Contains(text, slice.Endpoints[1].Addresses[0]) {
				t.Errorf("slice %s has the peer's own addresses: %s", imported.Name, text)
			}
		}
	}
}

func TestAGlobalServiceMixesLocalPodsAndThoseBehindTheGateway(t *testing.T) {
	t.Parallel()
	ns := env.Namespace(t)
	global := func() *corev1.Service {
		service := newService(ns, "cart")
		service.Annotations[v1alpha1.AnnotationGlobal] = "true"
		return service
	}
	share(t, east, global(), "east")
	cart := target{cluster: west, namespace: ns, service: "cart", port: "http"}
	harness.Eventually(t, cart.reaches("east 8080"))

	ns = env.Namespace(t)
	// A global Service's ports match by name where the numbers differ.
	theirs := global()
	theirs.Spec.Ports[0].Port = 8000
	share(t, east, theirs, "east")
	share(t, west, global(), "west")
	for _, c := range []*cluster{east, west} {
		harness.Eventually(t, target{cluster: c, namespace: ns, service: "cart", port: "http"}.reaches("east 8080", "west 8080"))
	}
}

func TestTheExporterDialsOnlyPodsThatCanServe(t *testing.T) {
	t.Parallel()
	ns := env.Namespace(t)
	slice := share(t, east, newService(ns, "web"), "a", "b")
	web := west.imported(ns, "web")
	harness.Eventually(t, web.reaches("a 8080", "b 8080"))
	udp := web.on("dns").open(t)
	gone, left := 0, "b"
	if udp.answer != "a 5353" {
		gone, left = 1, "a"
	}
	east.Edit(t, slice, func() {
		slice.Endpoints[gone].Conditions.Ready = new(false)
		slice.Endpoints = append(slice.Endpoints, harness.Endpoints(harness.PodAddress(t).String())...) // nothing listens there
	})
	harness.Eventually(t, web.reaches(left+" 8080"))
	east.Edit(t, slice, func() { slice.Endpoints = slice.Endpoints[:2] })
	harness.Eventually(t, func() error {
		_, _ = udp.Write(nil)
		_ = udp.SetReadDeadline(time.Now().Add(time.Second))
		if answer, err := udp.reader.ReadString('\n'); answer != left+" 5353\n" {
			return fmt.Errorf("a flow of datagrams gets %q and %w", answer, err)
		}
		return nil
	})
	east.Edit(t, slice, func() { slice.Endpoints = nil })
	harness.Eventually(t, web.hasEndpoints(0))
}

func TestClientIPAffinityHoldsThroughEveryReplica(t *testing.T) {
	t.Parallel()
	ns := env.Namespace(t)
	service := newService(ns, "web")
	service.Spec.SessionAffinity = corev1.ServiceAffinityClientIP
	share(t, east, service, "a", "b", "c")
	web := west.imported(ns, "web")
	harness.Eventually(t, web.hasEndpoints(2))
	used := map[string]bool{}
	for i := range byte(20) {
		web.from = netip.AddrFrom4([4]byte{127, 0, 1, 1 + i})
		answer := web.open(t).answer
		harness.Must(t, web.reaches(answer)())
		used[answer] = true
	}
	if len(used) < 2 {
		t.Errorf("all clients got %v", used)
	}
}

// lookUp returns what DNS would for a headless import: by hostname, the Service that has the address.
func lookUp(t *testing.T, c *cluster, namespace, name string) map[string]*corev1.Service {
	var list discoveryv1.EndpointSliceList
	var services corev1.ServiceList
	harness.Must(t, c.List(t.Context(), &list, client.InNamespace(namespace), client.MatchingLabels{mcs.LabelServiceName: name}))
	harness.Must(t, c.List(t.Context(), &services, client.InNamespace(namespace)))
	found := map[string]*corev1.Service{}
	for _, slice := range list.Items {
		for _, e := range slice.Endpoints {
			if i := slices.IndexFunc(services.Items, func(s corev1.Service) bool { return s.Spec.ClusterIP == e.Addresses[0] }); i >= 0 {
				found[ptr.Deref(e.Hostname, "")] = &services.Items[i]
			}
		}
	}
	return found
}

func TestEachNamedPodOfAHeadlessServiceHasAnAddressOfItsOwn(t *testing.T) {
	t.Parallel()
	ns := env.Namespace(t)
	service := newService(ns, "db")
	service.Spec.ClusterIP = corev1.ClusterIPNone
	slice := share(t, east, service, "db-0", "db-1", "x", "y")
	name := func() { slice.Endpoints[0].Hostname, slice.Endpoints[1].Hostname = new("db-0"), new("db-1") }
	east.Edit(t, slice, name)
	var found map[string]*corev1.Service
	resolves := func(want int) func() error {
		return func() error {
			if found = lookUp(t, west, ns, "db"); len(found) != want {
				return fmt.Errorf("%d names resolve, want %d", len(found), want)
			}
			return nil
		}
	}
	at := func(hostname, port string) target {
		return target{cluster: west, namespace: ns, service: found[hostname].Name, port: port}
	}
	harness.Eventually(t, resolves(3))
	harness.Eventually(t, all(at("db-0", "tcp-8080").reaches("db-0 8080"), at("db-1", "tcp-9090").reaches("db-1 9090"),
		at("db-1", "udp-5353").reaches("db-1 5353"), at("", "tcp-8080").reaches("db-0 8080", "db-1 8080", "x 8080", "y 8080")))
	if ports := found["db-0"].Spec.Ports; ports[1].Port != httpPort {
		t.Errorf("a client dials a Pod's own ports, and its stand-in has %v", ports)
	}

	before, rest := found["db-0"].Spec.ClusterIP, slice.Endpoints[1:]
	east.Edit(t, slice, func() { slice.Endpoints = rest })
	harness.Eventually(t, resolves(2))
	east.Edit(t, slice, func() { slice.Endpoints = append(harness.Endpoints(startPod(t, "new")), rest...); name() })
	harness.Eventually(t, resolves(3))
	harness.Eventually(t, at("db-0", "tcp-8080").reaches("new 8080"))
	if after := found["db-0"].Spec.ClusterIP; after != before {
		t.Errorf("a replaced Pod's address went from %s to %s", before, after)
	}
	harness.ExpectOutput(t, west.Try("explain", found["db-0"].Name, "-n", ns), 0, "db."+ns+".svc.clusterset.local", "through the gateway")

	east.Remove(t, harness.Export(ns, "db"))
	harness.Eventually(t, all(west.Lacks(found["db-0"]), west.Lacks(found[""])))
}

func TestWhatTheGatewayCannotCarryIsReported(t *testing.T) {
	t.Parallel()
	ns := env.Namespace(t)
	sctp, portless := newService(ns, "sctp"), harness.Service(ns, "portless")
	sctp.Spec.Ports[1].Protocol = corev1.ProtocolSCTP
	portless.Spec.ClusterIP, portless.Spec.Ports = corev1.ClusterIPNone, nil
	share(t, east, sctp, "a")
	share(t, east, portless, "a")
	harness.Eventually(t, west.imported(ns, "sctp").reaches("a 8080"))
	for name, text := range map[string]string{"sctp": "carries no SCTP", "portless": "lists none"} {
		harness.Eventually(t, func() error {
			imported := &mcs.ServiceImport{ObjectMeta: harness.Meta(ns, name)}
			if err := west.Reload(imported); err != nil || !strings.Contains(fmt.Sprint(imported.Status.Conditions), text) {
				return errors.Join(err, fmt.Errorf("the conditions are %v", imported.Status.Conditions))
			}
			return nil
		})
		harness.ExpectOutput(t, west.Try("explain", name, "-n", ns), 0, "First broken link: Gateway", text)
	}
}

func TestAPortIsRepairedAndOnceReleasedLeadsNowhereElse(t *testing.T) {
	t.Parallel()
	ns := env.Namespace(t)
	share(t, east, harness.Service(ns, "old"), "old")
	old := west.imported(ns, "old")
	harness.Eventually(t, old.reaches("old 8080"))
	endpoints, err := old.endpoints()
	harness.Must(t, err)
	port := &v1alpha1.GatewayPort{ObjectMeta: harness.Meta("", fmt.Sprint(endpoints[0].Port()))}
	west.Remove(t, port)
	harness.Eventually(t, all(west.Has(port), old.reaches("old 8080")))

	east.Remove(t, harness.Export(ns, "old"))
	harness.Eventually(t, func() error {
		if err := west.Reload(port); err != nil || port.Spec.ReleasedAt == nil {
			return errors.Join(err, errors.New("the port is not released"))
		}
		return nil
	})
	share(t, east, harness.Service(ns, "new"), "new")
	harness.Eventually(t, west.imported(ns, "new").reaches("new 8080"))
	if c, err := old.dialAt(endpoints[0]); err == nil {
		t.Errorf("a node with old rules reaches %s", c.answer)
	}
	west.Edit(t, port, func() { port.Spec.ReleasedAt.Time = time.Now().Add(-10 * time.Minute) })
	harness.Eventually(t, west.Lacks(port))
}
