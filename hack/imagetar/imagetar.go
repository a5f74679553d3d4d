// Package imagetar writes one-layer container images as archives, with no
// daemon and no base image. Docker, containerd, kind, crane and skopeo load them.
package imagetar

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// Image is a Linux image. Equal Images give equal archives.
type Image struct {
	// Tags are the names under which the image is loaded.
	Tags []string
	// Arch is the architecture, as GOARCH spells it.
	Arch   string
	Config v1.Config
	// Files are keyed by absolute path. Root owns them and their directories.
	Files map[string]File
}

// File is a regular file, or a symbolic link if Link is set.
type File struct {
	Data       []byte
	Executable bool
	Link       string
}

// Write writes the image to the file at dest.
func (i Image) Write(dest string) error {
	image, err := i.build()
	if err != nil {
		return err
	}
	tagged := map[name.Tag]v1.Image{}
	for _, text := range i.Tags {
		tag, err := name.NewTag(text)
		if err != nil {
			return fmt.Errorf("%q is not an image name such as registry.example.com/patchbay:v1.2.3: %w", text, err)
		}
		tagged[tag] = image
	}
	return tarball.MultiWriteToFile(dest, tagged)
}

func (i Image) build() (v1.Image, error) {
	var files bytes.Buffer
	if err := i.writeFiles(&files); err != nil {
		return nil, err
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(files.Bytes())), nil
	}, tarball.WithCompressedCaching)
	if err != nil {
		return nil, err
	}
	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: i.Arch, Config: i.Config, RootFS: v1.RootFS{Type: "layers"},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}

func (i Image) writeFiles(w io.Writer) error {
	headers := map[string]*tar.Header{}
	for at, file := range i.Files {
		header := &tar.Header{Typeflag: tar.TypeReg, Mode: 0o644, Size: int64(len(file.Data))}
		if file.Executable {
			header.Mode = 0o755
		}
		if file.Link != "" {
			header = &tar.Header{Typeflag: tar.TypeSymlink, Mode: 0o777, Linkname: file.Link}
		}
		headers[at] = header
		// Runtimes differ on the mode of a directory that the layer leaves out.
		for dir := path.Dir(at); len(dir) > 1; dir = path.Dir(dir) {
			headers[dir+"/"] = &tar.Header{Typeflag: tar.TypeDir, Mode: 0o755}
		}
	}
	archive := tar.NewWriter(w)
	for _, at := range slices.Sorted(maps.Keys(headers)) {
		headers[at].Name = strings.TrimPrefix(at, "/")
		if err := archive.WriteHeader(headers[at]); err != nil {
			return err
		}
		if _, err := archive.Write(i.Files[at].Data); err != nil {
			return err
		}
	}
	return archive.Close()
}
