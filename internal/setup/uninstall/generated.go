package uninstall

import (
	"context"
	"fmt"
	"slices"
	"strings"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/model/owned"
	"patchbay.dev/patchbay/internal/setup/gitops"
	"patchbay.dev/patchbay/internal/setup/install"
	"patchbay.dev/patchbay/internal/setup/membership"
)

var crdKind = apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition")

// generated reports whether this cluster's controller made an object. In a
// virtual cluster, those with the Tenant role are the host's controller's.
func generated(object client.Object) bool {
	owner, ok := owned.Of(object)
	return ok && owner.Role != owned.Tenant
}

// labelled reports whether one of the CLI's commands made an object.
func labelled(object client.Object) bool {
	return object.GetLabels()[v1alpha1.LabelManagedBy] == v1alpha1.Manager
}

func (u *Uninstaller) findGenerated(ctx context.Context) ([]action, error) {
	return deleteAll(ctx, u.Client, generated, metav1.NamespaceAll,
		&mcs.ServiceImportList{}, &corev1.ServiceList{}, &discoveryv1.EndpointSliceList{}, &coordinationv1.LeaseList{}, &rbacv1.RoleBindingList{})
}

func deleteAll(ctx context.Context, c client.Client, ours func(client.Object) bool, namespace string, kinds ...client.ObjectList) ([]action, error) {
	var actions []action
	for _, kind := range kinds {
		found, err := deletions(ctx, c, kind, ours, client.InNamespace(namespace))
		if err != nil {
			return nil, err
		}
		actions = append(actions, found...)
	}
	return actions, nil
}

func (u *Uninstaller) findExports(ctx context.Context) ([]action, error) {
	if !u.Exports && !u.MCSCRDs {
		return nil, nil
	}
	return deleteAll(ctx, u.Client, nil, metav1.NamespaceAll, &mcs.ServiceExportList{})
}

// ownKinds lists every object of Patchbay's kinds, also of kinds that a later release added.
func (u *Uninstaller) ownKinds(ctx context.Context) ([]*metav1.PartialObjectMetadata, error) {
	crds, err := u.crds(ctx, v1alpha1.GroupVersion.Group)
	if err != nil {
		return nil, err
	}
	var objects []*metav1.PartialObjectMetadata
	for _, crd := range crds {
		for _, version := range crd.Spec.Versions {
			if !version.Storage {
				continue
			}
			found, err := install.ListMetadata(ctx, u.Client, schema.GroupVersionKind{Group: crd.Spec.Group, Version: version.Name, Kind: crd.Spec.Names.Kind})
			if err != nil {
				return nil, err
			}
			objects = append(objects, found...)
		}
	}
	return objects, nil
}

func (u *Uninstaller) findOwnKinds(ctx context.Context) ([]action, error) {
	objects, err := u.ownKinds(ctx)
	var actions []action
	for _, object := range objects {
		remove := deletion(u.Client, object, nil)
		actions = append(actions, action{remove.description, func(ctx context.Context) error {
			if err := u.release(ctx, object); err != nil {
				return client.IgnoreNotFound(err)
			}
			return remove.do(ctx)
		}})
	}
	return actions, err
}

// release removes Patchbay's finalizer, and no other.
func (u *Uninstaller) release(ctx context.Context, object *metav1.PartialObjectMetadata) error {
	if !slices.Contains(object.Finalizers, v1alpha1.Finalizer) {
		return nil
	}
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		if err := reload(ctx, u.Client, object); err != nil {
			return err
		}
		before := object.DeepCopy()
		controllerutil.RemoveFinalizer(object, v1alpha1.Finalizer)
		return u.Client.Patch(ctx, object, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	})
}

func (u *Uninstaller) findInstallation(ctx context.Context) ([]action, error) {
	byCommand := func(object client.Object) bool {
		if lease, ok := object.(*coordinationv1.Lease); ok {
			return isLeaderLease(lease)
		}
		declared := gitops.Source(object) != "" || metav1.GetControllerOf(object) != nil
		return !declared && (labelled(object) || object.GetLabels()[membership.LabelPeer] != "")
	}
	actions, err := deleteAll(ctx, u.Client, byCommand, v1alpha1.SystemNamespace, &corev1.SecretList{}, &corev1.ServiceAccountList{}, &coordinationv1.LeaseList{})
	if err != nil {
		return nil, err
	}
	rest, err := u.chartObjects(ctx, false)
	return append(actions, rest...), err
}

func (u *Uninstaller) crds(ctx context.Context, group string) ([]*apiextensionsv1.CustomResourceDefinition, error) {
	// Only names are listed: all of a cluster's schemas can run to many megabytes.
	all, err := install.ListMetadata(ctx, u.Client, crdKind)
	if err != nil {
		return nil, err
	}
	var crds []*apiextensionsv1.CustomResourceDefinition
	for _, named := range all {
		if _, suffix, _ := strings.Cut(named.Name, "."); suffix != group {
			continue
		}
		found, err := list[*apiextensionsv1.CustomResourceDefinition](ctx, u.Client, &apiextensionsv1.CustomResourceDefinitionList{}, nil, client.MatchingFields{"metadata.name": named.Name})
		if err != nil {
			return nil, err
		}
		crds = append(crds, found...)
	}
	return crds, nil
}

func (u *Uninstaller) findCRDs(ctx context.Context) ([]action, error) {
	crds, err := u.crds(ctx, v1alpha1.GroupVersion.Group)
	if err != nil {
		return nil, err
	}
	if u.MCSCRDs {
		shared, err := u.crds(ctx, mcs.GroupName)
		if err != nil {
			return nil, err
		}
		for _, crd := range shared {
			if !gitops.FromChart(crd) {
				return nil, fmt.Errorf("something else installed CRD %s, and may still need it: leave out --mcs-crds", crd.Name)
			}
		}
		crds = append(crds, shared...)
	}
	var actions []action
	for _, crd := range crds {
		remove := deletion(u.Client, crd, nil)
		actions = append(actions, action{remove.description, func(ctx context.Context) error {
			if err := remove.do(ctx); err != nil {
				return err
			}
			return awaitGone(ctx, u.Client, crd)
		}})
	}
	return actions, nil
}
