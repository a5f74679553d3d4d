package uninstall

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/setup/cleanup"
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

func (u *Uninstaller) findGenerated(ctx context.Context, c cleanup.Cluster) ([]cleanup.Action, error) {
	var kinds []client.Object
	for _, f := range u.Features {
		kinds = kube.AddKinds(kinds, f.Generated...)
	}
	return cleanup.DeleteAll(ctx, c.Client, kinds, cleanup.IsGenerated)
}
