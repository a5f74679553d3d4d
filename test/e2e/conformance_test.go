//go:build e2e && linux

package e2e

import (
	"os"
	"os/exec"
	"testing"

	"sigs.k8s.io/yaml"
)

const conformanceSpecs = 28

// TestConformance runs the official Multi-Cluster Services suite. Its report is saved with the logs.
func TestConformance(t *testing.T) {
	ensureJoined(t)
	suite := exec.CommandContext(t.Context(), outputPath("programs", "conformance.test"),
		"-contexts", "east,west", "-project", "Patchbay", "-version", testVersion, "-ginkgo.no-color")
	suite.Dir, suite.Stdout, suite.Stderr = outputPath("logs"), t.Output(), t.Output()
	if err := suite.Run(); err != nil {
		t.Errorf("the suite failed: %v", err)
	}

	// The suite exits with 0 even if specs were skipped.
	text, err := os.ReadFile(outputPath("logs", "report.yaml"))
	must(t, err)
	var report struct {
		Passed int `json:"passed"`
		Total  int `json:"total"`
	}
	must(t, yaml.Unmarshal(text, &report))
	if report.Passed != conformanceSpecs || report.Total != conformanceSpecs {
		t.Errorf("%d of %d specs passed, want all of %d", report.Passed, report.Total, conformanceSpecs)
	}
}
