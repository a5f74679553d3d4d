package release

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
)

const testImage = "registry.example.com/patchbay:v1.2.3"

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// writeDist makes a release whose binaries hold only their platform's name, and returns its directory.
func writeDist(t *testing.T) string {
	t.Helper()
	dist := Dist{
		Version: "v1.2.3", Image: testImage, Dir: t.TempDir(), Progress: io.Discard,
		Platforms: []Platform{{"linux", "arm64"}, {"darwin", "arm64"}, {"windows", "amd64"}},
		Build:     func(_ context.Context, p Platform, _ string) ([]byte, error) { return []byte(p.String()), nil },
	}
	if err := dist.Write(t.Context()); err != nil {
		t.Fatal(err)
	}
	return dist.Dir
}

func TestDist(t *testing.T) {
	t.Chdir("../../..")
	dir := writeDist(t)
	read := func(name string) []byte { return must(os.ReadFile(filepath.Join(dir, name)))(t) }

	t.Run("checksums", func(t *testing.T) {
		var want strings.Builder
		for _, name := range []string{
			"patchbay-1.2.3.tgz", "patchbay-image_v1.2.3_linux_arm64.tar", "patchbay_v1.2.3.yaml",
			"patchbay_v1.2.3_darwin_arm64.tar.gz", "patchbay_v1.2.3_linux_arm64.tar.gz", "patchbay_v1.2.3_windows_amd64.zip",
		} {
			fmt.Fprintf(&want, "%x  %s\n", sha256.Sum256(read(name)), name)
		}
		if diff := cmp.Diff(want.String(), string(read("checksums.txt"))); diff != "" {
			t.Error(diff)
		}
	})

	t.Run("archives", func(t *testing.T) {
		files := untar(t, must(gzip.NewReader(bytes.NewReader(read("patchbay_v1.2.3_darwin_arm64.tar.gz"))))(t))
		if got := files["patchbay"]; got.mode != 0o755 || string(got.data) != "darwin_arm64" || len(files["LICENSE"].data) == 0 {
			t.Errorf("the macOS archive has the binary %+v among %d files", got, len(files))
		}
		zipped := must(zip.OpenReader(filepath.Join(dir, "patchbay_v1.2.3_windows_amd64.zip")))(t)
		defer zipped.Close()
		if got := must(fs.ReadFile(zipped, "patchbay.exe"))(t); string(got) != "windows_amd64" {
			t.Errorf("patchbay.exe holds %q", got)
		}
	})

	t.Run("image", func(t *testing.T) {
		tag := must(name.NewTag(testImage))(t)
		image := must(tarball.ImageFromPath(filepath.Join(dir, "patchbay-image_v1.2.3_linux_arm64.tar"), &tag))(t)
		if err := validate.Image(image); err != nil {
			t.Error(err)
		}
		if config := must(image.ConfigFile())(t); config.Architecture != "arm64" || config.Config.User != "65532:65532" {
			t.Errorf("the image is for %s and runs as %q", config.Architecture, config.Config.User)
		}
		files := untar(t, mutate.Extract(image))
		if got := files["patchbay"]; got.mode != 0o755 || string(got.data) != "linux_arm64" {
			t.Errorf("the image has the binary %+v", got)
		}
		if !hasRoot(t, files["etc/ssl/certs/ca-certificates.crt"].data, "Amazon Root CA 1") {
			t.Error("the image does not trust AWS's endpoints")
		}
	})

	t.Run("chart and manifest", func(t *testing.T) {
		chart := must(loader.LoadFile(filepath.Join(dir, "patchbay-1.2.3.tgz")))(t)
		if chart.AppVersion() != "v1.2.3" || len(chart.Templates) == 0 || len(chart.Schema) == 0 {
			t.Errorf("the chart is for %s, with %d templates and %d bytes of schema", chart.AppVersion(), len(chart.Templates), len(chart.Schema))
		}
		for _, want := range []string{"image: " + testImage, "name: peers.patchbay.dev", `clusterName: "` + placeholderName} {
			if !bytes.Contains(read("patchbay_v1.2.3.yaml"), []byte(want)) {
				t.Errorf("the manifest lacks %q", want)
			}
		}
	})

	t.Run("a rebuild gives the same files", func(t *testing.T) {
		again := must(os.ReadFile(filepath.Join(writeDist(t), "checksums.txt")))(t)
		if diff := cmp.Diff(string(read("checksums.txt")), string(again)); diff != "" {
			t.Error(diff)
		}
	})
}

func TestDistRefusesBadSettingsBeforeBuilding(t *testing.T) {
	for want, dist := range map[string]Dist{
		"not a semantic version": {Version: "main", Image: testImage},
		"not an image reference": {Version: "v1.2.3", Image: "my image"},
	} {
		dist.Dir, dist.Platforms = t.TempDir(), []Platform{{"linux", "amd64"}}
		if err := dist.Write(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error that says %q", err, want)
		}
	}
}

func FuzzParsePlatforms(f *testing.F) {
	for _, seed := range []string{"linux/amd64 darwin/arm64", " linux/amd64 ,\twindows/amd64,", "", "linux", "linux/", "linux/arm/v7"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, list string) {
		platforms, err := ParsePlatforms(list)
		if err == nil && (len(platforms) == 0 || len(platforms) != strings.Count(list, "/")) {
			t.Errorf("%q gave %v", list, platforms)
		}
	})
}

func untar(t *testing.T, r io.Reader) map[string]entry {
	t.Helper()
	files := map[string]entry{}
	for archive := tar.NewReader(r); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		name := must(header, err)(t).Name
		files[name] = entry{name, header.FileInfo().Mode(), must(io.ReadAll(archive))(t)}
	}
}

func hasRoot(t *testing.T, roots []byte, commonName string) bool {
	t.Helper()
	for block, rest := pem.Decode(roots); block != nil; block, rest = pem.Decode(rest) {
		if must(x509.ParseCertificate(block.Bytes))(t).Subject.CommonName == commonName {
			return true
		}
	}
	return false
}
