//go:build linux

package gateway_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/internal/feature/clusterset/derive"
	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/test/harness"
)

// A Pod says "NAME PORT" and a newline, and then repeats what it gets. It answers a datagram in the same way.
const httpPort, adminPort, dnsPort = 8080, 9090, 5353

func newService(namespace, name string) *corev1.Service {
	service := harness.Service(namespace, name)
	service.Spec.Ports = append(service.Spec.Ports,
		corev1.ServicePort{Name: "admin", Protocol: corev1.ProtocolTCP, Port: 90, TargetPort: intstr.FromInt32(adminPort)},
		corev1.ServicePort{Name: "dns", Protocol: corev1.ProtocolUDP, Port: 53, TargetPort: intstr.FromInt32(dnsPort)})
	return service
}

// startPod returns a new Pod's address.
func startPod(t *testing.T, name string) string {
	address := harness.PodAddress(t)
	for _, port := range []uint16{httpPort, adminPort} {
		serveTCP(t, name, netip.AddrPortFrom(model.OnLoopback(address), port))
	}
	udp, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.AddrPortFrom(model.OnLoopback(address), dnsPort)))
	harness.Must(t, err)
	t.Cleanup(func() { _ = udp.Close() })
	go func() {
		buffer := make([]byte, 1<<16)
		for n, from, err := udp.ReadFromUDP(buffer); err == nil; n, from, err = udp.ReadFromUDP(buffer) {
			_, _ = udp.WriteToUDP(fmt.Appendf(nil, "%s %d\n%s", name, dnsPort, buffer[:n]), from)
		}
	}()
	return address.String()
}

func serveTCP(t *testing.T, name string, address netip.AddrPort) (port int) {
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(address))
	harness.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	port = listener.Addr().(*net.TCPAddr).Port
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				fmt.Fprintln(conn, name, port)
				_, _ = io.Copy(conn, conn)
			}()
		}
	}()
	return port
}

// share gives a Service a Pod of each name, and exports it unless it is global.
func share(t *testing.T, c *cluster, service *corev1.Service, pods ...string) *discoveryv1.EndpointSlice {
	var addresses []string
	for _, name := range pods {
		addresses = append(addresses, startPod(t, name))
	}
	slice := harness.Slice(service, "pods", addresses...)
	c.Add(t, service, slice)
	if !derive.Global(service) {
		c.Add(t, harness.Export(service.Namespace, service.Name))
	}
	return slice
}

// target is a port of a Service in one cluster, as a client sees it.
type target struct {
	*cluster
	namespace, service, port string
	// from is the client's own address, if it matters.
	from netip.Addr
}

func (c *cluster) imported(namespace, name string) target {
	return target{cluster: c, namespace: namespace, service: derive.DerivedName(name), port: "http"}
}

func (t target) on(port string) target { t.port = port; return t }

// endpoints does what kube-proxy does.
func (t target) endpoints() ([]netip.AddrPort, error) {
	var list discoveryv1.EndpointSliceList
	err := t.List(context.Background(), &list, client.InNamespace(t.namespace), client.MatchingLabels{discoveryv1.LabelServiceName: t.service})
	var ready []netip.AddrPort
	for _, slice := range list.Items {
		for _, port := range slice.Ports {
			for _, e := range slice.Endpoints {
				if *port.Name == t.port && model.Ready(e) {
					ready = model.AddOnce(ready, netip.AddrPortFrom(model.OnLoopback(netip.MustParseAddr(e.Addresses[0])), uint16(*port.Port)))
				}
			}
		}
	}
	if err == nil && len(ready) == 0 {
		err = fmt.Errorf("%s: %s/%s has no endpoint for %s", t.Name, t.namespace, t.service, t.port)
	}
	return ready, err
}

// connection is to a Pod that has said who it is.
type connection struct {
	net.Conn
	reader *bufio.Reader
	// answer is "NAME PORT".
	answer string
}

func (t target) dialAt(endpoint netip.AddrPort) (*connection, error) {
	network, dialer := "tcp", net.Dialer{LocalAddr: net.TCPAddrFromAddrPort(netip.AddrPortFrom(t.from, 0))}
	if t.port == "dns" || strings.HasPrefix(t.port, "udp") {
		network, dialer.LocalAddr = "udp", nil
	}
	conn, err := dialer.DialContext(context.Background(), network, endpoint.String())
	if err != nil {
		return nil, err
	}
	c := &connection{Conn: conn, reader: bufio.NewReaderSize(conn, 1<<16)}
	_ = conn.SetDeadline(time.Now().Add(20 * time.Second))
	if network == "udp" {
		_, _ = conn.Write(nil)
	}
	c.answer, err = c.reader.ReadString('\n')
	c.answer = strings.TrimSpace(c.answer)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("through %s in %s: %w", endpoint, t.Name, err), conn.Close())
	}
	return c, conn.SetDeadline(time.Now().Add(harness.Timeout))
}

func (t target) dial() (*connection, error) {
	endpoints, err := t.endpoints()
	if err != nil {
		return nil, err
	}
	return t.dialAt(endpoints[rand.N(len(endpoints))])
}

// open returns a connection that lasts until the test ends.
func (t target) open(test *testing.T) (c *connection) {
	test.Helper()
	harness.Eventually(test, func() (err error) { c, err = t.dial(); return err })
	test.Cleanup(func() { _ = c.Close() })
	return c
}

func (c *connection) echo(text string) error {
	_, err := fmt.Fprintln(c, text)
	if got, readErr := c.reader.ReadString('\n'); err != nil || got != text+"\n" {
		return errors.Join(fmt.Errorf("sent %q and got %q", text, got), err, readErr)
	}
	return nil
}

// reaches returns a check that connections through every endpoint get just these answers.
func (t target) reaches(want ...string) func() error {
	return func() error {
		endpoints, err := t.endpoints()
		got := map[string]bool{}
		for i := 0; err == nil && i < 10*len(want)*len(endpoints); i++ {
			var c *connection
			if c, err = t.dialAt(endpoints[i%len(endpoints)]); err == nil {
				got[c.answer], err = true, c.Close()
			}
		}
		if answers := slices.Sorted(maps.Keys(got)); err == nil && !slices.Equal(answers, want) {
			return fmt.Errorf("%s: %s answers %q, want %q", t.Name, t.service, answers, want)
		}
		return err
	}
}

// hasEndpoints returns a check of how many there are.
func (t target) hasEndpoints(want int) func() error {
	return func() error {
		if endpoints, err := t.endpoints(); len(endpoints) != want {
			return errors.Join(fmt.Errorf("%s has the endpoints %v, want %d", t.service, endpoints, want), err)
		}
		return nil
	}
}

// neverFails makes connections until the returned function is called, and fails the test for each that does not work.
func neverFails(t *testing.T, targets ...target) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	for _, to := range targets {
		clients.Go(func() {
			made := 0
			for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
				c, err := to.dial()
				if err == nil {
					err = errors.Join(c.echo("hello"), c.Close())
				}
				if err != nil {
					t.Errorf("%s: connection %d failed: %v", time.Now().Format(time.StampMilli), made, err)
					return
				}
				made++
			}
			if made == 0 {
				t.Error("no connection was made")
			}
		})
	}
	stop = func() { cancel(); clients.Wait() }
	t.Cleanup(stop)
	return stop
}
