package controller

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/lattice/cloud"
	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/model"
)

// sweepLoop runs on the leader: at the start, at every resync, and sooner while a deletion is pending.
func sweepLoop(aws *cloud.Client, server client.Reader, resync time.Duration) manager.RunnableFunc {
	sweeper := aws.NewSweeper(func(ctx context.Context) ([]v1alpha1.LatticeTargetGroup, error) {
		ctx, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		var list v1alpha1.LatticeTargetGroupList
		err := server.List(ctx, &list)
		return list.Items, err
	})
	return func(ctx context.Context) error {
		logger := log.FromContext(ctx).WithName("lattice-sweep")
		var before map[string][]model.Problem
		for backoff := kube.Backoff(minPollInterval, resync); ; {
			waiting, err := sweeper.Sweep(log.IntoContext(ctx, logger))
			if ctx.Err() != nil {
				return nil
			}
			if err != nil {
				logger.Error(err, "could not look for target groups whose object is gone")
			}
			for arn, problems := range waiting {
				logNewProblems(log.IntoContext(ctx, logger.WithValues("arn", arn)), before[arn], problems)
			}
			before = waiting
			pause := resync
			if err != nil || len(waiting) > 0 {
				pause = backoff.Step()
			} else {
				backoff = kube.Backoff(minPollInterval, resync)
			}
			select {
			case <-ctx.Done():
				return nil
			case <-time.After(pause):
			}
		}
	}
}
