GOLANGCI_LINT_VERSION := 2.12.2
# The one on PATH, or else the pinned version, built from source.
GOLANGCI_LINT ?= $(if $(shell command -v golangci-lint),golangci-lint,go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_LINT_VERSION))

MODULES = . $(patsubst %/go.mod,%,$(shell find hack test -name go.mod))
# A module that only pins tools has nothing to lint.
MODULES_WITH_CODE = $(foreach module,$(MODULES),$(if $(shell find $(module) -name '*.go' | head -n 1),$(module)))
GENERATED := api charts docs/reference

.PHONY: lint
lint: ## Run golangci-lint, go vet included, on every module and build tag
	@for module in $(MODULES_WITH_CODE); do \
		echo "golangci-lint in $$module"; \
		(cd "$$module" && $(GOLANGCI_LINT) run --config '$(CURDIR)/.golangci.yml' ./...) || exit; \
	done

.PHONY: vet-platforms
vet-platforms: ## Type-check the packages that have files for macOS or Windows
	@packages=$$(find . -name '*_darwin.go' -o -name '*_bsd.go' -o -name '*_windows.go' | sed 's|/[^/]*$$||' | sort -u) && \
	for os in darwin windows; do GOOS=$$os go vet $$packages || exit; done

.PHONY: generate
generate: generate-api generate-chart ## Regenerate deep copies, CRDs and docs/reference
	go run ./hack/docgen

.PHONY: verify
verify: ## Fail if generated files were stale, or a go.mod is untidy
	@before=$$(mktemp -d) && trap 'rm -rf "$$before"' EXIT && \
	tar -cf - $(GENERATED) | tar -xf - -C "$$before" && \
	$(MAKE) --no-print-directory generate && \
	for path in $(GENERATED); do \
		diff -ru "$$before/$$path" "$$path" || { echo "$$path was stale; commit what 'make generate' has written." >&2; exit 1; }; \
	done
	@for module in $(MODULES); do \
		go -C "$$module" mod tidy -diff || { echo "Run 'go mod tidy' in $$module." >&2; exit 1; }; \
	done
