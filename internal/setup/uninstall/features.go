package uninstall

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/setup/cleanup"
	"patchbay.dev/patchbay/internal/setup/install"
)

// findChanges finds what Patchbay wrote on objects that are not its own.
func (u *Uninstaller) findChanges(ctx context.Context, c cleanup.Cluster) ([]cleanup.Action, error) {
	actions, err := findOwnerReferences(ctx, c)
	for _, f := range u.Features {
		if f.Undo != nil && err == nil {
			var found []cleanup.Action
			found, err = f.Undo(ctx, c)
			actions = append(actions, found...)
		}
	}
	return actions, err
}

// findOwnerReferences protects a Service that a user has taken over. The garbage collector would delete it with its first owner.
func findOwnerReferences(ctx context.Context, c cleanup.Cluster) (actions []cleanup.Action, err error) {
	services, err := cleanup.List(ctx, c.Client, &corev1.Service{}, func(service *corev1.Service) bool {
		return !cleanup.IsGenerated(service)
	})
	for _, service := range services {
		for _, owner := range service.OwnerReferences {
			if !strings.HasPrefix(owner.APIVersion, v1alpha1.GroupVersion.Group+"/") {
				continue
			}
			patch := fmt.Appendf(nil, `{"metadata":{"ownerReferences":[{"$patch":"delete","uid":%q}]}}`, owner.UID)
			actions = append(actions, cleanup.Action{
				Description: "the owner reference of " + install.Describe(service),
				Do: func(ctx context.Context) error {
					return client.IgnoreNotFound(c.Client.Patch(ctx, service, client.RawPatch(types.StrategicMergePatchType, patch)))
				},
			})
		}
	}
	return actions, err
}

func (u *Uninstaller) findGenerated(ctx context.Context, c cleanup.Cluster) ([]cleanup.Action, error) {
	var kinds []client.Object
	for _, f := range u.Features {
		kinds = kube.AddKinds(kinds, f.Generated...)
	}
	return cleanup.DeleteAll(ctx, c.Client, kinds, cleanup.IsGenerated)
}
