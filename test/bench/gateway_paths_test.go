//go:build bench

package bench

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/demo/sandbox"
	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/internal/model/identity"
	"patchbay.dev/patchbay/test/harness"
)

// path is two hops from a client to the Pod.
type path struct {
	address string
	pids    []int
}

func (p path) await(b *testing.B) path {
	harness.Eventually(b, func() error { return ask(p.address, 1) })
	return p
}

func freeAddress(b *testing.B) string {
	port, err := sandbox.ReservePort(b.Context())
	harness.Must(b, err)
	b.Cleanup(port.Release)
	return port.Address
}

func startProgram(b *testing.B, program string, args ...string) int {
	process, err := sandbox.StartProcess(exec.CommandContext(b.Context(), program, args...), filepath.Join(b.TempDir(), "log"))
	harness.Must(b, err)
	b.Cleanup(process.Kill)
	return process.PID()
}

// build compiles the program in a folder beside this one's files.
func build(b *testing.B, name string) string {
	program := filepath.Join(b.TempDir(), name)
	if output, err := exec.CommandContext(b.Context(), "go", "build", "-o", program, "./"+name).CombinedOutput(); err != nil {
		b.Fatalf("building the %s: %v\n%s", name, err, output)
	}
	return program
}

func startSplice(b *testing.B, pod string) path {
	program := build(b, "splice")
	first, second := freeAddress(b), freeAddress(b)
	return path{first, []int{startProgram(b, program, first, second), startProgram(b, program, second, pod)}}.await(b)
}

// startHAProxy has TLS 1.3 between its hops, with the same kind of certificates as the gateway, checked by both.
func startHAProxy(b *testing.B, pod string) path {
	program, err := exec.LookPath("haproxy")
	if err != nil {
		b.Fatalf("this benchmark needs HAProxy: %v", err)
	}
	authority, err := identity.NewAuthority("bench", time.Now())
	harness.Must(b, err)
	data, err := identity.Issue(identity.Name{Role: identity.Gateway, Cluster: "bench"}, []identity.Authority{authority}, time.Now())
	harness.Must(b, err)
	write := func(text []byte) string {
		name := filepath.Join(b.TempDir(), "file")
		harness.Must(b, os.WriteFile(name, text, 0o600))
		return name
	}
	tls := fmt.Sprintf("ssl crt %s ca-file %s verify required ssl-min-ver TLSv1.3",
		write(slices.Concat(data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey])), write(data[corev1.ServiceAccountRootCAKey]))
	hop := func(bind, server string) int {
		return startProgram(b, program, "-db", "-f", write(fmt.Appendf(nil, `
global
  maxconn 1000
  tune.bufsize 131072
  ssl-default-bind-ciphersuites TLS_AES_128_GCM_SHA256
defaults
  mode tcp
  timeout connect 5s
  timeout client 1h
  timeout server 1h
listen hop
  bind %s
  server next %s
`, bind, server)))
	}
	first, second := freeAddress(b), freeAddress(b)
	return path{first, []int{hop(first, second+" "+tls), hop(second+" "+tls, pod)}}.await(b)
}

// gateways are those of two clusters, with the shipped settings. West imports a Service from east.
type gateways struct {
	path
	env        *harness.Env
	east, west *harness.Gateway
}

func startGateways(b *testing.B, pod netip.Addr) *gateways {
	g := &gateways{env: startClusters(b, "east", "west")}
	east, west := g.env.Cluster("east"), g.env.Cluster("west")
	east.Install(b, "gateway.enabled=true")
	west.Install(b, "gateway.enabled=true", "gateway.service.type=None")
	east.StartController(b)
	west.StartController(b)
	options := func(name string) sandbox.ControllerOptions {
		address := "0"
		if *profile {
			address = freeAddress(b)
			fmt.Printf("%s's profiles are at http://%s/debug/pprof/\n", name, address)
		}
		return sandbox.ControllerOptions{Flags: []string{"--pprof-bind-address=" + address}}
	}
	g.east, g.west = east.StartGateway(b, options("east")), west.StartGateway(b, options("west"))
	g.env.Join(b, "east", "west", "--via=gateway", "--address=east="+g.east.PeerAddress())
	service := harness.Service(namespace, "web")
	east.Add(b, service, harness.Slice(service, "a", pod.String()), harness.Export(namespace, "web"))
	harness.Eventually(b, func() error {
		found, err := kube.List[discoveryv1.EndpointSlice](b.Context(), west, client.HasLabels{v1alpha1.LabelVia})
		if len(found) == 0 {
			return errors.Join(err, errors.New("west has no endpoint"))
		}
		address := model.OnLoopback(netip.MustParseAddr(found[0].Endpoints[0].Addresses[0]))
		g.address = netip.AddrPortFrom(address, uint16(*found[0].Ports[0].Port)).String()
		return nil
	})
	g.restart(b)
	return g
}

// restart gives new processes, with new links.
func (g *gateways) restart(b *testing.B) {
	for _, replica := range []*harness.Gateway{g.east, g.west} {
		replica.Kill(b)
		replica.Start(b)
	}
	g.pids = []int{g.east.PID(), g.west.PID()}
	g.await(b)
	time.Sleep(3 * time.Second) // for the rest of the links
}

// slowDown puts a slow link between the gateways.
func (g *gateways) slowDown(b *testing.B) {
	relay := startSlowLink(b, g.east.PeerAddress())
	g.env.Join(b, "east", "west", "--via=gateway", "--address=east="+relay)
	g.restart(b)
}

const (
	oneWayDelay       = 25 * time.Millisecond
	slowBytesInSecond = 100_000_000 / 8
)

// startSlowLink relays with a delay, and at a limited rate in each direction. It takes data only as fast as it sends it, so
// that a queue forms in the sender, as it does before a real link.
func startSlowLink(b *testing.B, target string) string {
	listener, err := new(net.ListenConfig).Listen(b.Context(), "tcp", "127.0.0.1:0")
	harness.Must(b, err)
	b.Cleanup(func() { _ = listener.Close() })
	go func() {
		for from, err := listener.Accept(); err == nil; from, err = listener.Accept() {
			if to, err := new(net.Dialer).DialContext(b.Context(), "tcp", target); err == nil {
				go delay(to, from)
				go delay(from, to)
			}
		}
	}()
	return listener.Addr().String()
}

func delay(to, from net.Conn) {
	type packet struct {
		data []byte
		due  time.Time
	}
	_ = from.(*net.TCPConn).SetReadBuffer(32 << 10)
	inFlight := make(chan packet, 1<<12)
	defer close(inFlight)
	go func() {
		defer to.Close()
		for p := range inFlight {
			time.Sleep(time.Until(p.due))
			_, _ = to.Write(p.data)
		}
	}()
	var free time.Time
	for {
		data := make([]byte, 16<<10)
		n, err := from.Read(data)
		if err != nil {
			return
		}
		if now := time.Now(); now.Sub(free) > time.Millisecond {
			free = now
		}
		free = free.Add(time.Duration(n) * time.Second / slowBytesInSecond)
		inFlight <- packet{data[:n], free.Add(oneWayDelay)}
		time.Sleep(time.Until(free))
	}
}
