package proxy

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/pprof"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"sigs.k8s.io/controller-runtime/pkg/log"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
)

// serveStatus serves metrics and probes, and profiles if they are asked for, until ctx ends.
//
// Readiness depends on no peer and not on the API server: a replica serves from its cache while that is down.
func (g *gateway) serveStatus(ctx context.Context) error {
	status, profiles := http.NewServeMux(), http.NewServeMux()
	status.Handle("GET /metrics", promhttp.HandlerFor(ctrlmetrics.Registry, promhttp.HandlerOpts{}))
	status.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	status.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !g.ready.Load() {
			http.Error(w, "the cluster has not been read yet", http.StatusServiceUnavailable)
		} else if g.directory.Load().credential == nil {
			http.Error(w, "the controller has not signed a certificate yet", http.StatusServiceUnavailable)
		}
	})
	profiles.HandleFunc("GET /debug/pprof/", pprof.Index)
	profiles.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	return errors.Join(serveHTTP(ctx, g.MetricsAddress, status), serveHTTP(ctx, g.PprofAddress, profiles))
}

func serveHTTP(ctx context.Context, address string, handler http.Handler) error {
	if address == "0" {
		return nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return err
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.FromContext(ctx).Error(err, "stopped serving", "address", address)
		}
	}()
	return nil
}
