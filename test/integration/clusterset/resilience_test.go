package clusterset_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/demo/sandbox"
	"patchbay.dev/patchbay/internal/feature/clusterset/wire"
	"patchbay.dev/patchbay/internal/kube/remote"
	"patchbay.dev/patchbay/test/harness"
)

var outbox = v1alpha1.OutboxNamespace("default")

// loggedHeartbeat reports whether a controller has started its heartbeat, which only the leader does.
func loggedHeartbeat(log string) bool { return strings.Contains(log, `"msg":"heartbeat"`) }

// stop stops a controller. When the test ends it is started again, unless the test has done that.
func stop(t *testing.T, c *harness.Cluster) {
	controllers[c].Stop(t)
	t.Cleanup(func() {
		if !controllers[c].Running() {
			controllers[c].Start(t)
		}
		for _, other := range env.Clusters {
			if other != c {
				harness.Eventually(t, peerHasCondition(other, c.Name, "Ready", "True", "Ready"))
			}
		}
	})
}

// renewEastHeartbeat renews east's Lease in place of its controller, with a clock that is hours behind.
func renewEastHeartbeat(t *testing.T) {
	lease := &coordinationv1.Lease{ObjectMeta: harness.Meta(outbox, v1alpha1.HeartbeatLease)}
	east.Edit(t, lease, func() { lease.Spec.RenewTime = new(metav1.NewMicroTime(time.Now().Add(-7 * time.Hour))) })
}

func TestARestartWritesNothingAndDeletesOrphans(t *testing.T) {
	f := newFailoverFixture(t)
	shared := serve(t, east, globalService(f.ns, "shared"), "10.1.0.9")
	harness.Eventually(t, west.HasAddresses(f.ns, "shared", "10.1.0.9"))
	since := east.Settle(t, 2*time.Second)
	west.Settle(t, time.Second)
	sinceWest := time.Now()
	restart(t, east)
	restart(t, west)
	env.Consistently(t, 3*time.Second, all(east.NoWrites(t, since), west.NoWrites(t, sinceWest)))

	stop(t, east)
	stop(t, west)
	east.Remove(t, shared.service, harness.Export(f.ns, "only"))
	controllers[west].Start(t)
	controllers[east].Start(t)
	harness.Eventually(t, all(
		west.Lacks(serviceOf(f.ns, "shared")),
		west.Lacks(importOf(f.ns, "only")),
		east.Lacks(importOf(f.ns, "only"))))
}

func TestAWipedOutboxChangesNoImport(t *testing.T) {
	ns := env.Namespace(t)
	web := serve(t, east, globalService(ns, "web"), "10.1.0.1").exported(t)
	harness.Eventually(t, all(imports(west, ns, "web", "10.1.0.1"), west.HasAddresses(ns, "web", "10.1.0.1")))
	since := west.Settle(t, 2*time.Second, ns)

	stop(t, east)
	ctx := context.Background()
	harness.Must(t, east.DeleteAllOf(ctx, &v1alpha1.PublishedService{}, client.InNamespace(outbox)))
	harness.Must(t, east.DeleteAllOf(ctx, &discoveryv1.EndpointSlice{}, client.InNamespace(outbox)))
	restart(t, west)
	env.Consistently(t, 2*time.Second, func() error {
		renewEastHeartbeat(t)
		return west.NoWrites(t, since, ns)()
	})

	// Now delete the namespace too, and with it the RoleBinding that lets peers read the outbox.
	namespace := harness.Namespace(outbox)
	harness.Must(t, east.Reload(namespace))
	uid := namespace.UID
	east.Remove(t, namespace)
	controllers[east].Start(t)
	harness.Eventually(t, all(
		east.Has(namespace),
		equals("the outbox is new", func() bool { return namespace.UID != uid }, true)))
	other := serve(t, east, service(env.Namespace(t), "sign"), "10.1.0.2").exported(t)
	harness.Eventually(t, imports(west, other.service.Namespace, "sign", "10.1.0.2"))
	env.Consistently(t, 2*time.Second, west.NoWrites(t, since, ns))

	web.scale(t, "10.1.0.3")
	harness.Eventually(t, imports(west, ns, "web", "10.1.0.3"))
}

