// Package install renders the embedded Helm chart and applies it, with no Helm release.
package install

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/kube/settings"
	"patchbay.dev/patchbay/internal/setup/gitops"
)

// Options say what to install.
type Options struct {
	Overrides
	// ResetValues starts from the chart's defaults instead of the previous install's values.
	ResetValues bool
}

// Plan is what an install will do.
type Plan struct {
	ClusterName string
	// Objects are applied in this order.
	Objects []*unstructured.Unstructured
	// Prune are the objects of an earlier install that the chart no longer renders.
	Prune []*metav1.PartialObjectMetadata
	// Preexisting describes the shared objects that something else created. The install leaves them unchanged.
	Preexisting []string

	values Values
}

// NewPlan plans an install or an upgrade, and returns an error if it would be unsafe. It writes nothing.
func NewPlan(ctx context.Context, c client.Client, options Options) (*Plan, error) {
	values, err := resolveValues(ctx, c, options)
	if err != nil {
		return nil, err
	}
	plan := &Plan{values: values}
	plan.ClusterName, _ = values["clusterName"].(string)
	objects, err := Render(ctx, values)
	if err != nil {
		return nil, err
	}
	for _, object := range objects {
		preexisting, err := isPreexisting(ctx, c, object)
		if err != nil {
			return nil, err
		}
		if preexisting {
			plan.Preexisting = append(plan.Preexisting, Describe(object))
		} else {
			plan.Objects = append(plan.Objects, object)
		}
	}
	installed, err := Installed(ctx, c)
	if err != nil {
		return nil, err
	}
	plan.Prune = slices.DeleteFunc(installed, func(old *metav1.PartialObjectMetadata) bool {
		return old.Kind == kindCRD || old.Kind == kindNamespace || old.Labels[v1alpha1.LabelManagedBy] != v1alpha1.Manager ||
			gitops.Owner(old) != "" || plan.Has(old.Kind, client.ObjectKeyFromObject(old))
	})
	return plan, nil
}

// Has reports whether the plan applies an object.
func (p *Plan) Has(kind string, key client.ObjectKey) bool {
	return slices.ContainsFunc(p.Objects, func(object *unstructured.Unstructured) bool {
		return object.GetKind() == kind && client.ObjectKeyFromObject(object) == key
	})
}

func resolveValues(ctx context.Context, c client.Client, options Options) (Values, error) {
	var stored corev1.ConfigMap
	if err := c.Get(ctx, kube.InSystem(settings.ConfigMap), &stored); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("looking for an earlier installation: %w", err)
	}
	if owner := gitops.Owner(&stored); owner != "" {
		return nil, fmt.Errorf("this installation belongs to %s: change it there, or the two would undo each other", owner)
	}
	// The settings ConfigMap has the same layout as the values, so it is the fallback when there are no saved
	// values, as after an install from a plain manifest. A parse error is ignored, since the install replaces the
	// ConfigMap.
	current, _ := ReadValues(strings.NewReader(stored.Data[settings.Key]))
	oldName, _ := current["clusterName"].(string)
	previous := Values{"clusterName": oldName}
	if !options.ResetValues {
		saved, err := loadSavedValues(ctx, c)
		if err != nil {
			return nil, err
		}
		previous = saved
		if previous == nil {
			previous = current
		}
	}
	values, err := options.ApplyTo(previous)
	if err != nil {
		return nil, err
	}
	if err := checkRequiredValues(values); err != nil {
		return nil, err
	}
	if oldName != "" && oldName != values["clusterName"] {
		return values, checkRename(ctx, c, oldName)
	}
	return values, nil
}

