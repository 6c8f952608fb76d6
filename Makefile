# `make help` lists the targets. They need Go, and micromamba, mamba or conda to install every other tool.

TOOLS ?= .tools
PLATFORMS ?= linux/amd64 linux/arm64
DIST ?= dist
ANSIBLE ?= newest
SANDBOX ?= .sandbox

override TOOLS := $(abspath $(TOOLS))
override SANDBOX := $(abspath $(SANDBOX))
export TOOLS SANDBOX REPOSITORY

# The same for every go command and for golangci-lint, so that Kubernetes is compiled once.
# The executables are stripped, so debugging information would be compiled for nothing.
export CGO_ENABLED := 0
export GOFLAGS := $(filter-out -buildvcs=% -trimpath -gcflags=%,$(GOFLAGS)) -buildvcs=false -trimpath -gcflags=all=-dwarf=false

# Its cache holds absolute paths, so a shared one replays findings from other checkouts.
export GOLANGCI_LINT_CACHE := $(CURDIR)/build/golangci-lint

# Ansible refuses to start under LC_ALL=C.
unexport LC_ALL

# Where the tests find things.
export VIRTGO_EXECUTABLE := $(CURDIR)/build/bin/virtgo_kubevirt
export VIRTGO_COLLECTIONS := $(CURDIR)/build/collections
export VIRTGO_ANSIBLE_NEWEST := $(TOOLS)/ansible-newest/bin
export VIRTGO_ANSIBLE_OLDEST := $(TOOLS)/ansible-oldest/bin
export VIRTGO_ANSIBLE_PEER := $(TOOLS)/ansible-peer/bin
export VIRTGO_ANSIBLE_TOOLS := $(TOOLS)/ansible-tools/bin
export SANDBOX_KUBECONFIG := $(SANDBOX)/kubeconfig
export PATH := $(TOOLS)/sandbox/bin:$(PATH)

comma := ,
HOST_PLATFORM = $(shell go env GOHOSTOS)/$(shell go env GOHOSTARCH)
# Go's tools are markedly faster when they collect garbage less often.
ROOMY := GOGC=300
BUILD := $(ROOMY) go build -ldflags='-s -w'
MAIN := ./collection/cmd/virtgo_kubevirt
# The packages whose tests need a running sandbox.
E2E_PACKAGES = $(shell go list -e ./tests/... | grep -E '/tests/e2e|/tests/sandbox/.*conformance')
# The end-to-end tests of the concurrent packages.
export RACE_TESTS := ^Test(Fleet|Upload|Faults.*Wait|VMWait|InfoWaits|ResourceWaits)
# go vet is part of `make lint`.
GO_TEST := go test -vet=off

.PHONY: help demo test build generate modules install dist shims release sandbox-up sandbox-down \
	lint lint-go lint-python lint-ansible lint-sanity lint-scripts lint-generated unit e2e race coverage integration bench \
	clean compile have-go sandbox-build

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-13s %s\n", $$1, $$2 }' Makefile

demo: have-go ## Run examples/quickstart.yml twice against a sandbox of its own
	@tools/demo

test: have-go ## Run the linters and every test, against a sandbox of its own
	@tools/test

build: have-go ## Build build/bin/virtgo_kubevirt for this machine
	$(BUILD) -o build/bin/virtgo_kubevirt $(MAIN)

generate: have-go ## Write the schema, the module list, plugins/modules, meta/runtime.yml and the module reference
	go generate ./internal/virt/schema
	go run ./collection/generate

modules: build ## Write build/modules/<module>, each usable alone from a library/ folder
	go run ./collection/dist modules build/modules build/bin/virtgo_kubevirt

install: build ## Install the collection, for this machine only, under build/collections
	go run ./collection/dist install build/collections build/bin/virtgo_kubevirt

dist: have-go tools-ansible-newest ## Write the collection's tarball into dist/ (PLATFORMS="linux/amd64 linux/arm64", REPOSITORY=url)
	@set -e; executables=; \
	for platform in $(subst $(comma), ,$(PLATFORMS)); do \
	  executable=build/bin/$$platform/virtgo_kubevirt; \
	  if [ $$platform = $(HOST_PLATFORM) ]; then executable=build/bin/virtgo_kubevirt; fi; \
	  echo "Building for $$platform"; \
	  GOOS=$${platform%/*} GOARCH=$${platform#*/} $(BUILD) -o $$executable $(MAIN); \
	  executables="$$executables $$executable"; \
	done; \
	PATH="$$PATH:$(VIRTGO_ANSIBLE_NEWEST)" go run ./collection/dist tarball "$(DIST)" $$executables

shims: have-go tools-ansible-newest ## Write two collections into dist/shims/ that lead kubevirt.core's names to ours
	PATH="$$PATH:$(VIRTGO_ANSIBLE_NEWEST)" go run ./collection/dist shims "$(DIST)/shims"

