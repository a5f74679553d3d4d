package kube

import (
	"cmp"
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Pointer is a pointer to a Kubernetes object of type T.
type Pointer[T any] interface {
	*T
	client.Object
}

// Find returns the object of a name, or nil if there is none. The result may share memory with a cache: do not change it.
func Find[T any, P Pointer[T]](ctx context.Context, reader client.Reader, key client.ObjectKey) (P, error) {
	object := P(new(T))
	if err := reader.Get(ctx, key, object, client.UnsafeDisableDeepCopy); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return object, nil
}

// List returns objects of one kind. They may share memory with a cache: do not change them.
func List[T any, P Pointer[T]](ctx context.Context, reader client.Reader, options ...client.ListOption) ([]P, error) {
	list := NewList(P(new(T)))
	if err := reader.List(ctx, list, append([]client.ListOption{client.UnsafeDisableDeepCopy}, options...)...); err != nil {
		return nil, err
	}
	var objects []P
	err := meta.EachListItem(list, func(item runtime.Object) error {
		objects = append(objects, item.(P))
		return nil
	})
	return objects, err
}

// EachOnServer lists an API server's objects of one kind a page at a time, and calls visit for each until it returns an error.
func EachOnServer[P client.Object](
	ctx context.Context, server client.Reader, kind P, visit func(P) error, options ...client.ListOption,
) error {
	pages := pager.New(func(ctx context.Context, page metav1.ListOptions) (runtime.Object, error) {
		list := NewList(kind)
		paging := []client.ListOption{client.Limit(page.Limit), client.Continue(page.Continue)}
		return list, server.List(ctx, list, append(paging, options...)...)
	})
	// By default the pager reads ten pages ahead, which would all be wasted when visit stops early.
	pages.PageBufferSize = 0
	return pages.EachListItemWithAlloc(ctx, metav1.ListOptions{}, func(item runtime.Object) error { return visit(item.(P)) })
}

// CompareKeys orders keys by namespace, then by name.
func CompareKeys(a, b client.ObjectKey) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

// Objects returns typed objects as client.Objects, without those that are nil.
func Objects[T any, P Pointer[T]](typed []P) (objects []client.Object) {
	for _, object := range typed {
		if object != nil {
			objects = append(objects, object)
		}
	}
	return objects
}
