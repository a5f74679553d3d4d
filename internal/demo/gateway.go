package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"runtime"
	"time"

	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"patchbay.dev/patchbay/internal/demo/sandbox"
	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/model"
)

// onLocalhost is a made-up address for which the gateway dials 127.0.0.1.
const onLocalhost = "10.0.0.1"

func (d *demo) gateway(ctx context.Context) error {
	d.printLine("Each cluster's gateway runs as a local process too. West's accepts no connection, and only dials out.")
	for c, replica := range d.gateways {
		process, err := c.StartGateway(ctx, d.Binary, d.sandbox.Dir, replica, sandbox.ControllerOptions{Flags: []string{"--log-format=text"}})
		if err != nil {
			return err
		}
		d.children = append(d.children, process)
		if err := c.AddReadyPod(ctx, replica.Pod); err != nil {
			return err
		}
	}
	// Only one of the two may open ports for Services, where both have the same loopback address.
	if err := d.runPatchbay(ctx, "unexport web -n shop --context west"); err != nil {
		return err
	}
	if err := d.runPatchbay(ctx, "join east west --via gateway"); err != nil {
		return err
	}
	d.printLine("✔ their tokens are gone, and they know each other by public cards")
	d.printLine("east gets the Service shop/hello, whose one endpoint is a real web server.")
	port, err := d.serveHello(ctx)
	if err != nil {
		return err
	}
	if err := errors.Join(createManifest(ctx, d.east, "hello"), setEndpointsAt(ctx, d.east, "hello", port, onLocalhost)); err != nil {
		return err
	}
	if err := d.runPatchbay(ctx, "export hello -n shop --context east"); err != nil {
		return err
	}
	return d.await(ctx, d.fetchHello)
}

// reserveGateway gives a cluster's gateway its addresses.
func (d *demo) reserveGateway(ctx context.Context, c *sandbox.Cluster) error {
	reserved, err := sandbox.ReservePort(ctx)
	if err != nil {
		return err
	}
	d.cleanUps = append(d.cleanUps, reserved.Release)
	address := reserved.PodAddress()
	if runtime.GOOS != "linux" {
		address = netip.MustParseAddr(onLocalhost)
	}
	if d.gateways[c], err = sandbox.NewGatewayReplica(ctx, "gateway", address); err == nil {
		d.cleanUps = append(d.cleanUps, d.gateways[c].Release)
	}
	return err
}

func (d *demo) serveHello(ctx context.Context) (port int32, err error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp4", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	hello := func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "Hello from east") }
	server := &http.Server{Handler: http.HandlerFunc(hello), ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }() // it ends when it is closed
	d.cleanUps = append(d.cleanUps, func() { _ = server.Close() })
	return int32(listener.Addr().(*net.TCPAddr).Port), nil
}

// fetchHello does what west's kube-proxy would: it dials an endpoint of the import.
func (d *demo) fetchHello(ctx context.Context) (string, error) {
	slices, err := kube.List[discoveryv1.EndpointSlice](ctx, d.west, client.InNamespace(shopNamespace), client.MatchingLabels{mcs.LabelServiceName: "hello"})
	if err != nil || len(slices) == 0 || len(slices[0].Endpoints) == 0 {
		return "", errors.Join(err, errors.New("west's import has no endpoint"))
	}
	address, _ := model.ParseAddress(slices[0].Endpoints[0].Addresses[0])
	url := fmt.Sprintf("http://%s:%d/", model.OnLoopback(address), *slices[0].Ports[0].Port)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return fmt.Sprintf("in west, hello.shop.svc.clusterset.local leads to its gateway, and %s answers %q", url, body), err
}
