package virtual_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/test/harness"
)

// useK3kSecret gives the Secret the name and key that k3k uses for its cluster "blue".
func (f *fixture) useK3kSecret() {
	f.secret.Name, f.secret.Data = "k3k-blue-kubeconfig", map[string][]byte{"kubeconfig.yaml": f.secret.Data["kubeconfig"]}
	f.cluster.Spec.KubeconfigSecretRef = v1alpha1.SecretKeyReference{Name: f.secret.Name, Key: "kubeconfig.yaml"}
}

// k3kHostService builds the host Service that k3k would create for a tenant's Service.
func (f *fixture) k3kHostService(name string) *corev1.Service {
	service := harness.Service(f.ns, name+"-blue")
	service.Spec.Type = corev1.ServiceTypeLoadBalancer
	service.Labels["k3k.io/clusterName"] = "blue"
	service.Annotations = map[string]string{"k3k.io/name": name, "k3k.io/namespace": f.ns}
	return service
}

func TestK3kDiscovery(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	proxy := f.useProxy()
	f.useK3kSecret()
	web, unnamed, going := f.loadBalancer("web"), f.loadBalancer("unnamed"), f.loadBalancer("going")
	tenant.Add(t, web, unnamed, going)
	fromK3k := f.k3kHostService("web")
	orphan := f.k3kHostService("orphan")
	incomplete := f.k3kHostService("unnamed")
	deleted := f.k3kHostService("going")
	delete(incomplete.Annotations, "k3k.io/namespace")
	deleted.Finalizers = []string{"example.com/cleanup"}
	host.Add(t, fromK3k, orphan, incomplete, deleted)
	host.Remove(t, deleted)
	f.waitFor(host.HasWarning(fromK3k, v1alpha1.ReasonSecretMissing, "k3k-blue-kubeconfig"))
	for _, service := range []*corev1.Service{orphan, incomplete, deleted} {
		f.waitFor(fieldEquals(host, service, func() int { return len(service.Status.LoadBalancer.Ingress) }, 1))
	}

	host.Add(t, f.secret)
	f.waitFor(statusCopied(web, fromK3k))
	tenant.EditStatus(t, web, func() { web.Status = corev1.ServiceStatus{} })
	f.waitFor(statusCopied(web, fromK3k))
	harness.Must(t, hasStatus(unnamed, corev1.ServiceStatus{})())
	harness.Must(t, hasStatus(going, corev1.ServiceStatus{})())
	for line := range strings.Lines(controller.Log()) {
		if strings.Contains(line, f.ns) &&
			(strings.Contains(line, "orphan") || strings.Contains(line, "unnamed") || strings.Contains(line, "going")) {
			t.Errorf("skipping a Service is not an error, but the controller logged: %s", line)
		}
	}

	host.Edit(t, deleted, func() { deleted.Finalizers = nil })
	host.Remove(t, orphan, fromK3k)
	f.waitFor(hasStatus(web, corev1.ServiceStatus{}), hasConnections(proxy, 0))
}

func TestK3kWithAVirtualCluster(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	proxy := f.useProxy()
	f.useK3kSecret()
	web, fromK3k := f.loadBalancer("web"), f.k3kHostService("web")
	host.Add(t, fromK3k)
	tenant.Add(t, web)
	f.start()
	rest := f.loadBalancer("rest")
	f.waitFor(statusCopied(rest, f.createAndSync(rest)), statusCopied(web, fromK3k), hasConnections(proxy, 1))
	harness.Must(t, host.Lacks(f.hostServiceFor(web))())

	f.remove()
	f.waitFor(hasStatus(rest, corev1.ServiceStatus{}))
	host.EditStatus(t, fromK3k, func() { fromK3k.Status = fullStatus() })
	f.waitFor(hasStatus(web, fullStatus()))

	host.Remove(t, fromK3k)
	f.waitFor(hasStatus(web, corev1.ServiceStatus{}), hasConnections(proxy, 0))
}
