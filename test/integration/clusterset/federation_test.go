package clusterset_test

import (
	"context"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/kube/remote"
	"patchbay.dev/patchbay/test/harness"
)

// setPolicy replaces a cluster's policy for the default federation until the test ends.
func setPolicy(t *testing.T, c *harness.Cluster, spec v1alpha1.FederationSpec) {
	t.Helper()
	federation := &v1alpha1.Federation{ObjectMeta: harness.Meta("", "default")}
	c.Edit(t, federation, func() { federation.Spec = spec })
	t.Cleanup(func() { c.Edit(t, federation, func() { federation.Spec = v1alpha1.FederationSpec{} }) })
}

// editPeer changes a Peer until the test ends.
func editPeer(t *testing.T, c *harness.Cluster, name string, change func(*v1alpha1.PeerSpec)) {
	t.Helper()
	p := peerNamed(name)
	harness.Must(t, c.Reload(p))
	before := *p.Spec.DeepCopy()
	c.Edit(t, p, func() { change(&p.Spec) })
	t.Cleanup(func() { c.Edit(t, p, func() { p.Spec = before }) })
}

// peerSecret returns the Secret that a cluster uses to read a peer.
func peerSecret(t *testing.T, c *harness.Cluster, name string) *corev1.Secret {
	t.Helper()
	p := peerNamed(name)
	harness.Must(t, c.Reload(p))
	secret := &corev1.Secret{ObjectMeta: harness.Meta(v1alpha1.SystemNamespace, p.Spec.SecretRef.Name)}
	harness.Must(t, c.Reload(secret))
	return secret
}

