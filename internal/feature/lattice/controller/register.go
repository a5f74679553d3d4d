// Package controller keeps Amazon VPC Lattice target groups equal to Services'
// endpoints, and opens the readiness gates of the Pods in them.
package controller

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/internal/feature"
	lattice "patchbay.dev/patchbay/internal/feature/lattice/cloud"
	"patchbay.dev/patchbay/internal/feature/lattice/derive"
	"patchbay.dev/patchbay/internal/kube/apply"
)

const defaultResync = 5 * time.Minute

// Register adds the feature's controllers to the manager. They have queues and
// workers of their own, and nothing here waits for AWS.
func Register(ctx context.Context, env feature.Env) error {
	mgr, settings := env.Manager, env.Settings.Lattice
	if settings.RemoveLegacyFinalizer {
		if err := registerLegacy(env); err != nil {
			return err
		}
	}
	writer := apply.New(mgr.GetClient(), "lattice")
	if !settings.Enabled {
		return registerDisabled(mgr, writer)
	}

	var system corev1.Namespace
	if err := mgr.GetAPIReader().Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, &system); err != nil {
		return fmt.Errorf("reading the cluster's ID, for Lattice: %w", err)
	}
	cloud := lattice.New(ctx, lattice.Options{
		Cluster: derive.Cluster{Name: env.Settings.ClusterName, ID: string(system.UID)},
		Region:  settings.Region, RequestsPerSecond: settings.RequestsPerSecond,
	})
	resync := defaultResync
	if settings.ResyncInterval.Duration > 0 {
		resync = max(settings.ResyncInterval.Duration, shortestPause)
	}
	sources, err := newSources(ctx, env)
	if err != nil {
		return err
	}
	passes := newPasses()
	return errors.Join(
		(&groups{sources: sources, passes: passes, writer: writer, cloud: cloud, resync: resync}).register(env),
		(&gates{sources: sources, passes: passes, client: mgr.GetClient()}).register(mgr),
		mgr.Add(sweep(cloud, mgr.GetAPIReader(), resync)),
	)
}
