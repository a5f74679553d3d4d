// Package settings reads the ConfigMap in which the chart tells the controller
// and the CLI how a cluster is set up.
package settings

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"patchbay.dev/patchbay/api/v1alpha1"
)

// Where the settings are, in the system namespace.
const (
	ConfigMap = "patchbay"
	Key       = "settings.yaml"
)

// ErrNotInstalled means that the cluster has no settings.
var ErrNotInstalled = errors.New("this cluster has no Patchbay installation: run 'patchbay install'")

// Settings mirror the chart values of the same names.
type Settings struct {
	ClusterName     string          `json:"clusterName"`
	VirtualClusters VirtualClusters `json:"virtualClusters"`
	Lattice         Lattice         `json:"lattice"`
}

// VirtualClusters are the settings of the virtual cluster feature.
type VirtualClusters struct {
	K3kDiscovery bool `json:"k3kDiscovery"`
}

// Lattice are the settings of the Amazon VPC Lattice feature.
type Lattice struct {
	Enabled               bool            `json:"enabled"`
	Region                string          `json:"region"`
	RequestsPerSecond     int             `json:"requestsPerSecond"`
	ResyncInterval        metav1.Duration `json:"resyncInterval"`
	RemoveLegacyFinalizer bool            `json:"removeLegacyFinalizer"`
}

// Load reads a cluster's settings. It ignores fields that a later release added.
func Load(ctx context.Context, reader client.Reader) (Settings, error) {
	key := client.ObjectKey{Namespace: v1alpha1.SystemNamespace, Name: ConfigMap}
	var stored corev1.ConfigMap
	if err := reader.Get(ctx, key, &stored); apierrors.IsNotFound(err) {
		return Settings{}, ErrNotInstalled
	} else if err != nil {
		return Settings{}, fmt.Errorf("reading ConfigMap %s: %w", key, err)
	}
	var s Settings
	if err := yaml.Unmarshal([]byte(stored.Data[Key]), &s); err != nil {
		return Settings{}, fmt.Errorf("ConfigMap %s, key %s: %w", key, Key, err)
	}
	if err := ValidateClusterName(s.ClusterName); err != nil {
		return Settings{}, fmt.Errorf("ConfigMap %s: %w", key, err)
	}
	return s, nil
}

// ValidateClusterName refuses a name that DNS or a preference could not carry.
func ValidateClusterName(name string) error {
	if name == "local" {
		return fmt.Errorf("a cluster cannot be named %q, which %s reserves", name, v1alpha1.AnnotationPrefer)
	}
	if len(validation.IsDNS1123Label(name)) > 0 {
		return fmt.Errorf("cluster name %q must be 1 to 63 lower-case letters, digits and inner hyphens", name)
	}
	return nil
}