func TestFederationsAreIsolated(t *testing.T) {
	env.Join(t, "east", "west", "--federation", "a", "--address", "east="+eastProxy.URL)
	env.Join(t, "west", "north", "--federation", "b")
	ns := env.Namespace(t)
	exported := serve(t, east, service(ns, "api"), "10.1.0.1").exported(t, v1alpha1.AnnotationFederations, " A ,\r\n")
	shared := serve(t, east, globalService(ns, "web", v1alpha1.AnnotationAdmiraltyFederation, "a"), "10.1.0.2")
	harness.Eventually(t, all(imports(west, ns, "api", "10.1.0.1"), west.HasAddresses(ns, "web", "10.1.0.2")))
	notInNorth := all(north.Lacks(importOf(ns, "api")), north.Lacks(serviceOf(ns, "web")))
	env.Consistently(t, time.Second, notInNorth)

	t.Run("a credential reads its outboxes and nothing else", func(t *testing.T) {
		config, err := remote.ParseKubeconfig(peerSecret(t, north, "east").Data[v1alpha1.KubeconfigKey])
		harness.Must(t, err)
		asPeer, err := kube.NewClient(config)
		harness.Must(t, err)
		ctx, own, other := context.Background(), v1alpha1.OutboxNamespace("default"), v1alpha1.OutboxNamespace("a")
		lease := &coordinationv1.Lease{}
		harness.Must(t, asPeer.Get(ctx, client.ObjectKey{Namespace: own, Name: v1alpha1.HeartbeatLease}, lease))
		serviceKey := client.ObjectKeyFromObject(exported.service)
		inSystem, inOther := client.InNamespace(v1alpha1.SystemNamespace), client.InNamespace(other)
		definition := &v1alpha1.PublishedService{ObjectMeta: harness.Meta(own, "x")}
		for what, err := range map[string]error{
			"read a Service":                   asPeer.Get(ctx, serviceKey, &corev1.Service{}),
			"list a namespace's slices":        asPeer.List(ctx, &discoveryv1.EndpointSliceList{}, client.InNamespace(ns)),
			"list Secrets":                     asPeer.List(ctx, &corev1.SecretList{}, inSystem),
			"list its outbox's Secrets":        asPeer.List(ctx, &corev1.SecretList{}, client.InNamespace(own)),
			"list another outbox's Services":   asPeer.List(ctx, &v1alpha1.PublishedServiceList{}, inOther),
			"list another outbox's slices":     asPeer.List(ctx, &discoveryv1.EndpointSliceList{}, inOther),
			"list what east has received":      asPeer.List(ctx, &v1alpha1.ReceivedServiceList{}),
			"write a slice to its outbox":      asPeer.Create(ctx, harness.Slice(service(own, "x"), "x", "10.9.9.9")),
			"write a definition to its outbox": asPeer.Create(ctx, definition),
			"renew the heartbeat":              asPeer.Update(ctx, lease.DeepCopy()),
			"delete the heartbeat":             asPeer.Delete(ctx, lease),
		} {
			if !apierrors.IsForbidden(err) {
				t.Errorf("a peer's attempt to %s: got %v, want Forbidden", what, err)
			}
		}
	})

	t.Run("an unknown federation name never shares with more peers", func(t *testing.T) {
		exported.annotate(t, v1alpha1.AnnotationFederations, "a,b")
		harness.Eventually(t, all(
			exported.exportHasCondition("Degraded", "True", "UnknownFederation"),
			imports(west, ns, "api", "10.1.0.1")))
		shared.annotate(t, v1alpha1.AnnotationAdmiraltyFederation, "typo")
		harness.Eventually(t, all(hasEvent(east, shared.service, "UnknownFederation"), west.Lacks(serviceOf(ns, "web"))))
		harness.Must(t, notInNorth())
	})

	t.Run("a peer in two federations is counted once", func(t *testing.T) {
		imported := waitForImport(t, west, ns, "api")
		untouched := all(unchanged(t, west, imported), imports(west, ns, "api", "10.1.0.1"))
		exported.annotate(t, v1alpha1.AnnotationFederations, "a,default")
		harness.Eventually(t, imports(north, ns, "api", "10.1.0.1"))
		harness.Must(t, untouched())
		exported.annotate(t, v1alpha1.AnnotationFederations, "a")
		harness.Eventually(t, notInNorth)
		harness.Must(t, untouched())
	})

	t.Run("deleting a Federation withdraws what was in it", func(t *testing.T) {
		east.Remove(t, &v1alpha1.Federation{ObjectMeta: harness.Meta("", "a")})
		harness.Eventually(t, west.Lacks(importOf(ns, "api")))
	})
	for _, m := range []struct {
		c                *harness.Cluster
		peer, federation string
	}{{east, "west", "a"}, {west, "east", "a"}, {west, "north", "b"}, {north, "west", "b"}} {
		p := peerNamed(m.peer)
		m.c.Edit(t, p, func() { p.Spec.Federations = []string{"default"} })
		m.c.Remove(t, &v1alpha1.Federation{ObjectMeta: harness.Meta("", m.federation)})
	}
}