release: dist ## Write the collection's tarball, a second one for macOS, and their checksums (REPOSITORY=url)
	$(MAKE) dist PLATFORMS=darwin/arm64 DIST=build/darwin
	for tarball in build/darwin/*.tar.gz; do mv $$tarball "$(DIST)/$$(basename $$tarball .tar.gz)-darwin-arm64.tar.gz"; done
	cd "$(DIST)" && shasum -a 256 *.tar.gz >SHA256SUMS
	@[ -n "$$REPOSITORY" ] || echo "Warning: Galaxy rejects these tarballs, since they name no repository. Add REPOSITORY=url." >&2

sandbox-up: tools-sandbox sandbox-build ## Start the sandbox and write .sandbox/kubeconfig (SANDBOX_CRDS=dir[:dir])
	build/bin/sandbox up --dir "$(SANDBOX)"

sandbox-down: ## Stop the sandbox
	@if [ -e "$(SANDBOX)/pid" ]; then \
	  { [ -x build/bin/sandbox ] || $(MAKE) sandbox-build; } && build/bin/sandbox down --dir "$(SANDBOX)"; \
	fi

# Go goes last: it is the slowest, and the only one that keeps every core busy once the tests are done.
lint: lint-generated lint-python lint-ansible lint-sanity lint-scripts lint-go ## Run every linter

# A unit test checks the schema.
lint-generated: have-go
	go run ./collection/generate -check
	go mod tidy -diff

lint-go: have-go tools-lint
	@unformatted=$$("$$(go env GOROOT)/bin/gofmt" -l collection internal modules tests) || exit 1; \
	if [ -n "$$unformatted" ]; then echo "Run gofmt -w on:" $$unformatted; exit 1; fi
	$(ROOMY) go vet ./collection/... ./internal/... ./modules/...
	$(ROOMY) "$(TOOLS)/lint/bin/golangci-lint" run

lint-python: tools-lint
	"$(TOOLS)/lint/bin/ruff" check plugins tests
	"$(TOOLS)/lint/bin/ruff" format --check --exclude plugins/modules,plugins/doc_fragments plugins tests
	"$(TOOLS)/lint/bin/mypy" plugins

lint-ansible: install tools-ansible-lint
	PATH="$(TOOLS)/ansible-lint/bin:$$PATH" ANSIBLE_COLLECTIONS_PATH="$(VIRTGO_COLLECTIONS)" \
	  ANSIBLE_ROLES_PATH=tests/integration/targets ansible-lint

lint-sanity: install tools-ansible-tools tools-ansible-oldest
	tools/sanity

lint-scripts: tools-lint
	PATH="$(TOOLS)/lint/bin:$$PATH" actionlint .github/workflows/*.yml
	"$(TOOLS)/lint/bin/shellcheck" -x .ci/run $(filter-out %.txt %.cfg,$(wildcard tools/*)) plugins/plugin_utils/shell/* \
	  $(wildcard tests/e2e/*/testdata/*.sh)

unit: have-go tools-sandbox ## Run the Go tests that need no running sandbox (RUN=pattern)
	$(GO_TEST) -run '$(value RUN)' $(filter-out $(E2E_PACKAGES),$(shell go list -e ./...)) $(TESTFLAGS)

# More tests at once cost more in all: the simulator retries and the tests poll for as long as each one lasts.
e2e: install sandbox-up tools-ansible-newest tools-ansible-oldest tools-ansible-peer tools-ansible-tools tools-ssh ## Run the Go tests against the sandbox (RUN=pattern)
	PATH="$(TOOLS)/ssh/bin:$$PATH" $(GO_TEST) -count=1 -parallel=4 -timeout=20m -run '$(value RUN)' $(TESTFLAGS) $(E2E_PACKAGES)

race: have-go install sandbox-up tools-ansible-newest tools-ansible-oldest ## Run the tests of fleets, waits and uploads under the race detector (RUN=pattern)
	$(ROOMY) tools/race '$(or $(value RUN),$(RACE_TESTS))' $(E2E_PACKAGES)

coverage: have-go ## Report the statement coverage of the unit and end-to-end tests together (RUN=pattern)
	@$(ROOMY) tools/coverage

integration: install tools-sandbox $(if $(TEST_KUBECONFIG),,sandbox-up) ## Run ansible-test (TARGETS=, ANSIBLE=2.14|newest, TEST_KUBECONFIG=)
	tools/integration $(ANSIBLE) $(TARGETS)

bench: have-go ## Time tasks beside kubevirt.core's, on a sandbox of its own (BENCH="Task Fleet" picks some)
	@tools/bench $(BENCH)

clean: sandbox-down ## Remove what was built; the tools stay
	rm -rf build dist .ansible .sandbox

sandbox-build: have-go
	$(BUILD) -o build/bin/sandbox ./tests/sandbox/cmd/sandbox

# Fills the build cache once, so that steps that then run side by side do not each compile Kubernetes.
compile: have-go
	$(ROOMY) go list -export -deps -test ./... >/dev/null

tools-%:
	@tools/install $*

have-go:
	@command -v go >/dev/null || { echo "Go is missing: install it from https://go.dev/dl/ and run this again." >&2; exit 1; }
