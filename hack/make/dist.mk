# The chart needs a semantic version, so an untagged checkout gets one too.
VERSION ?= $(shell git describe --tags --match 'v[0-9]*' --dirty 2>/dev/null || echo v0.0.0-devel)
IMAGE ?= localhost/patchbay:$(subst +,_,$(VERSION))
ARCH ?= $(shell go env GOARCH)
IMAGE_ARCHIVE ?= bin/patchbay-image.tar
# Each gets a CLI archive, and each Linux one an image too.
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
DIST ?= dist

.PHONY: image
image: ## Build bin/patchbay-image.tar without Docker (IMAGE, VERSION, ARCH)
	go run ./hack/image -version '$(VERSION)' -image '$(IMAGE)' -arch '$(ARCH)' -out '$(IMAGE_ARCHIVE)'

.PHONY: dist
dist: ## Build a release in dist/: CLI archives, images, chart, manifest (IMAGE, VERSION, PLATFORMS)
	go run ./hack/dist -version '$(VERSION)' -image '$(IMAGE)' -platforms '$(PLATFORMS)' -out '$(DIST)'
