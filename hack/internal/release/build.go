// Package release builds what Patchbay ships. It runs at the root of the checkout.
package release

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"unicode"
)

// Platform is an operating system and an architecture, as Go spells them.
type Platform struct{ OS, Arch string }

// ParsePlatforms reads a list such as "linux/amd64 darwin/arm64". Commas separate too.
func ParsePlatforms(list string) ([]Platform, error) {
	var platforms []Platform
	for _, field := range strings.FieldsFunc(list, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		parts := strings.Split(field, "/")
		if len(parts) != 2 || parts[0] == "" || parts[1] == "" {
			return nil, fmt.Errorf("platform %q is not of the form linux/amd64", field)
		}
		platforms = append(platforms, Platform{OS: parts[0], Arch: parts[1]})
	}
	if len(platforms) == 0 {
		return nil, fmt.Errorf("%q names no platform", list)
	}
	return platforms, nil
}

func (p Platform) String() string { return p.OS + "_" + p.Arch }

func (p Platform) program() string {
	if p.OS == "windows" {
		return "patchbay.exe"
	}
	return "patchbay"
}

// Build compiles the static binary for a platform and returns its contents.
// It keeps the file, so that Go need not link it again while nothing changes.
func Build(ctx context.Context, platform Platform, version string) ([]byte, error) {
	binary := filepath.Join("bin", platform.String(), platform.program())
	build := exec.CommandContext(ctx, "go", "build", "-o", binary,
		"-ldflags", "-s -w -X patchbay.dev/patchbay/internal/version.stamped="+version, "./cmd/patchbay")
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+platform.OS, "GOARCH="+platform.Arch)
	build.Stderr = os.Stderr
	if err := build.Run(); err != nil {
		return nil, fmt.Errorf("building for %s/%s: %w", platform.OS, platform.Arch, err)
	}
	return os.ReadFile(binary)
}
