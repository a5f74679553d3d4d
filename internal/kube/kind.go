package kube

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

// Kind says which objects of one kind to read, and what to keep of each.
// The controller's caches and the CLI's snapshots are both built from it.
type Kind struct {
	// Object is an empty object of the kind.
	Object client.Object
	// Namespace, Label and Field, if set, narrow what is read.
	Namespace string
	Label     labels.Selector
	Field     fields.Selector
	// Transform drops what nobody reads. The default is DropManagedFields.
	Transform toolscache.TransformFunc
	Indexes   []Index
	// Title is what messages call the objects, if not the kind's plural.
	Title string
}

// Name is the kind's name, such as "Service".
func (k Kind) Name() string { return KindName(k.Object) }

// Plural is what messages call the objects.
func (k Kind) Plural() string { return cmp.Or(k.Title, k.Name()+"s") }

// Slim returns an object as a cache would keep it. It may change the object.
func (k Kind) Slim(object client.Object) client.Object {
	transform := k.Transform
	if transform == nil {
		transform = DropManagedFields
	}
	slim, err := transform(object)
	utilruntime.Must(err) // a transform only drops fields
	return slim.(client.Object)
}

// WithIndexes returns the kind with more indexes.
func (k Kind) WithIndexes(indexes ...Index) Kind {
	k.Indexes = slices.Concat(k.Indexes, indexes)
	return k
}

// InNamespace returns the kind narrowed to one namespace. An empty namespace changes nothing.
func (k Kind) InNamespace(namespace string) Kind {
	if namespace != "" && Namespaced(k.Object) {
		k.Namespace = namespace
	}
	return k
}

// Selection narrows a request to the kind's objects.
func (k Kind) Selection() *client.ListOptions {
	return &client.ListOptions{Namespace: k.Namespace, LabelSelector: k.Label, FieldSelector: k.Field}
}

// String identifies the kind and its selection of objects.
func (k Kind) String() string {
	return fmt.Sprintf("%s (namespace %q, labels %v, fields %v)", k.Name(), k.Namespace, k.Label, k.Field)
}

// MergeKinds returns one entry for each kind, with the indexes of all entries that name it.
// A cache holds a kind once, so those entries must agree on everything else.
func MergeKinds(kinds []Kind) ([]Kind, error) {
	var merged []Kind
	for _, kind := range kinds {
		i := slices.IndexFunc(merged, func(other Kind) bool { return other.Name() == kind.Name() })
		if i < 0 {
			merged = append(merged, kind)
			continue
		}
		sameTransform := reflect.ValueOf(kind.Transform).Pointer() == reflect.ValueOf(merged[i].Transform).Pointer()
		if kind.String() != merged[i].String() || !sameTransform {
			return nil, fmt.Errorf("two features select or transform one kind differently: %s and %s", merged[i], kind)
		}
		for _, index := range kind.Indexes {
			if !slices.ContainsFunc(merged[i].Indexes, func(other Index) bool { return other.Name == index.Name }) {
				merged[i] = merged[i].WithIndexes(index)
			}
		}
	}
	return merged, nil
}

// AddKinds appends those of more whose kind is not in the list yet.
func AddKinds(kinds []client.Object, more ...client.Object) []client.Object {
	for _, kind := range more {
		if !slices.ContainsFunc(kinds, func(other client.Object) bool { return KindName(other) == KindName(kind) }) {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// KindName is the name of the kind of a typed object, or of a typed list's items.
func KindName(object runtime.Object) string {
	return strings.TrimSuffix(reflect.TypeOf(object).Elem().Name(), "List")
}

// GroupVersionKind identifies the kind of a typed object. It panics if Scheme lacks the type.
func GroupVersionKind(object runtime.Object) schema.GroupVersionKind {
	kind, err := apiutil.GVKForObject(object, Scheme)
	utilruntime.Must(err)
	return kind
}

// NewList returns an empty list for objects of the same kind. It panics if Scheme lacks the type.
func NewList(object client.Object) client.ObjectList {
	kind := GroupVersionKind(object)
	list, err := Scheme.New(kind.GroupVersion().WithKind(kind.Kind + "List"))
	utilruntime.Must(err)
	return list.(client.ObjectList)
}
