package install

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/kube"
)

// ValuesSecret holds the values of the last install, under the key values.yaml.
// It is a Secret because extraEnv may hold credentials.
const ValuesSecret = "patchbay-values"

const valuesKey = "values.yaml"

// loadSavedValues returns the values of the last install, or nil if the CLI has never installed here.
func loadSavedValues(ctx context.Context, c client.Reader) (Values, error) {
	var secret corev1.Secret
	if err := c.Get(ctx, kube.InSystem(ValuesSecret), &secret); apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading the earlier values: %w", err)
	}
	values, err := ReadValues(strings.NewReader(string(secret.Data[valuesKey])))
	if err != nil {
		return nil, fmt.Errorf("the earlier values in Secret %s are damaged; give them all again with --reset-values: %w",
			kube.InSystem(ValuesSecret), err)
	}
	return values, nil
}

func saveValues(ctx context.Context, c client.Client, values Values) error {
	data, err := yaml.Marshal(values)
	if err != nil {
		return err
	}
	secret := corev1apply.Secret(ValuesSecret, v1alpha1.SystemNamespace).
		WithLabels(map[string]string{v1alpha1.LabelManagedBy: v1alpha1.Manager}).
		WithData(map[string][]byte{valuesKey: data})
	if err := c.Apply(ctx, secret, client.FieldOwner(v1alpha1.Manager), client.ForceOwnership); err != nil {
		return fmt.Errorf("recording the values: %w", err)
	}
	return nil
}
