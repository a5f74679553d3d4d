package model

import "slices"

// Intersect returns the items that are also in allowed, in their own order.
func Intersect[T comparable](items, allowed []T) []T {
	return Filter(items, func(item T) bool { return slices.Contains(allowed, item) })
}
