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

// ControllerOptions adjust how a `patchbay controller` or a `patchbay gateway` is run.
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
	defaults := []string{"controller", "--leader-elect=false", "--metrics-bind-address=0", "--health-probe-bind-address=0"}
	return c.startAs(ctx, ControllerAccount, binary, filepath.Join(dir, c.Name+"-controller"), defaults, options)
}

// startAs runs a command as one of the chart's ServiceAccounts. Its files' names start with base.
func (c *Cluster) startAs(ctx context.Context, account, binary, base string, args []string, options ControllerOptions) (*Process, error) {
	config, err := c.ServiceAccountConfig(ctx, v1alpha1.SystemNamespace, account)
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
	if err := os.WriteFile(base+".kubeconfig", data, 0o600); err != nil {
		return nil, err
	}
	// A sandbox has no Pod network, and its made-up addresses must never be dialled.
	args = append(args, "--kubeconfig="+base+".kubeconfig", "--pods-on-loopback")
	cmd := exec.CommandContext(context.WithoutCancel(ctx), binary, append(args, options.Flags...)...)
	cmd.Env = append(os.Environ(), options.Env...)
	return StartProcess(cmd, base+".log")
}
