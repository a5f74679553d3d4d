package manager

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/internal/kube"
)

// onlyKinds returns a client that refuses to read any other kind. A feature's
// health covers only the kinds that it names, so another could be stale unnoticed.
func onlyKinds(c client.Client, kinds []kube.Kind) client.Client {
	allowed := sets.New[string]()
	for _, kind := range kinds {
		allowed.Insert(kind.Name())
	}
	return featureClient{c, allowed}
}

type featureClient struct {
	client.Client
	allowed sets.Set[string]
}

func (c featureClient) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	if err := c.check(object); err != nil {
		return err
	}
	return c.Client.Get(ctx, key, object, options...)
}

func (c featureClient) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	if err := c.check(list); err != nil {
		return err
	}
	return c.Client.List(ctx, list, options...)
}

func (c featureClient) check(object runtime.Object) error {
	if kind := kube.KindName(object); !c.allowed.Has(kind) {
		return fmt.Errorf("the feature reads %s, which its descriptor does not name", kind)
	}
	return nil
}
