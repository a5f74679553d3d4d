package demo

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1beta1"

	"patchbay.dev/patchbay/api/v1alpha1"
)

// Made-up Pods of the Service web: east's are in 10.1.0.0/16 and west's in 10.2.0.0/16.
var (
	eastBefore = []string{"10.1.0.11", "10.1.0.12"}
	eastAfter  = []string{"10.1.0.12", "10.1.0.13"}
	westPods   = []string{"10.2.0.11"}
)

func (d *demo) export(ctx context.Context) error {
	d.printLine("east has the Service shop/web, with the endpoints %s and %s.", eastBefore[0], eastBefore[1])
	if err := errors.Join(createManifest(ctx, d.east, "web"), setEndpoints(ctx, d.east, "web", eastBefore...)); err != nil {
		return err
	}
	if err := d.runPatchbay(ctx, "export web -n shop --context east"); err != nil {
		return err
	}
	return d.awaitWeb(ctx, eastBefore)
}

func (d *demo) changeEndpoints(ctx context.Context) error {
	d.printLine("In east, %s replaces %s.", eastAfter[1], eastBefore[0])
	if err := setEndpoints(ctx, d.east, "web", eastAfter...); err != nil {
		return err
	}
	return d.awaitWeb(ctx, eastAfter)
}

func (d *demo) global(ctx context.Context) error {
	const pod = "10.1.0.21"
	d.printLine(`east gets the Service shop/cart, annotated %s: "true". west has none of that name.`,
		v1alpha1.AnnotationGlobal)
	if err := errors.Join(createManifest(ctx, d.east, "cart"), setEndpoints(ctx, d.east, "cart", pod)); err != nil {
		return err
	}
	return d.await(ctx, func(ctx context.Context) (string, error) {
		key, delegate := client.ObjectKey{Namespace: shopNamespace, Name: "cart"}, &corev1.Service{}
		if err := d.west.Get(ctx, key, delegate); err != nil {
			return "", err
		}
		addresses, err := checkAddresses(ctx, d.west, key, pod)
		return fmt.Sprintf("in west, cart.shop.svc.cluster.local is %s and leads to %s",
			delegate.Spec.ClusterIP, addresses), err
	})
}

func (d *demo) failOver(ctx context.Context) error {
	if err := errors.Join(createManifest(ctx, d.west, "web"), createManifest(ctx, d.west, "prefer-local")); err != nil {
		return err
	}
	for _, step := range []struct {
		description string
		local, want []string
	}{
		{`west exports a web of its own, annotated ` + v1alpha1.AnnotationPrefer + `: "local,*".`, westPods, westPods},
		{"west loses its backend.", nil, eastAfter},
		{"It comes back.", westPods, westPods},
	} {
		d.printLine("%s", step.description)
		if err := setEndpoints(ctx, d.west, "web", step.local...); err != nil {
			return err
		}
		if err := d.awaitWeb(ctx, step.want); err != nil {
			return err
		}
	}
	return nil
}

// awaitWeb waits until west's import of web leads to these addresses.
func (d *demo) awaitWeb(ctx context.Context, want []string) error {
	return d.await(ctx, func(ctx context.Context) (string, error) {
		imported := &mcs.ServiceImport{}
		if err := d.west.Get(ctx, client.ObjectKey{Namespace: shopNamespace, Name: "web"}, imported); err != nil {
			return "", err
		}
		if len(imported.Spec.IPs) == 0 {
			return "", errors.New("west's ServiceImport has no virtual IP")
		}
		derived := client.ObjectKey{Namespace: shopNamespace, Name: imported.Annotations[v1alpha1.AnnotationDerivedService]}
		addresses, err := checkAddresses(ctx, d.west, derived, want...)
		return fmt.Sprintf("in west, web.shop.svc.clusterset.local is %s and leads to %s",
			imported.Spec.IPs[0], addresses), err
	})
}
