// Package inputs reads what the gateway's state is derived from, for the controller and the gateway alike.
package inputs

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/feature/gateway/derive"
	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/kube/settings"
	"patchbay.dev/patchbay/internal/model/identity"
)

// ControllerKinds are what the controller caches. With the gateway off, it still has a GatewayState to delete.
func ControllerKinds(installed settings.Settings) []kube.Kind {
	if !installed.Gateway.Enabled {
		return []kube.Kind{kube.GatewayStates}
	}
	return []kube.Kind{
		kube.GatewayStates, kube.Peers, kube.SystemAccounts, kube.SystemSecrets, kube.Services, kube.EndpointSlices, kube.Nodes,
	}
}

// Cards reads those of Peers and grants.
func Cards(ctx context.Context, reader client.Reader, cluster string) (map[derive.LinkID]derive.Card, error) {
	peers, peersErr := kube.List[v1alpha1.Peer](ctx, reader)
	accounts, accountsErr := kube.List[corev1.ServiceAccount](ctx, reader, client.InNamespace(v1alpha1.SystemNamespace))
	return derive.Cards(cluster, peers, accounts), errors.Join(peersErr, accountsErr)
}

// Replicas reads the gateway's Pods.
func Replicas(ctx context.Context, reader client.Reader) ([]derive.Replica, error) {
	slices, err := kube.ServiceSlices(ctx, reader, kube.InSystem(derive.ReplicasService))
	return derive.Replicas(slices), err
}

// Credential reads a role's. It returns current if that is still the one, or if the Secret has gone or is broken.
func Credential(ctx context.Context, reader client.Reader, role identity.Role, current *identity.Credential) (*identity.Credential, error) {
	secret, err := kube.Find[corev1.Secret](ctx, reader, kube.InSystem(role.SecretName()))
	if secret == nil {
		return current, err
	}
	stored, _ := identity.ReadCredential(secret.Data) // the controller repairs it
	if stored == nil || current != nil && stored.Leaves[0].Equal(current.Leaves[0]) {
		return current, nil
	}
	return stored, nil
}
