package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// startTimeout is long, to allow for a busy machine.
const startTimeout = 5 * time.Minute

// controllers are the kube-controller-manager controllers to run. Those that act on Nodes and Pods are left out:
// with no kubelet reporting status, they would evict and delete the Nodes and Pods that tests create.
var controllers = []string{
	"clusterrole-aggregation-controller",
	"endpoints-controller",
	"endpointslice-controller",
	"endpointslice-mirroring-controller",
	"garbage-collector-controller",
	"namespace-controller",
	"resourcequota-controller",
	"root-ca-certificate-publisher-controller",
	"serviceaccount-controller",
	"serviceaccount-token-controller",
}

const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- level: None
  resources: [{group: coordination.k8s.io, resources: [leases]}]
- level: Metadata
  userGroups: ["system:serviceaccounts"]
`

func (c *Cluster) startServers(ctx context.Context) error {
	if err := c.startEtcd(ctx); err != nil {
		return err
	}
	if err := c.StartAPIServer(ctx); err != nil {
		return err
	}
	return c.startControllerManager(ctx)
}

// StopAPIServer kills the API server. Its port stays reserved, and refuses connections.
func (c *Cluster) StopAPIServer() { c.apiServer.Kill() }

// StartAPIServer undoes StopAPIServer, and returns when the server is ready.
func (c *Cluster) StartAPIServer(ctx context.Context) error {
	if c.apiServer != nil && c.apiServer.Running() {
		return errors.New("the API server is already running")
	}
	flags := []string{
		"--etcd-servers=http://" + c.etcdPort.Address,
		"--bind-address=127.0.0.1",
		"--secure-port=" + strconv.Itoa(c.apiPort.Number),
		// A loopback address cannot be an endpoint of the kubernetes Service.
		"--advertise-address=127.0.0.1",
		"--endpoint-reconciler-type=none",
		"--service-cluster-ip-range=" + c.serviceRanges,
		"--tls-cert-file=" + c.path(servingCertFile),
		"--tls-private-key-file=" + c.path(servingKeyFile),
		"--token-auth-file=" + c.path(tokensFile),
		"--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + c.path(signingKeyFile),
		"--service-account-signing-key-file=" + c.path(signingKeyFile),
		// The ServiceAccount plugin would make a Pod wait for its namespace's ServiceAccount. TaintNodesByCondition
		// adds a taint that nothing here removes.
		"--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
	}
	if c.options.Audit {
		policy := c.path("audit-policy.yaml")
		if err := os.WriteFile(policy, []byte(auditPolicy), 0o600); err != nil {
			return err
		}
		// The maximum size, in megabytes, is large enough that the log is never rotated.
		flags = append(flags, "--audit-policy-file="+policy, "--audit-log-path="+c.AuditLog(), "--audit-log-maxsize=100000")
	}
	server, err := discovery.NewDiscoveryClientForConfig(c.Config)
	if err != nil {
		return err
	}
	flags = append(flags, c.options.APIServerFlags...)
	c.apiServer, err = startServer(ctx, c.programs.APIServer, flags, c.path("kube-apiserver.log"),
		func(ctx context.Context) error {
			return server.RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
		})
	return err
}

func (c *Cluster) startControllerManager(ctx context.Context) (err error) {
	flags := []string{
		"--kubeconfig=" + c.path(adminFile),
		"--controllers=" + strings.Join(slices.Concat(controllers, c.options.Controllers), ","),
		"--secure-port=0",
		"--leader-elect=false",
		"--kube-api-qps=1000",
		"--kube-api-burst=1000",
		"--root-ca-file=" + c.path(servingCertFile),
		"--service-account-private-key-file=" + c.path(signingKeyFile),
	}
	flags = append(flags, c.options.ControllerManagerFlags...)
	c.controllerManager, err = startServer(ctx, c.programs.ControllerManager, flags, c.path("kube-controller-manager.log"),
		func(ctx context.Context) error {
			return c.Get(ctx, client.ObjectKey{Namespace: corev1.NamespaceDefault, Name: "default"}, &corev1.ServiceAccount{})
		})
	return err
}

// startServer starts a server and waits until ready returns nil.
func startServer(
	ctx context.Context, program string, flags []string, log string, ready func(context.Context) error,
) (*Process, error) {
	cmd := exec.CommandContext(context.WithoutCancel(ctx), program, flags...)
	// etcd reads ETCD_* as flags, and refuses to start if one repeats a real flag.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "ETCD_") })
	p, err := StartProcess(cmd, log)
	if err != nil {
		return nil, err
	}
	var notReady error
	err = wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, startTimeout, false,
		func(ctx context.Context) (bool, error) {
			notReady = ready(ctx)
			return notReady == nil, p.Check()
		})
	if err == nil {
		return p, nil
	}
	p.Kill()
	if wait.Interrupted(err) && ctx.Err() == nil {
		err = fmt.Errorf("%s was not ready after %s: %w\n%s", p.name(), startTimeout, notReady, LastLines(p.Log(), 15))
	}
	return nil, err
}
