# The chart needs a semantic version, so an untagged checkout gets one too.
VERSION ?= $(shell git describe --tags --match 'v[0-9]*' --dirty 2>/dev/null || echo v0.0.0-devel)
IMAGE ?= localhost/patchbay:$(subst +,_,$(VERSION))
ARCH ?= $(shell go env GOARCH)

.PHONY: image
image: ## Build bin/patchbay-image.tar without Docker (IMAGE, VERSION, ARCH)
	go run ./hack/image -version '$(VERSION)' -image '$(IMAGE)' -arch '$(ARCH)'
