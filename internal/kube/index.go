package kube

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Index finds objects by values that are computed from them. A cache needs it in Kind.Indexes.
type Index struct {
	Name   string
	Values client.IndexerFunc
}

// NewIndex returns an index of objects of one type.
func NewIndex[P client.Object](name string, values func(P) []string) Index {
	return Index{Name: name, Values: func(object client.Object) []string { return values(object.(P)) }}
}

// LabelIndex indexes the objects that have a label by its value.
func LabelIndex(label string) Index {
	return Index{Name: "label:" + label, Values: func(object client.Object) []string {
		if value := object.GetLabels()[label]; value != "" {
			return []string{value}
		}
		return nil
	}}
}

// Is narrows a list to the objects that have a value in the index.
func (i Index) Is(value string) client.ListOption {
	return client.MatchingFieldsSelector{Selector: indexSelector{fields.OneTermEqualSelector(i.Name, value), i, value}}
}

// indexSelector is a field selector to a cache. It carries its index for the readers that have none.
type indexSelector struct {
	fields.Selector
	index Index
	value string
}

// IndexQuery returns what Index.Is put in the options, if anything.
func IndexQuery(options *client.ListOptions) (index Index, value string, ok bool) {
	selector := options.FieldSelector
	if wrapped, ok := selector.(client.MatchingFieldsSelector); ok {
		selector = wrapped.Selector
	}
	query, ok := selector.(indexSelector)
	return query.index, query.value, ok
}

// Uncached lets code that is written for a cache read from an API server, which knows no Index.
func Uncached(server client.Reader) client.Reader { return uncachedReader{server} }

type uncachedReader struct{ client.Reader }

func (r uncachedReader) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	all := (&client.ListOptions{}).ApplyOptions(options)
	index, value, indexed := IndexQuery(all)
	if !indexed {
		return r.Reader.List(ctx, list, all)
	}
	all.FieldSelector = nil
	if err := r.Reader.List(ctx, list, all); err != nil {
		return err
	}
	items, err := meta.ExtractList(list)
	if err != nil {
		return err
	}
	return meta.SetList(list, slices.DeleteFunc(items, func(item runtime.Object) bool {
		return !slices.Contains(index.Values(item.(client.Object)), value)
	}))
}