func TestInvalidPeerDataIsRejected(t *testing.T) {
	ns := env.Namespace(t)
	serve(t, east, service(ns, "web"), "10.1.0.1").exported(t)
	harness.Eventually(t, imports(west, ns, "web", "10.1.0.1"))
	since := west.Settle(t, time.Second, ns)
	stop(t, east)

	key := types.NamespacedName{Namespace: ns, Name: "web"}
	good := &v1alpha1.PublishedService{ObjectMeta: harness.Meta(outbox, wire.PublishedName(key, v1alpha1.ModeExport))}
	harness.Must(t, east.Reload(good))
	spec := *good.Spec.DeepCopy()
	reported := func(message string) func() error {
		p := peerNamed("east")
		return all(func() error { renewEastHeartbeat(t); return nil }, west.Has(p), func() error {
			for _, c := range p.Status.Conditions {
				if c.Reason == v1alpha1.ReasonRejectedData && strings.Contains(c.Message, message) {
					return nil
				}
			}
			return errors.New("the Peer's conditions do not mention: " + message)
		})
	}
	for message, corrupt := range map[string]func(*v1alpha1.Definition){
		"port at index 0": func(d *v1alpha1.Definition) { d.Ports[0].Port = 70000 },
		"over the limit": func(d *v1alpha1.Definition) {
			d.Annotations = map[string]string{"a": strings.Repeat("x", 200_000)}
		},
		"claims to come":   func(d *v1alpha1.Definition) { d.Cluster = "north" },
		"is not a Service": func(d *v1alpha1.Definition) { d.Name = "../\x1b[2J" },
	} {
		east.Edit(t, good, func() { good.Spec = *spec.DeepCopy(); corrupt(&good.Spec) })
		harness.Eventually(t, reported(message))
	}
	east.Edit(t, good, func() { good.Spec = spec })

	for _, mode := range []v1alpha1.Mode{v1alpha1.ModeExport, v1alpha1.ModeGlobal} {
		system := &v1alpha1.PublishedService{Spec: spec}
		system.Spec.Namespace, system.Spec.Name, system.Spec.Mode = "kube-system", "kube-dns", mode
		system.ObjectMeta = harness.Meta(outbox,
			wire.PublishedName(types.NamespacedName{Namespace: "kube-system", Name: "kube-dns"}, mode))
		east.Add(t, system)
		defer east.Remove(t, system)
	}
	harness.Eventually(t, reported("does not name namespace kube-system"))
	harness.Must(t, west.NoWrites(t, since, ns, "kube-system")())
}

func TestClockSkewDoesNotAffectLiveness(t *testing.T) {
	f := newFailoverFixture(t)
	editPeer(t, west, "east", func(spec *v1alpha1.PeerSpec) { spec.StaleAfter = &metav1.Duration{Duration: 5 * time.Second} })
	stop(t, east)
	lease := &coordinationv1.Lease{ObjectMeta: harness.Meta(outbox, v1alpha1.HeartbeatLease)}
	east.Edit(t, lease, func() { lease.Spec.RenewTime = new(metav1.NewMicroTime(time.Now().Add(7 * time.Hour))) })
	harness.Eventually(t, f.westAvoidsEast())
	harness.Eventually(t, func() error {
		renewEastHeartbeat(t)
		return f.westUsesEast()()
	})
}

