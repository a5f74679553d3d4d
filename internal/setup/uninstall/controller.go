package uninstall

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/setup/gitops"
	"patchbay.dev/patchbay/internal/setup/install"
)

const (
	// quietPeriod is longer than the gap between a controller's renewals of any lease.
	quietPeriod = 3 * time.Second
	quietTries  = 5
)

// staying are the components that traffic, or a later install, needs.
var staying = []string{"api", "dns", "membership", "settings"}

func fromChart(object *metav1.PartialObjectMetadata) bool { return gitops.FromChart(object) }

// chartObjects deletes the chart's objects that are, or are not, the controller's.
func (u *Uninstaller) chartObjects(ctx context.Context, controller bool) ([]action, error) {
	installed, err := install.Installed(ctx, u.Client)
	var actions []action
	for _, object := range installed {
		laterStep := object.Kind == "Namespace" || object.Kind == crdKind.Kind || object.GroupVersionKind().Group == v1alpha1.GroupVersion.Group
		if !laterStep && controller != slices.Contains(staying, object.Labels["app.kubernetes.io/component"]) {
			actions = append(actions, deletion(u.Client, object, fromChart))
		}
	}
	return actions, err
}

// findController includes the controller's RBAC, so that a Pod which is slow to go can write no more.
func (u *Uninstaller) findController(ctx context.Context) ([]action, error) {
	return u.chartObjects(ctx, true)
}

// awaitSilence catches a controller that runs outside the cluster with rights of its own.
func (u *Uninstaller) awaitSilence(ctx context.Context) error {
	var before map[string]string
	for range quietTries {
		leases, err := list(ctx, u.Client, &coordinationv1.LeaseList{}, func(lease *coordinationv1.Lease) bool {
			return isLeaderLease(lease) || generated(lease)
		})
		if err != nil {
			return err
		}
		now := map[string]string{}
		for _, lease := range leases {
			now[lease.Namespace] = lease.ResourceVersion
		}
		if maps.Equal(before, now) {
			return nil
		}
		before = now
		select {
		case <-time.After(quietPeriod):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return errors.New("a controller that runs outside the cluster is still at work: stop it, then run this command again")
}

func isLeaderLease(lease *coordinationv1.Lease) bool {
	return lease.Namespace == install.Controller.Namespace && lease.Name == install.Controller.Name
}
