package model

import (
	"reflect"
	"time"
)

// SizeOf is about how many bytes of memory an object takes, with all that it points to. It must have no cycles.
// An encoding is no measure of that: an empty endpoint is two bytes on the wire, and over a hundred in memory.
func SizeOf[T any](object T) int64 { return pointedTo(reflect.ValueOf(object)) }

// A map has a header, and room for eight entries at least.
const mapBytes, minMapEntries = 48, 8

func pointedTo(v reflect.Value) (size int64) {
	switch v.Kind() { //nolint:exhaustive // the rest point to nothing
	case reflect.String:
		return int64(v.Len())
	case reflect.Pointer, reflect.Interface:
		// Time zones are shared.
		if !v.IsNil() && v.Type() != reflect.TypeFor[*time.Location]() {
			return int64(v.Elem().Type().Size()) + pointedTo(v.Elem())
		}
	case reflect.Struct:
		for i := range v.NumField() { //nolint:modernize // Fields also builds a description of each, and this runs for every object
			size += pointedTo(v.Field(i))
		}
	case reflect.Slice:
		size = int64(v.Cap()) * int64(v.Type().Elem().Size())
		for i := 0; i < v.Len() && v.Type().Elem().Kind() != reflect.Uint8; i++ {
			size += pointedTo(v.Index(i))
		}
	case reflect.Map:
		if !v.IsNil() {
			size = mapBytes + int64(max(v.Len()*3/2, minMapEntries))*int64(v.Type().Key().Size()+v.Type().Elem().Size())
		}
		for entry := v.MapRange(); entry.Next(); {
			size += pointedTo(entry.Key()) + pointedTo(entry.Value())
		}
	}
	return size
}
