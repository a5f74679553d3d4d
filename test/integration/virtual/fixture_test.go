package virtual_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/demo/sandbox"
	virtual "patchbay.dev/patchbay/internal/feature/virtual/derive"
	"patchbay.dev/patchbay/test/harness"
)

// quietPeriod is how long a test watches for something that must not happen.
const quietPeriod = time.Second

// manual is a load balancer class that the fake load balancer ignores, so that a test can set the status itself.
const manual = "example.com/manual"

var tenantPodLabels = map[string]string{"cluster": "tenant"}

// fixture is one test's namespace, with a Secret and a VirtualCluster that start creates.
type fixture struct {
	t       *testing.T
	ns      string
	secret  *corev1.Secret
	cluster *v1alpha1.VirtualCluster
	toHost  *v1alpha1.ToHost
}

func newFixture(t *testing.T) *fixture {
	ns := env.Namespace(t)
	host.Add(t, secretAccessBinding(ns))
	return newFixtureIn(t, ns)
}

func newFixtureIn(t *testing.T, ns string) *fixture {
	f := &fixture{t: t, ns: ns, secret: &corev1.Secret{ObjectMeta: harness.Meta(ns, "tenant-kubeconfig")}}
	f.secret.Data = map[string][]byte{"kubeconfig": kubeconfig(t, tenantCredential.Host)}
	f.toHost = &v1alpha1.ToHost{
		Selector:     &metav1.LabelSelector{MatchLabels: map[string]string{"test": ns}},
		PodSelector:  &metav1.LabelSelector{MatchLabels: tenantPodLabels},
		AllowedCIDRs: []string{"10.9.0.0/16", "fd09::/64"},
	}
	f.cluster = &v1alpha1.VirtualCluster{
		ObjectMeta: harness.Meta(ns, "tenant"),
		Spec: v1alpha1.VirtualClusterSpec{
			KubeconfigSecretRef: v1alpha1.SecretKeyReference{Name: f.secret.Name}, ToHost: f.toHost,
		},
	}
	return f
}

func secretAccessBinding(ns string) *rbacv1.RoleBinding {
	return &rbacv1.RoleBinding{
		ObjectMeta: harness.Meta(ns, "patchbay-tenant-secrets"),
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "patchbay-tenant-secrets"},
		Subjects:   []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: v1alpha1.SystemNamespace, Name: "patchbay"}},
	}
}

func kubeconfig(t *testing.T, server string) []byte {
	config := rest.CopyConfig(tenantCredential)
	config.Host = server
	data, err := sandbox.Kubeconfig("tenant", config)
	harness.Must(t, err)
	return data
}

// useProxy points the Secret's kubeconfig at a proxy to the tenant, which the test can break.
func (f *fixture) useProxy() *harness.Proxy {
	proxy := tenant.Proxy(f.t)
	f.secret.Data["kubeconfig"] = kubeconfig(f.t, proxy.URL)
	return proxy
}

// start creates the Secret and the VirtualCluster, and waits until that is ready.
func (f *fixture) start() {
	f.t.Helper()
	f.create()
	f.waitFor(f.hasCondition(v1alpha1.ConditionReady, v1alpha1.ReasonReady, ""))
}

// create creates the Secret and the VirtualCluster. When the test ends, it checks that the VirtualCluster can be
// deleted, whatever state the test left it in.
func (f *fixture) create() {
	f.t.Helper()
	host.Add(f.t, f.secret, f.cluster)
	f.t.Cleanup(f.remove)
}

func (f *fixture) remove() {
	f.t.Helper()
	host.Remove(f.t, f.cluster)
	f.waitFor(host.Lacks(f.cluster))
}

func (f *fixture) edit(change func(spec *v1alpha1.VirtualClusterSpec)) {
	f.t.Helper()
	host.Edit(f.t, f.cluster, func() { change(&f.cluster.Spec) })
}

func (f *fixture) waitFor(checks ...func() error) {
	f.t.Helper()
	for _, check := range checks {
		harness.Eventually(f.t, check)
	}
}

// loadBalancer builds a tenant Service that the VirtualCluster selects.
func (f *fixture) loadBalancer(name string) *corev1.Service {
	service := harness.Service(f.ns, name)
	service.Labels["test"], service.Spec.Type = f.ns, corev1.ServiceTypeLoadBalancer
	return service
}