func TestPolicyChangesApplyWithoutARestart(t *testing.T) {
	ns, other := env.Namespace(t), env.Namespace(t)
	web := serve(t, east, service(ns, "web"), "10.1.0.1", "10.7.0.1").exported(t)
	serve(t, east, service(other, "web"), "10.1.0.2").exported(t)
	present := imports(west, ns, "web", "10.1.0.1", "10.7.0.1")
	harness.Eventually(t, present)
	otherUnchanged := unchanged(t, west, waitForImport(t, west, other, "web"))
	unlabelled := &metav1.LabelSelector{
		MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "private", Operator: "DoesNotExist"}},
	}
	label := func(t *testing.T, c *harness.Cluster, labels map[string]string) {
		namespace := harness.Namespace(ns)
		c.Edit(t, namespace, func() { namespace.Labels = labels })
	}

	t.Run("exportFrom", func(t *testing.T) {
		setPolicy(t, east, v1alpha1.FederationSpec{ExportFrom: unlabelled})
		label(t, east, map[string]string{"private": "yes"})
		harness.Eventually(t, all(web.exportHasCondition("Ready", "False", "NotPermitted"), west.Lacks(importOf(ns, "web"))))
		label(t, east, nil)
		harness.Eventually(t, all(present, otherUnchanged))
	})
	t.Run("importInto", func(t *testing.T) {
		label(t, west, map[string]string{"private": "yes"})
		setPolicy(t, west, v1alpha1.FederationSpec{ImportInto: unlabelled})
		harness.Eventually(t, all(
			west.Lacks(importOf(ns, "web")),
			imports(north, ns, "web", "10.1.0.1", "10.7.0.1"),
			otherUnchanged))
	})
	t.Run("allowedCIDRs", func(t *testing.T) {
		editPeer(t, west, "east", func(spec *v1alpha1.PeerSpec) { spec.AllowedCIDRs = []string{"10.1.0.0/16"} })
		harness.Eventually(t, all(
			imports(west, ns, "web", "10.1.0.1"),
			peerHasCondition(west, "east", "Degraded", "True", "RejectedData")))
	})
	harness.Eventually(t, all(present, otherUnchanged))

	t.Run("createNamespaces", func(t *testing.T) {
		fresh := env.NamespaceName(t)
		east.Add(t, harness.Namespace(fresh))
		b := serve(t, east, service(fresh, "web"), "10.1.0.1").exported(t)
		setPolicy(t, west, v1alpha1.FederationSpec{CreateNamespaces: true})
		harness.Eventually(t, imports(west, fresh, "web", "10.1.0.1"))
		east.Remove(t, b.export)
		namespace := harness.Namespace(fresh)
		harness.Eventually(t, all(west.Lacks(importOf(fresh, "web")), north.Lacks(namespace), west.Has(namespace),
			equals("the namespace", func() corev1.NamespacePhase { return namespace.Status.Phase }, corev1.NamespaceActive)))
	})
	t.Run("a selector with a wrong operator is refused", func(t *testing.T) {
		federation := &v1alpha1.Federation{ObjectMeta: harness.Meta("", "typo")}
		federation.Spec.ImportInto = &metav1.LabelSelector{
			MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "a", Operator: "in", Values: []string{"b"}}},
		}
		if err := west.Create(context.Background(), federation); !apierrors.IsInvalid(err) {
			t.Errorf("got %v, want Invalid", err)
		}
	})
}

func TestDelegatePolicies(t *testing.T) {
	ns := env.Namespace(t)
	s := globalService(ns, "web")
	s.Spec.Selector = map[string]string{"app": "web"}
	source := serve(t, east, s, "10.1.0.1")
	west.Add(t, harness.Pod(ns, "web", s.Spec.Selector, "10.2.0.1"))
	delegate := serviceOf(ns, "web")

	t.Run("delegates: false", func(t *testing.T) {
		harness.Eventually(t, north.Has(delegate))
		setPolicy(t, north, v1alpha1.FederationSpec{Delegates: new(false)})
		harness.Eventually(t, all(north.Lacks(delegate), north.HasAddresses(ns, "web")))
	})
	t.Run("globalEndpoints: false", func(t *testing.T) {
		setPolicy(t, north, v1alpha1.FederationSpec{GlobalEndpoints: new(false)})
		harness.Eventually(t, all(north.Has(delegate), north.HasAddresses(ns, "web"),
			equals("Cilium's annotation",
				func() string { return delegate.Annotations[v1alpha1.AnnotationCiliumGlobal] }, "true")))
	})
	t.Run("shareDelegateEndpoints", func(t *testing.T) {
		for _, c := range env.Clusters {
			setPolicy(t, c, v1alpha1.FederationSpec{ShareDelegateEndpoints: true})
		}
		for _, c := range env.Clusters {
			harness.Eventually(t, hasEndpoints(c, ns, discoveryv1.LabelServiceName, "web", []string{"10.1.0.1", "10.2.0.1"}))
		}
		east.Remove(t, source.service, source.slice)
		for _, c := range env.Clusters {
			harness.Eventually(t, all(c.Lacks(delegate), c.HasAddresses(ns, "web")))
		}
	})
}
