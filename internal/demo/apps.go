package demo

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/api/v1alpha1"
)

func (d *demo) app(ctx context.Context) error {
	d.printLine("east gets two Deployments labelled %s: orders, in versions v1 and v2, and no Service.", v1alpha1.LabelApp)
	if err := createManifest(ctx, d.east, "orders"); err != nil {
		return err
	}
	for _, service := range []struct {
		name  string
		ports int
		pods  []string
	}{
		{"orders", 2, []string{"10.1.0.31", "10.1.0.32"}},
		{"orders-v1", 1, []string{"10.1.0.31"}},
		{"orders-v2", 2, []string{"10.1.0.32"}},
	} {
		if err := setEndpoints(ctx, d.east, service.name, service.pods...); err != nil {
			return err
		}
		if err := d.awaitService(ctx, service.name, service.ports); err != nil {
			return err
		}
	}
	return nil
}

func (d *demo) attachPort(ctx context.Context) error {
	d.printLine("In east, an operator owns the Service shop/api, with one port. " +
		"A PortAttachment asks for konnectivity beside it.")
	if err := createManifest(ctx, d.east, "api"); err != nil {
		return err
	}
	return d.awaitService(ctx, "api", 2)
}

// awaitService waits until a Service in east has the wanted number of ports, and prints them.
func (d *demo) awaitService(ctx context.Context, name string, want int) error {
	return d.await(ctx, func(ctx context.Context) (string, error) {
		service := &corev1.Service{}
		if err := d.east.Get(ctx, client.ObjectKey{Namespace: shopNamespace, Name: name}, service); err != nil {
			return "", err
		}
		var ports []string
		for _, port := range service.Spec.Ports {
			ports = append(ports, fmt.Sprintf("%s:%d", port.Name, port.Port))
		}
		if len(ports) != want {
			return "", fmt.Errorf("the Service %s has the ports %v, not %d of them", name, ports, want)
		}
		return fmt.Sprintf("Service %s has %s and selects %s",
			name, strings.Join(ports, " "), labels.Set(service.Spec.Selector)), nil
	})
}
