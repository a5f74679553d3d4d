package virtual_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/test/harness"
)

// asK3k names the Secret as k3k does for its cluster "blue".
func (f *fixture) asK3k() {
	f.secret.Name, f.secret.Data = "k3k-blue-kubeconfig", map[string][]byte{"kubeconfig.yaml": f.secret.Data["kubeconfig"]}
	f.cluster.Spec.KubeconfigSecretRef = v1alpha1.SecretKeyReference{Name: f.secret.Name, Key: "kubeconfig.yaml"}
}

// madeByK3k builds the host Service that k3k would for a tenant's.
func (f *fixture) madeByK3k(name string) *corev1.Service {
	service := harness.Service(f.ns, name+"-blue")
	service.Spec.Type = corev1.ServiceTypeLoadBalancer
	service.Labels["k3k.io/clusterName"] = "blue"
	service.Annotations = map[string]string{"k3k.io/name": name, "k3k.io/namespace": f.ns}
	return service
}

func TestK3kDiscovery(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	proxy := f.throughProxy()
	f.asK3k()
	web, unnamed, going := f.loadBalancer("web"), f.loadBalancer("unnamed"), f.loadBalancer("going")
	tenant.Add(t, web, unnamed, going)
	made, orphan, incomplete, deleted := f.madeByK3k("web"), f.madeByK3k("orphan"), f.madeByK3k("unnamed"), f.madeByK3k("going")
	delete(incomplete.Annotations, "k3k.io/namespace")
	deleted.Finalizers = []string{"example.com/cleanup"}
	host.Add(t, made, orphan, incomplete, deleted)
	host.Remove(t, deleted)
	f.await(warned(host, made, v1alpha1.ReasonSecretMissing, "k3k-blue-kubeconfig"))
	for _, service := range []*corev1.Service{orphan, incomplete, deleted} {
		f.await(is(host, service, func() int { return len(service.Status.LoadBalancer.Ingress) }, 1))
	}

	host.Add(t, f.secret)
	f.await(mirrors(web, made))
	tenant.EditStatus(t, web, func() { web.Status = corev1.ServiceStatus{} })
	f.await(mirrors(web, made))
	harness.Must(t, hasStatus(unnamed, corev1.ServiceStatus{})())
	harness.Must(t, hasStatus(going, corev1.ServiceStatus{})())
	for line := range strings.Lines(controller.Log()) {
		if strings.Contains(line, f.ns) && (strings.Contains(line, "orphan") || strings.Contains(line, "unnamed") || strings.Contains(line, "going")) {
			t.Errorf("a skipped Service is no error, but the controller logged: %s", line)
		}
	}

	host.Edit(t, deleted, func() { deleted.Finalizers = nil })
	host.Remove(t, orphan, made)
	f.await(hasStatus(web, corev1.ServiceStatus{}), connections(proxy, 0))
}

func TestK3kWithAVirtualCluster(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	proxy := f.throughProxy()
	f.asK3k()
	web, made := f.loadBalancer("web"), f.madeByK3k("web")
	host.Add(t, made)
	tenant.Add(t, web)
	f.start()
	rest := f.loadBalancer("rest")
	f.await(mirrors(rest, f.serve(rest)), mirrors(web, made), connections(proxy, 1))
	harness.Must(t, host.Lacks(f.twin(web))())

	f.remove()
	f.await(hasStatus(rest, corev1.ServiceStatus{}))
	host.EditStatus(t, made, func() { made.Status = fullStatus() })
	f.await(hasStatus(web, fullStatus()))

	host.Remove(t, made)
	f.await(hasStatus(web, corev1.ServiceStatus{}), connections(proxy, 0))
}
