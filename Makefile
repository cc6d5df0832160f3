# Every target installs what it needs into bin/. A comment that starts with two hashes lists a target in `make help`.

SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DEFAULT_GOAL := help
.DELETE_ON_ERROR:

# The packages to lint or test, as in `make lint PKG=./peer/...`.
PKG ?= ./...
# Images are named REGISTRY/zkoperator:VERSION and REGISTRY/zkpeer:VERSION.
REGISTRY ?= localhost/zkensemble
CHART := charts/zkensemble-operator
VERSION ?= $(shell sed -n 's/^appVersion: //p' $(CHART)/Chart.yaml)

export PATH := $(CURDIR)/bin:$(PATH)
# One setting for building and linting lets them share compiled packages. Only the race detector needs cgo.
export CGO_ENABLED := 0
# The linter's cache holds absolute paths, so a shared one gives false findings once another checkout has moved or gone.
export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache

ifndef KUBEBUILDER_ASSETS
ENVTEST := bin/envtest
export KUBEBUILDER_ASSETS := $(CURDIR)/$(ENVTEST)
endif

.PHONY: help
help: ## List the targets.
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

.PHONY: build
build: ## Build the programs into bin/.
	go build -o bin/ ./cmd/...

.PHONY: images
images: ## Write dist/zkoperator.tar and dist/zkpeer.tar, with Docker, Podman or Buildah.
	hack/build-images Dockerfile $(REGISTRY) $(VERSION) ./cmd/zkoperator ./cmd/zkpeer

.PHONY: release
release: PLATFORMS ?= linux/amd64 linux/arm64
release: | bin/helm bin/kubectl ## Write the images, chart, install.yaml, programs and checksums of VERSION into dist/.
	hack/release $(REGISTRY) $(VERSION) $(PLATFORMS)

.PHONY: generate
generate: | bin/controller-gen ## Regenerate the deep-copy code, the CRDs, the RBAC rules and the API reference.
	hack/generate

.PHONY: check-generated
check-generated: | bin/controller-gen ## Fail if a generated file is out of date.
	hack/generate --check

.PHONY: lint
lint: | bin/golangci-lint ## Run golangci-lint, which includes go vet and gofmt.
	bin/golangci-lint run $(PKG)

.PHONY: fmt
fmt: | bin/golangci-lint ## Format the code.
	bin/golangci-lint fmt $(PKG)

.PHONY: test
test: | $(ENVTEST) ## Run the unit and integration tests, with the race detector.
	CGO_ENABLED=1 go test -race $(PKG)

.PHONY: test-compat
test-compat: ## Test against Apache ZooKeeper's server and clients.
	go test -tags compat -count=1 -timeout 20m ./test/compat/...

bin/kubectl: | bin/envtest
bin/controller-gen bin/golangci-lint bin/helm bin/kubectl bin/envtest bin/weed:
	@hack/install-tool $(@F)

-include test/*/targets.mk
