package wire

import (
	"maps"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"patchbay.dev/patchbay/internal/model/copyfilter"
)

// SafeLabels returns the labels that are valid and may be copied to another cluster, or nil if none is.
func SafeLabels(labels map[string]string) map[string]string {
	return dropInvalid(copyfilter.Copy(labels), validLabel)
}

// SafeAnnotations is SafeLabels for annotations.
func SafeAnnotations(annotations map[string]string) map[string]string {
	return dropInvalid(copyfilter.Copy(annotations), validAnnotation)
}

func dropInvalid(values map[string]string, valid func(key, value string) bool) map[string]string {
	maps.DeleteFunc(values, func(key, value string) bool { return !valid(key, value) })
	if len(values) == 0 {
		return nil
	}
	return values
}

func validLabel(key, value string) bool {
	return len(validation.IsQualifiedName(key)) == 0 && len(validation.IsValidLabelValue(value)) == 0
}

func validAnnotation(key, _ string) bool {
	return len(validation.IsQualifiedName(strings.ToLower(key))) == 0
}

// MetadataSize is what MaxMetadataBytes limits.
func MetadataSize(all ...map[string]string) int {
	total := 0
	for _, values := range all {
		for key, value := range values {
			total += len(key) + len(value)
		}
	}
	return total
}

// ClipPreference limits the size of a preference. A value that is too long becomes a placeholder that is also too long,
// so that it is reported as invalid. A truncated value could parse as another preference.
func ClipPreference(value string) string {
	if len(value) > MaxPreferenceBytes {
		return strings.Repeat("?", MaxPreferenceBytes+1)
	}
	return value
}
