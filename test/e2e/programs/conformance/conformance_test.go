// Package conformance_test is the official Multi-Cluster Services suite, unmodified.
package conformance_test

import (
	"testing"

	"sigs.k8s.io/mcs-api/conformance"
)

func TestConformance(t *testing.T) {
	conformance.TestConformance(t)
}