// checkRequiredValues repeats the chart's checks for required values, with errors that name the CLI's flags.
func checkRequiredValues(values Values) error {
	switch name := values["clusterName"]; name {
	case nil, "":
		return errors.New("give --cluster-name: the name by which peers will know this cluster")
	default:
		if err := settings.ValidateClusterName(fmt.Sprint(name)); err != nil {
			return err
		}
	}
	enabled, found, _ := unstructured.NestedBool(values, "controller", "enabled")
	repository, _, _ := unstructured.NestedString(values, "image", "repository")
	if (enabled || !found) && repository == "" {
		return errors.New("give --image with an image that you pushed (docs/install.md), " +
			"or --no-controller to run the controller yourself")
	}
	return nil
}

// checkRename returns an error if the cluster has peers or grants, which depend on its current name.
func checkRename(ctx context.Context, c client.Client, oldName string) error {
	peers, err := ListMetadata(ctx, c, v1alpha1.GroupVersion.WithKind("Peer"))
	if err != nil {
		return err
	}
	grants, err := ListMetadata(ctx, c, corev1.SchemeGroupVersion.WithKind("ServiceAccount"),
		client.InNamespace(v1alpha1.SystemNamespace), client.HasLabels{v1alpha1.LabelGrant})
	if err != nil {
		return err
	}
	if len(peers)+len(grants) > 0 {
		return fmt.Errorf("this cluster is named %q and its peers know it so: check --context, "+
			"or 'patchbay leave' each peer before renaming it", oldName)
	}
	return nil
}

// isPreexisting reports whether a shared object (the namespace or an MCS CRD) was created by something else. It
// returns an error for any other object that a GitOps tool manages.
func isPreexisting(ctx context.Context, c client.Client, object *unstructured.Unstructured) (bool, error) {
	kind := object.GroupVersionKind()
	var live metav1.PartialObjectMetadata
	live.SetGroupVersionKind(kind)
	err := c.Get(ctx, client.ObjectKeyFromObject(object), &live)
	switch {
	case meta.IsNoMatchError(err) && kind.Group != v1alpha1.GroupVersion.Group:
		return false, fmt.Errorf("the values ask for a %s, but this cluster does not serve %s: install its CRD first",
			kind.Kind, kind.GroupVersion())
	case apierrors.IsNotFound(err) || meta.IsNoMatchError(err):
		return false, nil
	case err != nil:
		return false, fmt.Errorf("reading %s: %w", Describe(object), err)
	case live.DeletionTimestamp != nil:
		return false, fmt.Errorf("%s is being deleted: try again when it has gone", Describe(object))
	case kind.Kind == kindNamespace:
		return !gitops.FromChart(&live), nil
	case IsMCSCRD(object) && !gitops.FromChart(&live):
		return true, requireV1beta1(ctx, c, object.GetName())
	case kind.Kind == kindCRD && gitops.FromChart(&live):
		// CRDs remain after a Helm release is uninstalled, and keep its labels and annotations.
		return false, nil
	case gitops.Owner(&live) != "" && live.Annotations["helm.sh/hook"] == "":
		return false, fmt.Errorf("%s belongs to %s: remove it there or from the values",
			Describe(object), gitops.Owner(&live))
	}
	return false, nil
}

// IsMCSCRD reports whether an object is the CRD of ServiceExport or ServiceImport.
func IsMCSCRD(object client.Object) bool {
	return object.GetObjectKind().GroupVersionKind().Kind == kindCRD && strings.HasSuffix(object.GetName(), "."+mcs.GroupName)
}

func requireV1beta1(ctx context.Context, c client.Client, name string) error {
	var crd apiextensionsv1.CustomResourceDefinition
	if err := c.Get(ctx, client.ObjectKey{Name: name}, &crd); err != nil {
		return fmt.Errorf("reading CRD %s: %w", name, err)
	}
	for _, version := range crd.Spec.Versions {
		if version.Name == mcs.GroupVersion.Version && version.Served {
			return nil
		}
	}
	return fmt.Errorf("something else installed CRD %s, and it does not serve v1beta1: "+
		"upgrade it to mcs-api v0.5.2 or later", name)
}
