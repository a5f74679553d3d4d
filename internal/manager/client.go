package manager

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"patchbay.dev/patchbay/internal/kube"
	"patchbay.dev/patchbay/internal/kube/watch"
)

// onlyKinds returns a client that refuses to read any other kind. A feature's
// health covers only the kinds that it names, so another could be stale unnoticed.
// It also refuses a kind that has never been listed, whose cache would look empty.
func onlyKinds(c client.Client, kinds []kube.Kind, watcher *watch.Watcher) client.Client {
	allowed := sets.New[string]()
	for _, kind := range kinds {
		allowed.Insert(kind.Name())
	}
	return featureClient{c, allowed, watcher}
}

type featureClient struct {
	client.Client
	allowed sets.Set[string]
	watcher *watch.Watcher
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
	kind := kube.KindName(object)
	if !c.allowed.Has(kind) {
		return fmt.Errorf("the feature reads %s, which its descriptor does not name", kind)
	}
	return c.watcher.CheckListed(kind)
}
