package model

import (
	"fmt"
	"strings"
	"unicode"
)

// Trim removes the white space and byte-order marks that editors leave around a value.
func Trim(value string) string {
	return strings.TrimFunc(value, func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' })
}

// SplitList splits a value at commas and newlines, trims each item, and drops empty items.
func SplitList(value string) []string {
	var items []string
	for item := range strings.FieldsFuncSeq(value, func(r rune) bool { return r == ',' || r == '\n' }) {
		item = Trim(item)
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}

// ParseBool parses a boolean. It accepts true/false, yes/no, on/off and 1/0, in any letter case.
func ParseBool(value string) (bool, error) {
	switch strings.ToLower(Trim(value)) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, fmt.Errorf(`%.40q is neither "true" nor "false"`, value)
}

// IsTrue reports whether ParseBool parses value as true. An empty or invalid value is false.
func IsTrue(value string) bool {
	if value == "" {
		return false
	}
	on, _ := ParseBool(value)
	return on
}

// Pointers returns a pointer to each item of a list, without copying the items.
func Pointers[T any](items []T) []*T {
	pointers := make([]*T, len(items))
	for i := range items {
		pointers[i] = &items[i]
	}
	return pointers
}
