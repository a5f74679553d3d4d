//go:build bench

package bench

import (
	"context"
	"flag"
	"fmt"
	"net"
	"net/netip"
	"os"
	"sync"
	"testing"
	"text/tabwriter"
	"time"

	"patchbay.dev/patchbay/internal/model"
	"patchbay.dev/patchbay/test/bench/exchange"
	"patchbay.dev/patchbay/test/harness"
)

var profile = flag.Bool("profile", false, "have the gateways serve Go's profiles")

const (
	bulkBytes       = 2_000_000_000
	requestBytes    = exchange.SmallBytes
	roundTrips      = 10_000
	newConnections  = 2000
	idleConnections = 10_000
)

// ask makes one small request on a new connection.
func ask(address string, down uint64) error {
	conn, err := new(net.Dialer).DialContext(context.Background(), "tcp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	return exchange.Request(conn, requestBytes, down)
}

func (p path) dial(b *testing.B) net.Conn {
	conn, err := new(net.Dialer).DialContext(b.Context(), "tcp", p.address)
	harness.Must(b, err)
	return conn
}

func (p path) cpuOf(b *testing.B, work func()) time.Duration {
	before := cpuTime(b, p.pids...)
	work()
	return cpuTime(b, p.pids...) - before
}

func (p path) cpuForEachGB(b *testing.B, up, down uint64) float64 {
	conn := p.dial(b)
	defer conn.Close()
	return p.cpuOf(b, func() { harness.Must(b, exchange.Request(conn, up, down)) }).Seconds() / (bulkBytes / 1e9)
}

func medianTime(b *testing.B, times int, do func() error) time.Duration {
	took := make([]time.Duration, times)
	for i := range took {
		began := time.Now()
		harness.Must(b, do())
		took[i] = time.Since(began)
	}
	return percentile(took, 50)
}

// pathFigures are measured on each path. A target is the gateway's ratio to another path.
var pathFigures = []struct {
	name, against string
	target        float64
	measure       func(*testing.B, path) float64
}{
	{"CPU for each GB downloaded, s", "HAProxy", 1.25, func(b *testing.B, p path) float64 { return p.cpuForEachGB(b, 0, bulkBytes) }},
	{"CPU for each GB uploaded, s", "HAProxy", 1.25, func(b *testing.B, p path) float64 { return p.cpuForEachGB(b, bulkBytes, 1) }},
	{"Round trip of a small request, µs", "HAProxy", 1.5, func(b *testing.B, p path) float64 {
		conn := p.dial(b)
		defer conn.Close()
		return milliseconds(medianTime(b, roundTrips, func() error { return exchange.Request(conn, requestBytes, requestBytes) })) * 1000
	}},
	{"CPU for a new connection, ms", "splice", 1.5, func(b *testing.B, p path) float64 {
		return milliseconds(p.cpuOf(b, func() {
			medianTime(b, newConnections, func() error { return ask(p.address, requestBytes) })
		})) / newConnections
	}},
}

// BenchmarkGateway runs two gateways, two HAProxy hops and two splices in turn, between one client and one Pod.
func BenchmarkGateway(b *testing.B) {
	pod := harness.PodAddress(b)
	podAddress := netip.AddrPortFrom(model.OnLoopback(pod), 8080).String()
	startProgram(b, build(b, "pod"), podAddress)
	g := startGateways(b, pod)
	names := []string{"splice", "HAProxy", "gateway"}
	paths := map[string]path{"splice": startSplice(b, podAddress), "HAProxy": startHAProxy(b, podAddress), "gateway": g.path}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	defer func() { harness.Must(b, table.Flush()) }()
	fmt.Fprintln(table, "\nFigure\tSplice\tHAProxy\tGateway\tRatio\tTarget")
	for _, figure := range pathFigures {
		samples := map[string][]float64{}
		for range *runs {
			for _, name := range names {
				samples[name] = append(samples[name], figure.measure(b, paths[name]))
			}
		}
		median := func(name string) float64 { return percentile(samples[name], 50) }
		fmt.Fprintf(table, "%s\t%.3g\t%.3g\t%.3g\t%.2f\t%v x %s\n", figure.name,
			median("splice"), median("HAProxy"), median("gateway"), median("gateway")/median(figure.against), figure.target, figure.against)
	}
	alone := func(name string, value float64, target int) {
		fmt.Fprintf(table, "%s\t\t\t%.3g\t\t%d\n", name, value, target)
	}
	importer, exporter := g.idleKiB(b)
	alone("Memory of an idle connection in the importer, KiB", importer, 50)
	alone("Memory of an idle connection in the exporter, KiB", exporter, 50)
	g.slowDown(b)
	alone("On a 50 ms link: first byte of a new connection, ms", milliseconds(medianTime(b, 40, func() error { return ask(g.address, 1) })), 60)
	alone("On a 50 ms link: a request beside downloads, ms", milliseconds(g.besideDownloads(b)), 80)
	b.ReportMetric(0, "ns/op")
}

// idleKiB is each gateway's growth in peak memory, for connections that have each carried a request and an answer of 20 kB.
func (g *gateways) idleKiB(b *testing.B) (importer, exporter float64) {
	g.restart(b)
	importer, exporter = peakMiB(b, g.west.PID()), peakMiB(b, g.east.PID())
	for range idleConnections {
		conn := g.dial(b)
		defer conn.Close()
		harness.Must(b, exchange.Request(conn, 20_000, 20_000))
	}
	const perConnection = 1024.0 / idleConnections
	return (peakMiB(b, g.west.PID()) - importer) * perConnection, (peakMiB(b, g.east.PID()) - exporter) * perConnection
}

// besideDownloads has a download on each of the two links, so that the requests share one.
func (g *gateways) besideDownloads(b *testing.B) time.Duration {
	var downloads sync.WaitGroup
	defer downloads.Wait()
	for range 2 {
		conn := g.dial(b)
		defer conn.Close()
		harness.Must(b, exchange.Request(conn, 1, 1))
		downloads.Go(func() { _ = exchange.Request(conn, 0, bulkBytes) }) // it is cut short
	}
	time.Sleep(2 * time.Second)
	conn := g.dial(b)
	defer conn.Close()
	return medianTime(b, 40, func() error { return exchange.Request(conn, requestBytes, requestBytes) })
}
