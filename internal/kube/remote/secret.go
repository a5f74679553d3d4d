package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/model"
)

// Kubeconfig is a kubeconfig that was read from a Secret.
type Kubeconfig struct {
	Data []byte
	// SecretVersion is the Secret's resourceVersion.
	SecretVersion string
}

// MissingKubeconfigError means that a Secret does not exist, or has nothing under the key.
type MissingKubeconfigError struct {
	Secret client.ObjectKey
	Key    string
	// SecretExists is true if only the key is missing. OtherKeys are then those that the Secret has.
	SecretExists bool
	OtherKeys    []string
}

func (e *MissingKubeconfigError) Error() string {
	return fmt.Sprintf("there is no Secret %s with the key %q", e.Secret, e.Key)
}

// ReadKubeconfig reads the kubeconfig under a key of a Secret. An empty key is the default one.
func ReadKubeconfig(ctx context.Context, reader client.Reader, name client.ObjectKey, key string) (Kubeconfig, error) {
	key = cmp.Or(key, v1alpha1.KubeconfigKey)
	if name.Name == "" {
		return Kubeconfig{}, &MissingKubeconfigError{Secret: name, Key: key}
	}
	secret, err := kube.Find[corev1.Secret](ctx, reader, name)
	switch {
	case err != nil:
		return Kubeconfig{}, err
	case secret == nil:
		return Kubeconfig{}, &MissingKubeconfigError{Secret: name, Key: key}
	case len(secret.Data[key]) == 0:
		return Kubeconfig{}, &MissingKubeconfigError{
			Secret: name, Key: key, SecretExists: true, OtherKeys: slices.Sorted(maps.Keys(secret.Data)),
		}
	}
	return Kubeconfig{Data: secret.Data[key], SecretVersion: secret.ResourceVersion}, nil
}

// ReadConfig is ReadKubeconfig and then ParseKubeconfig. What is wrong with the Secret is a Fault.
func ReadConfig(ctx context.Context, reader client.Reader, name client.ObjectKey, key string) (*rest.Config, error) {
	kubeconfig, err := ReadKubeconfig(ctx, reader, name, key)
	if missing, ok := errors.AsType[*MissingKubeconfigError](err); ok {
		return nil, Fault{model.Stalled(v1alpha1.ReasonSecretMissing, "%v", missing)}
	} else if err != nil {
		return nil, err
	}
	config, err := ParseKubeconfig(kubeconfig.Data)
	if err != nil {
		return nil, Fault{model.Stalled(v1alpha1.ReasonInvalidKubeconfig, "Secret %s: %v", name, err)}
	}
	return config, nil
}

// PeerSecret is the name of the Secret that has a Peer's kubeconfig.
func PeerSecret(peer *v1alpha1.Peer) client.ObjectKey { return kube.InSystem(peer.Spec.SecretRef.Name) }
