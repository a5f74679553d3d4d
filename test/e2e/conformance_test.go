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
	if passed, failed := runConformance(t); len(failed) > 0 || passed != conformanceSpecs {
		t.Errorf("%d specs passed, want all of %d; these did not: %q", passed, conformanceSpecs, failed)
	}
}

// runConformance goes by the report, since the suite exits with 0 even if specs were skipped.
func runConformance(t *testing.T) (passed int, failed []string) {
	suite := exec.CommandContext(t.Context(), outputPath("programs", "conformance.test"),
		"-contexts", "east,west", "-project", "Patchbay", "-version", testVersion, "-ginkgo.no-color")
	suite.Dir, suite.Stdout, suite.Stderr = outputPath("logs"), t.Output(), t.Output()
	if err := suite.Run(); err != nil {
		t.Logf("the suite ended with: %v", err)
	}
	text, err := os.ReadFile(outputPath("logs", "report.yaml"))
	must(t, err)
	var report struct {
		Groups []struct {
			Name  string `json:"name"`
			Tests []struct {
				Desc   string `json:"desc"`
				Passed bool   `json:"passed"`
			} `json:"tests"`
		} `json:"groups"`
	}
	must(t, yaml.Unmarshal(text, &report))
	for _, group := range report.Groups {
		for _, spec := range group.Tests {
			if spec.Passed {
				passed++
			} else {
				failed = append(failed, group.Name+": "+spec.Desc)
			}
		}
	}
	return passed, failed
}
