// Package frozen holds what released versions wrote, a folder of testdata each,
// and checks that this version reads it and rewrites nothing. A failure here
// means that an upgrade would disturb traffic: mend the code, never the files.
package frozen

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/demo/sandbox"
	"patchbay.dev/patchbay/test/harness"
)

const (
	shop   = "shop"
	outbox = v1alpha1.OutboxPrefix + v1alpha1.DefaultFederation
)

// start returns joined clusters with no controller. West is also a tenant of east.
func start(t *testing.T) (east, west *harness.Cluster) {
	env := harness.Start(t, "east", "west")
	east, west = env.Cluster("east"), env.Cluster("west")
	for _, c := range env.Clusters {
		c.Add(t, harness.Namespace(shop))
		c.Install(t, "virtualClusters.secretAccess.namespaces={"+shop+"}")
	}
	env.Join(t, "east", "west", "--wait=false")
	kubeconfig, err := sandbox.Kubeconfig("west", west.Config)
	harness.Must(t, err)
	east.Add(t, &corev1.Secret{ObjectMeta: harness.Meta(shop, "tenant"), Data: map[string][]byte{"kubeconfig": kubeconfig}})
	return east, west
}

func TestReleasedObjectsAreReadAndNotRewritten(t *testing.T) {
	if *recordAs != "" {
		record(t, filepath.Join("testdata", *recordAs))
	}
	releases, err := os.ReadDir("testdata")
	harness.Must(t, err)
	for _, release := range releases {
		t.Run(release.Name(), func(t *testing.T) { check(t, filepath.Join("testdata", release.Name())) })
	}
}

func check(t *testing.T, dir string) {
	east, west := start(t)
	loader := &loader{dir: dir, since: map[string]string{}, routes: map[*harness.Cluster][]*unstructured.Unstructured{}}
	loader.load(t, east, "users")
	loader.load(t, west, "users")
	loader.load(t, east, "generated")
	loader.load(t, west, "generated")
	heartbeat := &coordinationv1.Lease{ObjectMeta: harness.Meta(outbox, v1alpha1.HeartbeatLease)}
	harness.Must(t, east.Reload(heartbeat))
	digest := heartbeat.Annotations[v1alpha1.AnnotationDigest]
	began := time.Now()

	// West upgrades first, and reads an outbox that the old version keeps.
	stopBeating := beat(t, east, heartbeat.DeepCopy())
	west.StartController(t)
	harness.Eventually(t, hears(west, "east"))
	west.Settle(t, 3*time.Second)
	harness.Must(t, rewrites(t, west, began))
	stopBeating()

	east.StartController(t)
	harness.Eventually(t, hears(east, "west"))
	harness.Eventually(t, func() error {
		if err := east.Reload(heartbeat); err != nil || heartbeat.Annotations[v1alpha1.AnnotationVersion] == "frozen" {
			return errors.Join(err, errors.New("east has not renewed its heartbeat"))
		}
		if heartbeat.Annotations[v1alpha1.AnnotationDigest] != digest {
			return errors.New("the same outbox has another digest")
		}
		return nil
	})
	tenant := &v1alpha1.VirtualCluster{ObjectMeta: harness.Meta(shop, "tenant")}
	harness.Eventually(t, func() error { return errors.Join(east.Reload(tenant), ready(tenant.Status.Conditions)) })
	for _, c := range []*harness.Cluster{east, west} {
		c.Settle(t, 3*time.Second)
		harness.Must(t, errors.Join(rewrites(t, c, began), loader.unchanged(c)))
	}
}

// beat renews the frozen heartbeat, as the old controller would.
func beat(t *testing.T, c *harness.Cluster, lease *coordinationv1.Lease) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	lease.Annotations[v1alpha1.AnnotationVersion] = "frozen"
	var beating sync.WaitGroup
	beating.Go(func() {
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			lease.Spec.RenewTime = new(metav1.NowMicro())
			if err := c.Update(ctx, lease); err != nil && ctx.Err() == nil {
				t.Errorf("renewing the heartbeat: %v", err)
			}
		}, 500*time.Millisecond)
	})
	stop = func() { cancel(); beating.Wait() }
	t.Cleanup(stop)
	return stop
}

func hears(c *harness.Cluster, name string) func() error {
	return func() error {
		peer := &v1alpha1.Peer{ObjectMeta: harness.Meta("", name)}
		return errors.Join(c.Reload(peer), ready(peer.Status.Conditions))
	}
}

func ready(conditions []metav1.Condition) error {
	if !meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionReady) || meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionDegraded) {
		return fmt.Errorf("conditions: %v", conditions)
	}
	return nil
}

// rewrites leaves out status and events, which the files do not hold.
func rewrites(t *testing.T, c *harness.Cluster, since time.Time) error {
	writes := slices.DeleteFunc(c.Writes(t, since), func(r harness.Request) bool { return r.Subresource == "status" || r.Resource == "events" })
	if len(writes) > 0 {
		return fmt.Errorf("%s's controller wrote: %v", c.Name, writes)
	}
	return nil
}
