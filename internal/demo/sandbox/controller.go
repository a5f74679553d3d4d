package sandbox

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"

	"patchbay.dev/patchbay/api/v1alpha1"
)

// ControllerAccount is the ServiceAccount that the chart makes for the controller.
const ControllerAccount = "patchbay"

// ControllerOptions adjust how a `patchbay controller` is run.
type ControllerOptions struct {
	// Flags are passed last, so they override the defaults that turn off leader election, metrics and probes.
	Flags []string
	// Env is added to this process's environment.
	Env []string
	// Server replaces the URL of the controller's own API server.
	Server string
}

// StartController runs `binary controller` for this cluster, with only the
// rights that the chart grants it. Its kubeconfig and its log go in dir.
func (c *Cluster) StartController(ctx context.Context, binary, dir string, options ControllerOptions) (*Process, error) {
	config, err := c.ServiceAccountConfig(ctx, v1alpha1.SystemNamespace, ControllerAccount)
	if err != nil {
		return nil, err
	}
	if options.Server != "" {
		config.Host = options.Server
	}
	data, err := Kubeconfig(c.Name, config)
	if err != nil {
		return nil, err
	}
	base := filepath.Join(dir, c.Name+"-controller")
	if err := os.WriteFile(base+".kubeconfig", data, 0o600); err != nil {
		return nil, err
	}
	args := []string{
		"controller", "--kubeconfig=" + base + ".kubeconfig", "--leader-elect=false", "--metrics-bind-address=0",
		"--health-probe-bind-address=0",
	}
	cmd := exec.CommandContext(context.WithoutCancel(ctx), binary, append(args, options.Flags...)...)
	cmd.Env = append(os.Environ(), options.Env...)
	return StartProcess(cmd, base+".log")
}
