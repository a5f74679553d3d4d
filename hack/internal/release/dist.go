package release

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/yaml"

	"patchbay.dev/patchbay/internal/setup/install"
)

// placeholderName stands in the plain manifest for the one value that has no default.
const placeholderName = "my-cluster-name"

// Dist is one release.
type Dist struct {
	// Version is a semantic version, such as v1.2.3.
	Version string
	// Image is the name in the image archives, and the one that the manifest runs.
	Image     string
	Platforms []Platform
	// Dir receives the files. Those of other releases stay, and checksums.txt leaves them out.
	Dir string
	// Progress is told the name of each file.
	Progress io.Writer
	// Build makes the binary for a platform.
	Build func(ctx context.Context, platform Platform, version string) ([]byte, error)

	files []string
}

// Write builds the release. The quick parts come first, so that a bad setting is found at once.
func (d *Dist) Write(ctx context.Context) error {
	if _, err := version.ParseSemantic(d.Version); err != nil {
		return fmt.Errorf("version %q is not a semantic version such as v1.2.3, which the chart needs", d.Version)
	}
	if err := os.MkdirAll(d.Dir, 0o755); err != nil {
		return err
	}
	if err := d.writeManifest(ctx); err != nil {
		return fmt.Errorf("the manifest: %w", err)
	}
	if err := d.writeChart(); err != nil {
		return fmt.Errorf("the chart: %w", err)
	}
	for _, platform := range d.Platforms {
		binary, err := d.Build(ctx, platform, d.Version)
		if err != nil {
			return err
		}
		if err := d.writePlatform(platform, binary); err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
	}
	return d.writeChecksums()
}

func (d *Dist) writeManifest(ctx context.Context) error {
	values, err := install.Overrides{ClusterName: placeholderName, Image: d.Image}.ApplyTo(nil)
	if err != nil {
		return err
	}
	objects, err := install.Render(ctx, values)
	if err != nil {
		return err
	}
	var manifest bytes.Buffer
	fmt.Fprintf(&manifest, "# Patchbay %s with the chart's default values. Replace %s with the\n"+
		"# name by which peers will know the cluster, then: kubectl apply --server-side -f FILE\n", d.Version, placeholderName)
	for _, object := range objects {
		text, err := yaml.Marshal(object)
		if err != nil {
			return err
		}
		fmt.Fprintf(&manifest, "---\n%s", text)
	}
	return d.write("patchbay_"+d.Version+".yaml", manifest.Bytes())
}

func (d *Dist) writeChart() error {
	chart, err := loader.LoadDir(filepath.Join("charts", "patchbay"))
	if err != nil {
		return err
	}
	chart.Metadata.Version, chart.Metadata.AppVersion = strings.TrimPrefix(d.Version, "v"), d.Version
	path, err := chartutil.Save(chart, d.Dir)
	if err != nil {
		return err
	}
	d.wrote(filepath.Base(path))
	return nil
}

func (d *Dist) writePlatform(platform Platform, binary []byte) error {
	license, err := os.ReadFile("LICENSE")
	if err != nil {
		return err
	}
	archive, extension, err := pack(platform, []entry{{platform.program(), 0o755, binary}, {"LICENSE", 0o644, license}})
	if err != nil {
		return err
	}
	suffix := d.Version + "_" + platform.String()
	if err := d.write("patchbay_"+suffix+extension, archive); err != nil {
		return err
	}
	if platform.OS != "linux" {
		return nil
	}
	name := "patchbay-image_" + suffix + ".tar"
	if err := Image(binary, platform.Arch, d.Image, d.Version).Write(filepath.Join(d.Dir, name)); err != nil {
		return err
	}
	d.wrote(name)
	return nil
}

// writeChecksums uses the format that `sha256sum --check` reads.
func (d *Dist) writeChecksums() error {
	var sums bytes.Buffer
	for _, name := range slices.Sorted(slices.Values(d.files)) {
		data, err := os.ReadFile(filepath.Join(d.Dir, name))
		if err != nil {
			return err
		}
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(data), name)
	}
	return d.write("checksums.txt", sums.Bytes())
}

func (d *Dist) write(name string, data []byte) error {
	if err := os.WriteFile(filepath.Join(d.Dir, name), data, 0o644); err != nil {
		return err
	}
	d.wrote(name)
	return nil
}

func (d *Dist) wrote(name string) {
	d.files = append(d.files, name)
	fmt.Fprintln(d.Progress, "Wrote", filepath.Join(d.Dir, name))
}