func TestCredentialsChangeWithoutARestart(t *testing.T) {
	f := newFailoverFixture(t)
	web := serve(t, east, service(f.ns, "web"), "10.1.0.1").exported(t)
	secret := peerSecret(t, west, "east")
	good := secret.Data[v1alpha1.KubeconfigKey]
	config, err := remote.ParseKubeconfig(good)
	harness.Must(t, err)
	set := func(kubeconfig []byte) {
		west.Edit(t, secret, func() { secret.Data[v1alpha1.KubeconfigKey] = kubeconfig })
	}

	// A bad credential is reported, and the old connection keeps working.
	set(bytes.ReplaceAll(good, []byte(config.BearerToken), []byte("wrong")))
	harness.Eventually(t, peerHasCondition(west, "east", "Ready", "False", "Unauthorized"))
	set(peerSecret(t, west, "north").Data[v1alpha1.KubeconfigKey])
	harness.Eventually(t, peerHasCondition(west, "east", "Ready", "False", "WrongCluster"))
	web.scale(t, "10.1.0.2")
	harness.Eventually(t, imports(west, f.ns, "web", "10.1.0.2"))

	since := west.Settle(t, time.Second, f.ns)
	set(append([]byte("\uFEFF"), bytes.ReplaceAll(good, []byte("\n"), []byte("\r\n"))...))
	harness.Eventually(t, peerHasCondition(west, "east", "Ready", "True", "Ready"))
	env.Join(t, "east", "west", "--rotate", "--address", "east="+eastProxy.URL)
	harness.Must(t, west.NoWrites(t, since, f.ns)())
	web.scale(t, "10.1.0.3")
	harness.Eventually(t, imports(west, f.ns, "web", "10.1.0.3"))
	if log := controllers[west].Log(); strings.Contains(log, config.BearerToken) {
		t.Error("the token is in the log")
	}
}

func TestAStandbyTakesOverWithoutMovingTraffic(t *testing.T) {
	f := newFailoverFixture(t)
	web := serve(t, east, service(f.ns, "web"), "10.1.0.1").exported(t)
	harness.Eventually(t, imports(west, f.ns, "web", "10.1.0.1"))
	stop(t, east)
	isLeader := func(c *harness.Controller) func() error {
		return equals("the replica is the leader", func() bool { return loggedHeartbeat(c.Log()) }, true)
	}
	first := east.StartController(t, "--leader-elect")
	harness.Eventually(t, isLeader(first))
	second := east.StartController(t, "--leader-elect")
	sinceEast, sinceWest := east.Settle(t, 2*time.Second, f.ns, outbox), west.Settle(t, time.Second, f.ns)
	if isLeader(second)() == nil {
		t.Fatal("both replicas are leaders")
	}

	first.Stop(t)
	harness.Eventually(t, isLeader(second))
	env.Consistently(t, 2*time.Second, all(east.NoWrites(t, sinceEast, f.ns, outbox), west.NoWrites(t, sinceWest, f.ns)))
	web.scale(t, "10.1.0.2")
	harness.Eventually(t, imports(west, f.ns, "web", "10.1.0.2"))
}

// A restored API server accepts a watch from a revision that it has not reached, and then sends no events.
func TestARunningControllerNoticesARestore(t *testing.T) {
	ns := env.Namespace(t)
	web := serve(t, east, service(ns, "web"), "10.1.0.1").exported(t)
	harness.Eventually(t, imports(west, ns, "web", "10.1.0.1"))
	backup, err := east.Backup(t.Context())
	harness.Must(t, err)
	for i := range 500 {
		web.Edit(t, web.service, func() { annotated(web.service, "revision", fmt.Sprint(i)) })
	}
	serve(t, east, service(ns, "later"), "10.1.0.2").exported(t)
	harness.Eventually(t, imports(west, ns, "later", "10.1.0.2"))

	harness.Must(t, east.Restore(t.Context(), backup))
	web.scale(t, "10.1.0.3")
	harness.Eventually(t, all(imports(west, ns, "web", "10.1.0.3"), west.Lacks(importOf(ns, "later"))))
}

func TestNothingIsDeletedBeforeCachesSync(t *testing.T) {
	f := newFailoverFixture(t)
	since := west.Settle(t, 2*time.Second, f.ns)
	stop(t, west)
	proxy := west.FaultProxy(t)
	for _, resource := range []string{"peers", "federations"} {
		proxy.Delay(resource, 2*time.Second)
		controller := west.StartControllerWith(t, sandbox.ControllerOptions{Server: proxy.URL})
		harness.Eventually(t, equals("it has read a peer",
			func() bool { return strings.Contains(controller.Log(), "synced an outbox") }, true))
		env.Consistently(t, 2*time.Second, west.NoWrites(t, since, f.ns))
		controller.Stop(t)
	}
}
