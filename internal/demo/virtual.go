package demo

import (
	"context"
	"errors"
	"fmt"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
	"patchbay.dev/patchbay/internal/demo/sandbox"
)

// hostNamespace is where east hosts the tenant.
const hostNamespace = "team-a"

func (d *demo) virtualCluster(ctx context.Context) error {
	const pod = "10.1.9.11"
	d.printLine("The tenant has no load balancer and no Patchbay, so its LoadBalancer Service shop/store is pending.")
	if err := errors.Join(createManifest(ctx, d.tenant, "store"), setEndpoints(ctx, d.tenant, "store", pod)); err != nil {
		return err
	}
	d.printLine("east, its host, gets a VirtualCluster with the tenant's kubeconfig.")
	kubeconfig, err := sandbox.Kubeconfig(d.tenant.Name, d.tenant.Config)
	if err != nil {
		return err
	}
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: hostNamespace, Name: "tenant-kubeconfig"},
		Data:       map[string][]byte{v1alpha1.KubeconfigKey: kubeconfig},
	}
	err = errors.Join(d.east.Create(ctx, secret, demoFieldOwner), createManifest(ctx, d.east, "virtual-cluster"))
	if err != nil {
		return err
	}
	err = d.await(ctx, func(ctx context.Context) (string, error) {
		var services corev1.ServiceList
		if err := d.east.List(ctx, &services, client.InNamespace(hostNamespace)); err != nil {
			return "", err
		}
		if len(services.Items) == 0 {
			return "", errors.New("east has no Service for the tenant's")
		}
		key := client.ObjectKeyFromObject(&services.Items[0])
		addresses, err := checkAddresses(ctx, d.east, key, pod)
		return fmt.Sprintf("in east, the LoadBalancer Service %s leads to %s", key, addresses), err
	})
	if err != nil {
		return err
	}

	d.printLine("A stand-in for a cloud's load balancer gives east's Service an address.")
	return d.await(ctx, func(ctx context.Context) (string, error) {
		store := &corev1.Service{}
		err := errors.Join(assignLoadBalancers(ctx, d.east),
			d.tenant.Get(ctx, client.ObjectKey{Namespace: shopNamespace, Name: "store"}, store))
		if err != nil {
			return "", err
		}
		if len(store.Status.LoadBalancer.Ingress) == 0 {
			return "", errors.New("the tenant's Service has no address")
		}
		return "in the tenant, shop/store has the external IP " + store.Status.LoadBalancer.Ingress[0].IP, nil
	})
}

// assignLoadBalancers gives each pending LoadBalancer Service an address from a
// range that is reserved for documentation.
func assignLoadBalancers(ctx context.Context, c *sandbox.Cluster) error {
	var services corev1.ServiceList
	if err := c.List(ctx, &services); err != nil {
		return err
	}
	taken := sets.New[string]()
	for _, service := range services.Items {
		for _, ingress := range service.Status.LoadBalancer.Ingress {
			taken.Insert(ingress.IP)
		}
	}
	address := netip.MustParseAddr("203.0.113.1")
	for _, service := range services.Items {
		if service.Spec.Type != corev1.ServiceTypeLoadBalancer || len(service.Status.LoadBalancer.Ingress) > 0 {
			continue
		}
		for taken.Has(address.String()) {
			address = address.Next()
		}
		taken.Insert(address.String())
		service.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: address.String()}}
		if err := c.Status().Update(ctx, &service, demoFieldOwner); err != nil {
			return err
		}
	}
	return nil
}
