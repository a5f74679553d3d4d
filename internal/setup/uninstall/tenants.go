package uninstall

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	virtual "patchbay.dev/patchbay/internal/feature/virtual/derive"
	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/kube/remote"
	"patchbay.dev/patchbay/internal/setup/install"
)

// tenantTimeout is short, since a tenant's address often works only inside the host.
const tenantTimeout = 10 * time.Second

func (u *Uninstaller) findTenants(ctx context.Context) ([]action, error) {
	clusters, err := list[*v1alpha1.VirtualCluster](ctx, u.Client, &v1alpha1.VirtualClusterList{}, nil)
	var actions []action
	for _, cluster := range clusters {
		name := install.Describe(cluster)
		actions = append(actions, action{"the copies and load balancer addresses in the tenant of " + name, func(ctx context.Context) error {
			if err := u.cleanTenant(ctx, cluster); err != nil {
				u.Log.Warn("the tenant of %s could not be cleaned from here: %v", name, err)
				u.Log.Item("its Services and EndpointSlices with the annotation %s=%s stay",
					v1alpha1.AnnotationOwner, virtual.TenantOwner(client.ObjectKeyFromObject(cluster)))
			}
			return ctx.Err()
		}})
	}
	return actions, err
}

func (u *Uninstaller) cleanTenant(ctx context.Context, cluster *v1alpha1.VirtualCluster) error {
	reference, key := cluster.Spec.KubeconfigSecretRef, client.ObjectKeyFromObject(cluster)
	var secret corev1.Secret
	if err := u.Client.Get(ctx, client.ObjectKey{Namespace: cluster.Namespace, Name: reference.Name}, &secret); err != nil {
		return err
	}
	config, err := remote.ParseKubeconfig(secret.Data[cmp.Or(reference.Key, v1alpha1.KubeconfigKey)])
	if err != nil {
		return fmt.Errorf("reading Secret %s: %w", reference.Name, err)
	}
	config.Timeout = tenantTimeout
	tenant, err := kube.NewClient(config)
	if err != nil {
		return err
	}
	ours := func(object client.Object) bool { return virtual.TenantOwner(key).Owns(object) }
	actions, err := deleteAll(ctx, tenant, ours, metav1.NamespaceAll, &corev1.ServiceList{}, &discoveryv1.EndpointSliceList{})
	if err != nil {
		return err
	}
	if err := perform(ctx, actions); err != nil {
		return err
	}
	services, err := list[*corev1.Service](ctx, tenant, &corev1.ServiceList{}, nil)
	if err != nil {
		return err
	}
	for _, change := range virtual.Statuses(key, services, nil) {
		change.Service.Status = change.Status
		if err := tenant.Status().Update(ctx, change.Service, client.FieldOwner(virtual.StatusManager(key))); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}
