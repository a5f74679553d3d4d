# One build mode for binaries, images and tests, so that they share Go's build cache.
export CGO_ENABLED ?= 0

CRDS := charts/patchbay/files/crds
CONTROLLER_GEN := go tool -modfile=hack/tools/go.mod controller-gen

.DEFAULT_GOAL := help

.PHONY: help
help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "  %-16s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

.PHONY: build
build: ## Build bin/patchbay
	go build -o bin/patchbay ./cmd/patchbay

.PHONY: generate-api
generate-api:
	$(CONTROLLER_GEN) object crd paths=./api/... output:crd:dir=$(CRDS)

include $(wildcard hack/make/*.mk)
