// Command dist builds a release. `make dist` runs it.
package main

import (
	"context"
	"flag"
	"log"
	"os"

	"patchbay.dev/patchbay/hack/internal/release"
)

func main() {
	dist := release.Dist{Progress: os.Stdout, Build: release.Build}
	flag.StringVar(&dist.Version, "version", "", "the release's semantic version")
	flag.StringVar(&dist.Image, "image", "", "the image's name")
	flag.StringVar(&dist.Dir, "out", "dist", "the directory to write to")
	platforms := flag.String("platforms", "", "a list such as 'linux/amd64 darwin/arm64'")
	flag.Parse()
	log.SetFlags(0)

	var err error
	if dist.Platforms, err = release.ParsePlatforms(*platforms); err != nil {
		log.Fatal(err)
	}
	if err := dist.Write(context.Background()); err != nil {
		log.Fatal(err)
	}
}