// hostServiceFor returns an object with the name of the host Service for a tenant's Service.
func (f *fixture) hostServiceFor(service *corev1.Service) *corev1.Service {
	return &corev1.Service{
		ObjectMeta: harness.Meta(f.ns, virtual.HostName(f.cluster.Name, client.ObjectKeyFromObject(service))),
	}
}

// createAndSync creates a tenant Service with endpoints, and returns its host Service once that has them too.
func (f *fixture) createAndSync(service *corev1.Service, addresses ...string) *corev1.Service {
	f.t.Helper()
	tenant.Add(f.t, service)
	if len(addresses) > 0 {
		tenant.Add(f.t, harness.Slice(service, "a", addresses...))
	}
	hostService := f.hostServiceFor(service)
	f.waitFor(host.HasAddresses(f.ns, hostService.Name, addresses...), host.Has(hostService))
	return hostService
}

// hasCondition checks that the VirtualCluster has an up-to-date condition with this reason, and with text in its
// message. An empty reason checks that the condition is absent.
func (f *fixture) hasCondition(kind, reason, text string) func() error {
	return func() error {
		if err := host.Reload(f.cluster); err != nil {
			return err
		}
		status := f.cluster.Status
		got := meta.FindStatusCondition(status.Conditions, kind)
		if got == nil {
			got = &metav1.Condition{}
		}
		if status.ObservedGeneration != f.cluster.Generation || got.Reason != reason || !strings.Contains(got.Message, text) {
			return fmt.Errorf("want %s %q with %q at generation %d, got %+v", kind, reason, text, f.cluster.Generation, status)
		}
		return nil
	}
}

// noWrites checks that the controller has written to neither cluster. On an overloaded machine a probe of the tenant
// can time out. The controller is right to report that, so writes to the VirtualCluster are then allowed.
func (f *fixture) noWrites(since time.Time) func() error {
	return func() error {
		writes := host.Writes(f.t, since, f.ns)
		for line := range strings.Lines(controller.Log()) {
			if strings.Contains(line, f.ns) && strings.Contains(line, v1alpha1.ReasonUnreachable) {
				writes = slices.DeleteFunc(writes, func(r harness.Request) bool { return r.Resource == "virtualclusters" })
			}
		}
		for _, request := range tenant.Requests(f.t, since) {
			if request.IsWrite() && request.Namespace == f.ns && strings.HasSuffix(request.User, ":patchbay-host") {
				writes = append(writes, request)
			}
		}
		return equal("writes", writes, nil)
	}
}

// statusCopied checks that a host Service has a load balancer address, and that the tenant's has the same status.
func statusCopied(service, hostService *corev1.Service) func() error {
	return func() error {
		if err := host.Reload(hostService); err != nil {
			return err
		}
		if len(hostService.Status.LoadBalancer.Ingress) == 0 {
			return fmt.Errorf("%s has no address", hostService.Name)
		}
		return hasStatus(service, hostService.Status)()
	}
}

func hasStatus(service *corev1.Service, want corev1.ServiceStatus) func() error {
	return fieldEquals(tenant, service, func() corev1.ServiceStatus { return service.Status }, want)
}

// fieldEquals reloads an object, and checks a part of it.
func fieldEquals[T any](cluster *harness.Cluster, object client.Object, part func() T, want T) func() error {
	return func() error {
		if err := cluster.Reload(object); err != nil {
			return err
		}
		return equal(object.GetName(), part(), want)
	}
}

func equal[T any](what string, got, want T) error {
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		return fmt.Errorf("%s (-want +got):\n%s", what, diff)
	}
	return nil
}

func listSlices(t *testing.T, cluster *harness.Cluster, service *corev1.Service) []discoveryv1.EndpointSlice {
	t.Helper()
	var list discoveryv1.EndpointSliceList
	harness.Must(t, cluster.List(t.Context(), &list, client.InNamespace(service.Namespace),
		client.MatchingLabels{discoveryv1.LabelServiceName: service.Name}))
	return list.Items
}

func noSlices(t *testing.T, cluster *harness.Cluster, service *corev1.Service) func() error {
	return func() error { return equal("slices of "+service.Name, len(listSlices(t, cluster, service)), 0) }
}
