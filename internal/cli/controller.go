package cli

import (
	"fmt"
	"log/slog"
	"net"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"patchbay.dev/patchbay/internal/feature/all"
	"patchbay.dev/patchbay/internal/manager"
)

func (a *app) controllerCommand() *cobra.Command {
	var options manager.Options
	var level, format string
	command := &cobra.Command{
		Use:   "controller",
		Short: "Run the controller",
		Long: `Run the controller, as the chart's Deployment does. It reads its cluster's name
and its settings from the cluster.`,
		Example: `  # Outside a cluster that was set up with 'install --no-controller'
  patchbay controller --context east --leader-elect=false --metrics-bind-address=0 --health-probe-bind-address=0`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			logger, err := a.logger(level, format)
			if err != nil {
				return err
			}
			if _, _, err := net.SplitHostPort(options.DNSServer); options.DNSServer != "" && err != nil {
				return fmt.Errorf("--dns-server: %w", err)
			}
			log.SetLogger(logger)
			klog.SetLogger(logger)
			config, err := a.flags.ToRESTConfig()
			if err != nil {
				return fmt.Errorf("reading the kubeconfig: %w", err)
			}
			// A timeout would cut every watch.
			config.Timeout = 0
			return manager.Run(command.Context(), config, all.Features, options)
		},
	}
	flags := command.Flags()
	flags.BoolVar(&options.LeaderElect, "leader-elect", true, "Act only while holding the leader's Lease, and stand by otherwise")
	flags.StringVar(&options.MetricsAddress, "metrics-bind-address", ":8080", "Where to serve /metrics; 0 turns it off")
	flags.StringVar(&options.ProbeAddress, "health-probe-bind-address", ":8081", "Where to serve /healthz and /readyz; 0 turns them off")
	flags.StringVar(&options.PprofAddress, "pprof-bind-address", "0", "Where to serve Go's profiles under /debug/pprof; 0 turns them off")
	flags.StringVar(&options.DNSServer, "dns-server", "",
		"HOST:PORT of a DNS server for load balancers' hostnames, in place of the system's")
	flags.StringVar(&level, "log-level", "info", "debug, info, warn or error; debug logs every write")
	flags.StringVar(&format, "log-format", "json", "json or text")
	return command
}

func (a *app) logger(level, format string) (logr.Logger, error) {
	// logr's V(1) is one step below info; slog's own debug level would let in client-go's V(4).
	levels := map[string]slog.Level{"debug": slog.LevelInfo - 1, "info": slog.LevelInfo, "warn": slog.LevelWarn, "error": slog.LevelError}
	threshold, ok := levels[level]
	if !ok {
		return logr.Logger{}, fmt.Errorf("--log-level %q is not debug, info, warn or error", level)
	}
	options := &slog.HandlerOptions{Level: threshold}
	switch format {
	case "json":
		return logr.FromSlogHandler(slog.NewJSONHandler(a.ErrOut, options)), nil
	case "text":
		return logr.FromSlogHandler(slog.NewTextHandler(a.ErrOut, options)), nil
	}
	return logr.Logger{}, fmt.Errorf("--log-format %q is not json or text", format)
}
