// Command image builds Patchbay's image as an archive. `make image` runs it.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"

	"patchbay.dev/patchbay/hack/internal/release"
)

func main() {
	version := flag.String("version", "devel", "the version that the binary reports")
	ref := flag.String("image", "localhost/patchbay:devel", "the image's name")
	arch := flag.String("arch", runtime.GOARCH, "the nodes' architecture")
	out := flag.String("out", "bin/patchbay-image.tar", "the archive to write")
	flag.Parse()
	log.SetFlags(0)

	binary, err := release.Build(context.Background(), release.Platform{OS: "linux", Arch: *arch}, *version)
	if err != nil {
		log.Fatal(err)
	}
	if err := os.MkdirAll(filepath.Dir(*out), 0o755); err != nil {
		log.Fatal(err)
	}
	if err := release.Image(binary, *arch, *ref, *version).Write(*out); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("Wrote %s for linux/%s to %s\n", *ref, *arch, *out)
}
