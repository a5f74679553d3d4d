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
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature"
	"patchbay.dev/patchbay/internal/feature/lattice/cloud"
	"patchbay.dev/patchbay/internal/feature/lattice/derive"
	"patchbay.dev/patchbay/internal/feature/lattice/inputs"
	"patchbay.dev/patchbay/internal/kube/queue"
)

const defaultResync = 5 * time.Minute

// Register adds the feature's controllers to the manager. They have queues and
// workers of their own, and nothing here waits for AWS.
func Register(ctx context.Context, env feature.Env) error {
	settings, err := inputs.ReadSettings(env.Settings)
	if err != nil {
		return err
	}
	if settings.RemoveLegacyFinalizer {
		if err := registerLegacyFinalizer(env); err != nil {
			return err
		}
	}
	if !settings.Enabled {
		return env.Manager.Add(disabledLoop(env))
	}

	var system corev1.Namespace
	if err := env.Uncached.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, &system); err != nil {
		return fmt.Errorf("reading the cluster's ID, for Lattice: %w", err)
	}
	aws := cloud.New(ctx, cloud.Options{
		Cluster: derive.Cluster{Name: env.Settings.ClusterName, ID: string(system.UID)},
		Region:  settings.Region, RequestsPerSecond: settings.RequestsPerSecond, MayCall: env.MayWrite,
	})
	resync := defaultResync
	if settings.ResyncInterval.Duration > 0 {
		resync = max(settings.ResyncInterval.Duration, minPollInterval)
	}
	syncs := newSyncRecords()
	return errors.Join(
		(&groupReconciler{cache: env.Client, syncs: syncs, writer: env.Writer, aws: aws, resync: resync}).register(env),
		(&gateReconciler{cache: env.Client, syncs: syncs, writer: env.Writer}).register(env),
		env.Manager.Add(sweepLoop(aws, env.Uncached, resync)),
	)
}

var isGatedPod = predicate.NewPredicateFuncs(func(object client.Object) bool {
	pod, ok := object.(*corev1.Pod)
	return ok && derive.Gated(pod)
})

var ignoreGroupStatus = queue.IgnoreStatus(func(g *v1alpha1.LatticeTargetGroup) v1alpha1.LatticeTargetGroupSpec { return g.Spec })

func wantedTargets(
	ctx context.Context, cache client.Reader, group *v1alpha1.LatticeTargetGroup, pods []*corev1.Pod,
) (derive.Wanted, error) {
	in, err := inputs.Gather(ctx, cache, group, pods)
	if err != nil {
		return derive.Wanted{}, err
	}
	return derive.Targets(in), nil
}
