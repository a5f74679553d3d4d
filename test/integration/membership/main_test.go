// Package membership tests joining, inviting, draining and leaving. Its tests
// change who is joined to whom, so they run one after another.
package membership

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	clusterset "patchbay.dev/patchbay/internal/feature/clusterset/derive"
	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/kube/remote"
	"patchbay.dev/patchbay/test/harness"
)

const systemNamespace = v1alpha1.SystemNamespace

var (
	env *harness.Env
	// spare has no controller of its own, and takes whatever name a test gives it.
	east, west, spare *harness.Cluster
	westController    *harness.Controller
)

func TestMain(m *testing.M) {
	harness.Main(m, func(t harness.T) {
		env = harness.Start(t, "east", "west", "spare")
		east, west, spare = env.Cluster("east"), env.Cluster("west"), env.Cluster("spare")
		east.Install(t)
		west.Install(t)
		east.StartController(t)
		westController = west.StartController(t)
	})
}

// leaveOnCleanup makes east and west leave each other when the test ends, so that the next test starts unjoined.
func leaveOnCleanup(t *testing.T) {
	t.Cleanup(func() {
		east.Run(t, "leave", "west", "--all-federations")
		west.Run(t, "leave", "east", "--all-federations")
	})
}

func peerNamed(name string) *v1alpha1.Peer { return &v1alpha1.Peer{ObjectMeta: harness.Meta("", name)} }

func federation(name string) *v1alpha1.Federation {
	return &v1alpha1.Federation{ObjectMeta: harness.Meta("", name)}
}

func peerSecret(peer string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: harness.Meta(systemNamespace, "peer-"+peer)}
}

// credential returns the credential that reader has for source, parsed as its controller would parse it.
func credential(t *testing.T, reader *harness.Cluster, source string) *rest.Config {
	t.Helper()
	stored := peerSecret(source)
	harness.Must(t, reader.Reload(stored))
	config, err := remote.ParseKubeconfig(stored.Data[v1alpha1.KubeconfigKey])
	harness.Must(t, err)
	return config
}

func canReadOutbox(t *testing.T, config *rest.Config, federation string) func() error {
	return func() error {
		c, err := kube.NewClient(config)
		harness.Must(t, err)
		return c.List(t.Context(), &v1alpha1.PublishedServiceList{}, client.InNamespace(v1alpha1.OutboxNamespace(federation)))
	}
}

// failsWith checks that check returns an error that matches.
func failsWith(check func() error, matches func(error) bool) func() error {
	return func() error {
		if err := check(); !matches(err) {
			return fmt.Errorf("got %v, want another error", err) //nolint:errorlint // it may be nil
		}
		return nil
	}
}

func isRevoked(t *testing.T, config *rest.Config) func() error {
	return failsWith(canReadOutbox(t, config, "default"), apierrors.IsUnauthorized)
}

// export shares a Service with one endpoint, by the CLI.
func export(t *testing.T, c *harness.Cluster, namespace, name, address string) {
	t.Helper()
	service := harness.Service(namespace, name)
	c.Add(t, service, harness.Slice(service, "a", address))
	c.Run(t, "export", name, "--namespace", namespace, "--wait")
}

func imports(c *harness.Cluster, namespace, name string, addresses ...string) func() error {
	return c.HasAddresses(namespace, clusterset.DerivedName(name), addresses...)
}
